//! Kinds that the registry does not serve: which are mistakes, and a definition for the others.

use wherry_object::{Status, Str, Value, new_uid, value};
use wherry_registry::Resources;
use wherry_release::Version;
use wherry_schema::builtin;

use crate::sandbox::{DEFINITIONS, Sandbox, group_of};
use crate::{Knowledge, Settings};

const MADE_UP: &str = "wherry.internal/made-up";

pub(crate) enum Standing {
    /// The pipeline's verdict counts, also if that is that it knows no such kind.
    Judged,
    /// Only policies and the rules for metadata can judge it.
    Undefined,
    /// The cluster does not serve it, although this registry may.
    Unserved,
}

impl Sandbox {
    /// `is_defined` tells whether the input has a definition for the object's kind.
    pub(crate) fn standing_of(&self, object: &Value, is_defined: bool, settings: &Settings) -> Standing {
        let (version, kind, group) = (object.api_version(), object.kind(), group_of(object));
        let catalog = self.registry.catalog.snapshot();
        let is_served_there = match &settings.knowledge {
            Knowledge::Survey(served) => Some(served.contains(&(version.into(), kind.into()))),
            Knowledge::Snapshot | Knowledge::Little => None,
        };
        if let Some(resource) = catalog.by_kind(version, kind) {
            let may_arrive = is_defined || settings.has_gaps && resource.kind.is_custom();
            return match is_served_there {
                Some(false) if !may_arrive => Standing::Unserved,
                _ if resource.kind.is_custom() && self.made_up(group, kind).is_some() => Standing::Undefined,
                _ => Standing::Judged,
            };
        }
        let is_aggregated = || {
            let name = format!("{}.{group}", version.rsplit('/').next().unwrap_or_default());
            let services = self.stored("apiservices.apiregistration.k8s.io");
            services.get("", &name).is_some_and(|it| !it.parse()["spec"]["service"].is_null())
        };
        let is_near = meant_by(&catalog, object).is_some();
        let is_lacking = !matches!(settings.knowledge, Knowledge::Little) && !settings.has_gaps && !is_aggregated();
        let is_mistake = is_kubernetes_group(group) || is_lacking || is_near && self.made_up(group, kind).is_none();
        if is_served_there == Some(true) || !is_mistake { Standing::Undefined } else { Standing::Judged }
    }

    fn made_up(&self, group: &str, kind: &str) -> Option<Value> {
        let definition = self.stored(DEFINITIONS).get("", &format!("{}.{group}", plural(kind)))?.clone();
        definition.attributes().label(MADE_UP).map(|_| definition.parse())
    }

    /// Serves the object's kind in its version, with any content.
    pub(crate) async fn make_up_kind(&self, object: &Value) -> Result<(), Status> {
        let (kind, group) = (object.kind(), group_of(object));
        if self.registry.catalog.snapshot().by_kind(object.api_version(), kind).is_some() {
            return Ok(());
        }
        let mut definition = self.made_up(group, kind).unwrap_or_else(|| definition_for(object));
        let generation = definition.generation() + 1;
        definition.metadata_mut().insert("generation", generation);
        let versions = definition.entry("spec").entry("versions").make_list();
        let schema = value!({"type": "object", "x-kubernetes-preserve-unknown-fields": true});
        let name = object.api_version().rsplit('/').next();
        let is_first = versions.is_empty();
        versions
            .push(value!({"name": name, "served": true, "storage": is_first, "schema": {"openAPIV3Schema": schema}}));
        self.put(definition).await?;
        self.settle().await;
        Ok(())
    }
}

/// The API version and the kind that are served and nearly the object's.
pub(crate) fn meant_by(catalog: &Resources, object: &Value) -> Option<(Str, Str)> {
    let (kind, group) = (object.kind(), group_of(object));
    let near = catalog.iter().filter(|it| match it.id.group == group {
        true => is_misspelt(kind, &it.kind.name),
        false => it.kind.name == kind && strsim::damerau_levenshtein(group, &it.id.group) <= 2,
    });
    near.map(|it| (it.kind.api_version.clone(), it.kind.name.clone())).min()
}

fn definition_for(object: &Value) -> Value {
    let (kind, group) = (object.kind(), group_of(object));
    let names = value!({"kind": kind, "listKind": format!("{kind}List"), "plural": plural(kind), "singular": kind.to_lowercase()});
    let scope = if object.namespace().is_empty() && kind.starts_with("Cluster") { "Cluster" } else { "Namespaced" };
    let labels = Value::Map([(MADE_UP, Value::literal(""))].into_iter().collect());
    let conditions = ["NamesAccepted", "Established"].map(|name| value!({"type": name, "status": "True"}));
    value!({
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": format!("{}.{group}", plural(kind)), "uid": new_uid(), "labels": labels},
        "spec": {"group": group, "names": &names, "scope": scope},
        "status": {"acceptedNames": &names, "conditions": Value::from_iter(conditions)},
    })
}

/// No definition can add to such a group.
fn is_kubernetes_group(group: &str) -> bool {
    let has_it = |version: &str| version.split('/').next() == Some(group);
    let kinds = Version::ALL.into_iter().flat_map(|version| builtin::of(version).kinds);
    !group.contains('.') || group.ends_with(".k8s.io") && kinds.map(|kind| kind.api_version).any(has_it)
}

/// The known kind itself counts, for then the version is wrong. `TCPRoute` is no misspelling of `UDPRoute`.
pub(crate) fn is_misspelt(written: &str, known: &str) -> bool {
    let capitals = |text: &str| text.replace(|it: char| !it.is_ascii_uppercase(), "");
    match strsim::damerau_levenshtein(&written.to_lowercase(), &known.to_lowercase()) {
        0 => true,
        1 => capitals(written) == capitals(known) || written.len() != known.len(),
        2 => capitals(written) == capitals(known) && known.len() > 6,
        _ => false,
    }
}

/// Admission policies name resources, so it is the one that a definition would most likely have.
fn plural(kind: &str) -> String {
    let singular = kind.to_lowercase();
    match singular.strip_suffix('y') {
        Some(stem) if !stem.ends_with(['a', 'e', 'o', 'u']) => format!("{stem}ies"),
        _ if ["s", "x", "ch", "sh"].iter().any(|end| singular.ends_with(end)) => singular + "es",
        _ => singular + "s",
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_slip_is_told_from_a_sibling() {
        for written in ["Certifcate", "certificate", "Certificates", "Cretificate", "Certificate"] {
            assert!(is_misspelt(written, "Certificate"), "{written}");
        }
        for (written, known) in [("TCPRoute", "UDPRoute"), ("TLSRoute", "TCPRoute"), ("Issuer", "ClusterIssuer")] {
            assert!(!is_misspelt(written, known), "{written}");
        }
    }
}
