//! The controllers of workloads, which act as kube-controller-manager's do: under its accounts, through admission, and
//! with its names, conditions and events.
//!
//! Invariant: the cluster's caches have every answered write, as this server's own do. So no controller has to remember
//! what it has just created.
//! Invariant: a change is decoded once, and a pass reads only what its workload controls or selects.
//! Invariant: what [`children`] makes depends on its arguments alone.

mod adoption;
mod brake;
pub mod children;
mod conditions;
mod cron_job;
mod daemon_set;
mod deployment;
mod disruption;
mod driver;
mod events;
mod hash;
mod history;
mod index;
mod job;
mod pass;
mod pod;
mod pod_control;
mod replicas;
mod share;
mod stateful_set;
mod template;

use std::sync::Arc;

use index::Dependents;
use pod::PodFacts;
use wherry_cluster::Runner;
use wherry_cluster::resources::{CONTROLLER_REVISIONS, JOBS, PODS, REPLICA_SETS};
use wherry_object::Value;
use wherry_release::Release;

/// What all controllers read.
struct Shared {
    release: Release,
    pods: Arc<Dependents<PodFacts>>,
    replica_sets: Arc<Dependents<Value>>,
    revisions: Arc<Dependents<Value>>,
    jobs: Arc<Dependents<Value>>,
}

/// Starts all of them in the background.
pub fn start(runner: &Runner, release: Release) {
    let cluster = &*runner.cluster;
    let shared = Arc::new(Shared {
        release,
        pods: Dependents::new(cluster, &PODS),
        replica_sets: Dependents::new(cluster, &REPLICA_SETS),
        revisions: Dependents::new(cluster, &CONTROLLER_REVISIONS),
        jobs: Dependents::new(cluster, &JOBS),
    });
    // No index is read before all have subscribed, or one would miss the objects that are there already.
    let unread = (shared.pods.hold(), shared.replica_sets.hold(), shared.revisions.hold(), shared.jobs.hold());
    let deployments = deployment::start(runner, &shared);
    replicas::start(runner, &shared, deployments);
    stateful_set::start(runner, &shared);
    daemon_set::start(runner, &shared);
    job::start(runner, &shared);
    cron_job::start(runner, &shared);
    disruption::start(runner, &shared);
    drop(unread);
    runner.start(Arc::clone(&shared.revisions));
    runner.start(Arc::clone(&shared.pods));
    runner.start(Arc::clone(&shared.replica_sets));
    runner.start(Arc::clone(&shared.jobs));
}
