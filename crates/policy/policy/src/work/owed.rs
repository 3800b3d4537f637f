//! The tasks that one write causes: as a trigger, as a generated object, as the source of clones, or as a policy.

use std::sync::Arc;

use wherry_object::{Status, Value};
use wherry_policy_cel::{CelCase, CelPolicy, matches_request};
use wherry_policy_engine::{Outcome, Request};
use wherry_registry::SubresourceHandler;
use wherry_registry::admission::{Attempt, Operation};

use super::downstream::{Marks, SOURCE_UID};
use super::held::Held;
use super::{COLLECTION, DEPTH, Job, Task, WorkRule};
use crate::admission::{Confinement, Hearing, is_exempt, is_own_kind};
use crate::author::Author;
use crate::identity::Identity;
use crate::policies::{Body, Judging, Policy, PolicyId, PolicySet};
use crate::{Engine, NAMESPACE, metrics, resources};

/// Policies that trigger each other this many times in a row are taken to be in a loop.
const MAX_DEPTH: u32 = 8;

/// Whether the request ends in a commit of its own object, which can carry its tasks.
pub(crate) fn is_committed(attempt: &Attempt<'_>) -> bool {
    let is_whole = attempt.call.subresource.is_none_or(|it| matches!(it.handler, SubresourceHandler::Part(_)));
    is_whole && attempt.call.resource.storage().is_ok()
}

pub(crate) async fn owed(engine: &Arc<Engine>, attempt: &Attempt<'_>, object: &Value) -> Result<Vec<Task>, Status> {
    let call = &attempt.call;
    let depth = call.notes.kept::<u32>(DEPTH).unwrap_or(0);
    // An administrator's removal of a policy does not wait for its namespace's policies to be compiled.
    let is_exempt = is_own_kind(attempt) && is_exempt(attempt).await;
    let set = engine.policies.of(if is_exempt { "" } else { call.namespace });
    let mut tasks = as_trigger(engine, &set, attempt, object).await?;
    if set.has_synchronizing_rules() && call.subresource.is_none() && is_committed(attempt) {
        as_source(engine, &set, attempt, object, &mut tasks);
        if let Some(old) = attempt.old.map(Marks::Tree).filter(|old| depth == 0 && old.is_generated()) {
            let restores = set.synchronizing_rules().filter(|(policy, rule)| old.is_from(&policy.id, &rule.name));
            tasks.extend(restores.map(|(policy, rule)| Task::new(&policy.id, rule, Job::Restore(old.trigger()))));
        }
    }
    if is_own_kind(attempt) && call.subresource.is_none() {
        as_policy(engine, attempt, object, &mut tasks);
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

/// What a request means for one rule.
enum Verdict {
    Triggers,
    NoLongerTriggers,
    Unconcerned,
}

async fn as_trigger(
    engine: &Arc<Engine>,
    set: &PolicySet,
    attempt: &Attempt<'_>,
    object: &Value,
) -> Result<Vec<Task>, Status> {
    let (applicable, mut tasks) = (set.applicable(&attempt.call), Vec::new());
    if applicable.background.is_empty() {
        return Ok(tasks);
    }
    let Some(hearing) = Hearing::open(engine, attempt, object).await? else { return Ok(tasks) };
    let is_own_write = attempt.call.user.name == Identity::Background.user().name;
    let (is_delete, is_going) = (attempt.operation == Operation::Delete, attempt.old.is_some_and(Value::is_deleting));
    for (policy, target) in &applicable.background {
        let confinement = Confinement::of(&hearing, policy).await;
        if confinement.as_ref().is_some_and(|confinement| confinement.unreadable.is_some()) {
            if policy.names(attempt.call.resource) {
                let cause = format!("not triggered, since its author may not get {}", attempt.call.resource.id);
                engine.reporter("kyverno-admission").failure(&policy.source, "", Value::null(), &cause);
            }
            continue;
        }
        let converted = hearing.converted(target).await?;
        let judging = &hearing.judging(target, converted.as_ref(), confinement.as_ref());
        let verdicts = judging.resolve(|| judge(policy, None, judging)).await;
        let subject = judging.request().subject();
        for (rule, verdict) in policy.work.iter().zip(verdicts) {
            wherry_budget::checkpoint()?;
            let removal = || removal(policy, rule, subject);
            match verdict {
                _ if is_delete && !rule.names_delete => {
                    tasks.extend(Some(removal()).filter(|it| has_effects(engine, rule, it)))
                }
                _ if is_own_write && rule.skips_own_writes || is_going && !is_delete && rule.generates => {}
                Verdict::Triggers => tasks.push(triggering(attempt, policy, rule, judging.request())),
                Verdict::NoLongerTriggers => tasks.extend(Some(removal()).filter(|it| has_effects(engine, rule, it))),
                Verdict::Unconcerned => {}
            }
        }
    }
    Ok(tasks)
}

pub(crate) fn is_triggered(policy: &Policy, rule: &WorkRule, judging: &Judging<'_>) -> bool {
    matches!(judge(policy, Some(rule), judging)[..], [Verdict::Triggers])
}

fn removal(policy: &Policy, rule: &WorkRule, origin: &Value) -> Task {
    Task { author: policy.author.clone(), ..Task::new(&policy.id, rule, Job::Remove(resources::reference(origin))) }
}

/// Whether a removal has objects to delete, or a task to replace that would make some.
fn has_effects(engine: &Engine, rule: &WorkRule, removal: &Task) -> bool {
    let is_pending = || engine.store.collection(COLLECTION).get(NAMESPACE, &removal.name()).is_some();
    let uid = removal.job.subject()["uid"].text();
    rule.synchronizes && (is_pending() || !engine.downstream.of(&removal.policy, &rule.name, Some(uid)).is_empty())
}

fn triggering(attempt: &Attempt<'_>, policy: &Policy, rule: &WorkRule, request: &Request) -> Task {
    let mut kept = request.clone();
    let stays_stored = !request.subject().uid().is_empty() && !request.object.is_null() && !attempt.removes_object;
    if request.subresource.is_empty() && stays_stored {
        kept.object = Value::Null;
        kept.old_object = Some(kept.old_object).filter(|_| policy.reads_old_object).into();
    }
    let mut subject = resources::reference(request.subject());
    subject.set("apiVersion", request.parent_kind.api_version());
    subject.set("kind", &request.parent_kind.kind);
    let held = Held::of(attempt.call.registry, &kept);
    Task { held, is_bounded: true, ..Task::new(&policy.id, rule, Job::Trigger(subject, Box::new(kept))) }
}

/// One verdict for each of the policy's background rules, or for `only` one. A rule in error gets a task, where the
/// error can be seen.
fn judge(policy: &Policy, only: Option<&WorkRule>, judging: &Judging<'_>) -> Vec<Verdict> {
    let rules = only.map_or(&policy.work[..], std::slice::from_ref);
    match &policy.body {
        Body::Classic(classic) => {
            let results = classic.background_work_of(&judging.classic, only.map(|rule| rule.name.as_str()));
            let outcomes = foldhash::HashMap::from_iter(results.iter().rev().map(|it| (&it.rule, it.outcome)));
            let verdict = |rule: &WorkRule| match outcomes.get(&rule.name) {
                Some(Outcome::Pass | Outcome::Error) => Verdict::Triggers,
                Some(Outcome::Fail) => Verdict::NoLongerTriggers,
                _ => Verdict::Unconcerned,
            };
            rules.iter().map(verdict).collect()
        }
        Body::Cel(cel) => rules.iter().map(|rule| judge_cel(cel, rule, judging)).collect(),
    }
}

fn judge_cel(policy: &CelPolicy, rule: &WorkRule, judging: &Judging<'_>) -> Verdict {
    let (request, case) = (judging.request(), judging.cel);
    let is_update = !request.object.is_null() && !request.old_object.is_null();
    // Selectors match if either object does, so they are also asked about the new one alone.
    let new_alone = Request { old_object: Value::Null, ..request.clone() };
    let is_selected = |criteria| {
        matches_request(criteria, &CelCase { request: &new_alone, ignores_operation: true, ..case }) != Ok(false)
    };
    match policy.triggers(&case, rule.kind()) {
        Some(_) if is_update && !policy.criteria().any(is_selected) => Verdict::NoLongerTriggers,
        Some(result) if !result.exceptions.is_empty() && !rule.generates => Verdict::Unconcerned,
        // The task generates nothing, and reports the exception.
        Some(result) if !result.exceptions.is_empty() => Verdict::Triggers,
        Some(result) if result.outcome != Outcome::Skip => Verdict::Triggers,
        Some(_) if is_update => Verdict::NoLongerTriggers,
        _ => Verdict::Unconcerned,
    }
}

fn as_source(engine: &Engine, set: &PolicySet, attempt: &Attempt<'_>, object: &Value, tasks: &mut Vec<Task>) {
    let (resource, uid) = (attempt.call.resource, attempt.old.map(Value::uid));
    let clones =
        resource.storage().ok().zip(uid).map(|(storage, uid)| engine.downstream.within(&storage.collection, uid));
    let clones = Vec::from_iter(
        clones.iter().flatten().map(|it| Marks::Stored(it)).filter(|it| Some(it.get(SOURCE_UID)) == uid),
    );
    let kind = resources::gvk(resource);
    for (policy, rule) in set.synchronizing_rules() {
        wherry_budget::pace();
        let is_cloned = clones.iter().any(|clone| clone.is_from(&policy.id, &rule.name));
        let is_listed = || {
            rule.listed_sources.iter().any(|(kinds, from)| *from == attempt.call.namespace && kinds.matches_kind(&kind))
        };
        match attempt.old {
            Some(old) if is_cloned && object.is_null() => tasks.push(removal(policy, rule, old)),
            _ if !object.is_null() && (is_cloned || is_listed()) => {
                tasks.push(Task::new(&policy.id, rule, Job::RestoreAll))
            }
            _ => {}
        }
    }
}

fn as_policy(engine: &Engine, attempt: &Attempt<'_>, object: &Value, tasks: &mut Vec<Task>) {
    if attempt.old.is_some_and(|old| old["spec"] == object["spec"]) {
        return;
    }
    let old = attempt.old.unwrap_or(Value::null());
    let source = if object.is_null() { old } else { object };
    let id = &PolicyId::of(source);
    if id.stored_at().is_none() {
        return;
    }
    metrics::count_change(id, ["created", "updated", "deleted", "updated"][attempt.operation as usize]);
    let mut earlier =
        foldhash::HashMap::from_iter(WorkRule::written_in(old).into_iter().map(|it| (it.name.clone(), it)));
    let author = Author::of(source);
    let task = |rule: &WorkRule, job| Task { author: author.clone(), ..Task::new(id, rule, job) };
    for rule in &WorkRule::written_in(object) {
        tasks.extend(rule.covers_existing.then(|| Task::new(id, rule, Job::Existing)));
        match earlier.remove(&rule.name) {
            Some(old) if old.target != rule.target => tasks.push(task(rule, Job::Release(engine.store.revision()))),
            _ => tasks.extend(rule.synchronizes.then(|| Task::new(id, rule, Job::RestoreAll))),
        }
    }
    tasks.extend(earlier.values().filter(|rule| rule.takes_downstream_along).map(|rule| task(rule, Job::RemoveAll)));
}
