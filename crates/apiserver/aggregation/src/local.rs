//! The APIServices of what this server serves itself.

use std::collections::BTreeMap;
use std::sync::{Arc, Weak};
use std::time::Duration;

use tokio::sync::Notify;
use wherry_auth::User;
use wherry_object::{Status, Value, value};
use wherry_registry::options::DeleteOptions;
use wherry_registry::{Client, Registry, Resources, Seed};

use crate::availability::set_condition;
use crate::{API_SERVICES, PATH, on_change};

const AUTOMANAGED: &str = "kube-aggregator.kubernetes.io/automanaged";
/// Definitions come in bunches, and their APIServices then share a commit.
const SETTLING_TIME: Duration = Duration::from_millis(100);

/// Of a group among groups, and of the version in that group. The higher comes first.
pub fn local_priority(group: &str, version: &str) -> [i64; 2] {
    let of_group = match group.strip_suffix(".k8s.io").unwrap_or(group) {
        "" => return [18_000, 1],
        "apiregistration" => 18_000,
        "apps" => 17_800,
        "events" => 17_750,
        "authentication" => 17_700,
        "authorization" => 17_600,
        "autoscaling" => 17_500,
        "batch" => 17_400,
        "certificates" => 17_300,
        "networking" => 17_200,
        "policy" => 17_100,
        "rbac.authorization" => 17_000,
        "storage" => 16_800,
        "admissionregistration" | "apiextensions" => 16_700,
        "scheduling" => 16_600,
        "coordination" => 16_500,
        "node" => 16_300,
        "discovery" => 16_200,
        "resource" => return [16_200, 21],
        "flowcontrol.apiserver" => return [16_100, 21],
        _ => return [1000, 100],
    };
    [
        of_group,
        [("v1", 15), ("v2", 30)].iter().find(|(known, _)| *known == version).map_or(12, |(_, priority)| *priority),
    ]
}

/// By name.
fn wanted(catalog: &Resources) -> BTreeMap<String, Value> {
    let mut services = BTreeMap::new();
    for resource in catalog.iter().filter(|resource| resource.id.group != "apiregistration.k8s.io") {
        let (group, version) = (&resource.id.group, resource.kind.version());
        services.entry(format!("{version}.{group}")).or_insert_with_key(|name| {
            let [of_group, of_version] = local_priority(group, version);
            let managed = if resource.kind.is_custom() { "true" } else { "onstart" };
            value!({
                "apiVersion": PATH.0,
                "kind": "APIService",
                "metadata": {"name": name, "labels": {(AUTOMANAGED): managed}},
                "spec": {"group": group, "version": version, "groupPriorityMinimum": of_group, "versionPriority": of_version},
            })
        });
    }
    services
}

/// For start-up.
pub fn seeds(catalog: &Resources) -> impl Iterator<Item = Seed> + use<> {
    wanted(catalog).into_values().map(Seed::if_absent)
}

pub(crate) fn keep_registered(registry: &Arc<Registry>) {
    let changed = Arc::new(Notify::new());
    for name in [API_SERVICES, "customresourcedefinitions.apiextensions.k8s.io"] {
        let changed = changed.clone();
        tokio::spawn(on_change(registry.store.collection(name), move |_| changed.notify_one()));
    }
    tokio::spawn(follow(Arc::downgrade(registry), changed));
}

async fn follow(registry: Weak<Registry>, changed: Arc<Notify>) {
    loop {
        changed.notified().await;
        tokio::time::sleep(SETTLING_TIME).await;
        let Some(registry) = registry.upgrade() else { return };
        if let Err(error) = register(&registry).await {
            tracing::warn!(cause = ?error.message, "cannot keep the local APIServices up to date");
        }
    }
}

async fn register(registry: &Registry) -> Result<(), Status> {
    let (mut missing, user) = (wanted(&registry.catalog.snapshot()), User::server());
    let stored =
        Vec::from_iter(registry.store.collection(API_SERVICES).snapshot().range(None, None).map(|it| it.tree()));
    for service in stored {
        let is_served = missing.remove(service.name()).is_some();
        if !service["spec"]["service"].is_null() {
            continue;
        }
        if !is_served && service.labels().contains_key(AUTOMANAGED) {
            let options = DeleteOptions::new(value!({"preconditions": {"uid": service.uid()}}))?;
            Client::new(registry, &user, "kube-apiserver").delete(PATH, "", service.name(), &options).await?;
        } else {
            set_condition(registry, service, "True", "Local", "Local APIServices are always available").await;
        }
    }
    // Whoever deletes a built-in API's wants to register another server for it.
    let custom = missing.into_values().filter(|service| service.metadata()["labels"][AUTOMANAGED] == "true");
    registry.plant(custom.map(Seed::if_absent).collect()).await
}
