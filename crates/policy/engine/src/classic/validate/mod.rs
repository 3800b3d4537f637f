//! Validate rules.

mod assertion;
mod cel;
mod checks;
mod pod_security;

use assertion::Assertion;
pub use assertion::find_mismatches;
use cel::Expressions;
use checks::{Check, Wording};
use pod_security::PodSecurity;
pub use pod_security::{Exclusion, control_name};
use wherry_object::{Str, Value, format_str, value};

use super::signatures::SignedManifests;
use super::variables::Scope;
use super::{Exception, Fault, Rule, RuleResponse};
use crate::{FailureAction, Operation, Outcome, Request, RuleResult};

pub struct Validation {
    method: Method,
    wording: Wording,
    /// What the methods other than [`Check`] say of a pass.
    passed: Str,
    allows_existing_violations: bool,
}

enum Method {
    Check(Check),
    PodSecurity(PodSecurity),
    Cel(Box<Expressions>),
    Assert(Assertion),
    Manifests(SignedManifests),
}

impl Validation {
    pub fn compile(rule: &Value) -> Validation {
        let name = rule["name"].text();
        let source = &rule["validate"];
        let method = if !source["assert"].is_zero() {
            Method::Assert(Assertion::compile(&source["assert"], &rule["context"]))
        } else if !source["manifests"].is_zero() {
            Method::Manifests(SignedManifests::new(&source["manifests"]))
        } else if !source["podSecurity"].is_zero() {
            Method::PodSecurity(PodSecurity::compile(&source["podSecurity"]))
        } else if !source["cel"].is_zero() {
            Method::Cel(Expressions::compile(rule).into())
        } else {
            Method::Check(Check::compile(source))
        };
        let allows_existing_violations = source["allowExistingViolations"] != Value::Bool(false);
        let wording = Wording::new(name, &source["message"]);
        let passed = format_str!("Validation rule '{name}' passed.");
        Validation { method, wording, passed, allows_existing_violations }
    }

    pub fn run<'a>(&'a self, rule: &'a Rule, policy: &str, scope: &mut Scope<'a>, results: &mut Vec<RuleResult>) {
        if let Some(unmet) = rule.preconditions.unmet(scope).transpose() {
            return results.push(rule.result(scope, unmet.map(|reason| (Outcome::Skip, reason))));
        }
        let exceptions = rule.exceptions(policy, scope);
        let is_partial = |it: &&Exception| matches!(self.method, Method::PodSecurity(_)) && !it.pod_security.is_empty();
        if !exceptions.iter().all(is_partial) {
            return results.push(rule.excused(scope, &exceptions));
        }
        let request = scope.case().request;
        let Some(mut response) = self.judge(rule, scope, request, &exceptions).transpose() else { return };
        match response {
            Ok((Outcome::Skip, _)) if !exceptions.is_empty() => return results.push(rule.excused(scope, &exceptions)),
            Ok((Outcome::Fail, _)) if self.was_violated_before(rule, scope, &exceptions) => {
                let reason = "skipping the rule evaluation as pre-existing violations are allowed";
                response = Ok((Outcome::Skip, Str::new_static(reason)));
            }
            _ => {}
        }
        let mut result = rule.result(scope, response);
        if let (Method::PodSecurity(standard), Outcome::Fail) = (&self.method, result.outcome) {
            standard.describe(&request.object, &exceptions, &mut result.properties);
        }
        results.push(result);
    }

    /// None if the rule has nothing to say.
    fn judge<'a>(
        &'a self,
        rule: &Rule,
        scope: &mut Scope<'a>,
        request: &Request,
        exceptions: &[&Exception],
    ) -> Result<Option<RuleResponse>, Fault> {
        let complaint = match &self.method {
            Method::Check(check) => return check.judge(scope, &request.object, &self.wording, 0),
            Method::PodSecurity(_) | Method::Manifests(_) if request.operation == Operation::Delete => return Ok(None),
            Method::PodSecurity(standard) => standard.judge(rule.name(), &request.object, exceptions)?,
            Method::Cel(expressions) => expressions.judge(scope, request)?,
            Method::Assert(assertion) => assertion.judge(scope, request)?,
            Method::Manifests(manifests) => manifests.judge(scope, &request.object)?,
        };
        Ok(Some(complaint.unwrap_or_else(|| (Outcome::Pass, self.passed.clone()))))
    }

    /// Whether this is an update of an object that the rule would refuse to create as it was.
    fn was_violated_before<'a>(&'a self, rule: &'a Rule, scope: &Scope<'a>, exceptions: &[&Exception]) -> bool {
        let request = scope.case().request;
        if request.operation != Operation::Update
            || rule.action_for(request) != FailureAction::Enforce
            || !self.allows_existing_violations
        {
            return false;
        }
        // Who made the old object is not known, so a rule about certain requesters never matches it.
        let creation = Request {
            operation: Operation::Create,
            user_info: value!({"username": "kyverno:unknown"}),
            namespace_object: request.namespace_object.clone(),
            ..Request::for_object(request.old_object.clone())
        };
        let mut scope = rule.scope(scope.evaluation);
        scope.operation = Operation::Create;
        scope.set_in_request("operation", Operation::Create.as_str().into());
        scope.set_in_request("object", creation.object.clone());
        scope.set_in_request("oldObject", Value::Null);
        scope.show_images_of(&creation.object);
        rule.matches(&creation, &creation.object)
            && matches!(rule.preconditions.unmet(&mut scope), Ok(None))
            && matches!(self.judge(rule, &mut scope, &creation, exceptions), Ok(Some((Outcome::Fail, _))))
    }
}
