//! Puts a request to the validating policies, and turns their results into a refusal, warnings, events and a report.

use std::sync::Arc;
use std::time::Instant;

use wherry_admission::Target;
use wherry_object::{Status, Value};
use wherry_policy_engine::{FailureAction, Outcome, Request, RuleKind, RuleResult, denial_text};
use wherry_registry::Call;
use wherry_registry::admission::{Attempt, Operation};

use super::{Hearing, denial, mutate};
use crate::policies::{Body, Policy};
use crate::reports::Finding;
use crate::{Engine, metrics};

type Verdict<'a> = (&'a Arc<Policy>, Vec<RuleResult>);

pub(super) async fn validate(engine: &Arc<Engine>, attempt: &Attempt<'_>, object: &Value) -> Result<(), Status> {
    let (call, started) = (&attempt.call, Instant::now());
    let set = engine.policies.current();
    let applicable = set.applicable(call);
    if applicable.validating.is_empty() && applicable.mutating.is_empty() {
        return Ok(());
    }
    let Some(hearing) = Hearing::open(engine, attempt, object).await? else { return Ok(()) };
    let mut verdicts = Vec::with_capacity(applicable.validating.len());
    let as_requested = hearing.judging(&Target::Requested, None);
    for (policy, target) in applicable.validating.iter().filter(|(policy, _)| policy.reaches(call.namespace)) {
        let (started, span) = (Instant::now(), call.notes.span(object));
        let results = match target {
            Target::Requested => policy.validate(&as_requested).await,
            _ => Box::pin(validate_converted(&hearing, policy, target)).await?,
        };
        metrics::count_results(policy, &hearing.request, &results, "admission_request", started);
        verdicts.push((policy, results));
        if let Some(own @ [(_, results)]) = verdicts.get(verdicts.len() - 1..).filter(|_| span.is_recorded())
            && !results.is_empty()
        {
            span.end("admission", policy.title(), object, refusal(call, &hearing.request, own).as_ref());
        }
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
        engine.note_admission(call.resource, object, attempt.operation, set.version, findings);
    }
    Ok(())
}

async fn validate_converted(
    hearing: &Hearing<'_>,
    policy: &Policy,
    target: &Target,
) -> Result<Vec<RuleResult>, Status> {
    let converted = hearing.converted(target).await?;
    Ok(policy.validate(&hearing.judging(target, converted.as_ref())).await)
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
