//! PolicyException of `policies.kyverno.io`.

use std::sync::Arc;

use wherry_cel_admission::Inputs;
use wherry_object::time::{self, Timestamp};
use wherry_object::{Value, format_str, gofmt, value};
use wherry_policy_engine::{Outcome, RuleKind, RuleResult};

use crate::expressions::Conditions;
use crate::{EvaluationError, kyverno_scope};

const PRIORITY: &str = "polex.kyverno.io/priority";

pub struct CelException {
    pub source: Value,
    conditions: Conditions,
    may_look_up: bool,
    pub expires_at: Option<Timestamp>,
}

/// What the exceptions make of a request.
pub enum Excuse {
    /// The policy does not run, and this is its result.
    Whole(RuleResult),
    /// The policy runs with this as its input `exceptions`.
    Allowances(Value),
}

impl CelException {
    pub fn compile(source: &Value) -> CelException {
        let conditions = Conditions::compile(&kyverno_scope(false), &source["spec"]["matchConditions"]);
        CelException { source: source.clone(), conditions, may_look_up: true, expires_at: CelException::expiry(source) }
    }

    /// A time that cannot be read has passed.
    pub fn expiry(source: &Value) -> Option<Timestamp> {
        source["spec"]["expiresAt"].as_str().map(|text| time::parse_rfc3339(text).unwrap_or(Timestamp::MIN))
    }

    /// Its conditions would otherwise look things up with the rights of the policy.
    #[must_use]
    pub fn without_lookups(self) -> CelException {
        CelException { may_look_up: false, ..self }
    }

    /// Whether it names the policy, is for its mode and has not expired.
    pub fn applies_to(&self, policy: &Value) -> bool {
        let spec = &self.source["spec"];
        let is_named = |it: &Value| it["name"] == policy.name() && it.kind() == policy.kind();
        let mode = policy["spec"]["evaluation"]["mode"].as_str().filter(|it| !it.is_empty()).unwrap_or("Kubernetes");
        spec["policyRefs"].items().iter().any(is_named)
            && ["", mode].contains(&spec["evaluationMode"].text())
            && self.expires_at.is_none_or(|end| Timestamp::now() < end)
    }
}

/// Puts a request to those of `exceptions` that refer to `policy`.
pub fn excuse(
    exceptions: &[Arc<CelException>],
    policy: &Value,
    kind: RuleKind,
    inputs: Inputs<'_>,
) -> Result<Excuse, EvaluationError> {
    let mut matching = Vec::new();
    let mut failure = None;
    for exception in exceptions.iter().filter(|exception| exception.applies_to(policy)) {
        wherry_budget::checkpoint().map_err(|cause| cause.to_string())?;
        let inputs = Inputs { host: inputs.host.filter(|_| exception.may_look_up), ..inputs };
        match inputs.with_evaluator(|evaluator| exception.conditions.hold(evaluator)) {
            Ok(true) => matching.push(&exception.source),
            Ok(false) => {}
            Err(cause) => _ = failure.get_or_insert(cause),
        }
    }
    let is_whole = |it: &&Value| it["spec"]["images"].is_zero() && it["spec"]["allowedValues"].is_zero();
    let (whole, partial): (Vec<_>, Vec<_>) = matching.into_iter().partition(is_whole);
    let priority = |it: &&&Value| it.metadata()["labels"][PRIORITY].text().parse::<u32>().unwrap_or(0);
    let Some(decisive) = whole.iter().rev().max_by_key(priority) else {
        // Only a whole exception makes it of no account what a broken one would have said.
        failure.map_or(Ok(()), Err)?;
        let all = |list: &str| Value::from_iter(partial.iter().flat_map(|it| it["spec"][list].items()));
        return Ok(Excuse::Allowances(value!({"allowedImages": all("images"), "allowedValues": all("allowedValues")})));
    };
    let key = |it: &&Value| {
        if it.namespace().is_empty() { it.name().into() } else { format_str!("{}/{}", it.namespace(), it.name()) }
    };
    let exceptions = Vec::from_iter(whole.iter().map(key));
    let (outcome, verb) =
        if decisive["spec"]["reportResult"] == "pass" { (Outcome::Pass, "passed") } else { (Outcome::Skip, "skipped") };
    let message = format!("rule is {verb} due to policy exception: {}", gofmt::join(&exceptions, ", "));
    Ok(Excuse::Whole(RuleResult { exceptions, ..RuleResult::new("exception", kind, outcome, message) }))
}
