//! Whether a request sets off a rule's background work.

use wherry_object::Value;
use wherry_policy_cel::{CelCase, CelPolicy, Sort};
use wherry_policy_engine::{Outcome, Request, RuleKind, RuleResult};

use crate::{Evaluation, Rules};

/// What a result of [`Step::Trigger`](crate::Step::Trigger) says.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Trigger {
    Matches,
    NoLongerMatches,
    Unconcerned,
}

impl Trigger {
    /// A rule in error gets its work, where the error can be seen.
    pub fn of(result: Option<&RuleResult>) -> Trigger {
        match result.map(|result| result.outcome) {
            Some(Outcome::Pass | Outcome::Error) => Trigger::Matches,
            Some(Outcome::Fail) => Trigger::NoLongerMatches,
            _ => Trigger::Unconcerned,
        }
    }
}

impl Rules<'_> {
    /// For one rule, whose name is empty in a CEL policy. For use inside [`Evaluation::resolve`].
    pub fn trigger(self, rule: &str, evaluation: &Evaluation<'_>) -> Trigger {
        match self {
            Rules::Classic(policy) => {
                let results = policy.background_work_of(&evaluation.classic, Some(rule));
                Trigger::of(results.iter().find(|result| result.rule == rule))
            }
            Rules::Cel(policy) => Trigger::of(of_cel(policy, &evaluation.cel).as_ref()),
            Rules::Native(..) => Trigger::Unconcerned,
        }
    }
}

pub(crate) fn of_cel(policy: &CelPolicy, case: &CelCase<'_>) -> Option<RuleResult> {
    let request = case.request;
    let generates = policy.sort == Sort::Generating;
    let kind = if generates { RuleKind::Generate } else { RuleKind::MutateExisting };
    let result = policy.triggers(case, kind)?;
    let is_update = !request.object.is_null() && !request.old_object.is_null();
    // Selectors match if either object does, so they are also asked about the new one alone.
    let new_alone = Request { old_object: Value::Null, ..request.clone() };
    let alone = CelCase { request: &new_alone, ignores_operation: true, ..*case };
    let is_excepted = !result.exceptions.is_empty();
    let outcome = match result.outcome {
        _ if is_update && !policy.may_select(&alone) => Outcome::Fail,
        _ if is_excepted && !generates => Outcome::Skip,
        // The work generates nothing, and reports the exception.
        _ if is_excepted => Outcome::Pass,
        Outcome::Skip if is_update => Outcome::Fail,
        Outcome::Skip => Outcome::Skip,
        _ => Outcome::Pass,
    };
    Some(RuleResult::new("", kind, outcome, result.message))
}
