//! The tasks that one write causes: as a trigger, as a generated object, as the source of clones, or as a policy.

use std::sync::Arc;

use wherry_object::{Status, Value};
use wherry_policy_cel::{CelCase, CelPolicy, matches_request};
use wherry_policy_engine::{Outcome, Request};
use wherry_registry::SubresourceHandler;
use wherry_registry::admission::{Attempt, Operation};

use super::downstream::{Marks, SOURCE_UID};
use super::{COLLECTION, DEPTH, Job, Task, WorkRule};
use crate::admission::{Hearing, is_own_kind};
use crate::identity::Identity;
use crate::policies::{Body, Judging, Policy, PolicySet};
use crate::{Engine, NAMESPACE, metrics, resources};

/// Policies that trigger each other this many times in a row are taken to be in a loop.
const MAX_DEPTH: u32 = 8;

/// Whether the request ends in a commit of its own object, which can carry its tasks.
pub(crate) fn is_committed(attempt: &Attempt<'_>) -> bool {
    let is_whole = attempt.call.subresource.is_none_or(|it| matches!(it.handler, SubresourceHandler::Part(_)));
    is_whole && attempt.call.resource.storage().is_ok()
}

pub(crate) async fn owed(engine: &Arc<Engine>, attempt: &Attempt<'_>, object: &Value) -> Result<Vec<Task>, Status> {
    let (set, call) = (engine.policies.current(), &attempt.call);
    let depth = call.notes.kept::<u32>(DEPTH).unwrap_or(0);
    let mut tasks = as_trigger(engine, &set, attempt, object).await?;
    if set.has_synchronizing_rules && call.subresource.is_none() && is_committed(attempt) {
        as_source(engine, &set, attempt, object, &mut tasks);
        if let Some(old) = attempt.old.filter(|old| depth == 0 && Marks::Tree(old).is_generated()) {
            let restores =
                synchronizing(&set).filter(|(policy, rule)| Marks::Tree(old).is_from(&policy.id, &rule.name));
            tasks.extend(
                restores.map(|(policy, rule)| Task::new(&policy.id, rule, Job::Restore(Marks::Tree(old).trigger()))),
            );
        }
    }
    if is_own_kind(attempt) && call.subresource.is_none() {
        as_policy(engine, attempt, object, &mut tasks);
    }
    if depth >= MAX_DEPTH {
        for task in tasks.drain(..) {
            let cause = format!("stopped after {MAX_DEPTH} rules in a row were triggered by each other's writes");
            tracing::warn!(policy = ?task.policy.key(), rule = ?task.rule, "{cause}");
            set.get(&task.policy)
                .inspect(|it| engine.reporter(task.controller()).failure(&it.source, &task.rule, object, &cause));
        }
    }
    tasks.iter_mut().for_each(|task| task.depth = depth);
    Ok(tasks)
}

fn synchronizing(set: &PolicySet) -> impl Iterator<Item = (&Arc<Policy>, &WorkRule)> {
    set.all
        .iter()
        .flat_map(|policy| policy.work.iter().filter(|rule| rule.synchronizes).map(move |rule| (policy, rule)))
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
        if !policy.reaches(attempt.call.namespace) {
            continue;
        }
        let converted = hearing.converted(target).await?;
        let judging = &hearing.judging(target, converted.as_ref());
        let (verdicts, subject) = (judging.resolve(|| judge(policy, judging)).await, judging.request().subject());
        for (rule, verdict) in policy.work.iter().zip(verdicts) {
            let removal = || Task::new(&policy.id, rule, Job::Remove(resources::reference(subject)));
            match verdict {
                _ if is_delete && !rule.names_delete => {
                    tasks.extend(Some(removal()).filter(|it| has_effects(engine, rule, it)))
                }
                _ if is_own_write && rule.skips_own_writes || is_going && !is_delete && rule.generates => {}
                Verdict::Triggers => tasks.push(Task::new(&policy.id, rule, triggering(policy, judging.request()))),
                Verdict::NoLongerTriggers => tasks.extend(Some(removal()).filter(|it| has_effects(engine, rule, it))),
                Verdict::Unconcerned => {}
            }
        }
    }
    Ok(tasks)
}

pub(crate) fn is_triggered(policy: &Policy, rule: &WorkRule, judging: &Judging<'_>) -> bool {
    let mut verdicts = policy.work.iter().zip(judge(policy, judging));
    verdicts.any(|(other, verdict)| other.name == rule.name && matches!(verdict, Verdict::Triggers))
}

/// Whether a removal has objects to delete, or a task to replace that would make some.
fn has_effects(engine: &Engine, rule: &WorkRule, removal: &Task) -> bool {
    let is_pending = || engine.store.collection(COLLECTION).get(NAMESPACE, &removal.name()).is_some();
    let uid = removal.job.subject()["uid"].text();
    rule.synchronizes && (is_pending() || !engine.downstream.of(&removal.policy, &rule.name, Some(uid)).is_empty())
}

fn triggering(policy: &Policy, request: &Request) -> Job {
    let mut kept = request.clone();
    if request.subresource.is_empty() && !request.subject().uid().is_empty() && !request.object.is_null() {
        kept.object = Value::Null;
        kept.old_object = Some(kept.old_object).filter(|_| policy.reads_old_object).into();
    }
    let mut subject = resources::reference(request.subject());
    subject.set("apiVersion", request.parent_kind.api_version());
    subject.set("kind", &request.parent_kind.kind);
    Job::Trigger(subject, Box::new(kept))
}

/// One verdict for each of the policy's background rules. A rule in error gets a task, where the error can be seen.
fn judge(policy: &Policy, judging: &Judging<'_>) -> Vec<Verdict> {
    match &policy.body {
        Body::Classic(classic) => {
            let results = classic.background_work(&judging.classic);
            let verdict = |rule: &WorkRule| match results.iter().find(|it| it.rule == rule.name).map(|it| it.outcome) {
                Some(Outcome::Pass | Outcome::Error) => Verdict::Triggers,
                Some(Outcome::Fail) => Verdict::NoLongerTriggers,
                _ => Verdict::Unconcerned,
            };
            policy.work.iter().map(verdict).collect()
        }
        Body::Cel(cel) => policy.work.iter().map(|rule| judge_cel(cel, rule, judging)).collect(),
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
        resource.storage().ok().zip(uid).map(|(storage, uid)| engine.downstream.within(&storage.collection, Some(uid)));
    let clones = Vec::from_iter(
        clones.iter().flatten().map(|it| Marks::Stored(it)).filter(|it| Some(it.get(SOURCE_UID)) == uid),
    );
    let kind = resources::gvk(resource);
    for (policy, rule) in synchronizing(set) {
        let is_cloned = clones.iter().any(|clone| clone.is_from(&policy.id, &rule.name));
        let is_listed = || {
            rule.listed_sources.iter().any(|(kinds, from)| *from == attempt.call.namespace && kinds.matches_kind(&kind))
        };
        let job = match attempt.old {
            Some(old) if is_cloned && object.is_null() => Job::Remove(resources::reference(old)),
            _ if !object.is_null() && (is_cloned || is_listed()) => Job::RestoreAll,
            _ => continue,
        };
        tasks.push(Task::new(&policy.id, rule, job));
    }
}

fn as_policy(engine: &Engine, attempt: &Attempt<'_>, object: &Value, tasks: &mut Vec<Task>) {
    if attempt.old.is_some_and(|old| old["spec"] == object["spec"]) {
        return;
    }
    let compile = |source: &Value| Policy::compile(source, &engine.settings);
    let (new, old) = (compile(object), attempt.old.and_then(compile));
    let Some(id) = new.as_ref().or(old.as_ref()).map(|policy| &policy.id) else { return };
    metrics::count_change(id, ["created", "updated", "deleted", "updated"][attempt.operation as usize]);
    let rules = new.as_ref().map_or(&[][..], |policy| &policy.work);
    for rule in rules {
        tasks.extend(rule.covers_existing.then(|| Task::new(id, rule, Job::Existing)));
        match old.iter().flat_map(|old| &old.work).find(|old| old.name == rule.name) {
            Some(old) if old.target != rule.target => {
                tasks.push(Task::new(id, rule, Job::Release(engine.store.revision())))
            }
            _ => tasks.extend(rule.synchronizes.then(|| Task::new(id, rule, Job::RestoreAll))),
        }
    }
    let gone = old.iter().flat_map(|old| &old.work).filter(|old| rules.iter().all(|rule| rule.name != old.name));
    tasks.extend(gone.filter(|rule| rule.takes_downstream_along).map(|rule| Task::new(id, rule, Job::RemoveAll)));
}
