//! What discovery would say of a kind, from the definitions in files and from what is built in.

use std::collections::HashMap;
use std::path::Path;

use anyhow::Result;
use wherry_cel::Env;
use wherry_manifests::{Document, read_objects};
use wherry_object::{Str, Value, format_str};
use wherry_policy_engine::{Gvk, Gvr};
use wherry_schema::{Link, Schema};
use wherry_structural::Node;

const CLUSTER_SCOPED: &str = "APIService CSIDriver CSINode CertificateSigningRequest ClusterRole ClusterRoleBinding \
    ClusterTrustBundle ComponentStatus CustomResourceDefinition DeviceClass FlowSchema IPAddress IngressClass \
    MutatingAdmissionPolicy MutatingAdmissionPolicyBinding MutatingWebhookConfiguration Namespace Node PersistentVolume \
    PriorityClass PriorityLevelConfiguration ResourceSlice RuntimeClass SelfSubjectAccessReview SelfSubjectReview \
    SelfSubjectRulesReview ServiceCIDR StorageClass SubjectAccessReview TokenReview ValidatingAdmissionPolicy \
    ValidatingAdmissionPolicyBinding ValidatingWebhookConfiguration VolumeAttachment VolumeAttributesClass";

/// Charts write these keys with nothing below them.
const MAP_FIELDS: [&str; 6] = ["annotations", "data", "labels", "matchLabels", "nodeSelector", "stringData"];

#[derive(Default)]
pub struct Kinds {
    /// The `spec` of each definition.
    defined: Vec<Value>,
    schemas: HashMap<Gvk, Link>,
}

impl Kinds {
    /// Returns the definitions. Other objects may stand beside them, as in the files that install an operator.
    pub fn read_definitions(&mut self, path: &Path) -> Result<Vec<Value>> {
        let mut definitions = read_objects([path])?;
        definitions.retain(|it| it.value.kind() == "CustomResourceDefinition");
        anyhow::ensure!(!definitions.is_empty(), "{} holds no CustomResourceDefinition", path.display());
        definitions.iter().try_for_each(|definition| self.define(definition))?;
        Ok(definitions.into_iter().map(|it| it.value).collect())
    }

    pub fn define(&mut self, definition: &Document) -> Result<()> {
        let spec = &definition.value["spec"];
        for field in ["spec.group", "spec.names.kind", "spec.names.plural"] {
            if field.split('.').fold(&definition.value, |inner, key| &inner[key]).text().is_empty() {
                return Err(definition.error(field, format_args!("this definition has no {field}")));
            }
        }
        if !matches!(spec["scope"].text(), "Cluster" | "Namespaced") {
            return Err(definition.error("spec.scope", "spec.scope must be Cluster or Namespaced"));
        }
        for version in spec["versions"].items() {
            let Some(schema) = version["schema"].get("openAPIV3Schema") else { continue };
            let kind = Gvk {
                group: spec["group"].text().into(),
                version: version["name"].text().into(),
                kind: spec["names"].kind().into(),
            };
            self.schemas.insert(kind, Node::root(schema, &|_| Env::for_stored_expressions()).to_schema());
        }
        self.defined.push(spec.clone());
        Ok(())
    }

    /// That of a custom kind, which says how its lists merge.
    pub fn schema_of(&self, kind: &Gvk) -> Option<&Schema> {
        self.schemas.get(kind).map(|schema| &**schema)
    }

    /// The resource of a kind, and whether it is namespaced. Without a definition, its plural is an English one.
    pub fn resource_of(&self, kind: &Gvk) -> (Gvr, bool) {
        let spec = self.defined.iter().find(|it| it["group"] == &*kind.group && it["names"].kind() == kind.kind);
        let (resource, is_namespaced) = match spec {
            Some(spec) => (spec["names"]["plural"].text().into(), spec["scope"] != "Cluster"),
            None => (plural(&kind.kind.to_lowercase()), is_namespaced(kind)),
        };
        (Gvr { group: kind.group.clone(), version: kind.version.clone(), resource }, is_namespaced)
    }

    pub fn read_resources(&self, paths: impl IntoIterator<Item = impl AsRef<Path>>) -> Result<Vec<Document>> {
        self.as_resources(read_objects(paths)?)
    }

    /// An object without a namespace is in `default`, unless its kind is known to have none.
    pub fn as_resources(&self, mut documents: Vec<Document>) -> Result<Vec<Document>> {
        for document in &mut documents {
            let kind = Gvk::of(&document.value);
            // No rule would match such an object, so it would pass unseen.
            if !is_version(&kind.version) {
                let written = document.value.api_version();
                return Err(document.error("apiVersion", format_args!("{written:?} is no API version")));
            }
            if document.value.namespace().is_empty() && self.resource_of(&kind).1 {
                document.value.metadata_mut().insert("namespace", "default");
            }
            if has_null_map(&document.value) {
                fill_null_maps(&mut document.value);
            }
        }
        Ok(documents)
    }
}

fn is_namespaced(kind: &Gvk) -> bool {
    let is_built_in = kind.group.is_empty() || kind.group.ends_with(".k8s.io");
    if is_built_in && CLUSTER_SCOPED.split(' ').any(|known| known == kind.kind) {
        return false;
    }
    wherry_policy_kinds::kinds()
        .find(|it| it.group == kind.group && it.kind == kind.kind)
        .is_none_or(|it| it.namespaced)
}

fn is_version(version: &str) -> bool {
    version.bytes().all(|byte| byte.is_ascii_lowercase() || byte.is_ascii_digit() || byte == b'-')
}

fn is_null_map(key: &str, value: &Value) -> bool {
    value.is_null() && MAP_FIELDS.contains(&key)
}

fn has_null_map(value: &Value) -> bool {
    value.items().iter().any(has_null_map)
        || value.entries().iter().any(|(key, item)| is_null_map(key, item) || has_null_map(item))
}

fn fill_null_maps(value: &mut Value) {
    match value {
        Value::List(items) => items.make_mut().iter_mut().for_each(fill_null_maps),
        Value::Map(map) => {
            for (key, item) in map.iter_mut() {
                if is_null_map(key, item) { *item = Value::empty_map() } else { fill_null_maps(item) }
            }
        }
        _ => {}
    }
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
