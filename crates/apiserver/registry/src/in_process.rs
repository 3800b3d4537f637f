//! This server as a [`Cluster`]. Its caches are the store's own collections, so they have every answered write.

use std::sync::{Arc, OnceLock, Weak};

use arc_swap::ArcSwapOption;
use async_trait::async_trait;
use futures_util::future::BoxFuture;
use futures_util::stream::{self, BoxStream, StreamExt};
use wherry_auth::rbac::Rbac;
use wherry_auth::{Attributes, Authorizer, Decision};
use wherry_cluster::{ApiResource, Caller, Clock, Cluster, Discovery, DiscoveryChange, Endpoint, WriteRequest};
use wherry_object::{Status, Value};
use wherry_store::{Collection, Item, Object, Snapshot, Store};

use crate::options::{DeleteOptions, ListOptions};
use crate::{Client, Patch, Registry, Replacement, Resource};

pub struct InProcess {
    store: Store,
    authorizer: Arc<Authorizer>,
    /// Weak, since the registry holds plugins that hold this.
    registry: OnceLock<Weak<Registry>>,
    /// With the catalog's generation. It is made for the first who asks after a change.
    discovery: ArcSwapOption<(u64, Arc<Discovery>)>,
    clock: Clock,
}

impl InProcess {
    /// Until [`InProcess::attach`], it has caches and serves nothing.
    pub fn new(store: &Store, authorizer: &Arc<Authorizer>) -> InProcess {
        InProcess {
            store: store.clone(),
            authorizer: Arc::clone(authorizer),
            registry: OnceLock::new(),
            discovery: ArcSwapOption::empty(),
            clock: Clock::default(),
        }
    }

    pub fn attach(&self, registry: &Arc<Registry>) {
        self.registry.get_or_init(|| Arc::downgrade(registry));
    }

    fn served(&self, resource: &ApiResource) -> Result<Arc<Resource>, Status> {
        let found = self.registry()?.catalog.find(resource.group(), resource.version(), resource.plural());
        found.ok_or_else(Status::no_such_path)
    }

    fn registry(&self) -> Result<Arc<Registry>, Status> {
        self.registry.get().and_then(Weak::upgrade).ok_or_else(|| Status::internal("the server is not running"))
    }
}

fn client<'a>(registry: &'a Registry, caller: &Caller<'a>) -> Client<'a> {
    let mut client = Client::new(registry, caller.user, &caller.field_manager);
    client.options.dry_run = caller.dry_run;
    client.options.force = caller.force;
    client.notes.origin = caller.origin.clone();
    client
}

/// As in `namespaces/finalize`.
fn path_of(Endpoint { resource, subresource }: Endpoint<'_>) -> std::borrow::Cow<'_, str> {
    if subresource.is_empty() {
        resource.plural().into()
    } else {
        format!("{}/{subresource}", resource.plural()).into()
    }
}

fn change_of(Replacement { before, after }: Replacement) -> Option<DiscoveryChange> {
    let stored =
        |versions: &[Arc<Resource>]| versions.iter().map(|it| it.described().clone()).find(|it| it.is_stored());
    match (stored(&before), stored(&after)) {
        (None, Some(added)) => Some(DiscoveryChange::Added(added)),
        (Some(removed), None) => Some(DiscoveryChange::Removed(removed)),
        _ => None,
    }
}

#[async_trait]
impl wherry_access::Reviewer for InProcess {
    async fn review_access(&self, attributes: &Attributes<'_>) -> Decision {
        self.authorizer.authorize(attributes).await
    }
}

#[async_trait]
impl Cluster for InProcess {
    async fn version(&self) -> Result<Value, Status> {
        let version = self.registry()?.release.version();
        Ok(
            wherry_object::value!({"major": "1", "minor": version.minor().to_string(), "gitVersion": version.git_version()}),
        )
    }

    fn discovery(&self) -> Arc<Discovery> {
        let Ok(registry) = self.registry() else { return Arc::default() };
        let catalog = registry.catalog.snapshot();
        if let Some((generation, known)) = self.discovery.load().as_deref()
            && *generation == catalog.generation()
        {
            return known.clone();
        }
        let resources = catalog.iter().map(|resource| resource.described().clone()).collect();
        let discovery = Arc::new(Discovery::new(resources, |group| catalog.group_rank(group).unwrap_or(usize::MAX)));
        self.discovery.store(Some(Arc::new((catalog.generation(), discovery.clone()))));
        discovery
    }

    fn discovery_changes(&self) -> BoxStream<'static, DiscoveryChange> {
        let Ok(mut replacements) = self.registry().map(|it| it.catalog.changes()) else {
            return stream::empty().boxed();
        };
        let replacements = stream::poll_fn(move |context| replacements.poll_recv(context));
        replacements.filter_map(|replacement| std::future::ready(change_of(replacement))).boxed()
    }

    fn cache(&self, resource: &ApiResource) -> Collection {
        self.store.collection(resource.cache_name())
    }

    fn metadata_cache(&self, resource: &ApiResource) -> Collection {
        self.cache(resource)
    }

    async fn wait_for_sync(&self, _: &Collection) -> Result<(), Status> {
        Ok(())
    }

    async fn latest(&self, resource: &ApiResource, _: &str, _: Option<&str>) -> Result<Snapshot, Status> {
        Ok(self.cache(resource).snapshot())
    }

    async fn present(&self, resource: &ApiResource, object: Arc<Object>) -> Result<Value, Status> {
        Ok(self.served(resource)?.storage()?.present(object).await?.to_value())
    }

    async fn get(
        &self,
        caller: &Caller<'_>,
        endpoint: Endpoint<'_>,
        namespace: &str,
        name: &str,
    ) -> Result<Value, Status> {
        let registry = self.registry()?;
        client(&registry, caller).get((&endpoint.resource.api_version, &path_of(endpoint)), namespace, name).await
    }

    async fn list(
        &self,
        caller: &Caller<'_>,
        resource: &ApiResource,
        namespace: &str,
        options: &wherry_cluster::ListOptions,
    ) -> Result<Vec<Item>, Status> {
        let wherry_cluster::ListOptions { labels, fields, limit } = options.clone();
        let options = ListOptions { labels, fields, limit, ..ListOptions::default() };
        let registry = self.registry()?;
        client(&registry, caller).list((&resource.api_version, resource.plural()), namespace, &options).await
    }

    async fn write(&self, caller: &Caller<'_>, endpoint: Endpoint<'_>, request: WriteRequest) -> Result<Value, Status> {
        let registry = self.registry()?;
        let client = client(&registry, caller);
        let below = path_of(endpoint);
        let path = (endpoint.resource.api_version.as_str(), &*below);
        match request {
            WriteRequest::Create(object) => client.create(path, object).await,
            WriteRequest::Update(object) => client.update(path, object).await,
            WriteRequest::Patch { key, patch_type, patch } => {
                client.patch(path, &key.namespace, &key.name, &Patch::new(patch_type, patch)).await
            }
            WriteRequest::Delete { key, options } => client
                .delete(path, &key.namespace, &key.name, &DeleteOptions::new(options)?)
                .await
                .map(|()| Value::Null),
            WriteRequest::DeleteCollection { namespace, options } => {
                client.delete_collection(path, &namespace, &DeleteOptions::new(options)?).await.map(|()| Value::Null)
            }
        }
    }

    fn normalize(&self, Endpoint { resource, subresource }: Endpoint<'_>, object: &mut Value) -> Result<(), Status> {
        let served = self.served(resource)?;
        let kind = served.subresource(subresource).map_or(&served.kind, |subresource| &subresource.kind);
        kind.adopt(object).map(drop).map_err(Status::bad_request)
    }

    fn rbac(&self) -> &Rbac {
        self.authorizer.rbac()
    }

    fn clock(&self) -> &Clock {
        &self.clock
    }

    fn delay_removals(&self, until: Box<dyn Fn() -> BoxFuture<'static, ()> + Send + Sync>) {
        if let Ok(registry) = self.registry() {
            registry.catalog.delay_removals(until);
        }
    }
}
