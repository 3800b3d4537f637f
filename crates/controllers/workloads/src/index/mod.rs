//! Finds the objects that a workload controls or selects, and the workloads that a change concerns.

mod labels;
mod selectors;
mod table;

use std::ops::Deref;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use parking_lot::{Mutex, RwLock};
pub(crate) use selectors::{Selectors, selector_of};
use table::Table;
pub(crate) use table::Usage;
use wherry_cache::{Event, Feed, Key, Object};
use wherry_cluster::{ApiResource, Client, Cluster, Controller, Progress, Queue, Sources};
use wherry_object::selector::LabelSelector;
use wherry_object::time::Timestamp;
use wherry_object::{Map, Status, Str, Value};
use wherry_views::View;
use wherry_views::meta_v1::ObjectMeta;

/// What is kept of each object, beside its metadata.
pub(crate) trait Facts: Send + Sync + 'static {
    fn read(object: Value) -> Self;

    /// Whether a controller of this kind has no more use for the object.
    fn is_spent(&self, _controller_kind: &str) -> bool {
        false
    }

    fn is_waiting(&self) -> bool {
        false
    }
}

impl Facts for Value {
    fn read(object: Value) -> Value {
        object
    }
}

#[derive(Clone, PartialEq)]
pub(crate) struct ControllerRef {
    pub api_version: Str,
    pub kind: Str,
    pub name: Str,
    pub uid: Str,
}

impl ControllerRef {
    pub fn of(object: &Value) -> Option<ControllerRef> {
        let references = ObjectMeta::of(object.metadata()).owner_references();
        let reference = references.iter().find(|reference| reference.controller().get())?;
        Some(ControllerRef {
            api_version: reference.api_version().get().into(),
            kind: reference.kind().get().into(),
            name: reference.name().get().into(),
            uid: reference.uid().get().into(),
        })
    }

    pub fn is_a(&self, resource: &ApiResource) -> bool {
        self.kind == resource.kind && self.api_version.split_once('/').unwrap_or_default().0 == resource.group()
    }
}

pub(crate) struct Dependent<T> {
    pub stored: Arc<Object>,
    pub uid: Str,
    pub labels: Map,
    pub controller: Option<ControllerRef>,
    pub created: Timestamp,
    pub is_deleting: bool,
    pub facts: T,
}

impl<T: Facts> Dependent<T> {
    fn read(stored: Arc<Object>) -> Dependent<T> {
        let object = stored.parse();
        Dependent {
            stored,
            uid: object.uid().into(),
            labels: object.labels().clone(),
            controller: ControllerRef::of(&object),
            created: ObjectMeta::of(object.metadata()).creation_timestamp().opt().unwrap_or_default(),
            is_deleting: object.is_deleting(),
            facts: T::read(object),
        }
    }

    pub fn key(&self) -> &Key {
        self.stored.key()
    }

    pub fn label(&self, key: &str) -> &str {
        self.labels.get(key).map_or("", Value::text)
    }
}

impl<T> Deref for Dependent<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.facts
    }
}

pub(crate) struct Change<'a, T> {
    pub before: Option<&'a Dependent<T>>,
    pub after: Option<&'a Dependent<T>>,
    /// How long to gather further changes before acting on this one.
    pub window: Duration,
}

impl<'a, T> Change<'a, T> {
    pub fn states(&self) -> impl Iterator<Item = &'a Dependent<T>> + use<'a, T> {
        self.before.into_iter().chain(self.after)
    }

    /// The object, if it has just become one that a workload might adopt.
    fn new_orphan(&self) -> Option<&'a Dependent<T>> {
        let after = self.after.filter(|after| after.controller.is_none())?;
        let is_known = self.before.is_some_and(|it| it.controller.is_none() && it.labels == after.labels);
        (!is_known).then_some(after)
    }
}

/// A pass reads all of a workload's pods and writes its status. So the more it has, the more changes share a pass.
pub(crate) fn window(dependents: usize) -> Duration {
    const FEW: usize = 8;
    if dependents <= FEW {
        return Duration::ZERO;
    }
    let count = u32::try_from(dependents).unwrap_or(u32::MAX);
    Duration::from_micros(500) * count.min(200) + Duration::from_micros(20) * count
}

pub(crate) fn enqueue(queue: &Queue<Key>, key: Key, window: Duration) {
    if window.is_zero() { queue.add(key) } else { queue.add_after(key, window) }
}

type Subscriber<T> = Box<dyn Fn(&Change<'_, T>) + Send + Sync>;

/// The objects of one resource. Each read first takes in every answered write.
pub(crate) struct Dependents<T> {
    pub resource: &'static ApiResource,
    feed: Feed,
    table: Mutex<Table<T>>,
    subscribers: RwLock<Vec<Subscriber<T>>>,
}

impl<T: Facts> Dependents<T> {
    pub fn new(cluster: &dyn Cluster, resource: &'static ApiResource) -> Arc<Dependents<T>> {
        let feed = Feed::new(cluster.cache(resource));
        Arc::new(Dependents { resource, feed, table: Mutex::default(), subscribers: RwLock::default() })
    }

    /// Readers wait until the result is dropped.
    pub fn hold(&self) -> impl Drop + '_ {
        self.table.lock()
    }

    /// The subscriber is called under the lock, so it must not read any `Dependents`.
    pub fn subscribe(&self, subscriber: impl Fn(&Change<'_, T>) + Send + Sync + 'static) {
        self.subscribers.write().push(Box::new(subscriber));
    }

    /// Queues the `owners` that control a changed object, or that could adopt it.
    pub fn route_to(&self, cluster: &dyn Cluster, owners: &'static ApiResource, queue: &Queue<Key>) {
        let selectors = Selectors::new(cluster, owners);
        let queue = queue.clone();
        self.subscribe(move |change| {
            for state in change.states() {
                if let Some(controller) = state.controller.as_ref().filter(|controller| controller.is_a(owners)) {
                    enqueue(&queue, Key::new(state.key().namespace.clone(), controller.name.clone()), change.window);
                }
            }
            if let Some(orphan) = change.new_orphan() {
                queue.extend(selectors.matching(&orphan.key().namespace, &orphan.labels));
            }
        });
    }

    pub fn get(&self, key: &Key) -> Option<Arc<Dependent<T>>> {
        self.read(|table| table.get(key).cloned())
    }

    /// By name, and without those that are spent. An empty UID stands for no controller.
    pub fn controlled_by(&self, namespace: &str, uid: &str) -> Vec<Arc<Dependent<T>>> {
        self.read(|table| table.controlled_by(namespace, uid).cloned().collect())
    }

    pub fn count_controlled_by(&self, namespace: &str, uid: &str) -> usize {
        self.read(|table| table.count_controlled_by(namespace, uid))
    }

    pub fn orphans(&self, namespace: &str, selector: &LabelSelector) -> Vec<Arc<Dependent<T>>> {
        self.read(|table| table.select(namespace, selector, true))
    }

    /// Whatever controls them.
    pub fn selected(&self, namespace: &str, selector: &LabelSelector) -> Vec<Arc<Dependent<T>>> {
        self.read(|table| [true, false].map(|orphans| table.select(namespace, selector, orphans)).concat())
    }

    pub fn usage(&self, namespace: &str) -> Usage {
        self.read(|table| table.usage(namespace))
    }

    fn read<R>(&self, read: impl FnOnce(&Table<T>) -> R) -> R {
        // Nobody may wait for a turn while holding the lock.
        wherry_budget::unmetered(|| {
            let mut table = self.table.lock();
            self.catch_up(&mut table);
            read(&table)
        })
    }

    fn catch_up(&self, table: &mut Table<T>) {
        let mut changes = self.feed.take();
        if !changes.follows_on {
            for key in table.keys() {
                changes.objects.entry(key.clone()).or_default();
            }
        }
        for (key, stored) in changes.objects {
            if table.get(&key).map(|known| known.stored.revision()) == stored.as_ref().map(|it| it.revision()) {
                continue;
            }
            let after = stored.map(|stored| Arc::new(Dependent::read(stored)));
            let before = table.replace(&key, after.clone());
            let controller = after.iter().chain(&before).find_map(|state| state.controller.as_ref());
            let siblings = table.count_controlled_by(&key.namespace, controller.map_or("", |it| &it.uid));
            let change = Change { before: before.as_deref(), after: after.as_deref(), window: window(siblings) };
            for subscriber in self.subscribers.read().iter() {
                subscriber(&change);
            }
        }
    }
}

/// Has the subscribers hear of changes when nobody reads.
#[async_trait]
impl<T: Facts> Controller for Dependents<T> {
    type Key = ();

    fn name(&self) -> &'static str {
        "workload-index"
    }

    fn sources(&self) -> Sources {
        Sources::Named(vec![self.resource])
    }

    fn survey(&self, _: &dyn Cluster, _: &Queue<()>) {
        self.read(|_| ());
    }

    fn react(&self, _: &ApiResource, _: &Event, _: &Queue<()>) {
        self.read(|_| ());
    }

    async fn reconcile(&self, _: &Client<'_>, (): &()) -> Result<Progress, Status> {
        Ok(Progress::Done)
    }
}
