//! Records events. They wait in a bounded queue, so nobody waits for them.
//!
//! An event is named after what it is about, so each repeat is counted in the `series` of the same object.

mod queue;

use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use queue::{Occurrence, Waiting};
use tokio::sync::Notify;
use wherry_access::User;
use wherry_object::time::{Timestamp, format_micros};
use wherry_object::{Reason, Status, Str, Value, format_str, gofmt, value};

use crate::resources::{EVENTS, NEW_EVENTS};
use crate::{Client, Cluster};

const MAX_NOTE_BYTES: usize = 1024;
/// Events that are written together share a commit.
const BATCH: usize = 64;

pub struct Event<'a> {
    pub controller: &'a str,
    pub is_warning: bool,
    pub reason: &'a str,
    pub action: &'a str,
    pub regarding: &'a Value,
    /// May be null.
    pub related: &'a Value,
    /// Keeps it apart from others that have the same controller, reason, action and `regarding`.
    pub topic: &'a [&'a str],
    /// The namespace that has caused it, whose share of the queue it takes.
    pub tenant: &'a str,
}

/// Cheap to clone.
#[derive(Clone)]
pub struct Recorder(Arc<(Mutex<Waiting>, Notify)>);

/// The queue was full, so an event of the namespace with the most was dropped.
pub struct Dropped;

impl Recorder {
    pub fn new(capacity: usize) -> Recorder {
        Recorder(Arc::new((Mutex::new(Waiting::new(capacity)), Notify::new())))
    }

    /// Writes the events in the background.
    pub fn start(&self, cluster: &Arc<dyn Cluster>, user: User, field_manager: &'static str, per_second: u32) {
        let Recorder(shared) = self.clone();
        let cluster = Arc::clone(cluster);
        let pause = Duration::from_secs(1) / per_second.max(1);
        tokio::spawn(async move {
            let (waiting, has_grown) = &*shared;
            let client = Client::new(&*cluster, &user, field_manager);
            loop {
                let batch = Vec::from_iter(std::iter::from_fn(|| waiting.lock().pop()).take(BATCH));
                if batch.is_empty() {
                    has_grown.notified().await;
                    continue;
                }
                let rest = pause * batch.len() as u32;
                // An event that is refused, as in a namespace that is going, is not worth another try.
                futures_util::future::join_all(batch.into_iter().map(|it| write(&client, it))).await;
                tokio::time::sleep(rest).await;
            }
        });
    }

    pub fn record(&self, event: &Event<'_>, note: impl FnOnce() -> String) -> Result<(), Dropped> {
        let name = event.name();
        let (waiting, has_grown) = &*self.0;
        let has_dropped = waiting.lock().push(event.tenant, name.clone(), || event.to_value(&name, note()));
        has_grown.notify_one();
        if has_dropped { Err(Dropped) } else { Ok(()) }
    }
}

impl Event<'_> {
    fn name(&self) -> Str {
        let regarding = self.regarding;
        let subject = [regarding.kind(), regarding.namespace(), regarding.name(), regarding.uid()];
        let identity = [&[self.controller, self.reason, self.action], &subject[..], self.topic].concat().join("\n");
        let digest = ring::digest::digest(&ring::digest::SHA256, identity.as_bytes());
        let digest = digest.as_ref().first_chunk().copied().map_or(0, u64::from_be_bytes);
        let words = regarding.name().split(|it: char| !it.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
        let stem = gofmt::join(words, "-").to_lowercase();
        format_str!("{}.{digest:016x}", if (1..200).contains(&stem.len()) { &stem } else { "event" })
    }

    fn to_value(&self, name: &Str, mut note: String) -> Value {
        if note.len() > MAX_NOTE_BYTES {
            note.replace_range(note.floor_char_boundary(MAX_NOTE_BYTES - "...".len()).., "...");
        }
        let namespace = if self.regarding.namespace().is_empty() { "default" } else { self.regarding.namespace() };
        value!({
            "metadata": {"name": name, "namespace": namespace},
            "eventTime": format_micros(Timestamp::now()),
            "reportingController": self.controller,
            "reportingInstance": format!("{}-wherry", self.controller),
            "type": if self.is_warning { "Warning" } else { "Normal" },
            "reason": self.reason,
            "action": self.action,
            "regarding": reference(self.regarding),
            "related": (!self.related.is_null()).then(|| reference(self.related)),
            "note": note,
        })
    }
}

async fn write(client: &Client<'_>, Occurrence { mut event, count }: Occurrence) -> Result<Value, Status> {
    let observed = event["eventTime"].clone();
    let series = |count: i64| value!({"count": count.min(i32::MAX.into()), "lastObservedTime": observed});
    // Only the older API lets the message follow.
    match client.get(&EVENTS, event.namespace(), event.name()).await {
        Ok(mut earlier) => {
            earlier.set("series", series(earlier["series"]["count"].as_int().unwrap_or(1) + count));
            earlier.set("message", &event["note"]);
            earlier.copy_from(&event, "related");
            client.update(&EVENTS, earlier).await
        }
        Err(absence) if absence.is(Reason::NotFound) => {
            if count > 1 {
                event.set("series", series(count));
            }
            client.create(&NEW_EVENTS, event).await
        }
        Err(failure) => Err(failure),
    }
}

/// An `ObjectReference`.
pub fn reference(object: &Value) -> Value {
    let mut reference = value!({
        "apiVersion": object.api_version(),
        "kind": object.kind(),
        "namespace": object.namespace(),
        "name": object.name(),
        "uid": object.uid(),
    });
    reference.make_map().retain(|_, text| !text.is_zero());
    reference
}
