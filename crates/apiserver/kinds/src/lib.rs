//! What is special about each built-in kind: a strategy per kind, a module per API group. Knows no plugin.
//!
//! Invariant: a rule reports every error, with upstream's path and wording. The recorded answers of the real
//! kube-apiserver under `tests/` at the root of the workspace hold it to that.

mod addresses;
mod admissionregistration;
mod apiregistration;
mod apps;
mod autoscaling;
mod batch;
mod bootstrap;
mod cells;
mod certificates;
mod checks;
mod cluster;
mod conditions;
mod coordination;
mod core;
mod discovery;
mod election;
mod events;
mod flowcontrol;
mod networking;
mod pod;
mod policy;
mod rbac;
mod resource;
mod reviews;
mod service;
mod settings;
mod storage;
mod storage_versions;
mod volume;
mod warnings;
mod workloads;

use wherry_registry::Resource;
use wherry_release::{Gate, Release};
use wherry_store::Store;

pub use bootstrap::{bootstrap, reconcile_rbac};
pub use cluster::resource_quota::validate_quota_spec;
pub use election::hold_elections;
pub use service::{keep_announcing, repair_allocations, seeds as api_service_seeds};
pub use settings::Settings;

/// What most modules need to state their rules.
mod prelude {
    pub use wherry_object::gofmt::{self, Quoted};
    pub use wherry_object::time::Timestamp;
    pub use wherry_object::{Field, FieldErrors, FieldPath, Status, Str, Value, names, value};
    pub use wherry_registry::table::{Column, Description, Row, age};
    pub use wherry_registry::{Call, NameRule, Resource, Strategy, Traits, row};
    pub use wherry_release::{Gate, Release, Version};
    pub use wherry_validation::*;
    pub use wherry_views::{Edit, ListOf, Text, View};

    pub use crate::Context;
}

pub struct Context {
    pub store: Store,
    pub authenticator: std::sync::Arc<wherry_auth::Authenticator>,
    pub settings: Settings,
}

/// The API groups, as discovery lists them: the most preferred first.
pub const GROUP_ORDER: [&str; 23] = [
    "",
    "apiregistration.k8s.io",
    "apps",
    "events.k8s.io",
    "authentication.k8s.io",
    "authorization.k8s.io",
    "autoscaling",
    "batch",
    "certificates.k8s.io",
    "networking.k8s.io",
    "policy",
    "rbac.authorization.k8s.io",
    "storage.k8s.io",
    "admissionregistration.k8s.io",
    "apiextensions.k8s.io",
    "scheduling.k8s.io",
    "coordination.k8s.io",
    "node.k8s.io",
    "discovery.k8s.io",
    "resource.k8s.io",
    "flowcontrol.apiserver.k8s.io",
    "internal.apiserver.k8s.io",
    "storagemigration.k8s.io",
];

/// Every built-in resource of the release in each of its versions, and the `others` that further crates bring, in the order of discovery.
pub fn resources(context: &Context, others: Vec<Resource>) -> Vec<Resource> {
    #[rustfmt::skip]
    let modules = [
        admissionregistration::resources,
        apiregistration::resources,
        autoscaling::resources,
        certificates::resources,
        flowcontrol::resources,
        resource::resources,
        reviews::resources,
        core::resources,
        pod::resources,
        volume::resources,
        workloads::resources,
        apps::resources,
        batch::resources,
        policy::resources,
        coordination::resources,
        rbac::resources,
        service::resources,
        networking::resources,
        discovery::resources,
        events::resources,
        cluster::resources,
        storage::resources,
        storage_versions::resources,
    ];
    let declared = modules.iter().flat_map(|resources| resources(context)).chain(others);
    let mut resources = Vec::from_iter(declared.flat_map(|it| it.in_release(context.settings.release.version())));
    resources
        .sort_by_key(|resource| GROUP_ORDER.iter().position(|group| *group == resource.id.group).unwrap_or(usize::MAX));
    resources
}

/// Most kinds are served wherever their API version is on. These need a gate too.
pub fn is_allowed_by_gates(resource: &Resource, release: Release) -> bool {
    match resource.kind.name.as_str() {
        "ClusterTrustBundle" => release.has(Gate::ClusterTrustBundle),
        "PodCertificateRequest" => release.has(Gate::PodCertificateRequest),
        "StorageVersionMigration" => release.has(Gate::StorageVersionMigrator),
        _ => true,
    }
}
