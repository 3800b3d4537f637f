//! Has the mutating policies change an object in turn, and then verifies its images.

use std::sync::Arc;
use std::time::Instant;

use wherry_admission::Target;
use wherry_object::{Status, Str, Value, format_str, gofmt};
use wherry_policy_engine::{Mutated, Outcome, RuleKind, RuleResult};
use wherry_registry::admission::Attempt;

use super::validate::{classic_denial, warn_of_classic};
use super::{Confinement, Hearing, denial};
use crate::identity::Identity;
use crate::policies::{Body, Policy};
use crate::reports::Finding;
use crate::{Engine, metrics, secrecy};

const PLUGIN: &str = "Kyverno";
const WEBHOOK: &str = "mutate.kyverno.svc-fail";

/// An object has no UID yet while it is mutated, so what was done to it waits for the validating phase.
fn findings_key(attempt: &Attempt<'_>, name: &str) -> Str {
    format_str!("mutations {}/{}/{name}", attempt.call.resource.id.resource, attempt.call.namespace)
}

pub(super) fn findings(attempt: &Attempt<'_>) -> Vec<Finding> {
    [attempt.name, ""]
        .into_iter()
        .find_map(|name| attempt.call.notes.kept(&findings_key(attempt, name)))
        .unwrap_or_default()
}

pub(super) async fn mutate(engine: &Arc<Engine>, attempt: &Attempt<'_>, object: &mut Value) -> Result<(), Status> {
    let is_own_output = |(plugin, output): &(&str, Box<dyn std::any::Any + Send>)| {
        *plugin == PLUGIN && output.downcast_ref() == Some(&*object)
    };
    if attempt.reinvocation.memory.lock().iter().any(is_own_output) {
        return Ok(());
    }
    let Some(hearing) = Hearing::open(engine, attempt, object).await? else { return Ok(()) };
    if hearing.set.applicable(&attempt.call).mutating.is_empty() {
        return Ok(());
    }
    let (started, mut pass) = (Instant::now(), Pass { engine, hearing, findings: Vec::new() });
    let outcome = pass.run().await;
    metrics::count_review(&pass.hearing.request, "MutatingWebhookConfiguration", outcome.is_ok(), started);
    outcome?;
    if pass.hearing.request.object != *object {
        *object = pass.hearing.request.object;
        attempt.reinvocation.request();
    }
    attempt.reinvocation.memory.lock().push((PLUGIN, Box::new(object.clone())));
    if !attempt.reinvocation.is_second_pass() {
        attempt.call.notes.keep(findings_key(attempt, attempt.name), pass.findings);
    }
    Ok(())
}

struct Pass<'a> {
    engine: &'a Engine,
    hearing: Hearing<'a>,
    findings: Vec<Finding>,
}

impl Pass<'_> {
    async fn run(&mut self) -> Result<(), Status> {
        let call = &self.hearing.attempt.call;
        let applicable = self.hearing.set.applicable(call);
        for step in [RuleKind::Mutate, RuleKind::VerifyImages] {
            for (policy, target) in &applicable.mutating {
                // A CEL policy that mutates existing objects would otherwise apply twice to each.
                let is_own_write = !policy.id.is_classic() && call.user.name == Identity::Background.user().name;
                let has_step = policy.may_cover(&[step], target.resource(call), call.subresource_name());
                if has_step && !is_own_write {
                    let span = call.notes.span(&self.hearing.request.object);
                    let outcome = self.apply(policy, target, step).await;
                    span.end("mutation", policy.title(), &self.hearing.request.object, outcome.as_ref().err());
                    outcome?;
                }
            }
        }
        Ok(())
    }

    async fn apply(&mut self, policy: &Arc<Policy>, target: &Target, step: RuleKind) -> Result<(), Status> {
        let (started, call) = (Instant::now(), &self.hearing.attempt.call);
        let converted = self.hearing.converted(target).await?;
        let confinement = Confinement::of(&self.hearing, policy).await;
        let judging = &self.hearing.judging(target, converted.as_ref(), confinement.as_ref());
        let Mutated { mut object, mut results } = match &policy.body {
            Body::Classic(classic) if step == RuleKind::VerifyImages => {
                judging.resolve(|| classic.verify_images(&judging.classic)).await
            }
            Body::Cel(cel) if step == RuleKind::VerifyImages => judging.resolve(|| cel.pin_images(&judging.cel)).await,
            _ => policy.mutate(judging).await,
        };
        wherry_budget::checkpoint()?;
        if let Some(confinement) = &confinement {
            confinement.conclude(step, &mut results);
            let is_changed = object != judging.request().object;
            let permitted = if is_changed { confinement.may_change_to(&object).await } else { Ok(()) };
            if let Err(cause) = permitted.and(confinement.may_refuse().await) {
                if is_changed || !results.is_empty() {
                    call.warn(format!("{} was not applied: {cause}", policy.title()));
                }
                // Images that fail their verification are refused all the same.
                results.retain(|result| step == RuleKind::VerifyImages && result.outcome != Outcome::Pass);
                object = judging.request().object.clone();
            }
        }
        metrics::count_results(policy, judging.request(), &results, "admission_request", started);
        let refusal = self.refusal(policy, &results, step);
        let has_failed =
            step == RuleKind::Mutate && results.iter().any(|it| matches!(it.outcome, Outcome::Fail | Outcome::Error));
        if confinement.as_ref().is_some_and(|confinement| confinement.unreadable.is_some()) {
            results.clear();
        }
        secrecy::conceal(&mut results, judging.request());
        if !call.is_dry_run() {
            let events = self.engine.reporter("kyverno-admission");
            events.results(&policy.source, &judging.request().object, &results, refusal.is_some());
        }
        refusal.map_or(Ok(()), Err)?;
        if !has_failed && object != judging.request().object {
            adopt(target.kind(call), &mut object)
                .map_err(|cause| Status::internal(format_args!("policy {}: {cause}", policy.id.name)))?;
            self.hearing.request.object = target.to_requested(call, object).await?;
        }
        let is_news = |result: &RuleResult| result.outcome != Outcome::Skip || !result.exceptions.is_empty();
        self.findings
            .extend(results.into_iter().filter(is_news).map(|result| Finding { policy: policy.clone(), result }));
        Ok(())
    }

    /// Warns of what does not refuse the request.
    fn refusal(&self, policy: &Policy, results: &[RuleResult], step: RuleKind) -> Option<Status> {
        let (call, name) = (&self.hearing.attempt.call, &policy.id.name);
        let failed = || results.iter().filter(|it| matches!(it.outcome, Outcome::Fail | Outcome::Error));
        if !policy.id.is_classic() {
            // Kyverno admits the request whatever the failure policy, and its autogen for JSON patches relies on that.
            failed().for_each(|result| call.warn(format!("Policy {name} was not applied: {}", result.message)));
            return None;
        }
        if !results.iter().any(|result| result.blocks(policy.ignores_errors)) {
            warn_of_classic(call, policy, results);
            return None;
        }
        if step == RuleKind::VerifyImages {
            return Some(classic_denial(WEBHOOK, &self.hearing.request, &[(policy, results)]));
        }
        let rules = gofmt::slice(failed().map(|result| format!("{}: {}", result.rule, result.message)));
        Some(denial(WEBHOOK, format_args!("mutation policy {name} error: failed to apply policy {name} rules {rules}")))
    }
}

fn adopt(kind: &wherry_registry::Kind, object: &mut Value) -> Result<(), String> {
    if object.kind() != kind.name || object.api_version() != kind.api_version {
        return Err(format!("the patched object is no {} of {}", kind.name, kind.api_version));
    }
    kind.adopt(object).map(drop).map_err(|cause| cause.to_string())
}
