//! The tasks that one write causes: as a trigger, as a generated object, as the source of clones, or as a policy.

use crate::kinds::UPDATE_REQUESTS;
use std::sync::Arc;

use wherry_cluster::events::reference;
use wherry_object::{Status, Value};
use wherry_policy_engine::{Operation, Request};
use wherry_policy_pipeline::{Evaluation, Host, Rules, Step, Trigger};

use super::downstream::{Marks, SOURCE_UID};
use super::held::Held;
use super::{Job, Task, WorkRule};
use crate::admission::{AdmissionRequest, Confinement, Equivalent, Review};
use crate::author::Author;
use crate::identity::Identity;
use crate::policies::{Policy, PolicyId, PolicySet};
use crate::{Engine, NAMESPACE, WorkStorage, metrics, resources};

/// Policies that trigger each other this many times in a row are taken to be in a loop.
const MAX_DEPTH: u32 = 8;

/// Which of a write's tasks are wanted.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Cause {
    Any,
    Trigger,
    /// It changes a generated object, or the source of one.
    Synchronization,
    Policy,
}

pub(crate) async fn owed(
    engine: &Arc<Engine>,
    call: &AdmissionRequest<'_>,
    object: &Value,
    cause: Cause,
) -> Result<Vec<Task>, Status> {
    let is_wanted = |own| cause == own || cause == Cause::Any;
    let depth = call.origin.depth;
    // An administrator's removal of a policy does not wait for its namespace's policies to be compiled.
    let is_exempt = call.is_own_kind() && call.is_exempt().await;
    let set = engine.policies.of(if is_exempt { "" } else { call.namespace });
    let mut tasks = if is_wanted(Cause::Trigger) { as_trigger(engine, call, object).await? } else { Vec::new() };
    if is_wanted(Cause::Synchronization)
        && set.has_synchronizing_rules()
        && call.subresource.is_empty()
        && call.is_committed
    {
        as_source(engine, &set, call, object, &mut tasks);
        if let Some(old) = call.old.map(Marks::Tree).filter(|old| depth == 0 && old.is_generated()) {
            let restores = set
                .synchronizing_rules()
                .filter(|(policy, rule)| engine.downstream.is_from(old, &policy.id, &rule.name));
            tasks.extend(restores.map(|(policy, rule)| Task::new(&policy.id, rule, Job::Restore(old.trigger()))));
        }
    }
    if is_wanted(Cause::Policy) && call.is_own_kind() && call.subresource.is_empty() {
        as_policy(engine, call, object, &mut tasks);
    }
    if depth >= MAX_DEPTH {
        for task in tasks.drain(..) {
            let cause = format!("stopped after {MAX_DEPTH} rules in a row were triggered by each other's writes");
            if let Some(policy) = set.get(&task.policy) {
                engine.reporter(task.controller()).failure(&policy.source, &task.rule, object, &cause);
            }
        }
    }
    tasks.iter_mut().for_each(|task| task.depth = depth);
    Ok(tasks)
}

async fn as_trigger(engine: &Arc<Engine>, call: &AdmissionRequest<'_>, object: &Value) -> Result<Vec<Task>, Status> {
    let Some(review) = Review::open(engine, call, object, |it| !it.background.is_empty()).await? else {
        return Ok(Vec::new());
    };
    let mut host = Triggering { engine, review: &review, tasks: Vec::new() };
    let policies = &review.applicable.background;
    wherry_policy_pipeline::run(&mut host, &[Step::Trigger], policies, &review.request, review.environment()).await?;
    Ok(host.tasks)
}

struct Triggering<'a> {
    engine: &'a Engine,
    review: &'a Review<'a>,
    tasks: Vec<Task>,
}

impl Host for Triggering<'_> {
    type Policy = (Arc<Policy>, Equivalent);
    type Error = Status;

    fn rules<'a>(&'a self, (policy, _): &'a Self::Policy, _: Step) -> Option<Rules<'a>> {
        Some(policy.rules())
    }

    async fn apply(
        &mut self,
        (policy, version): &Self::Policy,
        step: Step,
        shared: &Evaluation<'_>,
    ) -> Result<Option<Value>, Status> {
        let review = self.review;
        let resource = review.call.resource;
        let confinement = Confinement::of(review, policy).await;
        if confinement.as_ref().is_some_and(|confinement| confinement.unreadable.is_some()) {
            if policy.names(resource) {
                let cause = format!("not triggered, since its author may not get {}", resource.name);
                self.engine.reporter("kyverno-admission").failure(&policy.source, "", Value::null(), &cause);
            }
            return Ok(None);
        }
        let converted = review.converted(&review.request, version).await?;
        let request = converted.as_ref().unwrap_or(&review.request);
        let own = (converted.is_some() || confinement.is_some())
            .then(|| Evaluation::new(request, review.environment_for(version, confinement.as_ref())));
        let results = policy.rules().apply(step, own.as_ref().unwrap_or(shared)).await.results;
        let by_rule = foldhash::HashMap::from_iter(results.iter().rev().map(|result| (&result.rule, result)));
        for rule in &policy.work {
            wherry_budget::checkpoint()?;
            let task = self.task_for(policy, rule, Trigger::of(by_rule.get(&rule.name).copied()), request);
            self.tasks.extend(task);
        }
        Ok(None)
    }
}

impl Triggering<'_> {
    fn task_for(&self, policy: &Policy, rule: &WorkRule, trigger: Trigger, request: &Request) -> Option<Task> {
        let call = self.review.call;
        let is_own_write = call.user.name == Identity::Background.user().name;
        let is_delete = call.operation == Operation::Delete;
        let is_going = call.old.is_some_and(Value::is_deleting);
        let removal = || Some(removal(policy, rule, request.subject())).filter(|it| has_effects(self.engine, rule, it));
        match trigger {
            _ if is_delete && !rule.names_delete => removal(),
            _ if is_own_write && rule.skips_own_writes || is_going && !is_delete && rule.generates => None,
            Trigger::Matches => Some(triggering(call, policy, rule, request)),
            Trigger::NoLongerMatches => removal(),
            Trigger::Unconcerned => None,
        }
    }
}

fn removal(policy: &Policy, rule: &WorkRule, origin: &Value) -> Task {
    Task { author: policy.author.clone(), ..Task::new(&policy.id, rule, Job::Remove(reference(origin))) }
}

/// Whether a removal has objects to delete, or a task to replace that would make some.
fn has_effects(engine: &Engine, rule: &WorkRule, removal: &Task) -> bool {
    let is_pending = || engine.cluster.cache(&UPDATE_REQUESTS).get(NAMESPACE, &removal.name()).is_some();
    let uid = removal.job.subject()["uid"].text();
    // In another server's cluster, what is pending or just made cannot be seen from here.
    rule.synchronizes
        && (engine.remote().is_some()
            || is_pending()
            || !engine.downstream.of(&removal.policy, &rule.name, Some(uid)).is_empty())
}

fn triggering(call: &AdmissionRequest<'_>, policy: &Policy, rule: &WorkRule, request: &Request) -> Task {
    let mut kept = request.clone();
    let stays_stored = !request.subject().uid().is_empty() && !request.object.is_null() && !call.removes_object;
    if request.subresource.is_empty() && stays_stored {
        kept.object = Value::Null;
        kept.old_object = Some(kept.old_object).filter(|_| policy.reads_old_object).into();
    }
    let mut subject = reference(request.subject());
    subject.set("apiVersion", request.parent_kind.api_version());
    subject.set("kind", &request.parent_kind.kind);
    let held = Held::of(call.cluster, &kept);
    Task { held, is_bounded: true, ..Task::new(&policy.id, rule, Job::Trigger(subject, Box::new(kept))) }
}

fn as_source(engine: &Engine, set: &PolicySet, call: &AdmissionRequest<'_>, object: &Value, tasks: &mut Vec<Task>) {
    let resource = call.resource;
    let uid = call.old.map(Value::uid);
    let clones = uid.map(|uid| engine.downstream.within(resource, uid));
    let clones = Vec::from_iter(
        clones.iter().flatten().map(|it| Marks::Stored(it)).filter(|it| Some(it.get(SOURCE_UID)) == uid),
    );
    let kind = resources::gvk(resource);
    for (policy, rule) in set.synchronizing_rules() {
        wherry_budget::pace();
        let is_cloned = clones.iter().any(|clone| engine.downstream.is_from(*clone, &policy.id, &rule.name));
        let is_listed =
            || rule.listed_sources.iter().any(|(kinds, from)| *from == call.namespace && kinds.matches_kind(&kind));
        match call.old {
            Some(old) if is_cloned && object.is_null() => tasks.push(removal(policy, rule, old)),
            _ if !object.is_null() && (is_cloned || is_listed()) => {
                tasks.push(Task::new(&policy.id, rule, Job::RestoreAll))
            }
            _ => {}
        }
    }
}

fn as_policy(engine: &Engine, call: &AdmissionRequest<'_>, object: &Value, tasks: &mut Vec<Task>) {
    if call.old.is_some_and(|old| old["spec"] == object["spec"]) {
        return;
    }
    let old = call.old.unwrap_or(Value::null());
    let source = if object.is_null() { old } else { object };
    let id = &PolicyId::of(source);
    if id.stored_at().is_none() {
        return;
    }
    metrics::count_change(id, ["created", "updated", "deleted", "updated"][call.operation as usize]);
    let mut earlier =
        foldhash::HashMap::from_iter(WorkRule::written_in(old).into_iter().map(|it| (it.name.clone(), it)));
    let author = Author::of(source);
    let task = |rule: &WorkRule, job| Task { author: author.clone(), ..Task::new(id, rule, job) };
    for rule in &WorkRule::written_in(object) {
        tasks.extend(rule.covers_existing.then(|| Task::new(id, rule, Job::Existing)));
        match earlier.remove(&rule.name) {
            Some(old) if old.target != rule.target => {
                tasks.push(task(rule, Job::Release(engine.storage().map_or(0, WorkStorage::revision))))
            }
            _ => tasks.extend(rule.synchronizes.then(|| Task::new(id, rule, Job::RestoreAll))),
        }
    }
    tasks.extend(earlier.values().filter(|rule| rule.takes_downstream_along).map(|rule| task(rule, Job::RemoveAll)));
}
