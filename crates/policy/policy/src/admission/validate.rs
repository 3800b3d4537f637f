//! Puts a request to the validating policies, and turns their results into a refusal, warnings, events and a report.

use std::sync::Arc;
use std::time::Instant;

use wherry_admission::Target;
use wherry_object::{Status, Value};
use wherry_policy_engine::{FailureAction, Outcome, Request, RuleKind, RuleResult, denial_text};
use wherry_registry::Call;
use wherry_registry::admission::{Attempt, Operation};

use super::{Confinement, Hearing, denial, is_exempt, is_own_kind, mutate};
use crate::policies::{Body, Policy, PolicyId};
use crate::reports::Finding;
use crate::{Engine, metrics, secrecy};

type Verdict<'a> = (&'a Arc<Policy>, Vec<RuleResult>);

pub(super) async fn validate(engine: &Arc<Engine>, attempt: &Attempt<'_>, object: &Value) -> Result<(), Status> {
    let (call, started) = (&attempt.call, Instant::now());
    // Asked first, so that the removal of a policy does not wait for it to be compiled.
    if is_own_kind(attempt) && is_exempt(attempt).await {
        return Ok(());
    }
    let set = engine.policies.of(call.namespace);
    let applicable = set.applicable(call);
    if applicable.validating.is_empty() && applicable.mutating.is_empty() {
        return Ok(());
    }
    let Some(hearing) = Hearing::open(engine, attempt, object).await? else { return Ok(()) };
    let mut verdicts = Vec::with_capacity(applicable.validating.len());
    let mut unreported = Vec::new();
    let as_requested = hearing.judging(&Target::Requested, None, None);
    for (policy, target) in &applicable.validating {
        let started = Instant::now();
        let span = call.notes.span(object);
        let results = match target {
            Target::Requested if policy.author.is_none() => policy.validate(&as_requested).await,
            _ => Box::pin(validate_apart(&hearing, policy, target, &mut unreported)).await?,
        };
        wherry_budget::checkpoint()?;
        metrics::count_results(policy, &hearing.request, &results, "admission_request", started);
        let verdict = (policy, results);
        if span.is_recorded() && !verdict.1.is_empty() {
            let refusal = refusal(call, &hearing.request, std::slice::from_ref(&verdict));
            span.end("admission", policy.title(), object, refusal.as_ref());
        }
        verdicts.push(verdict);
    }
    // Kyverno leaves match conditions to kube-apiserver, whose words these are.
    let strict = verdicts.iter().filter(|(policy, _)| !policy.id.is_classic() && !policy.ignores_errors);
    let broken = strict.flat_map(|(_, results)| results).find_map(wherry_policy_cel::condition_error);
    let refusal =
        broken.map(|cause| attempt.forbidden(object, cause)).or_else(|| refusal(call, &hearing.request, &verdicts));
    metrics::count_review(&hearing.request, "ValidatingWebhookConfiguration", refusal.is_none(), started);
    if call.is_dry_run() {
        return refusal.map_or(Ok(()), Err);
    }
    verdicts.retain(|(policy, _)| !unreported.contains(&&policy.id));
    for (_, results) in &mut verdicts {
        secrecy::conceal(results, &hearing.request);
    }
    let events = engine.reporter("kyverno-admission");
    for (policy, results) in verdicts.iter().filter(|(policy, results)| refusal.is_none() || blocks(policy, results)) {
        events.results(&policy.source, hearing.request.subject(), results, refusal.is_some());
    }
    refusal.map_or(Ok(()), Err)?;
    let is_reported = engine.settings.keeps_reports && engine.settings.reports_admission;
    if is_reported && attempt.operation != Operation::Delete && call.subresource.is_none() {
        let mut findings = Vec::with_capacity(verdicts.len());
        for (policy, results) in verdicts {
            findings.extend(results.into_iter().map(|result| Finding { policy: policy.clone(), result }));
        }
        findings.extend(mutate::findings(attempt));
        engine.note_admission(call.resource, object, attempt.operation, set.version(), findings);
    }
    Ok(())
}

/// For a policy that is namespaced, or wants another version. One that must not report is added to `unreported`.
async fn validate_apart<'p>(
    hearing: &Hearing<'_>,
    policy: &'p Policy,
    target: &Target,
    unreported: &mut Vec<&'p PolicyId>,
) -> Result<Vec<RuleResult>, Status> {
    let converted = hearing.converted(target).await?;
    let Some(confinement) = Confinement::of(hearing, policy).await else {
        return Ok(policy.validate(&hearing.judging(target, converted.as_ref(), None)).await);
    };
    if let Err(cause) = confinement.may_refuse().await {
        hearing.attempt.call.warn(format!("{} was not applied: {cause}", policy.title()));
        return Ok(Vec::new());
    }
    let mut results = policy.validate(&hearing.judging(target, converted.as_ref(), Some(&confinement))).await;
    confinement.conclude(RuleKind::Validate, &mut results);
    if confinement.unreadable.is_some() {
        unreported.push(&policy.id);
    }
    Ok(results)
}

fn blocks(policy: &Policy, results: &[RuleResult]) -> bool {
    // An error in a policy that only audits would otherwise be stricter than its failure.
    let enforces = |result: &&RuleResult| result.action == FailureAction::Enforce;
    results.iter().filter(enforces).any(|result| result.blocks(policy.ignores_errors))
}

/// Also gives the warnings.
fn refusal(call: &Call<'_>, request: &Request, verdicts: &[Verdict<'_>]) -> Option<Status> {
    let (mut classic, mut cel, mut all_ignore_errors) = (Vec::new(), Vec::new(), true);
    for (policy, results) in verdicts {
        let is_blocking = blocks(policy, results);
        all_ignore_errors &= !is_blocking || policy.ignores_errors;
        match &policy.body {
            Body::Classic(_) if is_blocking => classic.push((&***policy, results.as_slice())),
            Body::Classic(_) => warn_of_classic(call, policy, results),
            Body::Cel(body) => {
                let complaints = results.iter().filter_map(|result| match result.outcome {
                    Outcome::Fail => Some(format!("Policy {} failed: {}", policy.id.name, result.message)),
                    Outcome::Error => Some(format!("Policy {} error: {}", policy.id.name, result.message)),
                    _ => None,
                });
                if is_blocking {
                    cel.extend(complaints);
                } else if body.has_action("Warn") {
                    complaints.for_each(|complaint| call.warn(complaint));
                }
            }
        }
    }
    let suffix = if all_ignore_errors { "ignore" } else { "fail" };
    if !classic.is_empty() {
        return Some(classic_denial(&format!("validate.kyverno.svc-{suffix}"), request, &classic));
    }
    (!cel.is_empty()).then(|| denial(&format!("vpol.validate.kyverno.svc-{suffix}"), cel.join("; ")))
}

pub(super) fn classic_denial(webhook: &str, request: &Request, blocking: &[(&Policy, &[RuleResult])]) -> Status {
    let results =
        blocking.iter().flat_map(|(policy, results)| results.iter().map(|result| (policy.id.name.as_str(), result)));
    denial(webhook, denial_text(request, results))
}

pub(super) fn warn_of_classic(call: &Call<'_>, policy: &Policy, results: &[RuleResult]) {
    let emits = || policy.source["spec"]["emitWarning"].as_bool() == Some(true);
    let is_told = |result: &&RuleResult| match result.outcome {
        Outcome::Skip => false,
        Outcome::Pass => result.kind == RuleKind::Mutate && emits(),
        _ => emits() || result.action == FailureAction::Enforce,
    };
    results.iter().filter(is_told).filter_map(|it| it.warning(&policy.id.name)).for_each(|warning| call.warn(warning));
}
