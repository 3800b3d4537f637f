//! Runs the CEL of webhooks and policies on a request.

use std::cell::LazyCell;

use wherry_cel::library::AccessRequest;
use wherry_cel::{Activation, Env, EvalError, Program, Type, Val, Variable};
use wherry_kinds::expression_problem;
use wherry_object::{Str, Value, gofmt};
use wherry_registry::admission::Attempt;

use super::access::Access;
use super::target::{Objects, Target, namespace_of};

const MATCH_CONDITIONS_BUDGET: u64 = 2_500_000;

pub(super) struct Expression {
    pub source: Str,
    program: Result<Program, String>,
}

impl Expression {
    pub fn compile(scope: &Env, source: &str, results: &[Type]) -> Expression {
        let compiled = scope.compile(source);
        let program = match expression_problem(&compiled, results) {
            Some(problem) => Err(problem),
            None => compiled.map_err(|error| error.to_string()),
        };
        Expression { source: source.into(), program }
    }
}

#[derive(Debug, thiserror::Error)]
#[error("validation failed due to running out of cost budget, no further validation rules will be run")]
pub(super) struct OutOfBudget;

/// What expressions can read.
#[derive(Clone, Copy)]
pub(super) struct Inputs<'a> {
    pub attempt: &'a Attempt<'a>,
    pub target: &'a Target,
    pub objects: &'a Objects,
    pub namespace: &'a Value,
    pub params: &'a Value,
    pub variables: &'a [Variable],
    pub access: Option<&'a Access<'a>>,
}

impl<'a> Inputs<'a> {
    pub fn new(attempt: &'a Attempt<'a>, target: &'a Target, objects: &'a Objects, access: &'a Access<'a>) -> Self {
        let (namespace, params) = (Value::null(), Value::null());
        Inputs { attempt, target, objects, namespace, params, variables: &[], access: Some(access) }
    }

    /// Evaluates the expressions in order, pays for them from `budget`, and has `read` take each result.
    pub fn evaluate<'e, T>(
        &self,
        expressions: impl IntoIterator<Item = &'e Expression>,
        budget: &mut u64,
        read: impl Fn(&Val<'_>) -> T,
    ) -> Result<Vec<Result<T, String>>, OutOfBudget> {
        let request = LazyCell::new(|| self.target.request(self.attempt));
        // The slots of `admission_scope`.
        let input = |slot| match slot {
            0 => Ok(Val::from(&self.objects.new)),
            1 => Ok(Val::from(&self.objects.old)),
            2 => Ok(Val::from(&*request)),
            3 => Ok(Val::from(self.namespace)),
            4 => Ok(Val::from(self.params)),
            _ if self.access.is_none() => Err(EvalError::new("no such attribute(s): authorizer")),
            5 => Ok(Val::authorizer()),
            _ => Ok(Val::resource_check(self.requested_resource())),
        };
        let mut activation = Activation::new(&input).with_variables(self.variables);
        if let Some(access) = self.access {
            activation = activation.with_authorizer(access);
        }
        let mut results = Vec::new();
        for Expression { source, program } in expressions {
            results.push(match program {
                Err(problem) => Err(format!("compilation error: {problem}")),
                Ok(program) => {
                    let outcome = activation.eval(program);
                    *budget = budget.checked_sub(outcome.cost).ok_or(OutOfBudget)?;
                    let failure = |error| format!("expression '{source}' resulted in error: {error}");
                    outcome.result.map(|result| read(&result)).map_err(failure)
                }
            });
        }
        Ok(results)
    }

    fn requested_resource(&self) -> AccessRequest {
        let call = &self.attempt.call;
        AccessRequest {
            group: call.resource.id.group.clone(),
            resource: call.resource.id.resource.clone(),
            subresource: call.subresource_name().into(),
            namespace: namespace_of(self.attempt).into(),
            name: self.attempt.name.into(),
            ..AccessRequest::default()
        }
    }
}

pub(super) struct MatchConditions(Vec<Expression>);

impl MatchConditions {
    pub fn compile(scope: &Env, conditions: &Value) -> MatchConditions {
        let compile = |condition: &Value| Expression::compile(scope, condition["expression"].text(), &[Type::Bool]);
        MatchConditions(conditions.items().iter().map(compile).collect())
    }

    /// One false condition settles it, whatever became of the others.
    pub fn hold(&self, inputs: Inputs<'_>) -> Result<bool, String> {
        let (inputs, mut budget) = (Inputs { namespace: Value::null(), ..inputs }, MATCH_CONDITIONS_BUDGET);
        let results = inputs.evaluate(&self.0, &mut budget, |it| it.as_bool()).map_err(|error| error.to_string())?;
        if results.contains(&Ok(Some(false))) {
            return Ok(false);
        }
        let errors = Vec::from_iter(results.into_iter().filter_map(Result::err));
        if errors.is_empty() { Ok(true) } else { Err(gofmt::aggregate(errors)) }
    }
}
