//! Keeps one cache in step with the server, by list and watch.
//!
//! A cache counts revisions of its own, since a server's are opaque.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;
use std::task::Waker;
use std::time::Duration;

use http_body_util::BodyExt;
use tokio::sync::watch;
use tokio::time::{Instant, sleep, timeout, timeout_at};
use wherry_cache::source::{Change, Collections, Encodings, Record, Retention};
use wherry_cache::{Attributes, Collection, Key, Limits, Object, Revision};
use wherry_cluster::{ApiResource, CacheScope, Discovery};
use wherry_object::time::Timestamp;
use wherry_object::{Reason, Status, Value, json};

use crate::api::{Api, Call, accept, labelled, unavailable};
use crate::target::Target;

const FIRST_PAUSE: Duration = Duration::from_millis(100);
const LONGEST_PAUSE: Duration = Duration::from_secs(30);
/// Each watch asks for a time in this range, so that they do not all end together.
const WATCH_SECONDS: std::ops::Range<u64> = 300..600;
/// A watch that outlasts its time by this much has lost its connection.
const GRACE: Duration = Duration::from_secs(30);
/// Far more than any server stores in one object.
const MAX_EVENT_BYTES: usize = 64 << 20;
/// History only has to bridge the moment until this process's own readers catch up.
const HISTORY_BYTES: usize = 1 << 20;
/// The selectable fields that controllers read.
const FIELDS: [&str; 3] = ["spec.nodeName", "status.phase", "type"];

/// None until the first list has ended. Success is final.
pub(crate) type Synced = Option<Result<(), Status>>;

pub(crate) fn encode(object: &Value, revision: Revision) -> Arc<Object> {
    let labels = object.labels().iter().map(|(key, value)| (key.as_str(), value.text()));
    let fields = FIELDS.map(|path| (path, path.split('.').fold(object, |parent, key| &parent[key]).text()));
    let attributes = Attributes::new(labels, fields.into_iter());
    Object::new(Record::received(Key::of(object), revision, &json::to_vec(object), attributes), &Encodings::new(0))
}

pub(crate) struct Reflector {
    api: Api,
    discovery: watch::Receiver<Arc<Discovery>>,
    resource: Arc<ApiResource>,
    scope: CacheScope,
    collections: Collections,
    pub collection: Collection,
    retention: Retention,
    pub synced: watch::Sender<Synced>,
    /// From where a watch goes on. None if the next step is a list.
    resource_version: Option<String>,
}

impl Reflector {
    pub fn new(
        api: Api,
        discovery: watch::Receiver<Arc<Discovery>>,
        resource: &ApiResource,
        scope: &CacheScope,
    ) -> Reflector {
        // A cache that takes the place of an earlier one repeats none of its revisions.
        let collections = Collections::new(Timestamp::now().as_microsecond().unsigned_abs(), HashMap::default());
        Reflector {
            api,
            discovery,
            resource: Arc::new(resource.clone()),
            scope: scope.clone(),
            collection: collections.get(resource.cache_name()),
            collections,
            retention: Retention::default(),
            synced: watch::Sender::default(),
            resource_version: None,
        }
    }

    pub async fn run(mut self) {
        let mut pause = FIRST_PAUSE;
        loop {
            let began = Instant::now();
            let Err(failure) = self.follow().await else {
                // A server that ends each watch at once is not asked again at once.
                sleep(FIRST_PAUSE.saturating_sub(began.elapsed())).await;
                pause = FIRST_PAUSE;
                continue;
            };
            if began.elapsed() > LONGEST_PAUSE {
                pause = FIRST_PAUSE;
            }
            if failure.is(Reason::NotFound) {
                self.wait_until_served().await;
                continue;
            }
            if needs_list(&failure) {
                self.resource_version = None;
            } else if pause == FIRST_PAUSE || pause == LONGEST_PAUSE {
                tracing::warn!(resource = ?self.resource.name, error = ?failure.message, "cannot watch");
            }
            if !matches!(*self.synced.borrow(), Some(Ok(()))) {
                self.synced.send_replace(Some(Err(failure)));
            }
            sleep(pause.mul_f64(0.5 + fastrand::f64() / 2.0)).await;
            pause = LONGEST_PAUSE.min(2 * pause);
        }
    }

    /// A resource that is not served has no objects. One that discovery still names has only changed its versions, or
    /// its server is starting.
    async fn wait_until_served(&mut self) {
        self.resource_version = None;
        if self.discovery.borrow().storage_version(self.collection.name()).is_some() {
            _ = timeout(Duration::from_secs(1), self.discovery.changed()).await;
            return;
        }
        self.replace(BTreeMap::new());
        let name = self.collection.name();
        _ = self.discovery.wait_for(|discovery| discovery.storage_version(name).is_some()).await;
    }

    /// Returns when a watch ends in order.
    async fn follow(&mut self) -> Result<(), Status> {
        if self.resource_version.is_none() {
            self.list().await?;
        }
        let seconds = fastrand::u64(WATCH_SECONDS);
        let deadline = Instant::now() + Duration::from_secs(seconds) + GRACE;
        let target = Target::scoped(&self.resource, &self.scope)?
            .with("watch", true)
            .with("allowWatchBookmarks", true)
            .with("resourceVersion", self.resource_version.as_deref().unwrap_or_default())
            .with("timeoutSeconds", seconds);
        let call = Call::reading(&self.resource, target).accepting(accept(&self.scope, true));
        let mut body = self.api.open(&call).await?.into_body();
        let mut line = Vec::new();
        while let Some(frame) = timeout_at(deadline, body.frame()).await.map_err(unavailable)? {
            let Ok(data) = frame.map_err(unavailable)?.into_data() else { continue };
            for piece in data.split_inclusive(|byte| *byte == b'\n') {
                line.extend_from_slice(piece);
                if line.len() > MAX_EVENT_BYTES {
                    return Err(Status::too_large(format_args!("an event has more than {MAX_EVENT_BYTES} bytes")));
                }
                if line.ends_with(b"\n") {
                    self.apply(&json::parse(&std::mem::take(&mut line)).map_err(Status::internal)?)?;
                }
            }
        }
        Ok(())
    }

    async fn list(&mut self) -> Result<(), Status> {
        if let Some(served) = self.discovery.borrow_and_update().storage_version(self.collection.name()) {
            self.resource = served.clone();
        }
        let target = Target::scoped(&self.resource, &self.scope)?;
        let call = Call::reading(&self.resource, target).accepting(accept(&self.scope, false));
        let mut listed = BTreeMap::new();
        let note = |object: Value| _ = listed.insert(Key::of(&object), self.encode(object));
        let resource_version = self.api.each_page(&self.resource, call, note).await?;
        self.resource_version = Some(resource_version);
        self.replace(listed);
        Ok(())
    }

    /// Metadata is kept without its two copies of the object, one of which would hold a Secret's values.
    fn encode(&self, mut object: Value) -> Arc<Object> {
        if self.scope.is_metadata_only {
            let metadata = object.metadata_mut();
            metadata.remove("managedFields");
            if let Some(annotations) = metadata.get_mut("annotations") {
                annotations.remove("kubectl.kubernetes.io/last-applied-configuration");
            }
        }
        encode(&object, 0)
    }

    /// Watchers are shown the difference, as changes.
    fn replace(&mut self, listed: BTreeMap<Key, Arc<Object>>) {
        let known = self.collection.snapshot();
        for old in known.range(None, None) {
            let is_another = |new: &Arc<Object>| new.json() != old.json() && new.parse().uid() != old.parse().uid();
            if listed.get(old.key()).is_none_or(is_another) {
                self.publish(old, true);
            }
        }
        for (key, new) in listed {
            if known.get(&key.namespace, &key.name).is_none_or(|old| old.json() != new.json()) {
                self.publish(&new, false);
            }
        }
        self.synced.send_replace(Some(Ok(())));
    }

    fn apply(&mut self, event: &Value) -> Result<(), Status> {
        let object = &event["object"];
        match event["type"].text() {
            "ERROR" => return Err(Status::from_value(object)),
            "BOOKMARK" => {}
            kind => self.publish(&self.encode(labelled(&self.resource, object.clone())), kind == "DELETED"),
        }
        self.resource_version = Some(object.resource_version().into());
        Ok(())
    }

    fn publish(&mut self, state: &Object, is_deleted: bool) {
        let previous = self.collection.get(&state.key().namespace, &state.key().name);
        if is_deleted && previous.is_none() {
            return;
        }
        let change = Change::new(state.at_revision(self.collections.clock.revision() + 1), previous, is_deleted);
        let mut wakers = Vec::new();
        self.collection.publish(&change, &mut wakers);
        self.retention.add(&change);
        let limits = Limits { history_bytes: HISTORY_BYTES, history_floor: 0, ..Limits::default() };
        self.retention.trim(&self.collections, &limits, &mut wakers);
        wakers.into_iter().for_each(Waker::wake);
    }
}

/// The server has forgotten the revision, or has been restored to an earlier one.
fn needs_list(failure: &Status) -> bool {
    failure.code == 410 || failure.is(Reason::Timeout)
}
