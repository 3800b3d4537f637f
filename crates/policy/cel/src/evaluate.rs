//! What each sort of policy makes of a request.

use std::sync::Arc;

use wherry_cel_admission::{Criteria, Endpoint, Inputs};
use wherry_object::{Map, Value};
use wherry_policy_engine::{FailureAction, Mutated, Outcome, Request, RuleKind, RuleResult, Session};
use wherry_schema::Schema;

use crate::expressions::{Conditions, Violation};
use crate::host::LookupHost;
use crate::images::ImageHost;
use crate::policy::Variant;
use crate::program::Program;
use crate::{CelException, CelPolicy, EvaluationError, Excuse, excuse};

const VALIDATION_INDEX: &str = "cel.validationIndex";

#[derive(Clone, Copy)]
pub struct CelCase<'a> {
    /// Its `resource` must be filled in.
    pub request: &'a Request,
    pub session: &'a Session,
    /// Those that refer to other policies are passed over.
    pub exceptions: &'a [Arc<CelException>],
    /// For apply configurations on a custom kind.
    pub schema: Option<&'a Schema>,
    /// Lets rules match whatever operations they name, as an object that exists already needs.
    pub ignores_operation: bool,
}

impl<'a> CelCase<'a> {
    pub fn new(request: &'a Request, session: &'a Session) -> CelCase<'a> {
        CelCase { request, session, exceptions: &[], schema: None, ignores_operation: false }
    }
}

/// Whether the rules and the selectors of `matchConstraints` match.
pub(crate) fn matches_request(criteria: &Criteria, case: &CelCase<'_>) -> Result<bool, String> {
    matches_labelled(criteria, case, [&case.request.object, &case.request.old_object])
}

/// The object selector is about `labelled`.
fn matches_labelled(criteria: &Criteria, case: &CelCase<'_>, labelled: [&Value; 2]) -> Result<bool, String> {
    let request = case.request;
    let resource = &case.request.resource;
    let is_namespace = resource.resource == "namespaces" && resource.group.is_empty();
    let endpoint = Endpoint {
        operation: if case.ignores_operation { "" } else { request.operation.as_str() },
        group: &resource.group,
        version: &resource.version,
        resource: &resource.resource,
        subresource: &request.subresource,
        is_namespaced: !request.namespace.is_empty() && !is_namespace,
        name: &request.name,
    };
    let labels = || {
        Ok(match &request.namespace_object {
            _ if is_namespace => request.subject().labels().clone(),
            Value::Null => Map::from_iter([("kubernetes.io/metadata.name", &request.namespace)]),
            namespace => namespace.labels().clone(),
        })
    };
    let selects = || criteria.selects(&endpoint, labelled, labels);
    Ok(criteria.covers(&endpoint) && selects().map_err(|cause| cause.to_string())?)
}

impl CelPolicy {
    /// The form of the policy that is about the request.
    fn variant(&self, case: &CelCase<'_>) -> Result<Option<&Variant>, String> {
        if self.is_for_json() {
            return Ok(self.variants.first());
        }
        if !self.is_at_home(case) || self.spec()["matchConstraints"].is_null() {
            return Ok(None);
        }
        for variant in &self.variants {
            let labelled = [&case.request.object, &case.request.old_object].map(|object| variant.labelled(object));
            if matches_labelled(&variant.criteria, case, labelled)? {
                return Ok(Some(variant));
            }
        }
        Ok(None)
    }

    /// False only if the rules or the selectors of all its forms leave the request out.
    pub fn may_select(&self, case: &CelCase<'_>) -> bool {
        !matches!(self.variant(case), Ok(None))
    }

    pub(crate) fn is_at_home(&self, case: &CelCase<'_>) -> bool {
        self.namespace.is_empty()
            || self.namespace == case.request.namespace && case.request.parent_kind.kind != "Namespace"
    }

    /// Calls `judge` unless an exception stands in for it. Expressions see `shown` as `request`.
    pub(crate) fn run(
        &self,
        variant: &Variant,
        case: &CelCase<'_>,
        shown: &Request,
        kind: RuleKind,
        judge: impl FnOnce(&Program, Inputs<'_>) -> Result<RuleResult, EvaluationError>,
    ) -> Result<RuleResult, EvaluationError> {
        let request = case.request;
        let host = LookupHost::new(case.session, &self.namespace);
        let as_value = || shown.to_value();
        let inputs = Inputs {
            namespace: &request.namespace_object,
            host: Some(&host),
            ..Inputs::new(&request.object, &request.old_object, &as_value)
        };
        match excuse(case.exceptions, &self.source, kind, inputs)? {
            Excuse::Whole(result) => Ok(result),
            Excuse::Allowances(allowances) => {
                let program = variant.program(self);
                let inputs =
                    Inputs { variables: &program.variables, more: std::slice::from_ref(&allowances), ..inputs };
                let result = match &program.images {
                    Some(images) => {
                        let host = ImageHost::new(images, case, &self.namespace, &host);
                        let is_unmet = || matches!(inputs.with_evaluator(|it| program.conditions.hold(it)), Ok(false));
                        let more = match images.inputs(&allowances, inputs) {
                            // The conditions may be there to guard what has failed.
                            Err(_) if is_unmet() => return Ok(skipped(kind)),
                            more => more?,
                        };
                        let result = judge(program, Inputs { more: &more, host: Some(&host), ..inputs })?;
                        host.enforce_required(result, &more[1], &allowances)
                    }
                    None => judge(program, inputs)?,
                };
                Ok(RuleResult { generated: host.into_generated(), ..result })
            }
        }
    }

    fn run_if_matched(
        &self,
        case: &CelCase<'_>,
        kind: RuleKind,
        judge: impl FnOnce(&Program, Inputs<'_>) -> Result<RuleResult, EvaluationError>,
    ) -> Option<RuleResult> {
        Some(match self.variant(case).transpose()? {
            Ok(variant) => {
                self.run(variant, case, case.request, kind, judge).unwrap_or_else(|cause| failure(kind, cause))
            }
            Err(cause) => {
                RuleResult::new("match", kind, Outcome::Error, format!("failed to execute matching: {cause}"))
            }
        })
    }

    /// A policy in JSON mode takes its document as the request's object.
    pub fn validate(&self, case: &CelCase<'_>) -> Option<RuleResult> {
        let (rule, kind) =
            if self.verifies_images() { (self.name(), RuleKind::VerifyImages) } else { ("", RuleKind::Validate) };
        let result = |outcome, message| RuleResult::new(rule, kind, outcome, message);
        let judge = |program: &Program, inputs: Inputs<'_>| {
            inputs.with_evaluator(|evaluator| {
                if !program.conditions.hold(evaluator).or_else(|cause| self.unless_ignored(cause))? {
                    return Ok(skipped(kind));
                }
                if let (Some(images), Some(host)) = (&program.images, inputs.host)
                    && let Some(message) =
                        images.missing_digest(inputs, &ImageHost::new(images, case, &self.namespace, host))?
                {
                    return Ok(result(Outcome::Fail, message.into()));
                }
                let Some(Violation { index, message }) = program.validations.first_violation(evaluator) else {
                    let properties = program.annotations.evaluate(evaluator)?;
                    return Ok(RuleResult { properties, ..result(Outcome::Pass, "success".into()) });
                };
                let mut result = match message.and_then(|it| Ok((it, program.annotations.evaluate(evaluator)?))) {
                    Ok((message, properties)) => RuleResult { properties, ..result(Outcome::Fail, message) },
                    Err(cause) if self.verifies_images() => return Err(cause.into()),
                    Err(cause) => result(Outcome::Error, format!("error: {cause}").into()),
                };
                if !self.verifies_images() && !result.properties.contains_key(VALIDATION_INDEX) {
                    result.properties.insert(VALIDATION_INDEX, index.to_string());
                }
                Ok(result)
            })
        };
        let action = if self.has_action("Deny") { FailureAction::Enforce } else { FailureAction::Audit };
        Some(RuleResult { action, ..self.run_if_matched(case, kind, judge)? })
    }

    /// Adds the digests that an ImageValidatingPolicy asks for. If that fails, [`CelPolicy::validate`] says so.
    pub fn pin_images(&self, case: &CelCase<'_>) -> Mutated {
        let mut object = case.request.object.clone();
        self.run_if_matched(case, RuleKind::VerifyImages, |program, inputs| {
            if let (Some(images), Some(host)) = (&program.images, inputs.host)
                && inputs.with_evaluator(|evaluator| program.conditions.hold(evaluator))?
            {
                object = images.pinned(inputs, &ImageHost::new(images, case, &self.namespace, host))?;
            }
            Ok(skipped(RuleKind::VerifyImages))
        });
        Mutated { object, results: Vec::new() }
    }

    fn unless_ignored(&self, cause: EvaluationError) -> Result<bool, EvaluationError> {
        if self.ignores_errors() { Ok(false) } else { Err(cause) }
    }

    /// The results are empty if the policy is not about the request.
    pub fn mutate(&self, case: &CelCase<'_>) -> Mutated {
        let mut object = case.request.object.clone();
        let result = self.run_if_matched(case, RuleKind::Mutate, |program, inputs| {
            self.patch(program, &[&program.conditions], inputs, case, &mut object)
        });
        Mutated { object, results: result.into_iter().collect() }
    }

    /// Changes `object` only if every mutation succeeds.
    pub(crate) fn patch(
        &self,
        program: &Program,
        conditions: &[&Conditions],
        inputs: Inputs<'_>,
        case: &CelCase<'_>,
        object: &mut Value,
    ) -> Result<RuleResult, EvaluationError> {
        for conditions in conditions {
            let hold = inputs.with_evaluator(|evaluator| conditions.hold(evaluator));
            if !hold.or_else(|cause| self.unless_ignored(cause))? {
                return Ok(skipped(RuleKind::Mutate));
            }
        }
        if object.is_null() {
            return Ok(skipped(RuleKind::Mutate));
        }
        let mut patched = object.clone();
        for mutation in &program.mutations {
            wherry_budget::checkpoint().map_err(|cause| cause.to_string())?;
            patched = mutation.apply(Inputs { object: &patched, ..inputs }, case.schema)?;
        }
        let properties = Inputs { object: &patched, ..inputs }.with_evaluator(|it| program.annotations.evaluate(it))?;
        *object = patched;
        Ok(RuleResult { properties, ..RuleResult::new("", RuleKind::Mutate, Outcome::Pass, "success") })
    }

    /// Whether the request sets off background work: `pass` if so, and `skip` if a condition or an exception says no.
    pub fn triggers(&self, case: &CelCase<'_>, kind: RuleKind) -> Option<RuleResult> {
        self.run_if_matched(case, kind, |program, inputs| {
            let hold = inputs.with_evaluator(|evaluator| program.conditions.hold(evaluator))?;
            Ok(if hold { RuleResult::new("", kind, Outcome::Pass, "success") } else { skipped(kind) })
        })
    }

    /// The objects that should exist are in the result's `generated`.
    pub fn generate(&self, case: &CelCase<'_>) -> Option<RuleResult> {
        self.run_if_matched(case, RuleKind::Generate, |program, inputs| {
            inputs.with_evaluator(|evaluator| {
                if !program.conditions.hold(evaluator)? {
                    return Ok(skipped(RuleKind::Generate));
                }
                if let Some(host) = inputs.host {
                    program.generations.iter().try_for_each(|it| it.run(evaluator, host, &self.namespace))?;
                }
                let result =
                    RuleResult::new(self.name(), RuleKind::Generate, Outcome::Pass, "policy evaluated successfully");
                Ok(RuleResult { properties: program.annotations.evaluate(evaluator)?, ..result })
            })
        })
    }

    /// Whether a DeletingPolicy wants the request's object gone.
    pub fn deletes(&self, case: &CelCase<'_>) -> Result<bool, String> {
        match self.triggers(&CelCase { ignores_operation: true, ..*case }, RuleKind::Validate) {
            Some(result) if result.outcome == Outcome::Error => Err(result.message.into()),
            result => Ok(result.is_some_and(|it| it.outcome == Outcome::Pass && it.exceptions.is_empty())),
        }
    }
}

/// The cause, if a validation ended in an error because a match condition did.
pub fn condition_error(result: &RuleResult) -> Option<&str> {
    result.condition_error.as_deref()
}

pub(crate) fn skipped(kind: RuleKind) -> RuleResult {
    RuleResult::new("", kind, Outcome::Skip, "skip")
}

pub(crate) fn failure(kind: RuleKind, error: EvaluationError) -> RuleResult {
    let step = if kind == RuleKind::Validate { "load context" } else { "evaluate policy" };
    let result = RuleResult::new("evaluation", kind, Outcome::Error, format!("failed to {step}: {error}"));
    match error {
        EvaluationError::Condition(cause) => RuleResult { condition_error: Some(cause.into()), ..result },
        EvaluationError::Other(_) => result,
    }
}
