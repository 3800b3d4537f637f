use std::sync::Arc;

use async_trait::async_trait;
use futures_util::future::BoxFuture;
use futures_util::stream::BoxStream;
use wherry_access::rbac::Rbac;
use wherry_access::{Attributes, Reviewer};
use wherry_cache::{Collection, Item, Object, Snapshot};
use wherry_object::{Status, Value};
use wherry_schema::Link;

use crate::{ApiResource, CacheScope, Caller, Clock, Discovery, DiscoveryChange, Endpoint, ListOptions, WriteRequest};

/// An empty namespace stands for all of them, or for none. [`Client`](crate::Client) makes the requests.
#[async_trait]
pub trait Cluster: Reviewer {
    fn discovery(&self) -> Arc<Discovery>;

    /// What `/version` says: at least `major`, `minor` and `gitVersion`.
    async fn version(&self) -> Result<Value, Status>;

    /// Each change from now on.
    fn discovery_changes(&self) -> BoxStream<'static, DiscoveryChange>;

    /// The objects of a resource, in any one of its versions, and their changes. A remote cluster begins to fill a cache
    /// when it is first asked for: see [`Cluster::wait_for_sync`].
    fn cache(&self, resource: &ApiResource) -> Collection;

    /// Like [`Cluster::cache`], but the objects may lack all except their metadata, and of that the managed fields and
    /// kubectl's copy of the object.
    fn metadata_cache(&self, resource: &ApiResource) -> Collection;

    /// Like [`Cluster::cache`], but all that lies outside the `scope` may be missing.
    fn scoped_cache(&self, resource: &ApiResource, _scope: &CacheScope) -> Collection {
        self.cache(resource)
    }

    /// Returns once the cache has been filled, or the first attempt at that has failed.
    async fn wait_for_sync(&self, cache: &Collection) -> Result<(), Status>;

    /// Has every write in the namespace, or to the one name there, that was answered before. It may hold more objects.
    async fn latest(&self, resource: &ApiResource, namespace: &str, name: Option<&str>) -> Result<Snapshot, Status>;

    /// A cached object as this version serves it.
    async fn present(&self, resource: &ApiResource, object: Arc<Object>) -> Result<Value, Status>;

    async fn get(
        &self,
        caller: &Caller<'_>,
        endpoint: Endpoint<'_>,
        namespace: &str,
        name: &str,
    ) -> Result<Value, Status>;

    async fn list(
        &self,
        caller: &Caller<'_>,
        resource: &ApiResource,
        namespace: &str,
        options: &ListOptions,
    ) -> Result<Vec<Item>, Status>;

    /// The answer to a delete is null.
    async fn write(&self, caller: &Caller<'_>, endpoint: Endpoint<'_>, request: WriteRequest) -> Result<Value, Status>;

    /// Prunes and defaults an object. Another server does that only once the object is written.
    fn normalize(&self, _endpoint: Endpoint<'_>, _object: &mut Value) -> Result<(), Status> {
        Ok(())
    }

    /// Unlike [`ApiResource::schema`], it is also there for another server's custom resources.
    async fn schema(&self, resource: &ApiResource) -> Result<Option<Link>, Status> {
        Ok(resource.schema.clone())
    }

    /// The cached roles and bindings.
    fn rbac(&self) -> &Rbac;

    /// Returns once [`Cluster::rbac`] is complete.
    async fn wait_for_rbac(&self) -> Result<(), Status> {
        Ok(())
    }

    /// Whether a [`Caller`] may be any user, and not only one that this process has been given.
    fn may_act_as_anyone(&self) -> bool {
        true
    }

    fn clock(&self) -> &Clock;

    /// Asks that a resource whose objects are all gone stay served until the future ends. Another server cannot wait.
    fn delay_removals(&self, _until: Box<dyn Fn() -> BoxFuture<'static, ()> + Send + Sync>) {}

    /// Refuses whatever no authorizer allows.
    async fn authorize(&self, attributes: &Attributes<'_>) -> Result<(), Status> {
        attributes.verdict(&self.review_access(attributes).await)
    }
}
