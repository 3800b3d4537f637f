use wherry_object::{Str, Value};

use super::conditions::Conditions;
use super::matching::{Matcher, Role};
use super::validate::Exclusion;
use super::variables::Scope;
use super::{key_of, mentions_roles, strings};
use crate::wildcard;

/// A PolicyException of `kyverno.io`.
pub struct Exception {
    /// `namespace/name`
    pub key: Str,
    pub applies_in_background: bool,
    pub needs_roles: bool,
    /// Policies, each with patterns for its rules.
    rules: Vec<(Str, Vec<Str>)>,
    matcher: Matcher,
    conditions: Conditions,
    pub(super) pod_security: Vec<Exclusion>,
}

impl Exception {
    pub fn compile(object: &Value) -> Exception {
        let spec = &object["spec"];
        let rules = |entry: &Value| (entry["policyName"].text().into(), strings(&entry["ruleNames"]));
        Exception {
            key: key_of(object),
            applies_in_background: spec["background"] != Value::Bool(false),
            needs_roles: mentions_roles(spec),
            rules: spec["exceptions"].items().iter().map(rules).collect(),
            matcher: Matcher::compile(&spec["match"]),
            conditions: Conditions::compile(&spec["conditions"]),
            pod_security: Exclusion::compile_all(&spec["podSecurity"]),
        }
    }

    /// `policy` is a name, or `namespace/name` for a Policy.
    pub fn names(&self, policy: &str, rule: &str) -> bool {
        self.rules.iter().any(|(name, rules)| name == policy && wildcard::any_matches(rules, rule))
    }

    /// Conditions that cannot be evaluated excuse nothing.
    pub(super) fn applies(&self, scope: &mut Scope<'_>) -> bool {
        let request = scope.case().request;
        self.matcher.matches(request, request.subject(), Role::Exception)
            && self.conditions.evaluate(scope).is_ok_and(|answer| answer.holds)
    }
}
