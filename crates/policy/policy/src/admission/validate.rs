//! Puts a request to the validating policies, and turns their results into a refusal, warnings, events and a report.

use std::sync::Arc;
use std::time::Instant;

use wherry_object::{Status, Value};
use wherry_policy_engine::{FailureAction, Operation, Outcome, Request, RuleKind, RuleResult, denial_text};
use wherry_policy_pipeline::{Evaluation, Host, Rules, Step};

use super::{AdmissionRequest, Confinement, Equivalent, Review, TracedPolicy, denial};
use crate::policies::{Applicable, Body, Policy};
use crate::reports::Finding;
use crate::{Engine, Findings, metrics, secrecy};

/// What one policy has found.
struct Response {
    policy: Arc<Policy>,
    results: Vec<RuleResult>,
    /// Otherwise it is for the requester alone.
    is_reported: bool,
}

pub(super) async fn validate(
    engine: &Arc<Engine>,
    call: &AdmissionRequest<'_>,
    object: &Value,
    mutations: Findings,
) -> Result<(), Status> {
    let started = Instant::now();
    let is_wanted = |it: &Applicable| !it.validating.is_empty() || !it.mutating.is_empty();
    let Some(review) = Review::open(engine, call, object, is_wanted).await? else { return Ok(()) };
    let request = &review.request;
    let policies = &review.applicable.validating;
    let mut host = Validating { review: &review, responses: Vec::with_capacity(policies.len()) };
    wherry_policy_pipeline::run(&mut host, &[Step::Validate], policies, request, review.environment()).await?;
    let mut responses = host.responses;
    // Kyverno leaves match conditions to kube-apiserver, whose words these are.
    let strict = responses.iter().filter(|it| !it.policy.id.is_classic() && !it.policy.ignores_errors);
    let broken = strict.flat_map(|it| &it.results).find_map(wherry_policy_cel::condition_error);
    let refusal = broken.map(|cause| call.forbidden(object, cause)).or_else(|| refusal(call, request, &responses));
    metrics::count_review(request, "ValidatingWebhookConfiguration", refusal.is_none(), started);
    if call.dry_run {
        return refusal.map_or(Ok(()), Err);
    }
    responses.retain(|response| response.is_reported);
    let events = engine.reporter("kyverno-admission");
    for Response { policy, results, .. } in &mut responses {
        secrecy::conceal(results, request);
        if refusal.is_none() || blocks(policy, results) {
            events.results(&policy.source, request.subject(), &*results, refusal.is_some());
        }
    }
    refusal.map_or(Ok(()), Err)?;
    let is_reported = engine.settings.keeps_reports && engine.settings.reports_admission;
    if is_reported && call.operation != Operation::Delete && call.subresource.is_empty() {
        let mut findings = Vec::with_capacity(responses.len());
        for Response { policy, results, .. } in responses {
            findings.extend(results.into_iter().map(|result| Finding { policy: policy.clone(), result }));
        }
        findings.extend(mutations.0);
        engine.note_admission(call, object, review.set.version(), findings);
    }
    Ok(())
}

struct Validating<'a> {
    review: &'a Review<'a>,
    responses: Vec<Response>,
}

impl Host for Validating<'_> {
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
        let started = Instant::now();
        let Review { call, request, .. } = self.review;
        let (results, is_reported) = if version.is_none() && policy.author.is_none() {
            (policy.rules().apply(step, shared).await.results, true)
        } else {
            Box::pin(validate_apart(self.review, policy, version)).await?
        };
        wherry_budget::checkpoint()?;
        if results.is_empty() {
            return Ok(None);
        }
        metrics::count_results(policy, request, &results, "admission_request", started);
        let response = Response { policy: policy.clone(), results, is_reported };
        if call.server.is_traced() {
            let is_audited = |it: &&RuleResult| it.outcome == Outcome::Fail && it.action != FailureAction::Enforce;
            for result in response.results.iter().filter(is_audited) {
                call.server.trace_audit(&policy.title().to_string(), &result.message);
            }
            call.server.trace(TracedPolicy {
                stage: "admission",
                name: policy.title().to_string(),
                taken: started.elapsed(),
                before: &request.object,
                after: &request.object,
                refusal: refusal(call, request, std::slice::from_ref(&response)).as_ref(),
            });
        }
        self.responses.push(response);
        Ok(None)
    }
}

/// For a policy that is namespaced, or wants another version. Also says whether the results may be reported.
async fn validate_apart(
    review: &Review<'_>,
    policy: &Policy,
    version: &Equivalent,
) -> Result<(Vec<RuleResult>, bool), Status> {
    let converted = review.converted(&review.request, version).await?;
    let confinement = Confinement::of(review, policy).await;
    if let Some(confinement) = &confinement
        && let Err(cause) = confinement.may_refuse().await
    {
        review.call.warn(format!("{} was not applied: {cause}", policy.title()));
        return Ok((Vec::new(), false));
    }
    let request = converted.as_ref().unwrap_or(&review.request);
    let evaluation = Evaluation::new(request, review.environment_for(version, confinement.as_ref()));
    let mut results = policy.rules().apply(Step::Validate, &evaluation).await.results;
    let Some(confinement) = &confinement else { return Ok((results, true)) };
    confinement.conclude(RuleKind::Validate, &mut results);
    Ok((results, confinement.unreadable.is_none()))
}

fn blocks(policy: &Policy, results: &[RuleResult]) -> bool {
    // An error in a policy that only audits would otherwise be stricter than its failure.
    let enforces = |result: &&RuleResult| result.action == FailureAction::Enforce;
    results.iter().filter(enforces).any(|result| result.blocks(policy.ignores_errors))
}

/// Also gives the warnings.
fn refusal(call: &AdmissionRequest<'_>, request: &Request, responses: &[Response]) -> Option<Status> {
    let (mut classic, mut cel, mut all_ignore_errors) = (Vec::new(), Vec::new(), true);
    for Response { policy, results, .. } in responses {
        let is_blocking = blocks(policy, results);
        all_ignore_errors &= !is_blocking || policy.ignores_errors;
        match &policy.body {
            Body::Classic(_) if is_blocking => classic.push((&**policy, results.as_slice())),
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

pub(super) fn warn_of_classic(call: &AdmissionRequest<'_>, policy: &Policy, results: &[RuleResult]) {
    let emits = || policy.source["spec"]["emitWarning"].as_bool() == Some(true);
    let is_told = |result: &&RuleResult| match result.outcome {
        Outcome::Skip => false,
        Outcome::Pass => result.kind == RuleKind::Mutate && emits(),
        _ => emits() || result.action == FailureAction::Enforce,
    };
    results.iter().filter(is_told).filter_map(|it| it.warning(&policy.id.name)).for_each(|warning| call.warn(warning));
}
