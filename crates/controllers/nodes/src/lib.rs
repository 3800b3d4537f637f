//! Simulated nodes. They take pods through their life as a kubelet would report it, and run nothing.
//!
//! Invariant: only the nodes that were made here, and the pods on them, are touched.
//! Invariant: a pod's next status follows from its stored one, its script and the time, so a restart loses nothing.
//! Invariant: there are no heartbeats. With nothing due, no CPU is used.

mod addresses;
mod eviction;
mod fleet;
mod health;
mod kubelet;
mod load_balancers;
mod provisioner;
mod registration;
pub mod script;

use std::sync::Arc;
use std::time::Duration;

pub use addresses::Family;
use fleet::Fleet;
pub use registration::confirm_none_is_real;
use wherry_cluster::{Progress, Runner, done};
use wherry_object::time::Timestamp;

/// A policy or a webhook may refuse nodes, and the server has to start all the same.
const REGISTRATION_PATIENCE: Duration = Duration::from_secs(3);

pub struct Settings {
    pub count: u16,
    /// Of the pods' addresses, the primary first.
    pub families: Vec<Family>,
}

/// Returns once the nodes are ready.
pub async fn start(runner: &Runner, settings: Settings) {
    wherry_cluster::simulated::announce();
    let fleet = Arc::new(Fleet::new(&*runner.cluster, settings));
    let health = runner.start(Arc::new(health::NodeController::new(&fleet)));
    let storage = runner.start(Arc::new(provisioner::Provisioner));
    runner.start(Arc::new(kubelet::Kubelet::new(runner, &fleet)));
    runner.start(Arc::new(eviction::TaintEviction::new(runner, &fleet)));
    runner.start(Arc::new(load_balancers::LoadBalancers));
    let registered = async {
        while !health.is_idle() || !storage.is_idle() {
            tokio::time::sleep(Duration::from_millis(1)).await;
        }
    };
    _ = tokio::time::timeout(REGISTRATION_PATIENCE, registered).await;
}

fn until(due: Timestamp, now: Timestamp) -> Progress {
    Progress::After(due.duration_since(now).try_into().unwrap_or_default())
}
