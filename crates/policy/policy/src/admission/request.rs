//! A request that an API server puts to the policies, and what they may ask of that server.

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use wherry_access::{Attributes, User};
use wherry_cluster::resources::NAMESPACES;
use wherry_cluster::{ApiResource, Cluster, Endpoint, Origin};
use wherry_object::{Status, Value};
use wherry_policy_engine::Operation;

use crate::Selection;
use crate::identity::BOOKKEEPER;
use crate::kinds::{UPDATE_REQUESTS, is_report_group};

/// Its object is passed beside it, and is null for a delete.
pub struct AdmissionRequest<'a> {
    pub cluster: &'a dyn Cluster,
    pub server: &'a dyn ApiServer,
    pub operation: Operation,
    pub resource: &'a ApiResource,
    pub subresource: &'a str,
    pub namespace: &'a str,
    /// Empty while a name is still to be generated.
    pub name: &'a str,
    pub old: Option<&'a Value>,
    pub user: &'a User,
    pub origin: &'a Origin,
    pub dry_run: bool,
    /// Whether it ends in a commit of its own object, which can carry its background work.
    pub is_committed: bool,
    /// Whether this update takes the last finalizer away, so that the object goes.
    pub removes_object: bool,
    /// The policies to ask, if others get the request apart.
    pub selection: Option<&'a Selection>,
}

#[async_trait]
pub trait ApiServer: Sync {
    /// Such as `CreateOptions`.
    fn options(&self) -> Value;

    fn warn(&self, warning: String);

    /// Between two versions of the same objects.
    async fn convert(&self, object: Value, from: &ApiResource, to: &ApiResource) -> Result<Value, Status>;

    /// Whether [`ApiServer::trace`] is wanted.
    fn is_traced(&self) -> bool;

    fn trace(&self, policy: TracedPolicy<'_>);

    /// A violation that refuses nothing.
    fn trace_audit(&self, _policy: &str, _message: &str) {}
}

/// What one policy did to a request.
pub struct TracedPolicy<'a> {
    /// `mutation` or `admission`
    pub stage: &'static str,
    pub name: String,
    pub taken: Duration,
    pub before: &'a Value,
    pub after: &'a Value,
    pub refusal: Option<&'a Status>,
}

/// The version that a policy wants to see, unless that is the one which was asked for.
pub(crate) type Equivalent = Option<Arc<ApiResource>>;

impl AdmissionRequest<'_> {
    pub(crate) fn endpoint<'e>(&'e self, version: &'e Equivalent) -> Endpoint<'e> {
        version.as_deref().unwrap_or(self.resource).at(self.subresource)
    }

    /// A subresource such as `scale` has one kind in all versions.
    pub(crate) async fn convert(&self, object: Value, from: &Equivalent, to: &Equivalent) -> Result<Value, Status> {
        let [from, to] = [from, to].map(|version| self.endpoint(version));
        if object.is_null() || from.kind() == to.kind() {
            return Ok(object);
        }
        self.server.convert(object, from.resource, to.resource).await
    }

    pub(crate) fn warn(&self, warning: impl Into<String>) {
        self.server.warn(warning.into());
    }

    /// An object without a name yet is called by its `generateName`.
    pub(crate) fn forbidden(&self, object: &Value, cause: impl std::fmt::Display) -> Status {
        let names = [self.name, object.name(), object.metadata()["generateName"].text()];
        let name = names.into_iter().find(|name| !name.is_empty()).unwrap_or("Unknown");
        Status::forbidden(&self.resource.id(), name, cause)
    }

    pub(crate) fn is_for_namespace(&self) -> bool {
        self.resource.is(&NAMESPACES)
    }

    /// Whether this is about a policy, an exception or a GlobalContextEntry.
    pub(crate) fn is_own_kind(&self) -> bool {
        matches!(self.resource.group(), "kyverno.io" | "policies.kyverno.io") && !self.resource.is(&UPDATE_REQUESTS)
    }

    /// No policy may stand in the way of its own removal by an administrator, or of the engine's records.
    pub(crate) async fn is_exempt(&self) -> bool {
        if self.user.name == BOOKKEEPER.name || is_report_group(self.resource.group()) {
            return true;
        }
        let is_going = self.operation == Operation::Delete || self.old.is_some_and(Value::is_deleting);
        let everything = Attributes::for_resource(self.user, "*", self.resource.group(), self.resource.plural());
        is_going && self.is_own_kind() && self.cluster.authorize(&everything).await.is_ok()
    }
}
