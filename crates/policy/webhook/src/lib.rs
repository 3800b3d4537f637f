//! The policy engine as the admission webhook of any cluster: its server, certificates, registration and manifests.
//!
//! Invariant: a replica answers no review before it has every policy.
//! Invariant: once it runs, only a signal ends it. What is wrong is named in the log and in its readiness.
//! Invariant: a review that cannot be judged is refused, unless its webhook's failure policy is `Ignore`.

mod certificates;
mod diagnosis;
mod health;
pub mod install;
mod options;
mod patch;
mod prerequisites;
mod registration;
mod replica;
mod review;
mod routing;
mod server;
mod shadow;

pub use diagnosis::diagnose;
pub use health::Problem;
pub use options::Options;
pub use replica::{StartError, run};

/// Of the account, the Deployment, the Service, the roles and the leader's lease.
const NAME: &str = "wherry";

/// The process itself, which impersonates nobody.
fn own_client(cluster: &dyn wherry_cluster::Cluster) -> wherry_cluster::Client<'_> {
    wherry_cluster::Client::new(cluster, wherry_policy::bookkeeper(), NAME)
}

/// Returns once a cache has changed since `revision`.
async fn changed(cache: &wherry_cache::Collection, revision: wherry_cache::Revision) {
    let (_, mut changes) = cache.snapshot_and_watch(wherry_cache::Filter::default());
    if cache.last_change() == revision {
        _ = changes.next().await;
    }
}
