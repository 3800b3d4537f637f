//! Answers look-ups from the objects in files.

use std::path::Path;

use anyhow::Result;
use wherry_manifests::read_objects;
use wherry_object::selector::LabelSelector;
use wherry_object::{Str, Value, format_str, value};
use wherry_policy_engine::{ApiPath, Gvk, Gvr, LookupError, Lookups, Method, Query, wildcard};
use wherry_policy_pipeline::Parameters;

use crate::inputs;
use crate::registries::Registries;

const CLUSTER_SCOPED: &str = "APIService CSIDriver CSINode CertificateSigningRequest ClusterCleanupPolicy ClusterPolicy \
    ClusterRole ClusterRoleBinding CustomResourceDefinition DeviceClass FlowSchema IPAddress IngressClass \
    MutatingAdmissionPolicy MutatingAdmissionPolicyBinding MutatingWebhookConfiguration Namespace Node PersistentVolume \
    PriorityClass PriorityLevelConfiguration ResourceSlice RuntimeClass ServiceCIDR StorageClass \
    ValidatingAdmissionPolicy ValidatingAdmissionPolicyBinding ValidatingWebhookConfiguration VolumeAttachment \
    VolumeAttributesClass";

pub struct Cluster {
    /// Of two with one name the first counts.
    pub objects: Vec<Value>,
    definitions: Vec<Value>,
    images: Vec<Value>,
    registries: Registries,
    /// Whether the `apiCall` and `configMap` entries of classic policies are loaded, or left to values.
    serves_context_entries: bool,
}

impl Cluster {
    pub fn new(registries: Registries) -> Cluster {
        Cluster {
            objects: Vec::new(),
            definitions: Vec::new(),
            images: Vec::new(),
            registries,
            serves_context_entries: false,
        }
    }

    /// Adds a Context file, which is for CEL policies.
    pub fn add_context(&mut self, path: &Path) -> Result<()> {
        let spec = &inputs::read(path, "Context", &["spec.resources", "spec.images"])?.value["spec"];
        self.objects.splice(..0, spec["resources"].items().iter().cloned());
        self.images.extend_from_slice(spec["images"].items());
        Ok(())
    }

    /// Adds a ClusterResource file. The paths in it start at `folder`.
    pub fn add_cluster_resources(&mut self, path: &Path, folder: &Path) -> Result<()> {
        let spec = &inputs::read(path, "ClusterResource", &["spec.crds", "spec.resources"])?.value["spec"];
        let definitions = read_objects(spec["crds"].items().iter().map(|it| folder.join(it.text())))?;
        self.definitions.extend(definitions.iter().map(|it| it.value.clone()));
        self.objects
            .extend(definitions.into_iter().map(|it| it.value).chain(spec["resources"].items().iter().cloned()));
        self.serves_context_entries = true;
        Ok(())
    }

    /// The resource of a kind, and whether it is namespaced. Without a definition, its plural is an English one.
    pub fn resource_of(&self, kind: &Gvk) -> (Gvr, bool) {
        let mut specs = self.definitions.iter().map(|it| &it["spec"]);
        let (resource, is_namespaced) =
            match specs.find(|it| it["group"] == &*kind.group && it["names"].kind() == kind.kind) {
                Some(spec) => (spec["names"]["plural"].text().into(), spec["scope"] != "Cluster"),
                None => (plural(&kind.kind.to_lowercase()), !CLUSTER_SCOPED.split(' ').any(|known| known == kind.kind)),
            };
        (Gvr { group: kind.group.clone(), version: kind.version.clone(), resource }, is_namespaced)
    }

    fn of_resource<'a>(
        &'a self,
        api_version: &'a str,
        resource: &'a str,
        namespace: &'a str,
    ) -> impl Iterator<Item = &'a Value> {
        self.objects.iter().filter(move |object| {
            object.api_version() == api_version
                && (namespace.is_empty() || object.namespace() == namespace)
                && self.resource_of(&Gvk::of(object)).0.resource == resource
        })
    }

    fn get(&self, api_version: &str, resource: &str, namespace: &str, name: &str) -> Result<Value, LookupError> {
        let found = self.of_resource(api_version, resource, namespace).find(|object| object.name() == name);
        found.cloned().ok_or_else(|| LookupError::NotFound(format!("{resource} {name:?} not found")))
    }

    fn list(&self, api_version: &str, resource: &str, namespace: &str, selector: &LabelSelector) -> Value {
        let items: Value =
            self.of_resource(api_version, resource, namespace).filter(|it| selector.matches(it.labels())).collect();
        value!({"apiVersion": api_version, "kind": format!("{}List", items[0].kind()), "metadata": {}, "items": items})
    }

    fn follow_path(&self, text: &str) -> Result<Value, LookupError> {
        let Some(path) = ApiPath::parse(text).filter(|path| path.subresource.is_empty()) else {
            return Err(LookupError::NotFound(format!("{text} names no object or list in the given files")));
        };
        if !path.name.is_empty() {
            return self.get(&path.api_version, &path.resource, &path.namespace, &path.name);
        }
        let selector = LabelSelector::parse(&path.parameter("labelSelector")).map_err(failed)?;
        Ok(self.list(&path.api_version, &path.resource, &path.namespace, &selector))
    }
}

impl Parameters for Cluster {
    fn is_namespaced(&self, kind: &Gvk) -> Result<bool, String> {
        Ok(self.resource_of(kind).1)
    }

    fn candidates(&self, kind: &Gvk, namespace: &str, _: &str) -> Vec<Value> {
        let is_candidate =
            |it: &&Value| it.kind() == kind.kind && (namespace.is_empty() || it.namespace() == namespace);
        self.objects.iter().filter(is_candidate).cloned().collect()
    }
}

fn failed(cause: impl ToString) -> LookupError {
    LookupError::Failed(cause.to_string())
}

fn plural(singular: &str) -> Str {
    match singular.strip_suffix('y') {
        _ if singular == "endpoints" => singular.into(),
        Some(stem) if !stem.ends_with(['a', 'e', 'o', 'u']) => format_str!("{stem}ies"),
        _ if singular.ends_with(['s', 'x']) || singular.ends_with("ch") || singular.ends_with("sh") => {
            format_str!("{singular}es")
        }
        _ => format_str!("{singular}s"),
    }
}

#[async_trait::async_trait]
impl Lookups for Cluster {
    async fn answer(&self, query: &Query, policy_namespace: &str) -> Result<Value, LookupError> {
        match query {
            Query::Get { api_version, resource, namespace, name } => self.get(api_version, resource, namespace, name),
            Query::List { api_version, resource, namespace, labels } => {
                Ok(self.list(api_version, resource, namespace, &LabelSelector::from_labels(labels)))
            }
            Query::Path { method: Method::Get, path, .. } => self.follow_path(path),
            Query::Resource { api_version, kind } => {
                let (Gvr { group, version, resource }, is_namespaced) = self.resource_of(&Gvk::new(api_version, kind));
                Ok(value!({"group": group, "version": version, "resource": resource, "namespaced": is_namespaced}))
            }
            Query::Objects { kind, namespace, name, selector } => {
                let selector =
                    selector.as_map().map(|_| LabelSelector::from_value(selector)).transpose().map_err(failed)?;
                let is_named = |pattern: &str, text| pattern.is_empty() || wildcard::matches(pattern, text);
                let mut seen = std::collections::HashSet::new();
                let found = self.objects.iter().filter(|object| {
                    kind.matches_kind(&Gvk::of(object))
                        && is_named(namespace, object.namespace())
                        && is_named(name, object.name())
                        && selector.as_ref().is_none_or(|selector| selector.matches(object.labels()))
                        && seen.insert((object.kind(), object.namespace(), object.name()))
                });
                Ok(found
                    .map(|object| {
                        let (Gvr { group, version, resource }, _) = self.resource_of(&Gvk::of(object));
                        value!({"group": group, "version": version, "resource": resource, "subresource": &kind.subresource, "object": object})
                    })
                    .collect())
            }
            Query::Image(asked) => match self.images.iter().find(|image| image["image"] == &*asked.reference) {
                Some(known) if asked.check.is_null() => Ok(known.clone()),
                _ if asked.check.is_null() && !self.registries.serves_metadata => Err(LookupError::Unavailable),
                _ => self.registries.images.answer(asked, self, policy_namespace).await,
            },
            _ => Err(LookupError::Unavailable),
        }
    }

    fn can_answer(&self, sort: &Query) -> bool {
        match sort {
            Query::Get { .. } | Query::Path { .. } => self.serves_context_entries,
            Query::Image(_) => self.registries.serves_metadata,
            _ => false,
        }
    }
}
