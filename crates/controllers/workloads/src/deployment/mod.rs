//! Deployments, which move replicas from old ReplicaSets to the one that has their template.

mod revisions;
mod sizes;
mod status;

use std::sync::Arc;

use async_trait::async_trait;
pub use revisions::replica_set;
use revisions::{REVISION, ROLLBACK_TO, has_template_of, revision, size, sized_for};
use sizes::{Bounds, Size};
use wherry_cache::Key;
use wherry_cluster::resources::{DEPLOYMENTS, REPLICA_SETS};
use wherry_cluster::{Queue, Runner};
use wherry_object::{Reason, Status, Value};
use wherry_views::View;
use wherry_views::apps_v1::{Deployment, DeploymentStatus, ReplicaSet};

use crate::Shared;
use crate::adoption::Claim;
use crate::conditions::Conditions;
use crate::driver::{self, Identity, Workload};
use crate::pass::{Pass, is_namespace_terminating, unless_gone};
use crate::template::{annotation, set_annotation};

struct Deployments;

pub(crate) fn start(runner: &Runner, shared: &Arc<Shared>) -> Queue<Key> {
    let account = "deployment-controller";
    let identity = Identity { resource: &DEPLOYMENTS, account, component: account };
    let queue = driver::start(runner, shared, identity, Deployments);
    shared.replica_sets.route_to(&*runner.cluster, &DEPLOYMENTS, &queue);
    queue
}

struct Rollout<'a> {
    pass: &'a Pass<'a>,
    /// As it is stored.
    deployment: Value,
    bounds: Bounds,
    new: Option<Value>,
    /// The oldest first.
    old: Vec<Value>,
    conditions: Conditions,
    collisions: Option<i64>,
}

#[async_trait]
impl Workload for Deployments {
    type Memory = ();

    async fn reconcile(&self, pass: &Pass<'_>, deployment: Value, (): &mut ()) -> Result<(), Status> {
        let mut sets = Claim::among(&pass.shared.replica_sets).settle(pass, &deployment).await?;
        sets.sort_by_key(|set| (set.created, revision(set)));
        let mut old = Vec::from_iter(sets.iter().map(|set| set.facts.clone()));
        let view = Deployment::of(&deployment);
        let mut rollout = Rollout {
            pass,
            deployment: deployment.clone(),
            bounds: Bounds::of(view.spec()),
            new: old.iter().position(|set| has_template_of(set, &deployment)).map(|at| old.remove(at)),
            old,
            conditions: Conditions::of(&deployment),
            collisions: view.status().collision_count().opt(),
        };
        if deployment.is_deleting() {
            return rollout.write_status(false).await;
        }
        let is_paused = view.spec().paused().get();
        rollout.note_pause(is_paused);
        rollout.refresh_new().await?;
        if !is_paused && let Ok(revision) = annotation(&deployment, ROLLBACK_TO).parse() {
            return rollout.roll_back(revision).await;
        }
        if is_paused || rollout.is_rescaled() {
            rollout.rescale().await?;
            if is_paused {
                rollout.trim_history().await?;
            }
            return rollout.write_status(false).await;
        }
        let outcome = if rollout.bounds.is_rolling { rollout.roll().await } else { rollout.recreate().await };
        if outcome.is_err() {
            rollout.write_setback().await?;
            return outcome;
        }
        if rollout.is_complete(DeploymentStatus::of(&rollout.counts())) {
            rollout.trim_history().await?;
        }
        rollout.write_status(true).await
    }
}

impl Rollout<'_> {
    /// The new one last.
    fn sets(&self) -> impl Iterator<Item = &Value> {
        self.old.iter().chain(&self.new)
    }

    fn old_sizes(&self) -> Vec<Size> {
        self.old.iter().map(size).collect()
    }

    fn latest_old_revision(&self) -> i64 {
        self.old.iter().map(revision).max().unwrap_or(0).max(0)
    }

    async fn refresh_new(&mut self) -> Result<(), Status> {
        let Some(stored) = &self.new else { return Ok(()) };
        let mut new = stored.clone();
        revisions::inherit(&mut new, &self.deployment);
        revisions::promote(&mut new, self.latest_old_revision());
        if new != *stored {
            new = self.pass.client.update(&REPLICA_SETS, new).await?;
        }
        self.note_found(new.name());
        self.new = Some(new);
        Ok(())
    }

    async fn create_new(&mut self, replicas: i64) -> Result<(), Status> {
        let mut new = replica_set(&self.deployment, self.pass.shared.release.version());
        revisions::resize(&mut new, replicas, self.bounds);
        revisions::promote(&mut new, self.latest_old_revision());
        let name = new.name().to_owned();
        match self.pass.client.create(&REPLICA_SETS, new).await {
            Ok(created) => self.new = Some(created),
            Err(error) => return Err(self.note_refusal(&name, error)),
        }
        if replicas > 0 {
            self.pass.report("ScalingReplicaSet", format!("Scaled up replica set {name} from 0 to {replicas}"));
        }
        self.set_progress("True", "NewReplicaSetCreated", &format!("Created new replica set \"{name}\""));
        Ok(())
    }

    fn note_refusal(&mut self, name: &str, error: Status) -> Status {
        if error.is(Reason::AlreadyExists) {
            // If admission has changed the template of the set that has this name, each new name would collide again.
            if !self.has_altered_set(name) {
                self.collisions = Some(self.collisions.unwrap_or(0) + 1);
                return error;
            }
        } else if is_namespace_terminating(&error) {
            return error;
        }
        let message = format!("Failed to create new replica set \"{name}\": {}", error.message);
        self.set_progress("False", "ReplicaSetCreateError", &message);
        self.pass.warn("ReplicaSetCreateError", message);
        error
    }

    /// Whether the sets made for the last few collisions all came out with one template, and not the one asked for.
    fn has_altered_set(&self, name: &str) -> bool {
        const SUSPICIOUS: usize = 3;
        let Some(taken) = self.old.iter().find(|set| set.name() == name) else { return false };
        self.old.iter().filter(|set| has_template_of(set, taken)).count() >= SUSPICIOUS
    }

    /// Gives the sets, in the order of [`Rollout::sets`], these sizes. Returns whether any has changed.
    async fn scale(&mut self, sizes: impl IntoIterator<Item = i64>) -> Result<bool, Status> {
        let mut has_scaled = false;
        for (set, wanted) in self.old.iter_mut().chain(&mut self.new).zip(sizes) {
            let present = size(set).replicas;
            let is_outdated = present > 0 && sized_for(set).is_some_and(|it| it != self.bounds.replicas);
            if wanted == present && !is_outdated {
                continue;
            }
            let mut resized = set.clone();
            revisions::resize(&mut resized, wanted, self.bounds);
            *set = self.pass.client.update(&REPLICA_SETS, resized).await?;
            if wanted != present {
                let direction = if wanted > present { "up" } else { "down" };
                let message = format!("Scaled {direction} replica set {} from {present} to {wanted}", set.name());
                self.pass.report("ScalingReplicaSet", message);
                has_scaled = true;
            }
        }
        Ok(has_scaled)
    }

    async fn scale_new(&mut self, replicas: i64) -> Result<bool, Status> {
        if self.new.is_none() {
            return self.create_new(replicas).await.map(|()| false);
        }
        self.scale(self.old_sizes().into_iter().map(|old| old.replicas).chain([replicas])).await
    }

    async fn roll(&mut self) -> Result<(), Status> {
        let old = self.old_sizes();
        let new = self.new.as_ref().map(size).unwrap_or_default();
        if !self.scale_new(self.bounds.grown(new, &old)).await? {
            self.scale(self.bounds.shrunk(new, &old)).await?;
        }
        Ok(())
    }

    async fn recreate(&mut self) -> Result<(), Status> {
        let has_scaled = self.scale(std::iter::repeat_n(0, self.old.len())).await?;
        let has_pods = |set: &Value| {
            let view = ReplicaSet::of(set);
            view.status().replicas().get() > 0
                || view.status().observed_generation().get() < set.generation()
                || self.pass.shared.pods.count_controlled_by(set.namespace(), set.uid()) > 0
        };
        if !has_scaled && !self.old.iter().any(has_pods) {
            self.scale_new(self.bounds.replicas).await?;
        }
        Ok(())
    }

    fn is_rescaled(&self) -> bool {
        self.sets().any(|set| size(set).replicas > 0 && sized_for(set).is_some_and(|it| it != self.bounds.replicas))
    }

    /// Follows a change of `replicas` without advancing the rollout.
    async fn rescale(&mut self) -> Result<(), Status> {
        let wanted = self.bounds.replicas;
        let mut sizes = Vec::from_iter(self.sets().map(size));
        let is_saturated = self.new.as_ref().is_some_and(|new| {
            size(new).replicas == wanted && size(new).available == wanted && sized_for(new) == Some(wanted)
        });
        let active = Vec::from_iter((0..sizes.len()).filter(|at| sizes[*at].replicas > 0));
        let sole = match active[..] {
            [only] => Some(only),
            [] => sizes.len().checked_sub(1),
            _ if is_saturated => sizes.len().checked_sub(1),
            _ => None,
        };
        let planned = match sole {
            Some(sole) => (0..sizes.len()).map(|at| if at == sole { wanted } else { 0 }).collect(),
            None if self.bounds.is_rolling => {
                for size in sizes.iter_mut().filter(|size| size.former_most == 0) {
                    size.former_most = Deployment::of(&self.deployment).status().replicas().get();
                }
                self.bounds.spread(&sizes)
            }
            None => sizes.iter().map(|size| size.replicas).collect(),
        };
        self.scale(planned).await.map(drop)
    }

    /// For the annotation that stands for the `rollbackTo` of older APIs. Revision 0 is the one before the present.
    async fn roll_back(&mut self, mut wanted: i64) -> Result<(), Status> {
        const NOT_FOUND: &str = "DeploymentRollbackRevisionNotFound";
        let mut deployment = self.deployment.clone();
        let name = self.deployment.name();
        if wanted == 0 {
            wanted = self.latest_old_revision();
        }
        match self.sets().find(|set| revision(set) == wanted) {
            _ if wanted == 0 => self.pass.warn(NOT_FOUND, "Unable to find last revision."),
            None => self.pass.warn(NOT_FOUND, "Unable to find the revision to rollback to."),
            Some(set) if has_template_of(set, &deployment) => {
                let message =
                    format!("The rollback revision contains the same template as current deployment \"{name}\"");
                self.pass.warn("DeploymentRollbackTemplateUnchanged", message);
            }
            Some(set) => {
                revisions::restore(&mut deployment, set);
                self.pass
                    .report("DeploymentRollback", format!("Rolled back deployment \"{name}\" to revision {wanted}"));
            }
        }
        deployment.entry("metadata").entry("annotations").remove(ROLLBACK_TO);
        self.pass.client.update(&DEPLOYMENTS, deployment).await.map(drop)
    }

    async fn trim_history(&self) -> Result<(), Status> {
        let limit = Deployment::of(&self.deployment).spec().revision_history_limit().opt();
        let limit = limit.and_then(|limit| usize::try_from(limit).ok()).unwrap_or(usize::MAX);
        let mut history = Vec::from_iter(self.old.iter().filter(|set| !set.is_deleting()));
        history.sort_by_key(|set| revision(set));
        history.truncate(history.len().saturating_sub(limit));
        for set in history {
            let status = ReplicaSet::of(set).status();
            let is_empty = size(set).replicas == 0 && status.replicas().get() == 0;
            if is_empty && status.observed_generation().get() >= set.generation() {
                unless_gone(self.pass.delete(&REPLICA_SETS, &Key::of(set), set.uid()).await)?;
            }
        }
        Ok(())
    }

    /// The generation does not count as observed.
    async fn write_setback(&self) -> Result<(), Status> {
        let mut status = self.deployment["status"].clone();
        status.set("conditions", self.conditions.to_value());
        status.set("collisionCount", self.collisions);
        self.pass.write_status(&mut self.deployment.clone(), status).await
    }

    /// The annotation with the revision goes along with the status.
    async fn write_status(&mut self, is_rolling_out: bool) -> Result<(), Status> {
        let mut status = self.counts();
        let counts = DeploymentStatus::of(&status);
        self.judge_availability(counts);
        if is_rolling_out {
            self.judge_progress(counts);
            self.pass_on_failure();
        }
        status.set("conditions", self.conditions.to_value());
        let mut changed = self.deployment.clone();
        changed.set("status", self.pass.normalized_status(status));
        if let Some(revision) = self.new.as_ref().and_then(|new| new.annotations().get(REVISION)) {
            set_annotation(&mut changed, REVISION, revision);
        }
        if changed != self.deployment {
            self.pass.client.update_status(&DEPLOYMENTS, changed).await?;
        }
        Ok(())
    }
}
