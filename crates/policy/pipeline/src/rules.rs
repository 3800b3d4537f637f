//! What each step means for each sort of policy.

use wherry_object::Value;
use wherry_policy_cel::{CelCase, CelPolicy, Sort};
use wherry_policy_engine::{Case, Mutated, Outcome, Policy, RuleKind, RuleResult};

use crate::{Evaluation, NativePolicy, Parameters, Step, triggers};

/// A compiled policy of any sort.
#[derive(Clone, Copy)]
pub enum Rules<'a> {
    Classic(&'a Policy),
    Cel(&'a CelPolicy),
    Native(&'a NativePolicy, &'a dyn Parameters),
}

impl Rules<'_> {
    pub fn take_part_in(self, step: Step) -> bool {
        use RuleKind::{Generate, Mutate, MutateExisting, Validate, VerifyImages};
        let kinds: &[RuleKind] = match (step, self) {
            (Step::Mutate, _) => &[Mutate],
            (Step::MutateWithTargets, _) => &[Mutate, MutateExisting],
            (Step::VerifyImages, _) => &[VerifyImages],
            (Step::Validate, _) | (Step::Scan, Rules::Classic(_)) => &[Validate, VerifyImages],
            (Step::Scan, _) => &[Validate, VerifyImages, Mutate],
            (Step::Trigger, _) => &[Generate, MutateExisting],
            (Step::Generate, _) => &[Generate],
        };
        self.have_any(kinds)
    }

    /// Whether it has a rule of one of these kinds.
    pub fn have_any(self, kinds: &[RuleKind]) -> bool {
        let own: &[RuleKind] = match self {
            Rules::Classic(policy) => return policy.rules().iter().any(|rule| kinds.contains(&rule.kind())),
            Rules::Cel(policy) => match policy.sort {
                Sort::Mutating if policy.mutates_existing() => &[RuleKind::Mutate, RuleKind::MutateExisting],
                Sort::Mutating => &[RuleKind::Mutate],
                Sort::Generating => &[RuleKind::Generate],
                Sort::Validating if policy.verifies_images() => &[RuleKind::VerifyImages],
                Sort::Validating | Sort::Deleting => &[RuleKind::Validate],
            },
            Rules::Native(policy, _) => &[policy.kind()],
        };
        own.iter().any(|kind| kinds.contains(kind))
    }

    /// The object is null after a step that cannot change it.
    pub async fn apply(self, step: Step, evaluation: &Evaluation<'_>) -> Mutated {
        evaluation.resolve(|| self.evaluate(step, evaluation)).await
    }

    fn evaluate(self, step: Step, evaluation: &Evaluation<'_>) -> Mutated {
        match self {
            Rules::Classic(policy) => classic(policy, step, &evaluation.classic),
            Rules::Cel(policy) => cel(policy, step, &evaluation.cel),
            Rules::Native(policy, parameters) => policy.apply(step, &evaluation.cel, parameters),
        }
    }
}

fn unchanged(results: impl IntoIterator<Item = RuleResult>) -> Mutated {
    Mutated { object: Value::Null, results: results.into_iter().collect() }
}

fn classic(policy: &Policy, step: Step, case: &Case<'_>) -> Mutated {
    match step {
        Step::Mutate => policy.mutate(case),
        Step::MutateWithTargets => {
            let mut mutated = policy.mutate(case);
            mutated.results.extend(classic_work(policy, RuleKind::MutateExisting, case));
            mutated
        }
        Step::VerifyImages => policy.verify_images(case),
        Step::Validate | Step::Scan => unchanged(policy.validate(case)),
        Step::Trigger => unchanged(policy.background_work(case)),
        Step::Generate => unchanged(classic_work(policy, RuleKind::Generate, case)),
    }
}

fn classic_work(policy: &Policy, kind: RuleKind, case: &Case<'_>) -> Vec<RuleResult> {
    let mut results = Vec::new();
    for owed in policy.background_work(case).into_iter().filter(|owed| owed.kind == kind) {
        match owed.outcome {
            Outcome::Pass if kind == RuleKind::Generate => results.extend(policy.generate(case, &owed.rule)),
            Outcome::Pass => results.extend(policy.mutate_targets(case, &owed.rule)),
            _ => results.push(owed),
        }
    }
    results
}

fn cel(policy: &CelPolicy, step: Step, case: &CelCase<'_>) -> Mutated {
    match (step, policy.sort) {
        // The request is only the trigger of a policy that has targets of its own.
        (Step::Mutate | Step::Scan, Sort::Mutating) if policy.has_targets() => unchanged([]),
        (Step::MutateWithTargets, Sort::Mutating) if policy.has_targets() && !policy.mutates_existing() => {
            unchanged([])
        }
        (Step::MutateWithTargets, Sort::Mutating) if policy.has_targets() => {
            unchanged(crate::targets::mutate(policy, case))
        }
        (Step::Mutate | Step::MutateWithTargets, _) => policy.mutate(case),
        (Step::VerifyImages, _) => policy.pin_images(case),
        (Step::Scan, Sort::Mutating) => {
            let Mutated { object, mut results } = policy.mutate(case);
            if object != case.request.object {
                results.iter_mut().for_each(fail_as_not_applied);
            }
            unchanged(results)
        }
        (Step::Validate | Step::Scan, Sort::Deleting) => unchanged(deletion(policy, case)),
        (Step::Validate | Step::Scan, _) => unchanged(policy.validate(case)),
        (Step::Trigger, _) => unchanged(triggers::of_cel(policy, case)),
        (Step::Generate, _) => unchanged(policy.generate(case)),
    }
}

pub(crate) fn fail_as_not_applied(result: &mut RuleResult) {
    if result.outcome == Outcome::Pass {
        result.outcome = Outcome::Fail;
        result.message = "mutation is not applied".into();
    }
}

/// `pass` means that it would delete the object. None if its constraints leave the object out.
fn deletion(policy: &CelPolicy, case: &CelCase<'_>) -> Option<RuleResult> {
    policy.triggers(&CelCase { ignores_operation: true, ..*case }, RuleKind::Validate)?;
    let (outcome, message) = match policy.deletes(case) {
        Ok(true) => (Outcome::Pass, "resource matched".into()),
        Ok(false) => (Outcome::Fail, "resource did not match".into()),
        Err(cause) => (Outcome::Error, cause),
    };
    Some(RuleResult::new(policy.name(), RuleKind::Validate, outcome, message))
}
