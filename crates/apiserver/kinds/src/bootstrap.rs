//! The objects that every cluster has.

use std::sync::Arc;

use wherry_auth::rbac::{Rule, covers};
use wherry_registry::{Registry, Seed};

use crate::core::SYSTEM_NAMESPACES;
use crate::prelude::*;
use crate::{Settings, cluster, service};

const AUTO_UPDATE: &str = "rbac.authorization.kubernetes.io/autoupdate";

/// Creates what is missing and gives the default roles back what they have lost, together with `first` and `more`.
///
/// Before that, it frees the addresses and ports that a crash left claimed.
pub async fn bootstrap(
    registry: &Arc<Registry>,
    settings: &Settings,
    first: impl Fn() -> Option<wherry_store::Write>,
    more: Vec<Seed>,
) -> Result<(), Status> {
    service::repair_allocations(registry, settings).await?;
    let namespaces =
        SYSTEM_NAMESPACES.map(|name| value!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name}}));
    let mut seeds = Vec::from(namespaces.map(Seed::if_absent));
    seeds.extend(service::seeds(&registry.store, settings));
    seeds.extend(cluster::system_classes());
    if registry.authorizer.modes().contains(&wherry_auth::Mode::Rbac) {
        seeds.extend(
            wherry_auth::bootstrap::objects(settings.release)
                .into_iter()
                .map(|object| Seed { object, reconcile: Some(reconcile_rbac) }),
        );
    }
    seeds.extend(crate::flowcontrol::standard_objects().map(Seed::if_absent));
    seeds.extend(more);
    registry.plant_after(first, seeds).await
}

/// Only ever adds, so what an administrator has added stays. The annotation lets them opt out.
pub fn reconcile_rbac(existing: &mut Value, wanted: &Value) {
    if existing.metadata()["annotations"][AUTO_UPDATE] == "false" {
        return;
    }
    for key in ["labels", "annotations"] {
        let merged = wanted.metadata()[key].entries().iter().chain(existing.metadata()[key].entries());
        let merged = Value::Map(merged.map(|(key, value)| (key.clone(), value)).collect());
        existing.metadata_mut().insert(key, merged);
    }
    if existing["roleRef"] != wanted["roleRef"] {
        existing.copy_from(wanted, "roleRef");
        existing.copy_from(wanted, "subjects");
    }
    add_missing(existing, wanted, "subjects");
    match wanted.get("aggregationRule") {
        Some(rule) => add_missing(existing.entry("aggregationRule"), rule, "clusterRoleSelectors"),
        None => drop(existing.remove("aggregationRule")),
    }
    let held = Rule::all_of(existing);
    for rule in Rule::all_of(wanted).into_iter().filter(|rule| !held.contains(rule)) {
        if covers(&held, std::slice::from_ref(&rule)).is_err() {
            existing.entry("rules").make_list().push(rule.to_value());
        }
    }
}

fn add_missing(existing: &mut Value, wanted: &Value, key: &str) {
    for item in wanted[key].items() {
        if !existing[key].items().contains(item) {
            existing.entry(key).make_list().push(item.clone());
        }
    }
}
