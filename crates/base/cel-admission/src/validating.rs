//! One ValidatingAdmissionPolicy, compiled, and what it finds in a request.

use wherry_cel::{Env, RUNTIME_BUDGET, Type, Val};
use wherry_object::{Reason, Str, Value};

use crate::{Expression, Head, Inputs, OutOfBudget};

const MAX_MESSAGE_BYTES: usize = 5 * 1024;
const MAX_ANNOTATION_BYTES: usize = 10 * 1024;

pub struct ValidatingPolicy {
    pub head: Head,
    validations: Vec<Validation>,
    annotations: Vec<(Str, Expression)>,
}

struct Validation {
    expression: Expression,
    message_expression: Option<Expression>,
    /// For when there is no message expression, or it gives nothing usable.
    message: String,
    reason: Reason,
}

/// A validation that is false, or that failed under `failurePolicy: Fail`.
pub struct Violation {
    pub index: usize,
    pub message: String,
    pub reason: Reason,
    /// Whether the validation could not be evaluated.
    pub is_error: bool,
}

#[derive(Default)]
pub struct Findings {
    /// Whether a match condition left the request out.
    pub is_skipped: bool,
    pub violations: Vec<Violation>,
    pub annotations: Vec<(Str, String)>,
    /// These deny the request whatever the binding's actions are.
    pub annotation_errors: Vec<String>,
}

impl ValidatingPolicy {
    /// Takes the `spec` of a ValidatingAdmissionPolicy. A faulty expression fails when it is evaluated.
    pub fn compile(name: &str, spec: &Value) -> ValidatingPolicy {
        let (head, scope) = Head::compile(name, spec);
        let annotation = |it: &Value| {
            let value = Expression::compile(&scope, it["valueExpression"].text(), &[Type::String, Type::Null]);
            (it["key"].text().into(), value)
        };
        ValidatingPolicy {
            head,
            validations: spec["validations"].items().iter().map(|it| Validation::compile(&scope, it)).collect(),
            annotations: spec["auditAnnotations"].items().iter().map(annotation).collect(),
        }
    }
}

impl Validation {
    fn compile(scope: &Env, source: &Value) -> Validation {
        let expression = source["expression"].text();
        let message_expression = source["messageExpression"].as_str().filter(|it| !it.is_empty());
        Validation {
            expression: Expression::compile(scope, expression, &[Type::Bool]),
            message_expression: message_expression.map(|it| Expression::compile(scope, it, &[Type::String])),
            message: match source["message"].text().trim() {
                "" => format!("failed expression: {}", expression.trim()),
                message => message.into(),
            },
            reason: source["reason"].as_str().map_or(Reason::Invalid, Reason::parse),
        }
    }
}

fn usable_message(result: &Val<'_>) -> Option<String> {
    let message = result.as_str()?.trim();
    ((1..=MAX_MESSAGE_BYTES).contains(&message.len()) && !message.contains('\n')).then(|| message.into())
}

fn annotation_value(result: &Val<'_>) -> Option<String> {
    let text = result.as_str()?.trim();
    (!text.is_empty()).then(|| text[..text.floor_char_boundary(MAX_ANNOTATION_BYTES)].into())
}

impl ValidatingPolicy {
    /// Runs the policy with one set of parameters.
    pub fn examine(&self, inputs: Inputs<'_>) -> Findings {
        let inputs = Inputs { variables: &self.head.variables, ..inputs };
        let findings = self.head.conditions.hold(inputs).and_then(|hold| match hold {
            true => self.findings(inputs).map_err(|error| error.to_string()),
            false => Ok(Findings { is_skipped: true, ..Findings::default() }),
        });
        findings.unwrap_or_else(|cause| Findings {
            violations: self.failure(0, cause).into_iter().collect(),
            ..Findings::default()
        })
    }

    fn failure(&self, index: usize, message: String) -> Option<Violation> {
        (!self.head.fails_open).then_some(Violation { index, message, reason: Reason::Invalid, is_error: true })
    }

    fn findings(&self, inputs: Inputs<'_>) -> Result<Findings, OutOfBudget> {
        let mut findings = Findings { violations: self.violations(inputs)?, ..Findings::default() };
        if self.annotations.is_empty() {
            return Ok(findings);
        }
        let (inputs, mut budget) = (Inputs { authorizer: None, ..inputs }, RUNTIME_BUDGET);
        let values = inputs.evaluate(self.annotations.iter().map(|(_, it)| it), &mut budget, annotation_value)?;
        for ((key, _), value) in self.annotations.iter().zip(values) {
            match value {
                Ok(value) => findings.annotations.extend(value.map(|value| (key.clone(), value))),
                Err(_) if self.head.fails_open => {}
                Err(cause) => findings.annotation_errors.push(cause),
            }
        }
        Ok(findings)
    }

    fn violations(&self, inputs: Inputs<'_>) -> Result<Vec<Violation>, OutOfBudget> {
        let (expressions, mut budget) = (self.validations.iter().map(|it| &it.expression), RUNTIME_BUDGET);
        let results = inputs.evaluate(expressions, &mut budget, |result| result.as_bool() == Some(true))?;
        if results.iter().all(|result| *result == Ok(true)) {
            return Ok(Vec::new());
        }
        let expressions = self.validations.iter().filter_map(|it| it.message_expression.as_ref());
        let mut messages = Inputs { authorizer: None, ..inputs }
            .evaluate(expressions, &mut budget, usable_message)
            .map(Vec::into_iter);
        let mut violations = Vec::new();
        for (index, (validation, result)) in self.validations.iter().zip(results).enumerate() {
            let computed =
                messages.as_mut().map(|all| validation.message_expression.as_ref().and_then(|_| all.next()?.ok()?));
            violations.extend(match (result, computed) {
                (Err(cause), _) => self.failure(index, cause),
                (_, Err(cause)) => self.failure(index, format!("failed messageExpression: {cause}")),
                (Ok(true), _) => None,
                (Ok(false), Ok(computed)) => {
                    let message = computed.unwrap_or_else(|| validation.message.clone());
                    Some(Violation { index, message, reason: validation.reason.clone(), is_error: false })
                }
            });
        }
        Ok(violations)
    }
}
