use wherry_object::{Str, Value};

use super::Case;
use super::conditions::Conditions;
use super::matching::{Matcher, Role};
use super::variables::{Entry, Evaluation};
use crate::KindSelector;

/// A CleanupPolicy or ClusterCleanupPolicy, without its schedule.
pub struct CleanupPolicy {
    namespace: Str,
    matcher: Matcher,
    excluder: Matcher,
    context: Vec<Entry>,
    conditions: Conditions,
}

impl CleanupPolicy {
    pub fn compile(object: &Value) -> CleanupPolicy {
        let spec = &object["spec"];
        CleanupPolicy {
            namespace: object.namespace().into(),
            matcher: Matcher::compile(&spec["match"]),
            excluder: Matcher::compile(&spec["exclude"]),
            context: Entry::compile_all(&spec["context"]),
            conditions: Conditions::compile(&spec["conditions"]),
        }
    }

    pub fn kinds(&self) -> Vec<KindSelector> {
        self.matcher.kinds()
    }

    /// Whether the case's object is to be deleted.
    pub fn selects(&self, case: &Case<'_>) -> Result<bool, String> {
        let (request, object) = (case.request, case.request.subject());
        let is_in_reach = self.namespace.is_empty() || self.namespace == object.namespace();
        if !is_in_reach
            || !self.matcher.matches(request, object, Role::Exclude)
            || self.excluder.matches(request, object, Role::Exclude)
        {
            return Ok(false);
        }
        let evaluation = Evaluation::new(case, &self.namespace);
        let mut scope = evaluation.scope();
        scope.variables_mut().set("target", object);
        scope.declare(&self.context);
        self.conditions.evaluate(&mut scope).map(|answer| answer.holds).map_err(|fault| fault.message)
    }
}
