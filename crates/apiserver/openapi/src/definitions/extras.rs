//! What kube-apiserver publishes beyond the generated schemas.

use wherry_object::{Map, Value, value};
use wherry_schema::Schema;
use wherry_schema::builtin::tables::{META_V1_DELETEOPTIONS, PKG_RUNTIME_RAWEXTENSION};

use super::{Definitions, described, guard_reference};
use crate::descriptions::describe_type;
use crate::{Dialect, KIND_EXTENSION};

pub const PATCH: &str = "io.k8s.apimachinery.pkg.apis.meta.v1.Patch";
pub const WATCH_EVENT: &str = "io.k8s.apimachinery.pkg.apis.meta.v1.WatchEvent";

/// `DeleteOptions` and `WatchEvent` are kinds of each of these, served or not.
const KNOWN_VERSIONS: &[(&str, &[&str])] = &[
    ("", &["v1"]),
    ("admission.k8s.io", &["v1", "v1beta1"]),
    ("admissionregistration.k8s.io", &["v1", "v1alpha1", "v1beta1"]),
    ("apiextensions.k8s.io", &["v1", "v1beta1"]),
    ("apiregistration.k8s.io", &["v1", "v1beta1"]),
    ("apps", &["v1", "v1beta1", "v1beta2"]),
    ("authentication.k8s.io", &["v1", "v1alpha1", "v1beta1"]),
    ("authorization.k8s.io", &["v1", "v1beta1"]),
    ("autoscaling", &["v1", "v2", "v2beta1", "v2beta2"]),
    ("batch", &["v1", "v1beta1"]),
    ("certificates.k8s.io", &["v1", "v1alpha1", "v1beta1"]),
    ("coordination.k8s.io", &["v1", "v1alpha2", "v1beta1"]),
    ("discovery.k8s.io", &["v1", "v1beta1"]),
    ("events.k8s.io", &["v1", "v1beta1"]),
    ("extensions", &["v1beta1"]),
    ("flowcontrol.apiserver.k8s.io", &["v1", "v1beta1", "v1beta2", "v1beta3"]),
    ("imagepolicy.k8s.io", &["v1alpha1"]),
    ("internal.apiserver.k8s.io", &["v1alpha1"]),
    ("networking.k8s.io", &["v1", "v1beta1"]),
    ("node.k8s.io", &["v1", "v1alpha1", "v1beta1"]),
    ("policy", &["v1", "v1beta1"]),
    ("rbac.authorization.k8s.io", &["v1", "v1alpha1", "v1beta1"]),
    ("resource.k8s.io", &["v1", "v1alpha3", "v1beta1", "v1beta2"]),
    ("scheduling.k8s.io", &["v1", "v1alpha1", "v1beta1"]),
    ("storage.k8s.io", &["v1", "v1alpha1", "v1beta1"]),
    ("storagemigration.k8s.io", &["v1alpha1"]),
];

/// Types in which one field says which of some others is set.
const UNIONS: &[(&str, &str, &[&str])] = &[
    ("io.k8s.api.core.v1.AppArmorProfile", "type", &["localhostProfile"]),
    ("io.k8s.api.core.v1.SeccompProfile", "type", &["localhostProfile"]),
    ("io.k8s.api.flowcontrol.v1.LimitResponse", "type", &["queuing"]),
    ("io.k8s.api.flowcontrol.v1.PriorityLevelConfigurationSpec", "type", &["exempt", "limited"]),
    ("io.k8s.api.flowcontrol.v1.Subject", "kind", &["group", "serviceAccount", "user"]),
];

pub(super) fn amend(schema: &Schema, definition: &mut Value) {
    if schema.name == META_V1_DELETEOPTIONS.name {
        definition.set(KIND_EXTENSION, in_every_version("DeleteOptions"));
    }
    if let Some((_, discriminator, members)) = UNIONS.iter().find(|(name, ..)| *name == schema.name) {
        let cases: Map = members.iter().map(|member| (*member, crate::routes::capitalized(member))).collect();
        definition
            .set("x-kubernetes-unions", value!([{"discriminator": *discriminator, "fields-to-discriminateBy": cases}]));
    }
}

fn in_every_version(kind: &str) -> Value {
    let versions =
        KNOWN_VERSIONS.iter().flat_map(|(group, versions)| versions.iter().map(move |version| (group, version)));
    versions.map(|(group, version)| value!({"group": *group, "version": *version, "kind": kind})).collect()
}

impl Definitions {
    /// Adds one of the types that only describe the wire. Any other name is a custom kind's.
    pub(super) fn add_extra(&mut self, name: &str) {
        let definition = match name {
            _ if self.by_name.contains_key(name) => return,
            PATCH => value!({"type": "object"}),
            WATCH_EVENT => self.watch_event(),
            _ => return,
        };
        self.by_name
            .insert(name.into(), described(definition, Value::literal(describe_type(self.release.version(), name))));
    }

    fn watch_event(&mut self) -> Value {
        self.add_builtin(&PKG_RUNTIME_RAWEXTENSION);
        let meaning = "The object after the change, or just before its deletion. For an error, a Status.";
        let object =
            guard_reference(self.dialect, described(self.dialect.reference(PKG_RUNTIME_RAWEXTENSION.name), meaning));
        let mut event_type = value!({"type": "string"});
        if self.dialect == Dialect::V3 {
            event_type.set("default", "");
        }
        value!({
            "type": "object",
            "required": ["type", "object"],
            "properties": {"object": object, "type": event_type},
            (KIND_EXTENSION): in_every_version("WatchEvent"),
        })
    }
}
