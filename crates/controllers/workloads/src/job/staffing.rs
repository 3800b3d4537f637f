//! Keeps as many pods running as an unfinished Job needs.

use foldhash::HashSet;
use wherry_object::{Status, Value};
use wherry_views::View;

use super::backoff::Backoff;
use super::pods::{FAILURE_COUNT, IGNORED_FAILURE_COUNT, job_pod};
use super::tally::{Ended, Tally};
use super::tracking::untrack;
use crate::pass::Pass;
use crate::pod::Pod;
use crate::template::set_annotation;

pub(super) async fn adjust(pass: &Pass<'_>, tally: &Tally<'_>, backoff: Backoff) -> Result<(), Status> {
    let spec = tally.job.spec();
    let parallelism = spec.parallelism().get();
    let wanted = match spec.completions().opt() {
        _ if spec.suspend().get() => 0,
        Some(completions) => (completions - tally.succeeded).min(parallelism).max(0) as usize,
        // The first success ends the work, and the other pods are left to finish.
        None if tally.succeeded > 0 => tally.active.len(),
        None => parallelism as usize,
    };
    let surplus = surplus(tally, wanted);
    if !surplus.is_empty() {
        // So they do not count as failed.
        untrack(pass, &surplus).await?;
        return pass.delete_pods(&surplus).await;
    }

    let occupies = |pod: &&Pod| pod.is_active() || pod.is_terminating() && tally.awaits_termination();
    let occupying = tally.pods.iter().filter(occupies);
    let missing = wanted.saturating_sub(occupying.clone().count());
    if missing == 0 || !spec.backoff_limit_per_index().is_set() && !pass.has_come(backoff.ends()) {
        return Ok(());
    }
    let job = tally.job.raw();
    if !tally.is_indexed() {
        return pass.create_pods(job.namespace(), std::iter::repeat_n(job_pod(job, 0), missing)).await;
    }
    let running = occupying.filter_map(|pod| tally.index_of(pod));
    let taken = tally.succeeded_indexes.union(&tally.failed_indexes).with(running);
    let predecessors = tally.predecessors();
    let pods =
        taken.missing(spec.completions().get()).take(missing).filter_map(|index| match predecessors.get(&index) {
            Some(predecessor) => successor(pass, job_pod(job, index), predecessor),
            None => Some(job_pod(job, index)),
        });
    pass.create_pods(job.namespace(), pods).await
}

/// None while the index backs off.
fn successor(pass: &Pass<'_>, mut pod: Value, predecessor: &Ended) -> Option<Value> {
    set_annotation(&mut pod, FAILURE_COUNT, predecessor.counted_failures.to_string());
    if predecessor.ignored_failures > 0 {
        set_annotation(&mut pod, IGNORED_FAILURE_COUNT, predecessor.ignored_failures.to_string());
    }
    let backoff = Backoff { failures: predecessor.all_failures(), last_failure: predecessor.at };
    pass.has_come(backoff.ends()).then_some(pod)
}

/// Keeps the most advanced pods, and of an indexed Job only one for each index.
fn surplus(tally: &Tally<'_>, wanted: usize) -> Vec<Pod> {
    let mut pods = tally.active.clone();
    if pods.len() > wanted || tally.is_indexed() {
        pods.sort_by_key(|pod| std::cmp::Reverse((pod.progress(), pod.seniority())));
    }
    let mut indexes = HashSet::default();
    let mut kept = 0;
    pods.retain(|pod| {
        let has_place = !tally.is_indexed() || tally.index_of(pod).is_some_and(|index| indexes.insert(index));
        let stays = has_place && kept < wanted;
        kept += usize::from(stays);
        !stays
    });
    pods
}
