//! What the server serves, from its aggregated discovery documents.

use std::sync::{Arc, Weak};
use std::time::Duration;

use futures_util::stream::{self, BoxStream, StreamExt};
use http::Method;
use parking_lot::Mutex;
use tokio::sync::{mpsc, watch};
use tokio::time::sleep;
use wherry_cache::Filter;
use wherry_cluster::resources::{CUSTOM_RESOURCE_DEFINITIONS, EVENTS, NEW_EVENTS};
use wherry_cluster::{ApiResource, ApiSubresource, CacheScope, Discovery, DiscoveryChange};
use wherry_object::{Status, Str, Value, format_str};
use wherry_schema::Link;

use crate::api::{Api, Call};
use crate::caches::Caches;
use crate::target::Target;

const AGGREGATED: &str = "application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList";
/// A server's documents follow a definition's change only after a moment. So the pauses start short, and double.
const FIRST_PAUSE: Duration = Duration::from_millis(25);
const LONGEST_PAUSE: Duration = Duration::from_secs(30);

#[derive(Default)]
pub(crate) struct Served {
    current: watch::Sender<Arc<Discovery>>,
    documents: Mutex<Vec<Value>>,
    listeners: Mutex<Vec<mpsc::UnboundedSender<DiscoveryChange>>>,
}

impl Served {
    pub fn current(&self) -> Arc<Discovery> {
        self.current.borrow().clone()
    }

    pub fn subscribe(&self) -> watch::Receiver<Arc<Discovery>> {
        self.current.subscribe()
    }

    pub fn changes(&self) -> BoxStream<'static, DiscoveryChange> {
        let (sender, mut receiver) = mpsc::unbounded_channel();
        self.listeners.lock().push(sender);
        stream::poll_fn(move |context| receiver.poll_recv(context)).boxed()
    }

    pub async fn refresh(&self, api: &Api) -> Result<(), Status> {
        let mut groups = Vec::new();
        for path in ["/api", "/apis"] {
            let document = api.call(&Call::new(Method::GET, Target::path(path)).accepting(AGGREGATED)).await?;
            if document.kind() != "APIGroupDiscoveryList" {
                return Err(Status::internal("the API server lacks aggregated discovery, which came with 1.30"));
            }
            groups.extend_from_slice(document["items"].items());
        }
        if std::mem::replace(&mut *self.documents.lock(), groups.clone()) != groups {
            let after = Arc::new(read(&groups, &self.current()));
            let before = self.current.send_replace(after.clone());
            self.tell(&before, &after, DiscoveryChange::Removed);
            self.tell(&after, &before, DiscoveryChange::Added);
        }
        Ok(())
    }

    /// Of each resource that `one` has and `other` lacks.
    fn tell(&self, one: &Discovery, other: &Discovery, change: fn(Arc<ApiResource>) -> DiscoveryChange) {
        for resource in one.stored().filter(|resource| other.storage_version(&resource.name).is_none()) {
            self.listeners.lock().retain(|listener| listener.send(change(resource.clone())).is_ok());
        }
    }
}

/// Ends once the caches are gone.
pub(crate) async fn keep_fresh(api: Api, served: Arc<Served>, caches: Weak<Caches>) {
    let Some(definitions) = caches.upgrade().map(|it| it.get(&CUSTOM_RESOURCE_DEFINITIONS, &CacheScope::metadata()))
    else {
        return;
    };
    let mut pause = FIRST_PAUSE;
    loop {
        let (_, mut changes) = definitions.snapshot_and_watch(Filter::default());
        let refreshed = served.refresh(&api).await;
        let Some(caches) = caches.upgrade() else { return };
        match refreshed {
            Ok(()) => caches.drop_unused(),
            Err(failure) if pause == LONGEST_PAUSE => tracing::warn!(error = ?failure.message, "cannot read discovery"),
            Err(_) => {}
        }
        drop(caches);
        sleep(FIRST_PAUSE).await;
        pause = tokio::select! {
            _ = changes.next() => FIRST_PAUSE,
            () = sleep(pause) => LONGEST_PAUSE.min(2 * pause),
        };
    }
}

/// A version whose server is away keeps the resources that were `known`, so that none of its objects is overlooked.
fn read(groups: &[Value], known: &Discovery) -> Discovery {
    let mut resources = Vec::new();
    for group in groups {
        for version in group["versions"].items() {
            let api_version = api_version(group.name(), version["version"].text());
            if version["freshness"] == "Stale" {
                resources.extend(known.iter().filter(|resource| resource.api_version == api_version).cloned());
                continue;
            }
            let is_preferred = group["versions"][0]["version"] == version["version"];
            let listed = version["resources"].items().iter().filter(|it| !it["responseKind"].kind().is_empty());
            resources.extend(listed.map(|it| Arc::new(resource(group.name(), &api_version, is_preferred, it))));
        }
    }
    Discovery::new(resources, |name| groups.iter().position(|group| group.name() == name).unwrap_or(usize::MAX))
}

fn api_version(group: &str, version: &str) -> Str {
    if group.is_empty() { version.into() } else { format_str!("{group}/{version}") }
}

fn resource(group: &str, own_version: &Str, is_preferred: bool, listed: &Value) -> ApiResource {
    let plural = listed["resource"].text();
    let name = if group.is_empty() { plural.into() } else { format_str!("{plural}.{group}") };
    let kind = listed["responseKind"].kind();
    let schema = |api_version: &str, kind: &str| wherry_schema::builtin::by_kind(api_version, kind).map(Link::Static);
    let subresource = |listed: &Value| {
        let kind = &listed["responseKind"];
        let api_version = match kind["version"].text() {
            "" => own_version.clone(),
            version => api_version(kind["group"].text(), version),
        };
        let schema = schema(&api_version, kind.kind());
        ApiSubresource { name: listed["subresource"].text().into(), api_version, kind: kind.kind().into(), schema }
    };
    let can_be_followed = ["list", "watch"].iter().all(|verb| listed["verbs"].items().iter().any(|it| it == verb));
    let cache_name = if name == NEW_EVENTS.name { &EVENTS.name } else { &name };
    ApiResource {
        stored_as: can_be_followed.then(|| cache_name.clone()),
        api_version: own_version.clone(),
        kind: kind.into(),
        namespaced: listed["scope"] == "Namespaced",
        is_storage_version: is_preferred,
        subresources: listed["subresources"].items().iter().map(subresource).collect(),
        schema: schema(own_version, kind),
        name,
    }
}

#[cfg(test)]
mod tests {
    use wherry_object::value;

    use super::*;

    #[test]
    fn a_stale_version_keeps_its_resources() {
        let boats = value!({"resource": "boats", "responseKind": {"kind": "Boat"}, "verbs": ["list", "watch"]});
        let group = |version: Value| [value!({"metadata": {"name": "a.test"}, "versions": [version]})];
        let known = read(&group(value!({"version": "v1", "resources": [boats]})), &Discovery::default());
        let has_boats = |version| read(&group(version), &known).storage_version("boats.a.test").is_some();
        assert!(has_boats(value!({"version": "v1", "freshness": "Stale"})));
        assert!(!has_boats(value!({"version": "v1", "freshness": "Current"})));
    }
}
