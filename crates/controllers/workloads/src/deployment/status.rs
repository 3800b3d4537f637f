//! A Deployment's counts and conditions.

use wherry_object::time::{Timestamp, format_seconds};
use wherry_object::{Value, value};
use wherry_release::Gate;
use wherry_views::View;
use wherry_views::apps_v1::{Deployment, DeploymentCondition, DeploymentStatus, ReplicaSet};

use super::Rollout;
use crate::conditions::{Conditions, condition};
use crate::pass::seconds_after;
use crate::replicas::REPLICA_FAILURE;

const PROGRESSING: &str = "Progressing";
const COMPLETE: &str = "NewReplicaSetAvailable";
const TIMED_OUT: &str = "ProgressDeadlineExceeded";
const PAUSED: &str = "DeploymentPaused";

fn stamped(type_: &str, status: &str, reason: &str, message: &str, now: Timestamp) -> Value {
    let mut stamped = condition(type_, status, reason, message, now);
    stamped.set("lastUpdateTime", format_seconds(now));
    stamped
}

fn has_advanced(before: DeploymentStatus<'_>, after: DeploymentStatus<'_>) -> bool {
    let outdated = |status: DeploymentStatus<'_>| status.replicas().get() - status.updated_replicas().get();
    after.updated_replicas().get() > before.updated_replicas().get()
        || outdated(after) < outdated(before)
        || after.ready_replicas().get() > before.ready_replicas().get()
        || after.available_replicas().get() > before.available_replicas().get()
}

impl Rollout<'_> {
    fn deadline_seconds(&self) -> Option<i64> {
        let seconds = Deployment::of(&self.deployment).spec().progress_deadline_seconds().opt();
        seconds.filter(|seconds| *seconds != i64::from(i32::MAX))
    }

    fn progress(&self) -> DeploymentCondition<'_> {
        DeploymentCondition::of(self.conditions.get(PROGRESSING))
    }

    /// A new message alone changes nothing.
    fn set_condition(&mut self, condition: Value) {
        let present = self.conditions.get(condition["type"].text());
        if present["status"] != condition["status"] || present["reason"] != condition["reason"] {
            self.conditions.put_last(condition);
        }
    }

    pub fn set_progress(&mut self, status: &str, reason: &str, message: &str) {
        if self.deadline_seconds().is_some() {
            self.set_condition(stamped(PROGRESSING, status, reason, message, self.pass.now));
        }
    }

    pub fn note_found(&mut self, name: &str) {
        if !self.progress().is_set() {
            self.set_progress("True", "FoundNewReplicaSet", &format!("Found new replica set \"{name}\""));
        }
    }

    /// The deadline does not run during a pause.
    pub fn note_pause(&mut self, is_paused: bool) {
        match self.progress().reason().get() {
            TIMED_OUT => {}
            _ if is_paused => self.set_progress("Unknown", PAUSED, "Deployment is paused"),
            PAUSED => self.set_progress("Unknown", "DeploymentResumed", "Deployment is resumed"),
            _ => {}
        }
    }

    pub fn counts(&self) -> Value {
        let sum = |count: fn(ReplicaSet<'_>) -> i64| {
            self.sets().map(|set| count(ReplicaSet::of(set))).sum::<i64>().min(i32::MAX.into())
        };
        let available = sum(|set| set.status().available_replicas().get());
        let mut counts = value!({
            "observedGeneration": self.deployment.generation(),
            "replicas": sum(|set| set.status().replicas().get()),
            "updatedReplicas": self.new.as_ref().map_or(0, |new| ReplicaSet::of(new).status().replicas().get()),
            "readyReplicas": sum(|set| set.status().ready_replicas().get()),
            "availableReplicas": available,
            "unavailableReplicas": (sum(|set| set.spec().replicas().get()) - available).max(0),
            "collisionCount": self.collisions,
        });
        if self.pass.shared.release.has(Gate::DeploymentReplicaSetTerminatingReplicas) {
            counts.set("terminatingReplicas", sum(|set| set.status().terminating_replicas().get()));
        }
        counts
    }

    pub fn is_complete(&self, counts: DeploymentStatus<'_>) -> bool {
        let all = [counts.replicas(), counts.updated_replicas(), counts.available_replicas()];
        all.iter().all(|count| count.get() == self.bounds.replicas)
    }

    pub fn judge_availability(&mut self, counts: DeploymentStatus<'_>) {
        let (status, reason, message) = if counts.available_replicas().get() >= self.bounds.least_available {
            ("True", "MinimumReplicasAvailable", "Deployment has minimum availability.")
        } else {
            ("False", "MinimumReplicasUnavailable", "Deployment does not have minimum availability.")
        };
        self.set_condition(stamped("Available", status, reason, message, self.pass.now));
    }

    pub fn judge_progress(&mut self, counts: DeploymentStatus<'_>) {
        let Some(deadline_seconds) = self.deadline_seconds() else { return self.conditions.remove(PROGRESSING) };
        let has_completed = self.progress().reason() == COMPLETE;
        // Scaling or losing pods after a rollout is no new rollout.
        if has_completed && counts.replicas().get() == counts.updated_replicas().get() {
            return;
        }
        let subject = match &self.new {
            Some(new) => format!("ReplicaSet \"{}\"", new.name()),
            None => format!("Deployment \"{}\"", self.deployment.name()),
        };
        if self.is_complete(counts) {
            return self.set_progress("True", COMPLETE, &format!("{subject} has successfully progressed."));
        }
        if has_advanced(Deployment::of(&self.deployment).status(), counts) {
            let message = format!("{subject} is progressing.");
            self.conditions.put_last(stamped(PROGRESSING, "True", "ReplicaSetUpdated", &message, self.pass.now));
        } else if has_completed {
            return;
        }
        // The recorded time is cut off to the second.
        let deadline = self.progress().last_update_time().opt().map(|it| seconds_after(it, deadline_seconds + 1));
        if deadline.is_some_and(|deadline| self.pass.has_come(deadline)) {
            self.set_progress("False", TIMED_OUT, &format!("{subject} has timed out progressing."));
        }
    }

    pub fn pass_on_failure(&mut self) {
        let failures = self.new.iter().chain(&self.old).map(|set| Conditions::of(set).get(REPLICA_FAILURE).clone());
        match { failures }.find(|failure| !failure.is_null()) {
            Some(mut failure) => {
                failure.set("lastUpdateTime", failure["lastTransitionTime"].clone());
                self.set_condition(failure);
            }
            None => self.conditions.remove(REPLICA_FAILURE),
        }
    }
}
