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
}

pub(crate) struct Validations(Vec<Validation>);

struct Validation {
    condition: Expression,
    message: Str,
    explanation: Option<Expression>,
}

/// The first validation that is not true.
pub(crate) struct Violation {
    pub index: usize,
    /// Its message, or why it could not be evaluated.
    pub message: Result<Str, String>,
}

impl Validations {
    pub fn compile(scope: &Env, list: &Value) -> Validations {
        let compile = |it: &Value| Validation {
            condition: Expression::compile(scope, it["expression"].text(), CONDITION),
            message: it["message"].text().into(),
            explanation: match it["messageExpression"].text() {
                "" => None,
                text => Some(Expression::compile(scope, text, TEXT)),
            },
        };
        Validations(list.items().iter().map(compile).collect())
    }

    pub fn first_violation<'e>(&'e self, evaluator: &Evaluator<'_, '_, 'e>) -> Option<Violation> {
        for (index, validation) in self.0.iter().enumerate() {
            match decide(evaluator, &validation.condition) {
                Ok(true) => {}
                Ok(false) => return Some(Violation { index, message: Ok(validation.message(evaluator, index)) }),
                Err(cause) => return Some(Violation { index, message: Err(cause) }),
            }
        }
        None
    }
}

impl Validation {
    fn message<'e>(&'e self, evaluator: &Evaluator<'_, '_, 'e>, index: usize) -> Str {
        match self.explanation.as_ref().map_or_else(|| Ok(self.message.clone()), |it| text(evaluator, it)) {
            Ok(message) if message.is_empty() => format!("CEL expression validation failed at index {index}").into(),
            Ok(message) => message,
            Err(cause) => format!("failed to evaluate message expression: {cause}").into(),
        }
    }
}

/// `auditAnnotations`, which become the properties of a result.
pub(crate) struct Annotations(Vec<(Str, Expression)>);

impl Annotations {
    pub fn compile(scope: &Env, list: &Value) -> Annotations {
        let compile = |it: &Value| {
            (it["key"].text().into(), Expression::compile(scope, it["valueExpression"].text(), OPTIONAL_TEXT))
        };
        Annotations(list.items().iter().map(compile).collect())
    }

    pub fn evaluate<'e>(&'e self, evaluator: &Evaluator<'_, '_, 'e>) -> Result<Map, String> {
        let mut annotations = Map::new();
        for (key, expression) in &self.0 {
            let failed = |cause| format!("failed to evaluate auditAnnotation '{key}': {cause}");
            let value = text(evaluator, expression).map_err(failed)?;
            if !value.is_empty() {
                annotations.insert(key.clone(), value);
            }
        }
        Ok(annotations)
    }
}
