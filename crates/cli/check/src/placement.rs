//! The namespace that an object goes to.

use wherry_auth::user::service_account_name;
use wherry_object::Value;
use wherry_registry::Registry;
use wherry_repository::Unit;

use crate::Settings;

/// OpenShift exempts `default` from its constraints, so this project takes its place.
const FRESH_PROJECT: &str = "check";

/// With its namespace if its kind has one, and otherwise without.
pub(crate) fn placed(mut object: Value, unit: &Unit, registry: &Registry, settings: &Settings) -> Value {
    let named = unit.namespace.as_deref().or(settings.namespace.as_deref());
    let moves_default = settings.is_openshift && named.is_none();
    let usual = named.unwrap_or(if moves_default { FRESH_PROJECT } else { "default" });
    let is_namespaced =
        registry.catalog.snapshot().by_kind(object.api_version(), object.kind()).map(|it| it.namespaced);
    let written = &object.metadata()["namespace"];
    match is_namespaced.filter(|_| matches!(object.metadata(), Value::Null | Value::Map(_))) {
        Some(true) if written.is_zero() || moves_default && *written == "default" => {
            object.metadata_mut().insert("namespace", usual);
        }
        Some(false) if !written.is_null() => _ = object.metadata_mut().remove("namespace"),
        _ => {}
    }
    if !moves_default {
        return object;
    }
    // What grants something to the accounts of `default` must follow them.
    for subject in object.get_mut("subjects").and_then(Value::as_list_mut).into_iter().flat_map(|it| it.make_mut()) {
        if subject["namespace"] == "default" {
            subject.set("namespace", usual);
        }
    }
    for user in object.get_mut("users").and_then(Value::as_list_mut).into_iter().flat_map(|it| it.make_mut()) {
        if let Some(account) = user.text().strip_prefix("system:serviceaccount:default:") {
            *user = service_account_name(usual, account).into();
        }
    }
    object
}
