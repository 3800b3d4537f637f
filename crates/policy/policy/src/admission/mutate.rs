//! Has the mutating policies change an object in turn, and then verifies its images.

use std::sync::Arc;
use std::time::Instant;

use wherry_object::{Status, Value, gofmt};
use wherry_policy_engine::{Mutated, Outcome, Request, RuleKind, RuleResult};
use wherry_policy_pipeline::{Evaluation, Host, Rules, Step};

use super::validate::{classic_denial, warn_of_classic};
use super::{AdmissionRequest, Confinement, Equivalent, Review, TracedPolicy, denial};
use crate::identity::Identity;
use crate::policies::{Body, Policy};
use crate::reports::Finding;
use crate::{Engine, Findings, metrics, secrecy};

const WEBHOOK: &str = "mutate.kyverno.svc-fail";
const CEL_WEBHOOK: &str = "mpol.validate.kyverno.svc-fail";

pub struct Mutation {
    /// None if it is as it was.
    pub object: Option<Value>,
    pub findings: Findings,
}

pub(super) async fn mutate(
    engine: &Arc<Engine>,
    call: &AdmissionRequest<'_>,
    object: &Value,
) -> Result<Option<Mutation>, Status> {
    let Some(review) = Review::open(engine, call, object, |it| !it.mutating.is_empty()).await? else { return Ok(None) };
    let started = Instant::now();
    let mut host = Mutating { engine, review: &review, findings: Vec::new() };
    let policies = &review.applicable.mutating;
    let outcome =
        wherry_policy_pipeline::run(&mut host, Step::MUTATING, policies, &review.request, review.environment()).await;
    metrics::count_review(&review.request, "MutatingWebhookConfiguration", outcome.is_ok(), started);
    Ok(Some(Mutation { object: outcome?.filter(|mutated| mutated != object), findings: Findings(host.findings) }))
}

struct Mutating<'a> {
    engine: &'a Engine,
    review: &'a Review<'a>,
    findings: Vec<Finding>,
}

fn kind_of(step: Step) -> RuleKind {
    if step == Step::VerifyImages { RuleKind::VerifyImages } else { RuleKind::Mutate }
}

impl Host for Mutating<'_> {
    type Policy = (Arc<Policy>, Equivalent);
    type Error = Status;

    fn rules<'a>(&'a self, (policy, version): &'a Self::Policy, step: Step) -> Option<Rules<'a>> {
        let call = self.review.call;
        // A CEL policy that mutates existing objects would otherwise apply twice to each.
        let is_own_write = matches!(&policy.body, Body::Cel(policy) if policy.skips_background_requests())
            && call.user.name == Identity::Background.user().name;
        let has_step = policy.may_cover(&[kind_of(step)], call.endpoint(version).resource, call.subresource);
        (has_step && !is_own_write).then(|| policy.rules())
    }

    async fn apply(
        &mut self,
        (policy, version): &Self::Policy,
        step: Step,
        shared: &Evaluation<'_>,
    ) -> Result<Option<Value>, Status> {
        let started = Instant::now();
        let outcome = self.change(policy, version, step, shared).await;
        let server = self.review.call.server;
        if server.is_traced() {
            let before = &shared.request().object;
            server.trace(TracedPolicy {
                stage: "mutation",
                name: policy.title().to_string(),
                taken: started.elapsed(),
                before,
                after: outcome.as_ref().ok().and_then(Option::as_ref).unwrap_or(before),
                refusal: outcome.as_ref().err(),
            });
        }
        outcome
    }
}

impl Mutating<'_> {
    async fn change(
        &mut self,
        policy: &Arc<Policy>,
        version: &Equivalent,
        step: Step,
        shared: &Evaluation<'_>,
    ) -> Result<Option<Value>, Status> {
        let started = Instant::now();
        let review = self.review;
        let call = review.call;
        let converted = review.converted(shared.request(), version).await?;
        let request = converted.as_ref().unwrap_or(shared.request());
        let confinement = Confinement::of(review, policy).await;
        let own = (converted.is_some() || confinement.is_some())
            .then(|| Evaluation::new(request, review.environment_for(version, confinement.as_ref())));
        let mut mutated = policy.rules().apply(step, own.as_ref().unwrap_or(shared)).await;
        wherry_budget::checkpoint()?;
        if let Some(confinement) = &confinement {
            self.confine(confinement, policy, kind_of(step), request, &mut mutated).await;
        }
        let changed = mutated.changes(request);
        let mut results = mutated.results;
        metrics::count_results(policy, request, &results, "admission_request", started);
        let refusal = self.refusal(policy, &results, kind_of(step));
        let has_failed =
            step == Step::Mutate && results.iter().any(|it| matches!(it.outcome, Outcome::Fail | Outcome::Error));
        if confinement.as_ref().is_some_and(|confinement| confinement.unreadable.is_some()) {
            results.clear();
        }
        secrecy::conceal(&mut results, request);
        if !call.dry_run {
            let events = self.engine.reporter("kyverno-admission");
            events.results(&policy.source, &request.object, &results, refusal.is_some());
        }
        refusal.map_or(Ok(()), Err)?;
        let is_news = |result: &RuleResult| result.outcome != Outcome::Skip || !result.exceptions.is_empty();
        self.findings
            .extend(results.into_iter().filter(is_news).map(|result| Finding { policy: policy.clone(), result }));
        let Some(mut object) = changed.filter(|_| !has_failed) else { return Ok(None) };
        adopt(call, version, &mut object)
            .map_err(|cause| Status::internal(format_args!("policy {}: {cause}", policy.id.name)))?;
        call.convert(object, version, &None).await.map(Some)
    }

    /// Takes back what a namespaced policy may not do.
    async fn confine(
        &self,
        confinement: &Confinement<'_>,
        policy: &Policy,
        kind: RuleKind,
        request: &Request,
        mutated: &mut Mutated,
    ) {
        confinement.conclude(kind, &mut mutated.results);
        let changed = mutated.changes(request);
        let permitted = match &changed {
            Some(object) => confinement.may_change_to(object).await,
            None => Ok(()),
        };
        if let Err(cause) = permitted.and(confinement.may_refuse().await) {
            if changed.is_some() || !mutated.results.is_empty() {
                self.review.call.warn(format!("{} was not applied: {cause}", policy.title()));
            }
            // Images that fail their verification are refused all the same.
            mutated.results.retain(|result| kind == RuleKind::VerifyImages && result.outcome != Outcome::Pass);
            mutated.object = Value::Null;
        }
    }

    /// Warns of what does not refuse the request.
    fn refusal(&self, policy: &Policy, results: &[RuleResult], step: RuleKind) -> Option<Status> {
        let call = self.review.call;
        let name = &policy.id.name;
        let failed = || results.iter().filter(|it| matches!(it.outcome, Outcome::Fail | Outcome::Error));
        if !policy.id.is_classic() {
            if let Some(error) = results.iter().find(|it| it.outcome == Outcome::Error && !policy.ignores_errors) {
                let request = &self.review.request;
                let resource = format!("Resource: {}/{}, Kind: {}", request.namespace, request.name, request.kind.kind);
                return Some(denial(
                    CEL_WEBHOOK,
                    format_args!("{resource}, Errors: [Policy {name}: {}]", error.message),
                ));
            }
            failed().for_each(|result| call.warn(format!("Policy {name} was not applied: {}", result.message)));
            return None;
        }
        if !results.iter().any(|result| result.blocks(policy.ignores_errors)) {
            warn_of_classic(call, policy, results);
            return None;
        }
        if step == RuleKind::VerifyImages {
            return Some(classic_denial(WEBHOOK, &self.review.request, &[(policy, results)]));
        }
        let rules = gofmt::slice(failed().map(|result| format!("{}: {}", result.rule, result.message)));
        Some(denial(WEBHOOK, format_args!("mutation policy {name} error: failed to apply policy {name} rules {rules}")))
    }
}

fn adopt(call: &AdmissionRequest<'_>, version: &Equivalent, object: &mut Value) -> Result<(), String> {
    let endpoint = call.endpoint(version);
    let (api_version, kind) = endpoint.kind();
    if object.kind() != kind || object.api_version() != api_version {
        return Err(format!("the patched object is no {kind} of {api_version}"));
    }
    call.cluster.normalize(endpoint, object).map_err(|cause| cause.to_string())
}
