//! StatefulSets, whose pods have numbered names and keep their claims.

mod claims;
mod plan;
mod pods;

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use async_trait::async_trait;
use foldhash::HashSet;
use plan::{Layout, Member};
use pods::{INDEX_LABEL, NAME_LABEL, ordinal_of, pod_name};
pub use pods::{stateful_claims, stateful_pod};
use wherry_cluster::Runner;
use wherry_cluster::resources::{PODS, STATEFUL_SETS};
use wherry_object::{Reason, Status, Value, value};
use wherry_release::{Gate, Version};
use wherry_views::View;
use wherry_views::apps_v1::StatefulSet;

use crate::adoption::Claim;
use crate::brake::Brake;
use crate::driver::{self, Identity, Workload};
use crate::history::{History, REVISION_LABEL, is_among, patch_of, template_of};
use crate::index::Dependent;
use crate::pass::{Pass, is_namespace_terminating, seconds_after, unless_gone};
use crate::pod::{Phase, Pod, PodFacts};
use crate::pod_control::{MOST_PER_PASS, in_batches};
use crate::{Shared, hash, share};

const HASH_LABEL: &str = "controller.kubernetes.io/hash";

struct StatefulSets;

pub(crate) fn start(runner: &Runner, shared: &Arc<Shared>) {
    let account = "statefulset-controller";
    let identity = Identity { resource: &STATEFUL_SETS, account, component: account };
    let queue = driver::start(runner, shared, identity, StatefulSets);
    shared.pods.route_to(&*runner.cluster, &STATEFUL_SETS, &queue);
    shared.revisions.route_to(&*runner.cluster, &STATEFUL_SETS, &queue);
}

struct Members<'a> {
    pass: &'a Pass<'a>,
    set: &'a Value,
    pods: BTreeMap<i64, Pod>,
    /// The revision of the pods that have not been updated.
    current: &'a Value,
    update: &'a Value,
}

#[async_trait]
impl Workload for StatefulSets {
    type Memory = Brake;

    async fn reconcile(&self, pass: &Pass<'_>, set: Value, brake: &mut Brake) -> Result<(), Status> {
        if set.is_deleting() {
            return Ok(());
        }
        let history =
            History::record(pass, &set, HASH_LABEL, |it| hash::of_patch(&patch_of(&set), it.unwrap_or(0))).await?;
        let current_name = StatefulSet::of(&set).status().current_revision();
        let current = history.earlier.iter().find(|it| current_name == it.name()).unwrap_or(&history.latest);
        let mut members = Members { pass, set: &set, pods: BTreeMap::new(), current, update: &history.latest };
        members.gather().await?;
        let outcome = members.advance(brake).await;
        members.gather().await?;
        let status = members.status(history.collisions);

        let mut in_use = HashSet::from_iter(members.pods.values().map(|pod| pod.label(REVISION_LABEL)));
        in_use.insert(current.name());
        let unused = history.earlier.iter().filter(|revision| !is_among(revision, &in_use)).count();
        let limit = usize::try_from(members.view().spec().revision_history_limit().get()).unwrap_or(usize::MAX);
        pass.write_status(&mut set.clone(), status).await?;
        history.trim(pass, unused.saturating_sub(limit), &in_use).await?;
        outcome
    }
}

impl Members<'_> {
    fn view(&self) -> StatefulSet<'_> {
        StatefulSet::of(self.set)
    }

    fn wanted(&self) -> Range<i64> {
        let start = self.view().spec().ordinals().start().get();
        start..start + self.view().spec().replicas().get()
    }

    /// The first ordinal that gets the new template.
    fn partition(&self) -> i64 {
        let strategy = self.view().spec().update_strategy();
        (self.wanted().start + strategy.rolling_update().partition().get()).min(self.wanted().end)
    }

    async fn gather(&mut self) -> Result<(), Status> {
        let set = self.set;
        let is_member = |pod: &Dependent<PodFacts>| ordinal_of(set, pod.name()).is_some();
        let claim = Claim { fits: &is_member, ..Claim::among(&self.pass.shared.pods) };
        let pods = claim.settle(self.pass, set).await?;
        self.pods = pods.into_iter().filter_map(|pod| Some((ordinal_of(set, pod.name())?, pod))).collect();
        Ok(())
    }

    fn layout(&self) -> Layout {
        let spec = self.view().spec();
        let min_ready_seconds = spec.min_ready_seconds().get();
        let member = |pod: &Pod| Member {
            has_ended: pod.has_ended(),
            is_deleting: pod.is_deleting,
            is_available: pod.phase == Phase::Running && pod.is_available(min_ready_seconds, self.pass),
            is_updated: pod.label(REVISION_LABEL) == self.update.name(),
        };
        let strategy = spec.update_strategy();
        let most_unavailable = share::rounded_down(strategy.rolling_update().max_unavailable(), spec.replicas().get());
        let has_gate = self.pass.shared.release.has(Gate::MaxUnavailableStatefulSet);
        Layout {
            wanted: self.wanted(),
            members: self.pods.iter().map(|(ordinal, pod)| (*ordinal, member(pod))).collect(),
            is_parallel: spec.pod_management_policy() == "Parallel",
            rolled: if strategy.type_() == "OnDelete" { 0..0 } else { self.partition()..self.wanted().end },
            most_unavailable: has_gate.then_some(most_unavailable.max(1) as usize),
        }
    }

    async fn advance(&self, brake: &mut Brake) -> Result<(), Status> {
        let plan = self.layout().plan(2 * MOST_PER_PASS);
        // A claim must have its owner before its pod is deleted.
        for (ordinal, pod) in &self.pods {
            self.maintain(*ordinal, pod).await?;
        }
        let mut created = Ok(());
        if !plan.create.is_empty() && brake.allows(self.pass, self.set) {
            let ordinals = plan.create.iter().copied();
            created = self.pass.start_slowly(self.set.namespace(), ordinals, |ordinal| self.create(ordinal)).await;
            brake.charge(self.pass, if created.is_ok() { plan.create.len().min(MOST_PER_PASS) } else { 0 });
        }
        in_batches(&plan.delete, |ordinal| self.delete(*ordinal)).await?;
        created
    }

    /// Restores a pod's labels and claims.
    async fn maintain(&self, ordinal: i64, pod: &Pod) -> Result<(), Status> {
        let is_wanted = self.wanted().contains(&ordinal) && pod.is_active();
        let mut has_changed = false;
        if is_wanted && pod.label(NAME_LABEL) != pod.name().as_str() {
            let labels = value!({"labels": {(NAME_LABEL): pod.name(), (INDEX_LABEL): ordinal.to_string()}});
            self.pass.patch_metadata(&PODS, pod.key(), &pod.uid, labels).await?;
            has_changed = true;
        }
        if self.has_claims() {
            if is_wanted && pod.phase == Phase::Pending {
                // A claim that is being deleted is made again once it is gone, and must not hold up the others.
                if self.create_claims(ordinal).await.is_err() {
                    self.pass.repeat_at(seconds_after(self.pass.now, 1));
                }
            }
            has_changed |= self.set_claim_owners(ordinal, &pod.uid).await?;
        }
        if has_changed && is_wanted {
            self.record("Update", ordinal, &Ok(()));
        }
        Ok(())
    }

    async fn create(&self, ordinal: i64) -> Result<(), Status> {
        let strategy = self.view().spec().update_strategy();
        let is_held_back = match strategy.rolling_update().if_set() {
            Some(_) => ordinal < self.partition(),
            None if strategy.type_() == "OnDelete" => false,
            None => ordinal < self.wanted().start + self.view().status().current_replicas().get(),
        };
        let revision = if is_held_back { self.current } else { self.update };
        let pod = stateful_pod(self.set, &template_of(revision), revision.name(), ordinal);
        let created = match self.create_claims(ordinal).await {
            Ok(()) => self.pass.client.create(&PODS, pod).await,
            Err(error) => Err(error),
        };
        let is_expected = |error: &Status| {
            error.is(Reason::AlreadyExists) || error.is(Reason::Conflict) || is_namespace_terminating(error)
        };
        if !created.as_ref().is_err_and(is_expected) {
            self.record("Create", ordinal, &created);
        }
        self.set_claim_owners(ordinal, created?.uid()).await.map(drop)
    }

    async fn delete(&self, ordinal: i64) -> Result<(), Status> {
        let Some(pod) = self.pods.get(&ordinal) else { return Ok(()) };
        let deleted = unless_gone(self.pass.delete(&PODS, pod.key(), &pod.uid).await);
        self.record("Delete", ordinal, &deleted);
        deleted
    }

    /// As the messages of this release begin.
    fn verb(&self, verb: &str) -> String {
        if self.pass.shared.release.is_at_least(Version::V1_35) { verb.into() } else { verb.to_lowercase() }
    }

    fn record<T>(&self, verb: &str, ordinal: i64, outcome: &Result<T, Status>) {
        let subject =
            format!("{} Pod {} in StatefulSet {}", self.verb(verb), pod_name(self.set, ordinal), self.set.name());
        match outcome {
            Ok(_) => self.pass.report(&format!("Successful{verb}"), format!("{subject} successful")),
            Err(error) => {
                self.pass.warn(&format!("Failed{verb}"), format!("{subject} failed error: {}", error.message))
            }
        }
    }

    fn status(&self, collisions: Option<i64>) -> Value {
        let spec = self.view().spec();
        let ready = self.pods.values().filter(|pod| pod.phase == Phase::Running && pod.is_ready());
        let at = |revision: &Value| {
            self.pods.values().filter(|pod| !pod.is_deleting && pod.label(REVISION_LABEL) == revision.name()).count()
        };
        let counts = [self.pods.len(), ready.clone().count(), at(self.update)];
        let is_rolled_out = spec.update_strategy().type_() == "RollingUpdate"
            && counts.iter().all(|count| *count as i64 == spec.replicas().get());
        let current = if is_rolled_out { self.update } else { self.current };
        value!({
            "observedGeneration": self.set.generation(),
            "replicas": self.pods.len(),
            "readyReplicas": ready.clone().count(),
            "availableReplicas": ready.filter(|pod| pod.is_available(spec.min_ready_seconds().get(), self.pass)).count(),
            "currentReplicas": at(current),
            "updatedReplicas": at(self.update),
            "currentRevision": current.name(),
            "updateRevision": self.update.name(),
            "collisionCount": collisions.unwrap_or(0),
            "conditions": self.view().status().conditions().raw(),
        })
    }
}
