//! Runs the passes of one kind of workload.

use std::sync::Arc;

use async_trait::async_trait;
use foldhash::HashMap;
use parking_lot::Mutex;
use wherry_access::User;
use wherry_cache::{Event, EventKind, Key, Object};
use wherry_cluster::{ApiResource, Client, Cluster, Controller, Progress, Queue, Runner, Sources};
use wherry_object::{Reason, Status, Str, Value, json};

use crate::Shared;
use crate::events::EventLog;
use crate::index::{enqueue, window};
use crate::pass::{Pass, is_namespace_terminating};

#[derive(Clone, Copy)]
pub(crate) struct Identity {
    pub resource: &'static ApiResource,
    /// The service account in `kube-system`.
    pub account: &'static str,
    /// The source of its events.
    pub component: &'static str,
}

#[async_trait]
pub(crate) trait Workload: Send + Sync + 'static {
    /// What is carried from one pass over an object to the next. A restart loses it.
    type Memory: Default + Send;

    async fn reconcile(&self, pass: &Pass<'_>, workload: Value, memory: &mut Self::Memory) -> Result<(), Status>;
}

struct Driver<W: Workload> {
    workload: W,
    identity: Identity,
    shared: Arc<Shared>,
    queue: Queue<Key>,
    memories: Mutex<HashMap<Key, Remembered<W::Memory>>>,
}

#[derive(Default)]
struct Remembered<M> {
    uid: Str,
    events: EventLog,
    memory: M,
}

pub(crate) fn start<W: Workload>(runner: &Runner, shared: &Arc<Shared>, identity: Identity, workload: W) -> Queue<Key> {
    let queue = Queue::default();
    let shared = Arc::clone(shared);
    let driver = Driver { workload, identity, shared, queue: queue.clone(), memories: Mutex::default() };
    runner.start_on(Arc::new(driver), queue.clone());
    queue
}

pub(crate) fn account(name: &str) -> User {
    User::of_account("kube-system", name).authenticated()
}

fn member<'a>(json: &'a [u8], name: &str) -> &'a [u8] {
    let found = json::children(json).into_iter().find(|(key, _)| key.as_deref() == Some(name));
    found.map_or(&[], |(_, member)| member)
}

fn uid_of(object: &Object) -> Str {
    json::parse(member(member(&object.json().bytes(), "metadata"), "uid")).unwrap_or_default().text().into()
}

#[async_trait]
impl<W: Workload> Controller for Driver<W> {
    type Key = Key;

    fn name(&self) -> &'static str {
        self.identity.account
    }

    fn user(&self) -> User {
        account(self.identity.account)
    }

    fn namespace(key: &Key) -> &str {
        &key.namespace
    }

    fn sources(&self) -> Sources {
        Sources::Named(vec![self.identity.resource])
    }

    fn survey(&self, cluster: &dyn Cluster, queue: &Queue<Key>) {
        let stored = cluster.cache(self.identity.resource).snapshot();
        queue.extend(stored.range(None, None).map(|workload| workload.key().clone()));
        queue.extend(Vec::from_iter(self.memories.lock().keys().cloned()));
    }

    fn react(&self, _: &ApiResource, event: &Event, queue: &Queue<Key>) {
        let key = event.object.key();
        let keeps_spec = |before: &Arc<Object>| {
            member(&before.json().bytes(), "spec") == member(&event.object.json().bytes(), "spec")
        };
        // Most such changes are the controller's own writes of the status, which must not set off a pass each.
        if event.kind == EventKind::Modified && event.previous.as_ref().is_some_and(keeps_spec) {
            let pods = self.shared.pods.count_controlled_by(&key.namespace, &uid_of(&event.object));
            enqueue(queue, key.clone(), window(pods));
        } else {
            queue.add(key.clone());
        }
    }

    async fn reconcile(&self, client: &Client<'_>, key: &Key) -> Result<Progress, Status> {
        let Identity { resource, component, .. } = self.identity;
        let earlier = self.memories.lock().remove(key);
        let Some(stored) = client.cluster.cache(resource).get(&key.namespace, &key.name) else {
            return Ok(Progress::Done);
        };
        let workload = stored.parse();
        let mut remembered = earlier.filter(|earlier| earlier.uid == workload.uid()).unwrap_or_default();
        remembered.uid = workload.uid().into();
        let pass = Pass { weight: stored.weight(), ..Pass::new(client, &self.shared, resource) };
        let outcome = self.workload.reconcile(&pass, workload.clone(), &mut remembered.memory).await;
        remembered.events.write(&pass, component, &workload).await;
        self.memories.lock().insert(key.clone(), remembered);
        if let Some(delay) = pass.time_to_next() {
            self.queue.add_after(key.clone(), delay);
        }
        match outcome {
            Ok(()) => Ok(Progress::Done),
            Err(error) if error.is(Reason::NotFound) || is_namespace_terminating(&error) => Ok(Progress::Waiting),
            Err(error) => Err(error),
        }
    }
}
