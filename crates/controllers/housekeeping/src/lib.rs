//! Housekeeping that kube-controller-manager would otherwise do. Nothing here writes a workload's status.
//!
//! Invariant: a controller acts on the present state, never on an event, so it can resume after a crash.
//! Invariant: with nothing to do, no controller uses any CPU.

mod accounts;
mod collector;
mod namespaces;
mod pod_collector;
mod protection;
mod quota;
mod role_aggregation;
mod selection;
mod token_secrets;

use std::sync::Arc;

pub use selection::Selection;
use wherry_cache::{Collection, Object};
use wherry_cluster::{Queue, Runner, done};
use wherry_object::Value;
use wherry_quota::Turns;

/// Makes the token of a service account, for the Secret of this name.
pub type TokenSigner = Arc<dyn Fn(&Value, &str) -> Option<String> + Send + Sync>;

/// What the controllers need besides the API.
pub struct Setup {
    pub runner: Runner,
    pub sign_token: TokenSigner,
    /// What pods should trust in order to reach the API server, as PEM.
    pub root_ca: String,
    pub quota_turns: Turns,
}

/// Queues what `key_of` makes of each cached object.
fn survey_with<K: Clone + Eq + std::hash::Hash>(
    cache: &Collection,
    queue: &Queue<K>,
    key_of: impl Fn(&Object) -> Option<K>,
) {
    queue.extend(cache.snapshot().range(None, None).filter_map(|object| key_of(object)));
}

fn without_finalizer(mut object: Value, finalizer: &str) -> Value {
    let others: Value = object.finalizers().iter().filter(|other| **other != finalizer).collect();
    object.metadata_mut().insert("finalizers", others);
    object
}
