//! One look at one workload.

use std::time::Duration;

use parking_lot::Mutex;
use wherry_cache::Key;
use wherry_cluster::{ApiResource, Client, PatchType, WriteRequest};
use wherry_object::time::{SignedDuration, Timestamp};
use wherry_object::{Reason, Status, Value, value};
use wherry_schema::{Numbers, builtin, normalize};

use crate::Shared;
use crate::events::{EventType, Note};

pub(crate) struct Pass<'a> {
    pub client: Client<'a>,
    pub shared: &'a Shared,
    pub resource: &'static ApiResource,
    pub now: Timestamp,
    /// The size of the stored workload, which is about that of its pods.
    pub weight: usize,
    pub notes: Mutex<Vec<Note>>,
    pub next: Mutex<Option<Timestamp>>,
}

pub(crate) fn seconds_after(time: Timestamp, seconds: i64) -> Timestamp {
    time.saturating_add(SignedDuration::from_secs(seconds)).unwrap_or(Timestamp::MAX)
}

/// For a request whose aim is met if the object is gone.
pub(crate) fn unless_gone<T>(outcome: Result<T, Status>) -> Result<(), Status> {
    match outcome {
        Err(error) if !error.is(Reason::NotFound) => Err(error),
        _ => Ok(()),
    }
}

pub(crate) fn is_namespace_terminating(error: &Status) -> bool {
    error.details.iter().flat_map(|details| &details.causes).any(|cause| cause.reason == "NamespaceTerminating")
}

impl<'a> Pass<'a> {
    pub fn new(client: &Client<'a>, shared: &'a Shared, resource: &'static ApiResource) -> Pass<'a> {
        Pass {
            client: Client::new(client.cluster, client.caller.user, "kube-controller-manager"),
            shared,
            resource,
            now: client.cluster.clock().now(),
            weight: 1,
            notes: Mutex::default(),
            next: Mutex::default(),
        }
    }

    /// If not, the pass is repeated then.
    pub fn has_come(&self, time: Timestamp) -> bool {
        if time > self.now {
            self.repeat_at(time);
        }
        time <= self.now
    }

    pub fn repeat_at(&self, time: Timestamp) {
        let mut next = self.next.lock();
        *next = Some(next.map_or(time, |next| next.min(time)));
    }

    pub fn time_to_next(&self) -> Option<Duration> {
        let next = (*self.next.lock())?;
        Some(next.duration_since(self.client.cluster.clock().now()).try_into().unwrap_or_default())
    }

    /// Records an event about the workload, once the pass has ended.
    pub fn report(&self, reason: &str, message: impl Into<String>) {
        self.notes.lock().push(Note { type_: EventType::Normal, reason: reason.into(), message: message.into() });
    }

    pub fn warn(&self, reason: &str, message: impl Into<String>) {
        self.notes.lock().push(Note { type_: EventType::Warning, reason: reason.into(), message: message.into() });
    }

    /// Writes only if that changes something. Afterwards `workload` is what is stored.
    pub async fn write_status(&self, workload: &mut Value, status: Value) -> Result<(), Status> {
        let status = self.normalized_status(status);
        if status != workload["status"] {
            let mut changed = workload.clone();
            changed.set("status", status);
            *workload = self.client.update_status(self.resource, changed).await?;
        }
        Ok(())
    }

    /// As the server would store it: without nulls, and without the zeros that it omits.
    pub fn normalized_status(&self, mut status: Value) -> Value {
        let kind = builtin::by_kind(&self.resource.api_version, &self.resource.kind);
        if let Some(schema) = kind.and_then(|kind| kind.member("status")) {
            let unknown = normalize(schema, &mut status, Numbers::Lenient);
            debug_assert_eq!(unknown, Ok(Vec::new()), "a controller wrote {status}");
        }
        status
    }

    /// A strategic merge of metadata, which fails if the name has passed to another object.
    pub async fn patch_metadata(
        &self,
        resource: &ApiResource,
        key: &Key,
        uid: &str,
        mut metadata: Value,
    ) -> Result<(), Status> {
        metadata.set("uid", uid);
        let patch = value!({"metadata": metadata});
        let request = WriteRequest::Patch { key: key.clone(), patch_type: PatchType::Strategic, patch };
        unless_gone(self.client.write(resource.into(), request).await)
    }

    /// Spares an object that has taken over the name. Dependents are deleted in the background.
    pub async fn delete(&self, resource: &ApiResource, key: &Key, uid: &str) -> Result<(), Status> {
        let mut options = value!({"preconditions": {"uid": uid}});
        if resource.kind == "Job" {
            options.set("propagationPolicy", "Background");
        }
        self.client.delete(resource, key.clone(), options).await
    }
}
