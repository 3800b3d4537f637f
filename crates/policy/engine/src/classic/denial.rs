//! What a user reads when classic policies refuse a request.

use wherry_object::{Value, yaml};

use crate::{Outcome, Request, RuleResult};

/// Lists, by the name of their policy, those of `results` that neither passed nor were skipped.
pub fn denial_text<'a>(request: &Request, results: impl IntoIterator<Item = (&'a str, &'a RuleResult)>) -> String {
    let mut failures = Value::empty_map();
    for (policy, result) in results.into_iter().filter(|(_, it)| !matches!(it.outcome, Outcome::Pass | Outcome::Skip)) {
        failures.entry(policy).set(result.rule.clone(), &result.message);
    }
    let object = request.subject();
    let kind = object.kind();
    let namespace = object.namespace();
    let name = object.name();
    format!(
        "\n\nresource {kind}/{namespace}/{name} was blocked due to the following policies \n\n{}",
        yaml::to_string(&failures)
    )
}

impl RuleResult {
    /// The warning that a classic policy sends with a request that it admits.
    pub fn warning(&self, policy: &str) -> Option<String> {
        (self.outcome != Outcome::Skip).then(|| format!("policy {policy}.{}: {}", self.rule, self.message))
    }
}
