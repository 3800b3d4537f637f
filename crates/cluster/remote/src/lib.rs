//! Another API server as a [`Cluster`].
//!
//! Invariant: a cache only ever takes states that the server had, and after any outage comes to the present one.
//! Invariant: a caller in `system:masters` acts with this process's own credentials. Any other is impersonated.

mod api;
mod caches;
mod discovery;
mod reflector;
mod schemas;
mod target;

use std::sync::{Arc, OnceLock};

use async_trait::async_trait;
use futures_util::stream::BoxStream;
use http::Method;
use wherry_access::rbac::Rbac;
use wherry_access::{Attributes, Decision, Reason, Reviewer, User};
use wherry_cache::source::Objects;
use wherry_cache::{Collection, Item, Key, Object, Snapshot};
use wherry_cluster::resources::{
    CLUSTER_ROLE_BINDINGS, CLUSTER_ROLES, CUSTOM_RESOURCE_DEFINITIONS, ROLE_BINDINGS, ROLES,
};
use wherry_cluster::{
    ApiResource, CacheScope, Caller, Clock, Cluster, Discovery, DiscoveryChange, Endpoint, ListOptions, WriteRequest,
};
use wherry_object::{Status, Value, value};
use wherry_remote::Remote;
use wherry_schema::Link;

use crate::api::{Api, Call};
use crate::caches::Caches;
use crate::discovery::Served;
use crate::schemas::Schemas;
use crate::target::Target;

static RBAC: [&ApiResource; 4] = [&CLUSTER_ROLES, &CLUSTER_ROLE_BINDINGS, &ROLES, &ROLE_BINDINGS];

pub struct RemoteCluster {
    api: Api,
    served: Arc<Served>,
    caches: Arc<Caches>,
    schemas: Schemas,
    rbac: OnceLock<Rbac>,
    clock: Clock,
}

impl RemoteCluster {
    /// Returns once it knows what the server serves.
    pub async fn connect(remote: Remote) -> Result<RemoteCluster, Status> {
        RemoteCluster::connect_with_readers(remote, Vec::new()).await
    }

    /// What the process itself may not read for a cache or for [`Cluster::latest`], it reads as any of the `readers`.
    /// They are taken to be the only users that it may impersonate.
    pub async fn connect_with_readers(remote: Remote, readers: Vec<User>) -> Result<RemoteCluster, Status> {
        let api = Api::new(remote, readers);
        let served = Arc::new(Served::default());
        served.refresh(&api).await?;
        let caches = Arc::new(Caches::new(api.clone(), served.clone()));
        tokio::spawn(discovery::keep_fresh(api.clone(), served.clone(), Arc::downgrade(&caches)));
        Ok(RemoteCluster {
            api,
            served,
            caches,
            schemas: Schemas::default(),
            rbac: OnceLock::new(),
            clock: Clock::default(),
        })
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
        self.caches.get(resource, &CacheScope::default())
    }

    fn metadata_cache(&self, resource: &ApiResource) -> Collection {
        self.caches.get(resource, &CacheScope::metadata())
    }

    fn scoped_cache(&self, resource: &ApiResource, scope: &CacheScope) -> Collection {
        self.caches.get(resource, scope)
    }

    async fn wait_for_sync(&self, cache: &Collection) -> Result<(), Status> {
        self.caches.wait_for_sync(cache).await
    }

    async fn latest(&self, resource: &ApiResource, namespace: &str, name: Option<&str>) -> Result<Snapshot, Status> {
        // A list, since a 404 for one object could also mean that its resource is not served.
        let target = Target::collection(resource, namespace)?.named(name);
        let mut objects = Objects::new();
        self.api
            .each_page(resource, Call::reading(resource, target), |object| {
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
        self.api.call(&Call::reading(resource, target)).await
    }

    async fn get(
        &self,
        caller: &Caller<'_>,
        endpoint: Endpoint<'_>,
        namespace: &str,
        name: &str,
    ) -> Result<Value, Status> {
        self.api.call(&Call::new(Method::GET, Target::object(endpoint, namespace, name)?).by(caller)).await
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
        let call = Call::new(Method::GET, target).by(caller);
        let mut items = Vec::new();
        match options.limit {
            Some(limit) => _ = self.api.page(resource, &call, limit, "", &mut |it| items.push(Item::Tree(it))).await?,
            None => _ = self.api.each_page(resource, call, |it| items.push(Item::Tree(it))).await?,
        }
        Ok(items)
    }

    async fn write(&self, caller: &Caller<'_>, endpoint: Endpoint<'_>, request: WriteRequest) -> Result<Value, Status> {
        let call = target::call_for(caller, endpoint, request)?.by(caller);
        let answer = self.api.call(&call).await?;
        Ok(if call.method == Method::DELETE { Value::Null } else { answer })
    }

    async fn schema(&self, resource: &ApiResource) -> Result<Option<Link>, Status> {
        if resource.schema.is_some() {
            return Ok(resource.schema.clone());
        }
        let definitions = self.metadata_cache(&CUSTOM_RESOURCE_DEFINITIONS);
        self.wait_for_sync(&definitions).await?;
        self.schemas.of(&self.api, &definitions, resource).await
    }

    fn rbac(&self) -> &Rbac {
        self.rbac.get_or_init(|| Rbac::of(RBAC.map(|resource| self.cache(resource))))
    }

    async fn wait_for_rbac(&self) -> Result<(), Status> {
        for cache in RBAC.map(|resource| self.cache(resource)) {
            self.wait_for_sync(&cache).await?;
        }
        Ok(())
    }

    fn may_act_as_anyone(&self) -> bool {
        !self.api.has_readers()
    }

    fn clock(&self) -> &Clock {
        &self.clock
    }
}
