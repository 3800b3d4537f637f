//! The lists of conditions and validations in a policy or an exception.

use wherry_cel::{Env, Type};
use wherry_cel_admission::{Evaluator, Expression};
use wherry_object::{Map, Str, Value};

use crate::EvaluationError;

/// A variable's type is not always known here as well as Kyverno knows it, so `dyn` is checked when it is evaluated.
pub(crate) const CONDITION: &[Type] = &[Type::Bool, Type::Dyn];
pub(crate) const TEXT: &[Type] = &[Type::String, Type::Dyn];
pub(crate) const OPTIONAL_TEXT: &[Type] = &[Type::String, Type::Null, Type::Dyn];

fn decide<'e>(evaluator: &Evaluator<'_, '_, 'e>, expression: &'e Expression) -> Result<bool, String> {
    let result = evaluator.run(expression).0?;
    result.as_bool().ok_or_else(|| format!("expected a bool, but got {}", result.type_name()))
}

fn text<'e>(evaluator: &Evaluator<'_, '_, 'e>, expression: &'e Expression) -> Result<Str, String> {
    match evaluator.run(expression).0? {
        wherry_cel::Val::Null => Ok(Str::default()),
        result => {
            result.as_str().map(Str::from).ok_or_else(|| format!("expected a string, but got {}", result.type_name()))
        }
    }
}

/// A list of `{expression}`.
pub(crate) struct Conditions(Vec<Expression>);

impl Conditions {
    pub fn compile(scope: &Env, list: &Value) -> Conditions {
        Conditions(
            list.items().iter().map(|it| Expression::compile(scope, it["expression"].text(), CONDITION)).collect(),
        )
    }

    /// One false condition settles it, whatever became of the others.
    pub fn hold<'e>(&'e self, evaluator: &Evaluator<'_, '_, 'e>) -> Result<bool, EvaluationError> {
        let mut errors = Vec::new();
        for condition in &self.0 {
            match decide(evaluator, condition) {
                Ok(true) => {}
                Ok(false) => return Ok(false),
                Err(cause) => errors.push(format!("expression '{}' resulted in error: {cause}", condition.source)),
            }
        }
        if errors.is_empty() { Ok(true) } else { Err(EvaluationError::Condition(errors.join("; "))) }
    }

    /// Evaluates all of them for their effects, up to the first error.
    pub fn run<'e>(&'e self, evaluator: &Evaluator<'_, '_, 'e>) -> Result<(), String> {
        self.0.iter().try_for_each(|expression| evaluator.run(expression).0.map(drop))
    }
}

/// The `validations` and `auditAnnotations` of a policy.
pub(crate) struct Validations {
    checks: Vec<(Expression, Str, Option<Expression>)>,
    annotations: Vec<(Str, Expression)>,
}

impl Validations {
    pub fn compile(scope: &Env, spec: &Value) -> Validations {
        let check = |it: &Value| {
            let explanation = it["messageExpression"].as_str().filter(|text| !text.is_empty());
            let condition = Expression::compile(scope, it["expression"].text(), CONDITION);
            (condition, it["message"].text().into(), explanation.map(|text| Expression::compile(scope, text, TEXT)))
        };
        let annotation = |it: &Value| {
            (it["key"].text().into(), Expression::compile(scope, it["valueExpression"].text(), OPTIONAL_TEXT))
        };
        Validations {
            checks: spec["validations"].items().iter().map(check).collect(),
            annotations: spec["auditAnnotations"].items().iter().map(annotation).collect(),
        }
    }

    /// The message of the first validation that is false, and the audit annotations.
    pub fn first_failure<'e>(&'e self, evaluator: &Evaluator<'_, '_, 'e>) -> Result<Option<(Str, Map)>, String> {
        for (index, (condition, message, explanation)) in self.checks.iter().enumerate() {
            if decide(evaluator, condition)? {
                continue;
            }
            let message = explanation.as_ref().map_or(Ok(message.clone()), |it| text(evaluator, it));
            let message =
                message.unwrap_or_else(|cause| format!("failed to evaluate message expression: {cause}").into());
            let message = if message.is_empty() {
                format!("CEL expression validation failed at index {index}").into()
            } else {
                message
            };
            let mut annotations = Map::new();
            for (key, expression) in &self.annotations {
                let failed = |cause| format!("failed to evaluate auditAnnotation '{key}': {cause}");
                let value = text(evaluator, expression).map_err(failed)?;
                if !value.is_empty() {
                    annotations.insert(key.clone(), value);
                }
            }
            return Ok(Some((message, annotations)));
        }
        Ok(None)
    }
}
