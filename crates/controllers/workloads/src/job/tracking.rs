//! Counts each pod exactly once, even across a crash: its UID is noted in the status, then its finalizer is removed,
//! and then the note becomes a count.

use foldhash::HashSet;
use wherry_cluster::resources::PODS;
use wherry_object::{Status, Value, value};

use super::pods::TRACKING_FINALIZER;
use super::tally::{Tally, Verdict};
use crate::pass::Pass;
use crate::pod::Pod;
use crate::pod_control::{MOST_PER_PASS, in_batches};

const UNCOUNTED: &str = "uncountedTerminatedPods";

pub(super) async fn untrack(pass: &Pass<'_>, pods: &[Pod]) -> Result<(), Status> {
    let patch = value!({"$deleteFromPrimitiveList/finalizers": [TRACKING_FINALIZER]});
    let tracked = Vec::from_iter(pods.iter().filter(|pod| pod.is_tracked));
    in_batches(&tracked, |pod| pass.patch_metadata(&PODS, pod.key(), &pod.uid, patch.clone())).await
}

/// Notes in the status the pods that are done with, and returns them.
pub(super) fn note(tally: &Tally<'_>, verdict: Option<&Verdict>, is_deleting: bool, status: &mut Value) -> Vec<Pod> {
    let lets_go_of_all = verdict.is_some() || is_deleting;
    let mut held = HashSet::default();
    if !lets_go_of_all {
        held.extend(tally.predecessors().into_values().map(|ended| &ended.pod.uid));
    }
    let uncounted = status.entry(UNCOUNTED);
    uncounted.make_map();
    let mut done = Vec::new();
    for ended in tally.ended.iter().filter(|ended| !held.contains(&ended.pod.uid)).take(MOST_PER_PASS) {
        if ended.is_news && ended.counts_as_failed() {
            uncounted.entry("failed").make_list().push((&ended.pod.uid).into());
        } else if ended.is_news && ended.failure.is_none() && !tally.is_indexed() {
            uncounted.entry("succeeded").make_list().push((&ended.pod.uid).into());
        }
        done.push(Pod::clone(&ended.pod));
    }
    if lets_go_of_all {
        let known = tally.job.status().uncounted_terminated_pods().failed();
        let ended = HashSet::from_iter(tally.ended.iter().map(|ended| &ended.pod.uid));
        let running = tally.pods.iter().filter(|pod| pod.is_tracked && !ended.contains(&pod.uid));
        for pod in running.take(MOST_PER_PASS - done.len()) {
            let fails_with_job = verdict.is_some_and(|verdict| !verdict.is_success);
            if fails_with_job && tally.has_place(pod) && !known.contains(&pod.uid) {
                uncounted.entry("failed").make_list().push((&pod.uid).into());
            }
            done.push(Pod::clone(pod));
        }
    }
    if tally.is_indexed() {
        status.set("succeeded", tally.succeeded);
        status.set("completedIndexes", tally.succeeded_indexes.to_string());
    }
    if tally.job.spec().backoff_limit_per_index().opt().is_some() {
        status.set("failedIndexes", tally.failed_indexes.to_string());
    }
    done
}

/// Turns the notes about pods that have lost their finalizer into counts.
pub(super) fn count(status: &mut Value, pods: &[Pod]) {
    let tracked = HashSet::from_iter(pods.iter().filter(|pod| pod.is_tracked).map(|pod| pod.uid.as_str()));
    for outcome in ["succeeded", "failed"] {
        let noted = status[UNCOUNTED][outcome].items();
        let left = Value::from_iter(noted.iter().filter(|uid| tracked.contains(uid.text())));
        let counted = status[outcome].as_int().unwrap_or(0) + (noted.len() - left.items().len()) as i64;
        status.set(outcome, counted);
        status.entry(UNCOUNTED).set(outcome, left);
    }
}
