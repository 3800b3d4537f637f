//! Finds served resources by the names that policies use, and reads their objects.

use std::sync::Arc;
use wherry_cache::Item;
use wherry_cluster::events::reference;
use wherry_cluster::resources::NAMESPACES;
use wherry_cluster::{ApiResource, Cluster};

use wherry_cel_admission::{Criteria, Endpoint};
use wherry_object::{Status, Value, value};
use wherry_policy_engine::{Gvk, Gvr, KindSelector, Request};

pub(crate) fn gvk(resource: &ApiResource) -> Gvk {
    Gvk::new(&resource.api_version, &resource.kind)
}

pub(crate) fn gvr(resource: &ApiResource) -> Gvr {
    Gvr { group: resource.group().into(), version: resource.version().into(), resource: resource.plural().into() }
}

/// How an [`Actor`](crate::actor::Actor) names it.
pub(crate) fn path(resource: &ApiResource) -> (&str, &str) {
    (&resource.api_version, resource.plural())
}

pub(crate) fn may_cover(criteria: &Criteria, resource: &ApiResource, subresource: &str) -> bool {
    criteria.may_cover(&Endpoint {
        group: resource.group(),
        version: resource.version(),
        resource: resource.plural(),
        subresource,
        is_namespaced: resource.namespaced,
        ..Endpoint::default()
    })
}

/// The resources that are wanted, each in the most mature of its wanted versions. Built-in groups come first.
pub(crate) fn served(cluster: &dyn Cluster, is_wanted: impl Fn(&ApiResource) -> bool) -> Vec<Arc<ApiResource>> {
    wherry_budget::pace();
    let mut found = Vec::from_iter(cluster.discovery().iter().filter(|it| is_wanted(it)).cloned());
    found.dedup_by(|one, other| one.is(other));
    found
}

pub(crate) fn selected_by(cluster: &dyn Cluster, kind: &KindSelector) -> Vec<Arc<ApiResource>> {
    served(cluster, |it| kind.matches_kind(&gvk(it)))
}

/// Any group and version will do if `api_version` is empty.
pub(crate) fn of_kind(cluster: &dyn Cluster, api_version: &str, kind: &str) -> Result<Arc<ApiResource>, Status> {
    let discovery = cluster.discovery();
    let found = discovery.of_kind(kind).find(|it| api_version.is_empty() || it.api_version == api_version);
    let unknown = || Status::bad_request(format_args!("no matches for kind {kind:?} in version {api_version:?}"));
    found.cloned().ok_or_else(unknown)
}

/// Of those in `among`.
pub(crate) fn named(among: &[&'static ApiResource], name: &str) -> Option<&'static ApiResource> {
    among.iter().copied().find(|resource| resource.name == name)
}

pub(crate) fn stored_size(item: &Item) -> usize {
    match item {
        Item::Stored(object) => object.json().len(),
        Item::Tree(value) => wherry_object::json::to_vec(value).len(),
    }
}

pub(crate) fn namespace_object(cluster: &dyn Cluster, name: &str) -> Value {
    cluster.cache(&NAMESPACES).get("", name).map(|it| it.tree()).unwrap_or_default()
}

/// An object that exists, as if nobody were creating it.
pub(crate) fn request_for(cluster: &dyn Cluster, resource: &ApiResource, object: Value) -> Request {
    let namespace_object = namespace_object(cluster, object.namespace());
    Request { resource: gvr(resource), namespace_object, ..Request::for_object(object) }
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
