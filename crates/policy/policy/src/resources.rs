//! Finds served resources by the names that policies use, and reads their objects.

use std::sync::Arc;

use wherry_cel_admission::{Criteria, Endpoint};
use wherry_object::{Status, Value, value};
use wherry_policy_engine::{Gvk, Gvr, KindSelector, Request};
use wherry_registry::{Item, Registry, Resource, maturity};
use wherry_store::Object;

pub(crate) fn gvk(resource: &Resource) -> Gvk {
    Gvk::new(&resource.kind.api_version, &resource.kind.name)
}

pub(crate) fn gvr(resource: &Resource) -> Gvr {
    Gvr {
        group: resource.id.group.clone(),
        version: resource.kind.version().into(),
        resource: resource.id.resource.clone(),
    }
}

/// How a [`Client`](wherry_registry::Client) names it.
pub(crate) fn path(resource: &Resource) -> (&str, &str) {
    (&resource.kind.api_version, &resource.id.resource)
}

pub(crate) fn may_cover(criteria: &Criteria, resource: &Resource, subresource: &str) -> bool {
    criteria.may_cover(&Endpoint {
        group: &resource.id.group,
        version: resource.kind.version(),
        resource: &resource.id.resource,
        subresource,
        is_namespaced: resource.namespaced,
        ..Endpoint::default()
    })
}

/// The resources that are wanted, each in the most mature of its wanted versions. Built-in groups come first.
pub(crate) fn served(registry: &Registry, is_wanted: impl Fn(&Resource) -> bool) -> Vec<Arc<Resource>> {
    wherry_budget::pace();
    let catalog = registry.catalog.snapshot();
    let mut found = Vec::from_iter(catalog.iter().filter(|it| is_wanted(it)).cloned());
    found.sort_by_cached_key(|it| {
        let rank = catalog.group_rank(&it.id.group).unwrap_or(usize::MAX);
        (rank, it.id.to_string(), std::cmp::Reverse(maturity(it.kind.version())))
    });
    found.dedup_by(|a, b| a.id == b.id);
    found
}

pub(crate) fn selected_by(registry: &Registry, kind: &KindSelector) -> Vec<Arc<Resource>> {
    served(registry, |it| kind.matches_kind(&gvk(it)))
}

/// Any group and version will do if `api_version` is empty.
pub(crate) fn of_kind(registry: &Registry, api_version: &str, kind: &str) -> Result<Arc<Resource>, Status> {
    let is_wanted =
        |it: &Resource| it.kind.name == kind && (api_version.is_empty() || it.kind.api_version == api_version);
    let unknown = || Status::bad_request(format_args!("no matches for kind {kind:?} in version {api_version:?}"));
    served(registry, is_wanted).into_iter().next().ok_or_else(unknown)
}

/// A stored object in the resource's version.
pub(crate) async fn read(resource: &Resource, object: Arc<Object>) -> Result<Value, Status> {
    Ok(resource.storage()?.present(object).await?.to_value())
}

pub(crate) fn stored_size(item: &Item) -> usize {
    match item {
        Item::Stored(object) => object.json().len(),
        Item::Tree(value) => wherry_object::json::to_vec(value).len(),
    }
}

pub(crate) fn namespace_object(registry: &Registry, name: &str) -> Value {
    registry.store.collection("namespaces").get("", name).map(|it| it.tree()).unwrap_or_default()
}

/// An object that exists, as if nobody were creating it.
pub(crate) fn request_for(registry: &Registry, resource: &Resource, object: Value) -> Request {
    let namespace_object = namespace_object(registry, object.namespace());
    Request { resource: gvr(resource), namespace_object, ..Request::for_object(object) }
}

/// An `ObjectReference`.
pub(crate) fn reference(object: &Value) -> Value {
    let mut reference = value!({
        "apiVersion": object.api_version(),
        "kind": object.kind(),
        "namespace": object.namespace(),
        "name": object.name(),
        "uid": object.uid(),
    });
    reference.make_map().retain(|_, text| !text.is_zero());
    reference
}

/// As much of an object as a report or an event needs.
pub(crate) fn outline(object: &Value) -> Value {
    let metadata = value!({"name": object.name(), "namespace": object.namespace(), "uid": object.uid()});
    value!({"apiVersion": object.api_version(), "kind": object.kind(), "metadata": metadata})
}

pub(crate) fn owner_reference(object: &Value) -> Value {
    let mut owner = reference(object);
    owner.remove("namespace");
    owner
}

/// `Kind namespace/name`
pub(crate) fn describe(object: &Value) -> String {
    let separator = if object.namespace().is_empty() { "" } else { "/" };
    format!("{} {}{separator}{}", object.kind(), object.namespace(), object.name())
}
