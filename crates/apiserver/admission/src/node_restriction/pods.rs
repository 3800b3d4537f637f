//! A node may create mirror pods that refer to nothing, and report on or remove the pods that it runs.

use wherry_object::gofmt::Quoted;
use wherry_object::{GroupResource, Status, Value};
use wherry_registry::admission::Operation;

use super::Request;

const MIRROR: &str = "kubernetes.io/config.mirror";

/// The volume sources that refer to other objects than secrets and config maps, and what those are called.
const VOLUME_REFERENCES: [(&str, &str); 4] = [
    ("csi", "csidrivers (via CSI volumes)"),
    ("glusterfs", "endpoints (via glusterFS volumes)"),
    ("persistentVolumeClaim", "persistentvolumeclaims"),
    ("ephemeral", "persistentvolumeclaims (via ephemeral volumes)"),
];

/// The first kind of API object that a pod depends on.
fn first_reference(pod: &Value) -> Option<&'static str> {
    let of_volume = |volume: &Value| {
        let has_token = volume["projected"]["sources"].items().iter().any(|it| it.get("serviceAccountToken").is_some());
        let known = VOLUME_REFERENCES.iter().find(|(source, _)| volume.get(source).is_some()).map(|(_, kind)| *kind);
        known.or(has_token.then_some("serviceaccounts (via projected volumes)"))
    };
    let claims = (!pod["spec"]["resourceClaims"].is_zero()).then_some("resourceclaims");
    let direct = wherry_auth::kinds_referred_to(pod).next().or(claims);
    direct.or_else(|| pod["spec"]["volumes"].items().iter().find_map(of_volume))
}

impl Request<'_> {
    pub(super) fn about_pod(&self) -> Result<(), Status> {
        const OWN: &str = "with spec.nodeName set to itself";
        match (self.attempt.call.subresource_name(), self.attempt.operation) {
            ("", Operation::Create) => self.about_mirror_pod(),
            ("", Operation::Delete) => {
                self.require_of_node(self.runs(self.old()), format_args!("can only delete pods {OWN}"))
            }
            ("", operation) => self.require(false, || {
                let (operation, node) = (Quoted(operation.as_str()), Quoted(self.node));
                format!("unexpected operation {operation}, node {node} can only create and delete mirror pods")
            }),
            ("status", _) => {
                let (new, old) = (self.object, self.old());
                self.require_of_node(self.runs(old), format_args!("can only update pod status for pods {OWN}"))?;
                self.require_of_node(new.labels() == old.labels(), "cannot update labels through pod status")?;
                let keeps = |field: &str| new["status"][field] == old["status"][field];
                self.require_of_node(keeps("resourceClaimStatuses"), "cannot update resource claim statues")?;
                self.require_of_node(
                    keeps("extendedResourceClaimStatus"),
                    "cannot update extended resource claim status",
                )
            }
            ("eviction", _) => {
                let pod = self.find("pods", self.attempt.call.namespace, self.attempt.name)?;
                self.require(self.runs(&pod), || format!("node {} can only evict pods {OWN}", self.node))
            }
            (other, _) => self.require(false, || {
                format!("unexpected pod subresource {}, only 'status' and 'eviction' are allowed", Quoted(other))
            }),
        }
    }

    pub(super) fn runs(&self, pod: &Value) -> bool {
        pod["spec"]["nodeName"] == self.node
    }

    pub(super) fn find(&self, collection: &str, namespace: &str, name: &str) -> Result<Value, Status> {
        let stored = self.attempt.call.registry.store.collection(collection).get(namespace, name);
        stored
            .map(|it| it.parse())
            .ok_or_else(|| Status::not_found(&GroupResource::new("", collection.trim_end_matches('s')), name))
    }

    fn about_mirror_pod(&self) -> Result<(), Status> {
        let pod = self.object;
        self.require(pod.annotations().contains_key(MIRROR), || {
            format!("pod does not have \"{MIRROR}\" annotation, node {} can only create mirror pods", Quoted(self.node))
        })?;
        self.require_of_node(self.runs(pod), "can only create pods with spec.nodeName set to itself")?;
        let owners = pod.metadata()["ownerReferences"].items();
        self.require_of_node(owners.len() < 2, "can only create pods with a single owner reference set to itself")?;
        let owner = owners.first().unwrap_or(Value::null());
        let is_node = owner["apiVersion"] == "v1" && owner["kind"] == "Node" && owner["name"] == self.node;
        self.require_of_node(is_node, "can only create pods with an owner reference set to itself")?;
        self.require_of_node(
            !owner["controller"].is_zero(),
            "can only create pods with a controller owner reference set to itself",
        )?;
        self.require_of_node(
            owner["blockOwnerDeletion"].is_zero(),
            "must not set blockOwnerDeletion on an owner reference",
        )?;
        let (node, given) = (self.find("nodes", "", self.node)?, owner["uid"].text());
        self.require(given == node.uid(), || {
            format!("node {} UID mismatch: expected {given} got {}", self.node, node.uid())
        })?;
        let reference = first_reference(pod);
        self.require_of_node(
            reference.is_none(),
            format_args!("can not create pods that reference {}", reference.unwrap_or_default()),
        )
    }
}
