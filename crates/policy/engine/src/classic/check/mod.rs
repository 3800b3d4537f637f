//! What is wrong with a policy, an exception or a cleanup policy that its schema lets through.
//! Permissions and schedules are left to the server.

mod actions;
mod generating;
mod images;
mod selection;
mod variables;

use std::fmt::Display;

use wherry_cel::{Env, Type};
use wherry_cel_admission::{admission_scope, expression_problem};
use wherry_object::{Value, gofmt};

use super::{autogen, matching};
use crate::{FailureAction, KindSelector, wildcard};

const MAX_NAME_BYTES: usize = 63;
const MAX_WARNINGS: usize = 100;

/// Whether a kind is namespaced, or none if it is not served.
pub type KindScopes<'a> = &'a dyn Fn(&KindSelector) -> Option<bool>;

#[derive(Debug, Default)]
pub struct Checked {
    /// Each starts with, or names, the path of its field.
    pub errors: Vec<String>,
    pub warnings: Vec<String>,
}

impl Checked {
    /// All errors as one message, if there are any.
    pub fn refusal(&self) -> Option<String> {
        (!self.errors.is_empty()).then(|| gofmt::aggregate(&self.errors))
    }
}

struct Checker<'a> {
    object: &'a Value,
    scopes: Option<KindScopes<'a>>,
    found: Checked,
}

/// `old` is null on a create. Without `scopes`, what depends on the served kinds is not checked.
pub fn check_policy(policy: &Value, old: &Value, scopes: Option<KindScopes<'_>>) -> Checked {
    let mut checker = Checker::new(policy, scopes);
    checker.settings();
    let rules = policy["spec"]["rules"].items();
    let mut names = std::collections::HashSet::new();
    for (index, rule) in rules.iter().enumerate() {
        let path = format!("spec.rules[{index}]");
        if is_cut_short() {
            break;
        }
        if !names.insert(rule["name"].text()) {
            checker.invalid(
                format_args!("{path}.name"),
                &rule["name"],
                format_args!("Duplicate rule name: '{}'", rule["name"].text()),
            );
        }
        checker.rule_selection(rule, &path);
        checker.rule_variables(rule, &path);
        checker.rule_action(rule, &path);
    }
    checker.generate_changes(old);
    checker.finish()
}

pub fn check_exception(exception: &Value) -> Checked {
    let (mut checker, spec) = (Checker::new(exception, None), &exception["spec"]);
    checker.blocks(&spec["match"], "spec.match");
    if spec["background"] != Value::Bool(false) {
        checker.forbid_requesters(&spec["match"], "spec.match");
    }
    for (index, _) in spec["exceptions"].items().iter().enumerate().filter(|(_, entry)| entry["policyName"].is_zero()) {
        checker.required(format_args!("spec.exceptions[{index}].policyName"), "An exception requires a policy name");
    }
    checker.pod_security_exclusions(&spec["podSecurity"], "spec.podSecurity");
    checker.conditions(&spec["conditions"], "spec.conditions");
    checker.finish()
}

pub fn check_cleanup_policy(policy: &Value, scopes: Option<KindScopes<'_>>) -> Checked {
    let (mut checker, spec) = (Checker::new(policy, scopes), &policy["spec"]);
    checker.name();
    for side in ["match", "exclude"] {
        checker.blocks(&spec[side], &format!("spec.{side}"));
        checker.forbid_requesters(&spec[side], &format!("spec.{side}"));
    }
    if selection::excludes_all_it_matches(spec) {
        checker.refuse("spec", "CleanupPolicy is matching an empty set");
    }
    for (field, name) in [("imageRegistry", "ImageRegistry"), ("configMap", "ConfigMap")] {
        if spec["context"].items().iter().any(|entry| !entry[field].is_null()) {
            checker.refuse("spec.context", format_args!("{name} is not allowed in CleanUp Policy"));
        }
    }
    checker.conditions(&spec["conditions"], "spec.conditions");
    checker.expressions(&spec["conditions"], "spec.conditions", &|_| Ok(()));
    checker.finish()
}

/// Whether the request's budget is exhausted. [`Checker::finish`] then refuses the policy.
fn is_cut_short() -> bool {
    wherry_budget::checkpoint().is_err()
}

impl<'a> Checker<'a> {
    fn finish(mut self) -> Checked {
        if let Err(exhausted) = wherry_budget::checkpoint() {
            self.found.errors = vec![exhausted.to_string()];
        }
        self.found
    }

    fn new(object: &'a Value, scopes: Option<KindScopes<'a>>) -> Checker<'a> {
        Checker { object, scopes, found: Checked::default() }
    }

    fn refuse(&mut self, path: impl Display, problem: impl Display) {
        self.found.errors.push(format!("path: {path}: {problem}"));
    }

    fn invalid(&mut self, path: impl Display, value: &Value, problem: impl Display) {
        self.found.errors.push(format!("{path}: Invalid value: {value}: {problem}"));
    }

    fn forbidden(&mut self, path: impl Display, problem: impl Display) {
        self.found.errors.push(format!("{path}: Forbidden: {problem}"));
    }

    fn required(&mut self, path: impl Display, problem: &str) {
        self.found.errors.push(format!("{path}: Required value: {problem}"));
    }

    fn warn(&mut self, warning: impl Into<String>) {
        let warning = warning.into();
        if self.found.warnings.len() < MAX_WARNINGS && !self.found.warnings.contains(&warning) {
            self.found.warnings.push(warning);
        }
    }

    fn spec(&self) -> &'a Value {
        &self.object["spec"]
    }

    fn is_namespaced(&self) -> bool {
        matches!(self.object.kind(), "Policy" | "CleanupPolicy")
    }

    fn runs_in_background(&self) -> bool {
        self.spec()["background"] != Value::Bool(false)
    }

    fn is_namespaced_kind(&self, kind: &KindSelector) -> Option<bool> {
        self.scopes?(kind)
    }

    fn name(&mut self) {
        if self.object.name().len() > MAX_NAME_BYTES {
            self.found.errors.push(format!("metadata.name: Too long: may not be more than {MAX_NAME_BYTES} bytes"));
        }
    }

    fn settings(&mut self) {
        let (spec, webhook) = (self.spec(), &self.spec()["webhookConfiguration"]);
        self.name();
        if !self.is_namespaced() && !self.object.namespace().is_empty() {
            self.refuse("metadata.namespace", "A clusterpolicy should not have the namespace defined");
        }
        self.autogen_annotation();
        for (old, new) in [("webhookTimeoutSeconds", "timeoutSeconds"), ("failurePolicy", "failurePolicy")] {
            if !spec[old].is_null() && !webhook[new].is_null() {
                self.forbidden(
                    format_args!("spec.{old}"),
                    format_args!("remove the deprecated field and use spec.webhookConfiguration.{new} instead"),
                );
            }
        }
        if !spec["generateExistingOnPolicyUpdate"].is_null() {
            self.forbidden(
                "spec.generateExistingOnPolicyUpdate",
                "remove the deprecated field and use spec.generate[*].generateExisting instead",
            );
        }
        for (path, seconds) in [
            ("webhookTimeoutSeconds", &spec["webhookTimeoutSeconds"]),
            ("webhookConfiguration.timeoutSeconds", &webhook["timeoutSeconds"]),
        ] {
            if seconds.as_int().is_some_and(|seconds| !(1..=30).contains(&seconds)) {
                self.invalid(
                    format_args!("spec.{path}"),
                    seconds,
                    "the timeout value must be between 1 and 30 seconds",
                );
            }
        }
        for (index, condition) in webhook["matchConditions"].items().iter().enumerate().take_while(|_| !is_cut_short())
        {
            let compiled =
                admission_scope(Env::for_stored_expressions(), false, true).compile(condition["expression"].text());
            if let Some(problem) = expression_problem(&compiled, &[Type::Bool]) {
                self.refuse(
                    format_args!("spec.webhookConfiguration.matchConditions[{index}]"),
                    format_args!("match conditions compilation errors: {problem}"),
                );
            }
        }
        if spec["admission"] == Value::Bool(false) {
            if !self.runs_in_background() {
                self.refuse("spec.admission", "disabling both admission and background processing is not allowed");
            } else if spec["rules"].items().iter().any(|rule| rule["validate"].is_zero()) {
                self.refuse(
                    "spec.admission",
                    "disabling admission processing is only allowed with validation policies",
                );
            }
        }
        let overrides = &spec["validationFailureActionOverrides"];
        if self.is_namespaced() && !overrides.is_zero() {
            self.forbidden(
                "spec.validationFailureActionOverrides",
                "Use of validationFailureActionOverrides is supported only with ClusterPolicy",
            );
        }
        self.failure_actions(&spec["validationFailureAction"], overrides, "spec.validationFailureActionOverrides");
    }

    fn autogen_annotation(&mut self) {
        let Some(chosen) = self.object.annotations().get(autogen::ANNOTATION).map(Value::text) else { return };
        let is_for_pods = |rule: &Value| matching::kinds(&rule["match"]).any(|kind| kind == "Pod");
        let lacks = |kind: &str| !kind.starts_with("Replica") && !chosen.split(',').any(|entry| entry == kind);
        if chosen == "all" {
            self.forbidden(
                "metadata.annotations",
                "Autogen annotation does not support 'all' anymore, remove the annotation or set it to a valid value",
            );
        } else if chosen != "none"
            && autogen::CONTROLLERS.into_iter().any(lacks)
            && self.spec()["rules"].items().iter().any(is_for_pods)
        {
            self.warn("Rules for Pods also apply to the pods of controllers that autogen leaves out. Preconditions can exempt those.");
        }
    }

    fn failure_actions(&mut self, action: &Value, overrides: &Value, path: &str) {
        let overrides = overrides.items();
        if overrides
            .iter()
            .map(|it| &it["action"])
            .chain([action])
            .any(|action| *action == "enforce" || *action == "audit")
        {
            self.warn("Validation failure actions enforce/audit are deprecated, use Enforce/Audit instead.");
        }
        let action_of = |entry: &Value| FailureAction::parse(entry["action"].text());
        for (index, entry) in overrides.iter().enumerate().take_while(|_| !is_cut_short()) {
            let path = format!("{path}[{index}].namespaces");
            let opposed = overrides[..index].iter().filter(|earlier| action_of(earlier) != action_of(entry));
            let conflict = opposed
                .flat_map(|earlier| earlier["namespaces"].items())
                .map(Value::text)
                .take_while(|_| !is_cut_short())
                .find_map(|earlier| {
                    let mut own = entry["namespaces"].items().iter().map(Value::text);
                    own.find_map(|own| {
                        [(earlier, own), (own, earlier)]
                            .into_iter()
                            .find(|(pattern, name)| wildcard::matches(pattern, name))
                    })
                });
            match conflict {
                Some((name, _)) if !wildcard::is_pattern(name) => {
                    self.found.errors.push(format!("conflicting namespaces found in path: {path}: {name}"));
                }
                Some((pattern, other)) if wildcard::is_pattern(other) => {
                    self.refuse(
                        path,
                        format_args!("wildcard pattern '{pattern}' conflicts with the pattern '{other}'"),
                    );
                }
                Some((pattern, name)) => {
                    self.refuse(path, format_args!("wildcard pattern '{pattern}' matches with namespace '{name}'"))
                }
                None => {}
            }
        }
    }
}
