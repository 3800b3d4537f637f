//! The Node authorizer: a kubelet may touch only what its own pods need.
//!
//! What it may write into an object is for the NodeRestriction admission plugin to limit.

mod graph;
pub(crate) mod references;

use std::sync::OnceLock;

use wherry_release::{Gate, Release};

use graph::Graph;
use references::Kind;
use wherry_object::format_str;
use wherry_object::gofmt::Quoted;
use wherry_object::selector::FieldSelector;
use wherry_store::{Collection, Store};

use crate::rbac::Rule;
use crate::{Attributes, Decision, Reason, bootstrap};

type Verdict = Result<(), Reason>;

pub(crate) struct Nodes {
    graph: Graph,
    pods: Collection,
    attachments: Collection,
    slices: Collection,
    certificate_requests: Collection,
    release: Release,
    common_rules: OnceLock<Vec<Rule>>,
}

impl Nodes {
    pub fn new(store: &Store, release: Release) -> Nodes {
        Nodes {
            graph: Graph::new(store),
            pods: store.collection("pods"),
            attachments: store.collection("volumeattachments.storage.k8s.io"),
            slices: store.collection("resourceslices.resource.k8s.io"),
            certificate_requests: store.collection("podcertificaterequests.certificates.k8s.io"),
            release,
            common_rules: OnceLock::new(),
        }
    }

    /// What every node may do where nothing narrower applies. Editing the stored role does not change it.
    fn common_rules(&self) -> &[Rule] {
        self.common_rules.get_or_init(|| {
            let mut roles = bootstrap::objects(self.release);
            roles.retain(|object| object.kind() == "ClusterRole" && object.name() == "system:node");
            roles.iter().flat_map(Rule::all_of).collect()
        })
    }

    pub fn authorize(&self, request: &Attributes<'_>) -> Decision {
        let verdict = match request.user.node_name() {
            None => Err(Reason::default()),
            Some("") => Err(format_str!("unknown node for user {}", Quoted(&request.user.name)).into()),
            Some(node) => self.judge(Asked { node, request }),
        };
        verdict.map_or_else(Decision::NoOpinion, |()| Decision::allow_if(true))
    }

    fn judge(&self, asked: Asked<'_>) -> Verdict {
        let Attributes { verb, group, resource, subresource, namespace, name, is_resource, .. } = *asked.request;
        let related = |kind| asked.related(|| self.graph.relates(asked.node, kind, namespace, name));
        let reads = matches!(verb, "get" | "list" | "watch");
        match (group, if is_resource { resource } else { "" }) {
            ("", "secrets" | "configmaps") => {
                require(reads, "can only read resources of this type")?;
                require(subresource.is_empty(), "cannot read subresource")?;
                require(!namespace.is_empty(), "can only read namespaced object of this type")?;
                related(if resource == "secrets" { Kind::Secret } else { Kind::ConfigMap })
            }
            ("", "persistentvolumeclaims") if subresource == "status" => {
                require(matches!(verb, "update" | "patch"), "can only get/update/patch this type")?;
                related(Kind::Claim)
            }
            ("", "persistentvolumeclaims") => asked.gets_one().and_then(|()| related(Kind::Claim)),
            ("", "persistentvolumes") => asked.gets_one().and_then(|()| related(Kind::Volume)),
            ("resource.k8s.io", "resourceclaims") => asked.gets_one().and_then(|()| related(Kind::ResourceClaim)),
            ("storage.k8s.io", "volumeattachments") => asked.gets_one().and_then(|()| asked.owns(&self.attachments)),
            ("", "serviceaccounts") if verb == "get" && subresource.is_empty() => {
                let is_on = self.release.has(Gate::KubeletServiceAccountTokenForCredentialProviders)
                    || self.release.has(Gate::PodCertificateRequest);
                require(is_on, "not allowed to get service accounts")?;
                related(Kind::ServiceAccount)
            }
            ("", "serviceaccounts") => {
                require(
                    verb == "create" && !name.is_empty(),
                    "can only create tokens for individual service accounts",
                )?;
                require(subresource == "token", "can only create token subresource of serviceaccount")?;
                related(Kind::ServiceAccount)
            }
            ("coordination.k8s.io", "leases") => {
                require(asked.is_about_one(), "can only get, create, update, patch, or delete a node lease")?;
                let in_place = namespace == "kube-node-lease";
                require(in_place, r#"can only access leases in the "kube-node-lease" system namespace"#)?;
                require(asked.is_namesake(), "can only access node lease with the same name as the requesting node")
            }
            ("storage.k8s.io", "csinodes") => {
                require(asked.is_about_one(), "can only get, create, update, patch, or delete a CSINode")?;
                require(subresource.is_empty(), "cannot authorize CSINode subresources")?;
                require(asked.is_namesake(), "can only access CSINode with the same name as the requesting node")
            }
            ("resource.k8s.io", "resourceslices") => self.judge_slice(asked),
            ("certificates.k8s.io", "podcertificaterequests") => self.judge_certificate_request(asked),
            ("", "nodes") if reads && subresource.is_empty() => asked.reads_itself(),
            ("", "pods") if reads && subresource.is_empty() => match verb {
                "list" | "watch" if asked.selects_own() => Ok(()),
                "list" | "watch" if name.is_empty() => {
                    Err("can only list/watch pods with spec.nodeName field selector".into())
                }
                _ => asked.owns(&self.pods),
            },
            _ => require(self.common_rules().iter().any(|rule| rule.allows(asked.request)), ""),
        }
    }

    fn judge_certificate_request(&self, asked: Asked<'_>) -> Verdict {
        require(self.release.has(Gate::PodCertificateRequest), "")?;
        require(
            asked.request.subresource.is_empty(),
            "nodes may not access the status subresource of PodCertificateRequests",
        )?;
        match asked.request.verb {
            "create" => Ok(()),
            "get" => asked.owns(&self.certificate_requests),
            "list" | "watch" => {
                require(asked.selects_own(), "can only list/watch podcertificaterequests with nodeName field selector")
            }
            _ => Err("nodes may only create, get, list and watch PodCertificateRequests".into()),
        }
    }

    fn judge_slice(&self, asked: Asked<'_>) -> Verdict {
        require(asked.request.subresource.is_empty(), "cannot authorize ResourceSlice subresources")?;
        match asked.request.verb {
            "create" => Ok(()),
            "list" | "watch" | "deletecollection" => require(
                asked.selects_own(),
                "can only list/watch/deletecollection resourceslices with nodeName field selector",
            ),
            _ if asked.is_about_one() => asked.owns(&self.slices),
            _ => Err("only the following verbs are allowed for a ResourceSlice: \
                      get, watch, list, create, update, patch, delete, deletecollection"
                .into()),
        }
    }
}

#[derive(Clone, Copy)]
struct Asked<'a> {
    node: &'a str,
    request: &'a Attributes<'a>,
}

impl Asked<'_> {
    fn is_about_one(self) -> bool {
        matches!(self.request.verb, "get" | "create" | "update" | "patch" | "delete")
    }

    /// A create carries its name in the body, where admission checks it.
    fn is_namesake(self) -> bool {
        self.request.verb == "create" || self.request.name == self.node
    }

    fn selects_own(self) -> bool {
        FieldSelector::parse(self.request.field_selector)
            .is_ok_and(|it| it.exact_value("spec.nodeName") == Some(self.node))
    }

    fn gets_one(self) -> Verdict {
        require(self.request.verb == "get", "can only get individual resources of this type")?;
        require(self.request.subresource.is_empty(), "cannot get subresource")
    }

    fn reads_itself(self) -> Verdict {
        let other = match self.request.name {
            name if name == self.node => return Ok(()),
            "" => "all nodes".into(),
            name => format!("'{name}'"),
        };
        Err(format_str!("node '{}' cannot read {other}, only its own Node object", self.node).into())
    }

    fn owns(self, collection: &Collection) -> Verdict {
        let Attributes { namespace, name, .. } = *self.request;
        self.related(|| collection.get(namespace, name).is_some_and(|object| graph::node_of(&object) == self.node))
    }

    fn related(self, is_related: impl FnOnce() -> bool) -> Verdict {
        require(!self.request.name.is_empty(), "No Object name found")?;
        if is_related() {
            return Ok(());
        }
        Err(format_str!("no relationship found between node '{}' and this object", self.node).into())
    }
}

fn require(holds: bool, otherwise: &'static str) -> Verdict {
    if holds { Ok(()) } else { Err(otherwise.into()) }
}
