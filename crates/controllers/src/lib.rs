//! Housekeeping that kube-controller-manager would otherwise do. Nothing here writes a workload's status.
//!
//! Invariant: a controller acts on the present state, never on an event, so it can resume after a crash.
//! Invariant: with nothing to do, no controller uses any CPU.

mod accounts;
mod namespaces;
mod protection;
mod queue;

use std::sync::Arc;

use wherry_registry::Registry;

/// Starts every controller in the background.
pub fn start(registry: &Arc<Registry>) {
    queue::start(registry, accounts::DefaultAccounts);
    queue::start(registry, namespaces::NamespaceDeletion);
    queue::start(registry, protection::Protection::CLAIMS);
    queue::start(registry, protection::Protection::VOLUMES);
}
