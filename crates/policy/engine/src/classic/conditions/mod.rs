//! Preconditions and the conditions of `deny`.

mod operators;

pub use operators::Operator;
use wherry_object::{Str, Value};

use super::variables::{Scope, Template};
use super::{Fault, join_present};

/// The default always holds.
#[derive(Default)]
pub struct Conditions {
    /// An empty list never holds.
    any: Option<Vec<Condition>>,
    all: Vec<Condition>,
}

struct Condition {
    key: Template,
    operator: Result<Operator, Str>,
    value: Template,
    message: Str,
}

pub struct Answer {
    pub holds: bool,
    /// Those of the conditions that decided it.
    pub message: String,
}

impl Conditions {
    /// From `{any, all}`, or from a bare list, of which all must hold.
    pub fn compile(source: &Value) -> Conditions {
        let compile = |list: &[Value]| list.iter().map(Condition::compile).collect();
        Conditions {
            any: source["any"].as_list().map(compile),
            all: compile(source.as_list().unwrap_or(source["all"].items())),
        }
    }

    pub fn evaluate(&self, scope: &mut Scope<'_>) -> Result<Answer, Fault> {
        let any = self.any.as_deref().unwrap_or_default();
        let (met, unmet) = (first_that_is(true, any, scope)?, first_that_is(false, &self.all, scope)?);
        let holds = (met.is_some() || self.any.is_none()) && unmet.is_none();
        let deciding = match holds {
            true => [met.map_or(&[][..], |at| &any[at..=at]), &self.all],
            false => [&any[..met.unwrap_or(any.len())], unmet.map_or(&[][..], |at| &self.all[at..=at])],
        };
        Ok(Answer { holds, message: join_present(deciding.into_iter().flatten().map(|it| it.message.as_str()), "; ") })
    }

    /// As preconditions: the reason to skip, if there is one.
    pub fn unmet(&self, scope: &mut Scope<'_>) -> Result<Option<Str>, Fault> {
        if self.any.is_none() && self.all.is_empty() {
            return Ok(None);
        }
        let answer = self.evaluate(scope).map_err(|fault| fault.during("failed to evaluate preconditions"))?;
        Ok((!answer.holds).then(|| join_present(["preconditions not met", &answer.message], "; ").into()))
    }
}

fn first_that_is(wanted: bool, conditions: &[Condition], scope: &mut Scope<'_>) -> Result<Option<usize>, Fault> {
    for (at, condition) in conditions.iter().enumerate() {
        wherry_budget::checkpoint()?;
        if condition.holds(scope)? == wanted {
            return Ok(Some(at));
        }
    }
    Ok(None)
}

impl Condition {
    fn compile(source: &Value) -> Condition {
        let operator = source["operator"].text();
        Condition {
            key: Template::compile(&source["key"]),
            operator: Operator::parse(operator).ok_or_else(|| operator.into()),
            value: Template::compile(&source["value"]),
            message: source["message"].text().into(),
        }
    }

    fn holds(&self, scope: &mut Scope<'_>) -> Result<bool, Fault> {
        let key =
            self.key.render(scope).map_err(|fault| fault.during("failed to substitute variables in condition key"))?;
        let value = self
            .value
            .render(scope)
            .map_err(|fault| fault.during("failed to substitute variables in condition value"))?;
        let operator =
            self.operator.as_ref().map_err(|name| Fault::new(format!("unknown condition operator {name:?}")))?;
        let holds = operator.holds(&key, &value, scope.budget());
        scope.budget().spend(16)?;
        holds.ok_or_else(|| {
            let types = [&key, &value].map(|operand| operand.type_name());
            Fault::new(format!("the key ({}) cannot be compared with the value ({})", types[0], types[1]))
        })
    }
}
