//! Turns what policies find into a refusal, warnings and audit annotations.

use std::collections::BTreeMap;

use wherry_cel_admission::{Binding, Findings, Head, Violation};
use wherry_object::{Cause, Reason, Status, Value, value};
use wherry_registry::admission::Attempt;

const FAILURE_ANNOTATION: &str = "validation.policy.admission.k8s.io/validation_failure";
const MAX_AUDITED: usize = 50;

pub(super) struct Report<'a> {
    attempt: &'a Attempt<'a>,
    /// The first counts. Later policies still run, for their warnings and annotations.
    denials: Vec<(String, Reason)>,
    annotations: BTreeMap<String, Vec<String>>,
    audited: Vec<Value>,
}

impl<'a> Report<'a> {
    pub fn new(attempt: &'a Attempt<'a>) -> Report<'a> {
        Report { attempt, denials: Vec::new(), annotations: BTreeMap::new(), audited: Vec::new() }
    }

    /// A policy or a binding that cannot be applied denies, whatever the binding's actions are.
    pub fn misconfigured(&mut self, policy: &Head, binding: Option<&Binding>, cause: impl std::fmt::Display) {
        if !policy.fails_open {
            self.deny(policy, binding, &super::configuration_error(binding, cause), &Reason::Invalid);
        }
    }

    pub fn add(&mut self, policy: &Head, binding: &Binding, findings: Findings) {
        for violation in &findings.violations {
            binding.actions.items().iter().for_each(|action| self.act(action.text(), policy, binding, violation));
        }
        for cause in &findings.annotation_errors {
            self.deny(policy, Some(binding), cause, &Reason::Invalid);
        }
        for (key, value) in findings.annotations {
            let values = self.annotations.entry(format!("{}/{key}", policy.name)).or_default();
            if !values.contains(&value) {
                values.push(value);
            }
        }
    }

    fn act(&mut self, action: &str, policy: &Head, binding: &Binding, violation: &Violation) {
        let (notes, message) = (self.attempt.call.notes, &violation.message);
        match action {
            "Warn" => notes.warn(format!(
                "Validation failed for ValidatingAdmissionPolicy '{}' with binding '{}': {message}",
                policy.name, binding.name
            )),
            "Audit" => {
                let title = format_args!("ValidatingAdmissionPolicy {}", policy.name);
                self.attempt.call.notes.record_audit(title, message);
                let failure = value!({
                    "message": message,
                    "policy": &policy.name,
                    "binding": &binding.name,
                    "expressionIndex": i64::try_from(violation.index).ok(),
                    "validationActions": &binding.actions,
                });
                let is_recent = self.attempt.call.release().is_at_least(wherry_release::Version::V1_37);
                if self.audited.len() < if is_recent { MAX_AUDITED } else { 1 } {
                    self.audited.push(failure);
                }
            }
            _ => self.deny(policy, Some(binding), message, &violation.reason),
        }
    }

    fn deny(&mut self, policy: &Head, binding: Option<&Binding>, message: &str, reason: &Reason) {
        let binding = binding.map(|it| format!(" with binding '{}'", it.name)).unwrap_or_default();
        let message = format!("ValidatingAdmissionPolicy '{}'{binding} denied request: {message}", policy.name);
        self.denials.push((message, reason.clone()));
    }

    pub fn denials(&self) -> usize {
        self.denials.len()
    }

    /// The refusal for the denial at this index, if there are so many.
    pub fn refusal(&self, index: usize, object: &Value) -> Option<Status> {
        let (message, reason) = self.denials.get(index)?.clone();
        let (mut refusal, forbidden) = (Status::new(reason, ""), self.attempt.forbidden(object, &message));
        (refusal.message, refusal.details) = (forbidden.message.clone(), forbidden.details.clone());
        Some(refusal.with_cause(Cause { message, ..Cause::default() }))
    }

    pub fn conclude(self, object: &Value) -> Result<(), Status> {
        if !self.audited.is_empty() {
            self.attempt.call.notes.annotate(FAILURE_ANNOTATION, Value::from_iter(&self.audited).to_string());
        }
        for (key, values) in &self.annotations {
            self.attempt.call.notes.annotate(key.as_str(), values.join(", "));
        }
        self.refusal(0, object).map_or(Ok(()), Err)
    }
}
