//! Another API server as a [`Cluster`].
//!
//! Invariant: a cache only ever takes states that the server had, and after any outage comes to the present one.
//! Invariant: a caller in `system:masters` acts with this process's own credentials. Any other is impersonated.

mod api;
mod caches;
mod discovery;
mod reflector;
mod target;

use std::sync::{Arc, OnceLock};

use async_trait::async_trait;
use futures_util::stream::BoxStream;
use http::Method;
use wherry_access::rbac::Rbac;
use wherry_access::{Attributes, Decision, Reason, Reviewer};
use wherry_cache::source::Objects;
use wherry_cache::{Collection, Item, Key, Object, Snapshot};
use wherry_cluster::resources::{CLUSTER_ROLE_BINDINGS, CLUSTER_ROLES, ROLE_BINDINGS, ROLES};
use wherry_cluster::{
    ApiResource, Caller, Clock, Cluster, Discovery, DiscoveryChange, Endpoint, ListOptions, WriteRequest,
};
use wherry_object::{Status, Value, value};
use wherry_remote::Remote;

use crate::api::{Api, Call, Detail};
use crate::caches::Caches;
use crate::discovery::Served;
use crate::target::Target;

pub struct RemoteCluster {
    api: Api,
    served: Arc<Served>,
    caches: Arc<Caches>,
    rbac: OnceLock<Rbac>,
    clock: Clock,
}

impl RemoteCluster {
    /// Returns once it knows what the server serves.
    pub async fn connect(remote: Remote) -> Result<RemoteCluster, Status> {
        let api = Api(remote);
        let served = Arc::new(Served::default());
        served.refresh(&api).await?;
        let caches = Arc::new(Caches::new(api.clone(), served.clone()));
        tokio::spawn(discovery::keep_fresh(api.clone(), served.clone(), Arc::downgrade(&caches)));
        Ok(RemoteCluster { api, served, caches, rbac: OnceLock::new(), clock: Clock::default() })
    }
}

#[async_trait]
impl Reviewer for RemoteCluster {
    async fn review_access(&self, attributes: &Attributes<'_>) -> Decision {
        let review = value!({"spec": attributes.review_spec()});
        let call = Call::new(Method::POST, Target::path("/apis/authorization.k8s.io/v1/subjectaccessreviews"));
        match self.api.call(&call.with_body(&review)).await {
            Ok(answer) => Decision::of_review(&answer["status"]),
            Err(failure) => Decision::NoOpinion(Reason::failed(failure)),
        }
    }
}

#[async_trait]
impl Cluster for RemoteCluster {
    async fn version(&self) -> Result<Value, Status> {
        self.api.call(&Call::new(Method::GET, Target::path("/version"))).await
    }

    fn discovery(&self) -> Arc<Discovery> {
        self.served.current()
    }

    fn discovery_changes(&self) -> BoxStream<'static, DiscoveryChange> {
        self.served.changes()
    }

    fn cache(&self, resource: &ApiResource) -> Collection {
        self.caches.get(resource, Detail::Whole)
    }

    fn metadata_cache(&self, resource: &ApiResource) -> Collection {
        self.caches.get(resource, Detail::Metadata)
    }

    async fn wait_for_sync(&self, cache: &Collection) -> Result<(), Status> {
        self.caches.wait_for_sync(cache).await
    }

    async fn latest(&self, resource: &ApiResource, namespace: &str, name: Option<&str>) -> Result<Snapshot, Status> {
        // A list, since a 404 for one object could also mean that its resource is not served.
        let target = Target::collection(resource, namespace)?.named(name);
        let mut objects = Objects::new();
        self.api
            .each_page(resource, Call::new(Method::GET, target), |object| {
                objects.insert(Key::of(&object), reflector::encode(&object, 0));
            })
            .await?;
        Ok(Snapshot::of(objects))
    }

    async fn present(&self, resource: &ApiResource, object: Arc<Object>) -> Result<Value, Status> {
        let cached = object.parse();
        if cached.api_version() == resource.api_version {
            return Ok(cached);
        }
        let target = Target::object(resource.into(), cached.namespace(), cached.name())?;
        self.api.call(&Call::new(Method::GET, target)).await
    }

    async fn get(
        &self,
        caller: &Caller<'_>,
        endpoint: Endpoint<'_>,
        namespace: &str,
        name: &str,
    ) -> Result<Value, Status> {
        self.api.call(&Call::new(Method::GET, Target::object(endpoint, namespace, name)?).by(caller.user)).await
    }

    async fn list(
        &self,
        caller: &Caller<'_>,
        resource: &ApiResource,
        namespace: &str,
        options: &ListOptions,
    ) -> Result<Vec<Item>, Status> {
        let target = Target::collection(resource, namespace)?
            .with("labelSelector", &options.labels)
            .with("fieldSelector", &options.fields);
        let call = Call::new(Method::GET, target).by(caller.user);
        let mut items = Vec::new();
        match options.limit {
            Some(limit) => _ = self.api.page(resource, &call, limit, "", &mut |it| items.push(Item::Tree(it))).await?,
            None => _ = self.api.each_page(resource, call, |it| items.push(Item::Tree(it))).await?,
        }
        Ok(items)
    }

    async fn write(&self, caller: &Caller<'_>, endpoint: Endpoint<'_>, request: WriteRequest) -> Result<Value, Status> {
        let call = target::call_for(caller, endpoint, request)?.by(caller.user);
        let answer = self.api.call(&call).await?;
        Ok(if call.method == Method::DELETE { Value::Null } else { answer })
    }

    fn rbac(&self) -> &Rbac {
        let resources = [&CLUSTER_ROLES, &CLUSTER_ROLE_BINDINGS, &ROLES, &ROLE_BINDINGS];
        self.rbac.get_or_init(|| Rbac::of(resources.map(|resource| self.cache(resource))))
    }

    fn clock(&self) -> &Clock {
        &self.clock
    }
}
