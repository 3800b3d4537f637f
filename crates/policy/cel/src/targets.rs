//! The existing objects that a MutatingPolicy changes.

use wherry_cel_admission::{Endpoint, Inputs};
use wherry_object::{Str, Value};
use wherry_policy_engine::{Gvr, Mutated, Operation, Request, RuleKind};

use crate::evaluate::{failure, matches_request, skipped};
use crate::program::Program;
use crate::{CelCase, CelPolicy};

impl CelPolicy {
    /// The objects that `targetMatchConstraints.expression` gives for a trigger.
    pub fn targets(&self, case: &CelCase<'_>) -> Result<Vec<Value>, String> {
        // A trigger that has been deleted is still the `object`.
        let request = Request { object: case.request.subject().clone(), ..case.request.clone() };
        let mut found = Value::Null;
        let find = |program: &Program, inputs: Inputs<'_>| {
            if let Some(expression) = &program.targets {
                found =
                    inputs.with_evaluator(|it| it.run(expression).0?.to_value().map_err(|cause| cause.to_string()))?;
            }
            Ok(skipped(RuleKind::MutateExisting))
        };
        self.run(
            &self.variants[0],
            &CelCase { request: &request, ..*case },
            case.request,
            RuleKind::MutateExisting,
            find,
        )
        .map_err(|error| error.to_string())?;
        Ok(match found {
            Value::Map(_) if found.get("items").is_none() => vec![found],
            Value::Map(_) => found["items"].items().to_vec(),
            _ => found.items().to_vec(),
        })
    }

    /// The subresource through which objects of this resource are changed, if the rules name them at all.
    pub fn target_subresource(&self, resource: &Gvr, is_namespaced: bool) -> Option<Str> {
        if self.computes_targets() && self.targets.is_none() {
            return Some(Str::default());
        }
        let rules = self.spec()["targetMatchConstraints"]["resourceRules"].items();
        let named = rules.iter().flat_map(|rule| rule["resources"].items()).filter_map(|it| it.text().split_once('/'));
        let Gvr { group, version, resource } = resource;
        let is_covered = |subresource: &&str| {
            let endpoint = Endpoint { group, version, resource, subresource, is_namespaced, ..Endpoint::default() };
            self.target_criteria().may_cover(&endpoint)
        };
        [""].into_iter().chain(named.map(|(_, subresource)| subresource)).find(is_covered).map(Str::from)
    }

    /// `target` as the policy gets to see it: through its subresource, and from the trigger's user. None if the rules do
    /// not name its resource.
    pub fn target_request(&self, target: Request, trigger: &Request) -> Option<Request> {
        let subresource = self.target_subresource(&target.resource, !target.object.namespace().is_empty())?;
        Some(Request { subresource, user_info: trigger.user_info.clone(), ..target })
    }

    /// The case is about the target. If the policy has targets of its own, expressions see the `trigger` as `request`.
    pub fn mutate_target(&self, case: &CelCase<'_>, trigger: Option<&Request>) -> Mutated {
        let case = &CelCase { ignores_operation: true, ..*case };
        let update = Request { operation: Operation::Update, ..case.request.clone() };
        let shown = trigger.filter(|_| self.has_targets()).unwrap_or(&update);
        let mut object = case.request.object.clone();
        let is_target = match self.targets {
            None if self.computes_targets() => Ok(true),
            _ => matches_request(self.target_criteria(), case),
        };
        let patch = |program: &Program, inputs: Inputs<'_>| {
            // Without targets of its own, what the policy matches is what it changes.
            let conditions: &[_] = match self.has_targets() {
                true => &[&program.target_conditions],
                false => &[&program.conditions, &program.target_conditions],
            };
            self.patch(program, conditions, inputs, case, &mut object)
        };
        let result = match is_target.map(|matches| matches && self.is_at_home(case)) {
            Ok(false) => None,
            Ok(true) => Some(self.run(&self.variants[0], case, shown, RuleKind::Mutate, patch)),
            Err(cause) => Some(Err(cause.into())),
        };
        let result = result.map(|result| result.unwrap_or_else(|cause| failure(RuleKind::Mutate, cause)));
        Mutated { object, results: Vec::from_iter(result) }
    }
}
