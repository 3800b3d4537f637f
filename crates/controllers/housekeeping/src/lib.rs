//! Housekeeping that kube-controller-manager would otherwise do. Nothing here writes a workload's status.
//!
//! Invariant: a controller acts on the present state, never on an event, so it can resume after a crash.
//! Invariant: with nothing to do, no controller uses any CPU.

mod accounts;
mod collector;
mod namespaces;
mod protection;
mod quota;
mod role_aggregation;
mod selection;
mod token_secrets;

use std::sync::Arc;

pub use selection::Selection;
use wherry_auth::Authenticator;
use wherry_object::{Reason, Status, Value};
use wherry_quota::Turns;
use wherry_reconcile::{Progress, Queue, Runner};
use wherry_registry::Registry;
use wherry_store::{Key, Object};

/// What the controllers need besides the API.
pub struct Setup {
    pub runner: Runner,
    pub authenticator: Arc<Authenticator>,
    /// What pods should trust in order to reach this server, as PEM.
    pub root_ca: String,
    pub quota_turns: Turns,
}

/// Queues what `key_of` makes of each object of a collection.
fn survey_with<K: Clone + Eq + std::hash::Hash>(
    registry: &Registry,
    collection: &str,
    queue: &Queue<K>,
    key_of: impl Fn(&Object) -> Option<K>,
) {
    queue
        .extend(registry.store.collection(collection).snapshot().range(None, None).filter_map(|object| key_of(object)));
}

fn read(registry: &Registry, collection: &str, key: &Key) -> Option<Value> {
    registry.store.collection(collection).get(&key.namespace, &key.name).map(|stored| stored.parse())
}

/// Whether the stored JSON holds this text, such as a key in its quotes. That rules objects out without decoding them.
fn mentions(object: &Object, text: &str) -> bool {
    memchr::memmem::find(object.json(), text.as_bytes()).is_some()
}

fn without_finalizer(mut object: Value, finalizer: &str) -> Value {
    let others: Value = object.finalizers().iter().filter(|other| **other != finalizer).collect();
    object.metadata_mut().insert("finalizers", others);
    object
}

/// An object that is gone needs no more work.
fn done<T>(outcome: Result<T, Status>) -> Result<Progress, Status> {
    match outcome {
        Err(error) if !error.is(Reason::NotFound) => Err(error),
        _ => Ok(Progress::Done),
    }
}
