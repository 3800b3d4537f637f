//! A request as it looks in the version that a rule asked for.

use std::sync::Arc;

use wherry_cel_admission::Endpoint;
use wherry_object::{Status, Value, value};
use wherry_registry::admission::{Attempt, Operation};
use wherry_registry::{Call, Kind, Resource};

/// The version that a rule matched.
#[derive(Clone)]
pub enum Target {
    Requested,
    Equivalent(Arc<Resource>),
}

/// The objects of a request in a target's version. One that the operation lacks is null.
pub struct Objects {
    pub new: Value,
    pub old: Value,
}

/// A namespace counts as being in itself.
pub(super) fn namespace_of<'a>(attempt: &Attempt<'a>) -> &'a str {
    if attempt.concerns("", "namespaces") { attempt.name } else { attempt.call.namespace }
}

pub(super) fn endpoint<'a>(attempt: &'a Attempt<'a>) -> Endpoint<'a> {
    let resource = attempt.call.resource;
    Endpoint {
        operation: attempt.operation.as_str(),
        group: &resource.id.group,
        version: resource.kind.version(),
        resource: &resource.id.resource,
        subresource: attempt.call.subresource_name(),
        is_namespaced: resource.namespaced,
        name: attempt.name,
    }
}

/// The other endpoints that lead to the same stored objects.
pub fn equivalents(call: &Call<'_>) -> Vec<Arc<Resource>> {
    let (catalog, id) = (call.registry.catalog.snapshot(), &call.resource.id);
    let groups: &[&str] = match (id.group.as_str(), id.resource.as_str()) {
        ("" | "events.k8s.io", "events") => &["", "events.k8s.io"],
        (group, _) => &[group],
    };
    let versions = groups.iter().flat_map(|group| catalog.versions(group, &id.resource));
    versions
        .filter(|other| other.kind.api_version != call.resource.kind.api_version)
        .filter(|other| call.subresource.is_none_or(|own| other.subresource(own.name).is_some()))
        .cloned()
        .collect()
}

impl Target {
    pub fn resource<'a>(&'a self, call: &Call<'a>) -> &'a Resource {
        match self {
            Target::Requested => call.resource,
            Target::Equivalent(resource) => resource,
        }
    }

    pub fn kind<'a>(&'a self, call: &Call<'a>) -> &'a Kind {
        let resource = self.resource(call);
        resource.subresource(call.subresource_name()).map_or(&resource.kind, |subresource| &subresource.kind)
    }

    /// A subresource such as `scale` has one kind in all versions.
    fn needs_conversion(&self, call: &Call<'_>) -> bool {
        self.kind(call).api_version != call.kind().api_version
    }

    pub async fn objects(&self, attempt: &Attempt<'_>, object: &Value) -> Result<Objects, Status> {
        let (call, new, old) = (&attempt.call, object.clone(), attempt.old.cloned().unwrap_or_default());
        if !self.needs_conversion(call) {
            return Ok(Objects { new, old });
        }
        let (from, to) = (call.resource, self.resource(call));
        Ok(Objects { new: convert(new, from, to).await?, old: convert(old, from, to).await? })
    }

    pub async fn to_requested(&self, call: &Call<'_>, object: Value) -> Result<Value, Status> {
        if self.needs_conversion(call) { convert(object, self.resource(call), call.resource).await } else { Ok(object) }
    }

    /// An `AdmissionRequest` without its UID and its objects.
    pub fn request(&self, attempt: &Attempt<'_>) -> Value {
        let call = &attempt.call;
        let kind = |it: &Kind| value!({"group": it.group(), "version": it.version(), "kind": &it.name});
        let resource =
            |it: &Resource| value!({"group": &it.id.group, "version": it.kind.version(), "resource": &it.id.resource});
        let mut request = value!({
            "kind": kind(self.kind(call)),
            "resource": resource(self.resource(call)),
            "subResource": call.subresource_name(),
            "requestKind": kind(call.kind()),
            "requestResource": resource(call.resource),
            "requestSubResource": call.subresource_name(),
            "name": attempt.name,
            "namespace": namespace_of(attempt),
            "operation": attempt.operation.as_str(),
            "userInfo": call.user.to_value(),
            "dryRun": call.is_dry_run(),
            "options": request_options(attempt),
        });
        request.make_map().retain(|_, member| member.as_str() != Some(""));
        request
    }
}

pub fn request_options(attempt: &Attempt<'_>) -> Value {
    match attempt.operation {
        Operation::Create => attempt.call.options.to_value("CreateOptions"),
        Operation::Update => attempt.call.options.to_value("UpdateOptions"),
        Operation::Delete => {
            let mut options = attempt.delete_options.cloned().unwrap_or_default();
            options.set("apiVersion", "meta.k8s.io/v1");
            options.set("kind", "DeleteOptions");
            options
        }
        Operation::Connect => Value::Null,
    }
}

/// Between two served versions of a resource.
pub async fn convert(mut object: Value, from: &Resource, to: &Resource) -> Result<Value, Status> {
    if object.is_null() {
        return Ok(object);
    }
    if let Some(converter) = &from.storage()?.converter {
        if let Some(converted) = converter.to_sibling(&object, &to.kind.api_version).await {
            return converted;
        }
        object = converter.to_stored(object).await?.0;
    }
    if let Some(converter) = &to.storage()?.converter {
        let converted = converter.to_served(vec![object]).await?.pop();
        object = converted.ok_or_else(|| Status::internal("conversion returned no object"))?;
    }
    to.kind.label(&mut object);
    Ok(object)
}
