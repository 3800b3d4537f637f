//! A ClusterPolicy or Policy, and the order in which its rules run.

use wherry_cel::Env;
use wherry_cel_admission::{Inputs, MatchConditions, admission_scope};
use wherry_object::{Str, Value, value};

use super::rule::{Rule, Work};
use super::variables::{Evaluation, Scope};
use super::{Case, Fault, autogen, key_of, mentions_roles};
use crate::{Mutated, Operation, Outcome, Request, RuleKind, RuleResult};

pub struct Policy {
    source: Value,
    key: Str,
    namespace: Str,
    rules: Vec<Rule>,
    conditions: Option<MatchConditions>,
    stops_at_first: bool,
    ignores_errors: bool,
    needs_roles: bool,
}

/// Whether the request's budget is exhausted, which is then the rule's result.
fn is_cut_short(rule: &Rule, results: &mut Vec<RuleResult>) -> bool {
    let Err(exhausted) = wherry_budget::checkpoint() else { return false };
    results.push(RuleResult::new(rule.name().clone(), rule.kind(), Outcome::Error, exhausted.to_string()));
    true
}

impl Policy {
    pub fn compile(object: &Value) -> Policy {
        let spec = &object["spec"];
        let written = spec["rules"].items().iter().map(|rule| Rule::compile(rule, spec, false));
        let derived = autogen::derive_rules(object).into_iter().map(|rule| Rule::compile(&rule, spec, true));
        let webhook = &spec["webhookConfiguration"];
        let mut conditions = None;
        if !webhook["matchConditions"].is_zero() {
            let scope = admission_scope(Env::for_stored_expressions(), false, true);
            conditions = Some(MatchConditions::compile(&scope, &webhook["matchConditions"]));
        }
        Policy {
            source: object.clone(),
            key: key_of(object),
            namespace: object.namespace().into(),
            // A policy that is kept is compiled outside of any budget.
            rules: written.chain(derived).take_while(|_| wherry_budget::checkpoint().is_ok()).collect(),
            conditions,
            stops_at_first: spec["applyRules"] == "One",
            ignores_errors: *webhook.get("failurePolicy").unwrap_or(&spec["failurePolicy"]) == "Ignore",
            needs_roles: mentions_roles(spec),
        }
    }

    pub fn source(&self) -> &Value {
        &self.source
    }

    pub fn name(&self) -> &str {
        self.source.name()
    }

    /// Empty for a ClusterPolicy.
    pub fn namespace(&self) -> &str {
        &self.namespace
    }

    /// The name, or `namespace/name` for a Policy.
    pub fn key(&self) -> &Str {
        &self.key
    }

    /// Those that were written, then those that autogen derived.
    pub fn rules(&self) -> &[Rule] {
        &self.rules
    }

    pub fn ignores_errors(&self) -> bool {
        self.ignores_errors
    }

    /// Whether a request must come with its `roles` and `cluster_roles`.
    pub fn needs_roles(&self) -> bool {
        self.needs_roles
    }

    pub fn runs_at_admission(&self) -> bool {
        self.source["spec"]["admission"] != Value::Bool(false)
    }

    pub fn runs_in_background(&self) -> bool {
        self.source["spec"]["background"] != Value::Bool(false)
    }

    /// `autogen` and `rulecount`, for its `status`.
    pub fn status_fields(&self) -> Value {
        let (derived, written): (Vec<&Rule>, Vec<&Rule>) = self.rules.iter().partition(|rule| rule.is_derived());
        let count = |kinds: &[RuleKind]| written.iter().filter(|rule| kinds.contains(&rule.kind())).count();
        let rules: Value = derived.into_iter().map(Rule::source).collect();
        value!({
            "autogen": if rules.is_zero() { value!({}) } else { value!({"rules": rules}) },
            "rulecount": {
                "generate": count(&[RuleKind::Generate]),
                "mutate": count(&[RuleKind::Mutate, RuleKind::MutateExisting]),
                "validate": count(&[RuleKind::Validate]),
                "verifyimages": count(&[RuleKind::VerifyImages]),
            },
        })
    }

    /// Runs the validate rules, and has `verifyImages` rules look at the final object.
    pub fn validate(&self, case: &Case<'_>) -> Vec<RuleResult> {
        let evaluation = Evaluation::new(case, &self.namespace);
        let mut results = Vec::with_capacity(1);
        for rule in &self.rules {
            if is_cut_short(rule, &mut results) {
                break;
            }
            let mut concerns = |object| self.concerns(rule, case, object, &evaluation, &mut results);
            match &rule.work {
                Work::Validate(validation) if concerns(case.request.subject()) => {
                    validation.run(rule, &self.key, &mut rule.scope(&evaluation), &mut results);
                }
                Work::VerifyImages(images) if concerns(&case.request.object) => {
                    let scope = &mut rule.scope(&evaluation);
                    results.extend(images.concerned(scope, &case.request.object).map(|found| match found {
                        Ok(found) => self.gate(rule, scope).unwrap_or_else(|| images.validate(rule, scope, &found)),
                        Err(fault) => rule.result(scope, Err(fault)),
                    }));
                }
                _ => {}
            }
        }
        results
    }

    /// Runs the mutate rules that have no targets. Each sees what the one before it left.
    pub fn mutate(&self, case: &Case<'_>) -> Mutated {
        self.change(case, RuleKind::Mutate)
    }

    /// Runs the `verifyImages` rules, which may add digests and an annotation.
    pub fn verify_images(&self, case: &Case<'_>) -> Mutated {
        self.change(case, RuleKind::VerifyImages)
    }

    fn change(&self, case: &Case<'_>, kind: RuleKind) -> Mutated {
        let request = case.request;
        let evaluation = Evaluation::new(case, &self.namespace);
        let mut object = request.object.clone();
        let mut results = Vec::new();
        for rule in self.rules.iter().filter(|rule| rule.kind() == kind) {
            if is_cut_short(rule, &mut results) {
                break;
            }
            let is_unasked = request.operation == Operation::Connect && !rule.names_operation(Operation::Connect);
            if is_unasked || !self.concerns(rule, case, &object, &evaluation, &mut results) {
                continue;
            }
            let mut scope = rule.scope(&evaluation);
            if object != request.object {
                scope.set_in_request("object", object.clone());
            }
            match &rule.work {
                Work::Mutate(mutation) => results.push(self.gate(rule, &mut scope).unwrap_or_else(|| {
                    let response = mutation.apply(&mut scope, &mut object);
                    rule.result(&mut scope, response)
                })),
                Work::VerifyImages(images) => results.extend(match images.concerned(&scope, &object) {
                    Some(Ok(found)) => match self.gate(rule, &mut scope) {
                        Some(settled) => vec![settled],
                        None => images.verify_and_pin(rule, &mut scope, found, &mut object),
                    },
                    Some(Err(fault)) => vec![rule.result(&mut scope, Err(fault))],
                    None => Vec::new(),
                }),
                Work::Validate(_) | Work::Generate(_) => {}
            }
        }
        Mutated { object, results }
    }

    /// Which generate rules and rules with targets this request sets off. `pass` means that work is owed.
    /// For a generate rule, `fail` means that the object was its trigger and no longer is.
    pub fn background_work(&self, case: &Case<'_>) -> Vec<RuleResult> {
        self.background_work_of(case, None)
    }

    /// With a name, the result of that rule is among those given.
    pub fn background_work_of(&self, case: &Case<'_>, name: Option<&str>) -> Vec<RuleResult> {
        let request = case.request;
        let evaluation = Evaluation::new(case, &self.namespace);
        let has_work = |rule: &&Rule| matches!(rule.kind(), RuleKind::Generate | RuleKind::MutateExisting);
        let matters = |rule: &&Rule| self.stops_at_first || name.is_none_or(|name| rule.name() == name);
        let mut results = Vec::new();
        for rule in self.rules.iter().filter(has_work).filter(matters) {
            if is_cut_short(rule, &mut results) {
                break;
            }
            let generates = rule.kind() == RuleKind::Generate;
            let is_gone =
                generates && request.operation == Operation::Delete && !rule.names_operation(Operation::Delete);
            let mut scope = rule.scope(&evaluation);
            let mut result = None;
            if !is_gone && self.concerns(rule, case, request.subject(), &evaluation, &mut results) {
                result = self
                    .gate(rule, &mut scope)
                    .or_else(|| Some(rule.result(&mut scope, Ok((Outcome::Pass, Str::default())))));
            }
            let is_unmet = result.as_ref().is_none_or(|it| it.outcome == Outcome::Skip && it.exceptions.is_empty());
            if generates && is_unmet && self.has_left(rule, request, &evaluation) {
                result = Some(rule.result(&mut scope, Ok((Outcome::Fail, Str::default()))));
            }
            results.extend(result);
        }
        results
    }

    /// Whether the old object was a trigger by its content, and the new one is gone or is none.
    fn has_left(&self, rule: &Rule, request: &Request, evaluation: &Evaluation<'_>) -> bool {
        let is_trigger = |object: &Value| {
            [Operation::Create, Operation::Update].into_iter().any(|operation| {
                let mut scope = rule.scope(evaluation);
                scope.operation = operation;
                scope.set_in_request("object", object.clone());
                scope.set_in_request("operation", operation.as_str().into());
                let unsigned = Request {
                    operation,
                    user_info: Value::Null,
                    roles: vec![],
                    cluster_roles: vec![],
                    ..request.clone()
                };
                // What cannot be evaluated is not taken to have stopped matching.
                rule.matches(&unsigned, object) && !matches!(rule.preconditions.unmet(&mut scope), Ok(Some(_)))
            })
        };
        self.reaches(&request.old_object) && is_trigger(&request.old_object) && !is_trigger(&request.object)
    }

    /// The objects that a generate rule wants for the case's trigger. Does not look at `match` again.
    pub fn generate(&self, case: &Case<'_>, rule_name: &str) -> Vec<RuleResult> {
        self.run_named(case, rule_name, |rule, scope| match &rule.work {
            Work::Generate(generation) => generation.run(rule, scope),
            _ => Vec::new(),
        })
    }

    /// One result for each target of a mutate rule. Does not look at `match` again.
    pub fn mutate_targets(&self, case: &Case<'_>, rule_name: &str) -> Vec<RuleResult> {
        self.run_named(case, rule_name, |rule, scope| match &rule.work {
            Work::Mutate(mutation) => mutation.apply_to_targets(rule, scope),
            _ => Vec::new(),
        })
    }

    fn run_named(
        &self,
        case: &Case<'_>,
        name: &str,
        run: impl for<'a> Fn(&'a Rule, &mut Scope<'a>) -> Vec<RuleResult>,
    ) -> Vec<RuleResult> {
        let Some(rule) = self.rules.iter().find(|rule| rule.name() == name) else { return Vec::new() };
        let evaluation = Evaluation::new(case, &self.namespace);
        let mut scope = rule.scope(&evaluation);
        self.gate(rule, &mut scope).map_or_else(|| run(rule, &mut scope), |result| vec![result])
    }

    fn reaches(&self, object: &Value) -> bool {
        self.namespace.is_empty() || self.namespace == object.namespace()
    }

    /// Whether the rule is to run. A match condition that cannot be evaluated adds an error to `results`.
    fn concerns(
        &self,
        rule: &Rule,
        case: &Case<'_>,
        object: &Value,
        evaluation: &Evaluation<'_>,
        results: &mut Vec<RuleResult>,
    ) -> bool {
        let is_applied = |result: &RuleResult| matches!(result.outcome, Outcome::Pass | Outcome::Fail);
        if !rule.matches(case.request, object)
            || !self.reaches(object)
            || self.stops_at_first && results.iter().any(is_applied)
        {
            return false;
        }
        let Some(conditions) = &self.conditions else { return true };
        let request = || case.request.to_value();
        let inputs = Inputs::new(&case.request.object, &case.request.old_object, &request);
        conditions.hold(Inputs { authorizer: case.authorizer.map(|it| it as _), ..inputs }).unwrap_or_else(|cause| {
            let fault = Fault::grave(cause).during("failed to evaluate matchConditions");
            results.push(rule.result(&mut evaluation.scope(), Err(fault)));
            false
        })
    }

    /// The result, if preconditions or exceptions settle it.
    fn gate(&self, rule: &Rule, scope: &mut Scope<'_>) -> Option<RuleResult> {
        if let Some(unmet) = rule.preconditions.unmet(scope).transpose() {
            return Some(rule.result(scope, unmet.map(|reason| (Outcome::Skip, reason))));
        }
        let exceptions = rule.exceptions(&self.key, scope);
        (!exceptions.is_empty()).then(|| rule.excused(scope, &exceptions))
    }
}
