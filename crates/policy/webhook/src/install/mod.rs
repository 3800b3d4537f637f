//! The manifests that install the engine, and the same as a Helm chart.

mod chart;
pub(crate) mod rights;
mod workload;

pub use chart::chart;
use wherry_access::rbac::GROUP as RBAC;
use wherry_object::{Value, value, yaml};
use wherry_policy::{NAMESPACE, Settings};
use workload::Choices;

use crate::{NAME, Options};

/// In the order in which they are applied.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Part {
    Definitions,
    /// What Kyverno's own install has too: the namespace, the ConfigMap, the four accounts and their roles.
    Accounts,
    /// The process's own account and roles.
    Access,
    Workload,
}

pub struct Install {
    pub image: String,
    pub replicas: u16,
    pub uses_host_network: bool,
    /// For `wherry policy serve`, with what they amount to.
    pub flags: Vec<String>,
    pub options: Options,
    pub settings: Settings,
}

impl Install {
    pub fn manifests(&self, parts: &[Part]) -> Result<String, String> {
        let mut objects = Vec::new();
        for part in parts {
            objects.extend(match part {
                Part::Definitions => definitions(&self.settings)?,
                Part::Accounts => accounts(),
                Part::Access => access(&self.settings, self.options.is_shadow),
                Part::Workload => workload::objects(&self.options, &Choices::of(self)).into(),
            });
        }
        Ok(documents(&objects))
    }
}

fn documents(objects: &[Value]) -> String {
    objects.iter().map(|object| format!("---\n{}", yaml::to_string(object))).collect()
}

/// Without descriptions, so that each fits the annotation of a client-side apply.
fn definitions(settings: &Settings) -> Result<Vec<Value>, String> {
    let open_reports = if settings.uses_open_reports { wherry_policy_kinds::OPEN_REPORTS } else { &[] };
    let mut all = Vec::new();
    for kind in wherry_policy_kinds::kinds().chain(open_reports) {
        let mut definition = kind.definition();
        definition.remove("status");
        definition.set("apiVersion", "apiextensions.k8s.io/v1");
        definition.set("kind", "CustomResourceDefinition");
        let spec = definition.entry("spec");
        spec.entry("names").make_map().retain(|_, value| !value.is_zero());
        for (version, served) in spec.entry("versions").make_list().make_mut().iter_mut().zip(kind.versions) {
            if !kind.has_status {
                version.remove("subresources");
            }
            version.make_map().retain(|field, value| field == "storage" || field == "subresources" || !value.is_zero());
            version.set("schema", value!({"openAPIV3Schema": kind.schema(served).map_err(|cause| cause.to_string())?}));
        }
        all.push(definition);
    }
    Ok(all)
}

fn accounts() -> Vec<Value> {
    let mut objects = wherry_policy::stock_objects();
    // The controller manager fills these, and each apply would undo that.
    for role in objects.iter_mut().filter(|object| object.get("aggregationRule").is_some()) {
        role.remove("rules");
    }
    objects
}

fn access(settings: &Settings, is_shadow: bool) -> Vec<Value> {
    let rights = rights::of_process(settings, is_shadow);
    let at_home = value!({"namespace": NAMESPACE, "name": NAME});
    let mut objects = vec![value!({"apiVersion": "v1", "kind": "ServiceAccount", "metadata": &at_home})];
    for (kind, metadata, is_at_home) in [("Role", at_home, true), ("ClusterRole", value!({"name": NAME}), false)] {
        let rules =
            Value::from_iter(rights.iter().filter(|it| it.is_at_home == is_at_home).map(rights::Right::to_value));
        objects.push(value!({"apiVersion": format!("{RBAC}/v1"), "kind": kind, "metadata": &metadata, "rules": rules}));
        objects.push(value!({
            "apiVersion": format!("{RBAC}/v1"),
            "kind": format!("{kind}Binding"),
            "metadata": metadata,
            "roleRef": {"apiGroup": RBAC, "kind": kind, "name": NAME},
            "subjects": [{"kind": "ServiceAccount", "namespace": NAMESPACE, "name": NAME}],
        }));
    }
    objects
}
