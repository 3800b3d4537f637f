//! The path and the query of a request.

use std::fmt::{self, Display};

use http::Method;
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use wherry_cluster::{ApiResource, CacheScope, Caller, Endpoint, PatchType, WriteRequest};
use wherry_object::{Status, Value};

use crate::api::Call;

#[derive(Clone)]
pub(crate) struct Target {
    path: String,
    query: Vec<(&'static str, String)>,
}

impl Target {
    pub fn path(path: &str) -> Target {
        Target { path: path.into(), query: Vec::new() }
    }

    pub fn collection(resource: &ApiResource, namespace: &str) -> Result<Target, Status> {
        let root = if resource.group().is_empty() { "api" } else { "apis" };
        let mut target = Target::path(&format!("/{root}/{}", resource.api_version));
        if resource.namespaced && !namespace.is_empty() {
            target = target.below("namespaces")?.below(namespace)?;
        }
        target.below(resource.plural())
    }

    pub fn scoped(resource: &ApiResource, scope: &CacheScope) -> Result<Target, Status> {
        let target = Target::collection(resource, &scope.namespace)?;
        Ok(target.named(scope.name.as_deref()).with("labelSelector", &scope.labels))
    }

    pub fn object(
        Endpoint { resource, subresource }: Endpoint<'_>,
        namespace: &str,
        name: &str,
    ) -> Result<Target, Status> {
        let target = Target::collection(resource, namespace)?.below(name)?;
        if subresource.is_empty() { Ok(target) } else { target.below(subresource) }
    }

    /// Refuses a name that would lead somewhere else.
    fn below(mut self, segment: &str) -> Result<Target, Status> {
        if matches!(segment, "" | "." | "..") || segment.contains('/') {
            return Err(Status::bad_request(format_args!("{segment:?} is no name")));
        }
        self.path += "/";
        self.path.extend(utf8_percent_encode(segment, NON_ALPHANUMERIC));
        Ok(self)
    }

    /// An empty value is left out.
    pub fn with(mut self, parameter: &'static str, value: impl Display) -> Target {
        self.query.extend(Some((parameter, value.to_string())).filter(|(_, value)| !value.is_empty()));
        self
    }

    /// Narrows a list to one name.
    pub fn named(self, name: Option<&str>) -> Target {
        let Some(name) = name else { return self };
        let escaped = name.replace('\\', r"\\").replace(',', r"\,").replace('=', r"\=");
        self.with("fieldSelector", format_args!("metadata.name={escaped}"))
    }
}

impl Display for Target {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let query = form_urlencoded::Serializer::new(String::new()).extend_pairs(&self.query).finish();
        write!(out, "{}{}{query}", self.path, if query.is_empty() { "" } else { "?" })
    }
}

pub(crate) fn call_for<'a>(
    caller: &Caller<'_>,
    endpoint: Endpoint<'_>,
    request: WriteRequest,
) -> Result<Call<'a>, Status> {
    let dry_run = if caller.dry_run { "All" } else { "" };
    let writing = |target: Target| target.with("fieldManager", &caller.field_manager).with("dryRun", dry_run);
    let labelled = |mut object: Value| {
        let (api_version, kind) = endpoint.kind();
        if object.kind().is_empty() {
            object.set("apiVersion", api_version);
            object.set("kind", kind);
        }
        object
    };
    // A server reads the options of a delete from its body alone.
    let deleting = |target, mut options: Value| {
        options.make_map();
        if caller.dry_run {
            options.set("dryRun", vec![Value::from("All")]);
        }
        Call::new(Method::DELETE, target).with_body(&options)
    };
    Ok(match request {
        WriteRequest::Create(object) => {
            let target = match endpoint.subresource {
                "" => Target::collection(endpoint.resource, object.namespace())?,
                _ => Target::object(endpoint, object.namespace(), object.name())?,
            };
            Call::new(Method::POST, writing(target)).with_body(&labelled(object))
        }
        WriteRequest::Update(object) => {
            let target = Target::object(endpoint, object.namespace(), object.name())?;
            Call::new(Method::PUT, writing(target)).with_body(&labelled(object))
        }
        WriteRequest::Patch { key, patch_type, patch } => {
            let force = if caller.force && patch_type == PatchType::Apply { "true" } else { "" };
            let target = writing(Target::object(endpoint, &key.namespace, &key.name)?).with("force", force);
            let mut call = Call::new(Method::PATCH, target).with_body(&patch);
            call.content_type = patch_type.media_type();
            call
        }
        WriteRequest::Delete { key, options } => {
            deleting(Target::object(endpoint, &key.namespace, &key.name)?, options)
        }
        WriteRequest::DeleteCollection { namespace, options } => {
            deleting(Target::collection(endpoint.resource, &namespace)?, options)
        }
    })
}

#[cfg(test)]
mod tests {
    use wherry_cluster::resources::{CLUSTER_ROLES, PODS};

    use super::*;

    #[test]
    fn a_name_stays_one_segment() {
        let path = |name| Target::object(PODS.at("status"), "a", name).map(|it| it.to_string()).ok();
        assert_eq!(path("b?c").unwrap(), "/api/v1/namespaces/a/pods/b%3Fc/status");
        assert_eq!(["", "..", "b/c"].map(path), [None, None, None]);
    }

    #[test]
    fn a_name_stays_one_requirement() {
        let target = Target::collection(&CLUSTER_ROLES, "ignored").unwrap().named(Some("a,b=c"));
        let path = "/apis/rbac.authorization.k8s.io/v1/clusterroles";
        assert_eq!(target.to_string(), format!("{path}?fieldSelector=metadata.name%3Da%5C%2Cb%5C%3Dc"));
    }
}
