//! Runs compiled expressions on a request.

use std::cell::LazyCell;
use std::marker::PhantomData;

use wherry_cel::library::{AccessRequest, Authorizer, Host};
use wherry_cel::{Activation, Env, EvalError, Program, Type, Val, Variable};
use wherry_object::{Str, Value, gofmt};

use crate::expression_problem;

const MATCH_CONDITIONS_BUDGET: u64 = 2_500_000;

pub struct Expression {
    pub source: Str,
    pub program: Result<Program, String>,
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
pub struct OutOfBudget;

/// What expressions can read. What a request lacks is null.
#[derive(Clone, Copy)]
pub struct Inputs<'a> {
    pub object: &'a Value,
    pub old_object: &'a Value,
    /// Makes the `AdmissionRequest`. Called only if an expression reads it.
    pub request: &'a dyn Fn() -> Value,
    pub namespace: &'a Value,
    pub params: &'a Value,
    /// For the inputs that a scope declares after those of [`admission_scope`](crate::admission_scope).
    pub more: &'a [Value],
    pub variables: &'a [Variable],
    pub authorizer: Option<&'a dyn Authorizer>,
    pub host: Option<&'a dyn Host>,
}

impl<'a> Inputs<'a> {
    pub fn new(object: &'a Value, old_object: &'a Value, request: &'a dyn Fn() -> Value) -> Inputs<'a> {
        let (namespace, params) = (Value::null(), Value::null());
        Inputs {
            object,
            old_object,
            request,
            namespace,
            params,
            more: &[],
            variables: &[],
            authorizer: None,
            host: None,
        }
    }

    /// Lends `run` an evaluator, in which each variable is computed at most once.
    pub fn with_evaluator<'e, T>(&self, run: impl FnOnce(&Evaluator<'_, '_, 'e>) -> T) -> T {
        let request = LazyCell::new(self.request);
        let input = |slot: usize| match slot {
            0 => Ok(Val::from(self.object)),
            1 => Ok(Val::from(self.old_object)),
            2 => Ok(Val::from(&*request)),
            3 => Ok(Val::from(self.namespace)),
            4 => Ok(Val::from(self.params)),
            5 | 6 if self.authorizer.is_none() => Err(EvalError::new("no such attribute(s): authorizer")),
            5 => Ok(Val::authorizer()),
            6 => Ok(Val::resource_check(requested_resource(&request))),
            _ => self.more.get(slot - 7).map(Val::from).ok_or_else(|| EvalError::new("no such attribute(s)")),
        };
        let mut activation = Activation::new(&input).with_variables(self.variables);
        if let Some(authorizer) = self.authorizer {
            activation = activation.with_authorizer(authorizer);
        }
        if let Some(host) = self.host {
            activation = activation.with_host(host);
        }
        run(&Evaluator { activation, expressions: PhantomData })
    }

    /// Evaluates the expressions in order, pays for them from `budget`, and has `read` take each result.
    pub fn evaluate<'e, T>(
        &self,
        expressions: impl IntoIterator<Item = &'e Expression>,
        budget: &mut u64,
        read: impl Fn(&Val<'_>) -> T,
    ) -> Result<Vec<Result<T, String>>, OutOfBudget> {
        self.with_evaluator(|evaluator| {
            let mut results = Vec::new();
            for expression in expressions {
                let (result, cost) = evaluator.run(expression);
                *budget = budget.checked_sub(cost).ok_or(OutOfBudget)?;
                results.push(result.map(|result| read(&result)).map_err(|cause| match expression.program {
                    Ok(_) => format!("expression '{}' resulted in error: {cause}", expression.source),
                    Err(_) => cause,
                }));
            }
            Ok(results)
        })
    }
}

/// Runs expressions that live for `'e` on inputs that live for `'a`.
pub struct Evaluator<'a, 'b, 'e> {
    activation: Activation<'a, 'b>,
    /// Tells the compiler that expressions outlive the inputs.
    expressions: PhantomData<&'a &'e Expression>,
}

impl<'a, 'e> Evaluator<'a, '_, 'e> {
    /// The result and its cost.
    pub fn run(&self, expression: &'e Expression) -> (Result<Val<'a>, String>, u64) {
        match &expression.program {
            Err(problem) => (Err(format!("compilation error: {problem}")), 0),
            Ok(program) => {
                let outcome = self.activation.eval(program);
                (outcome.result.map_err(|cause| cause.to_string()), outcome.cost)
            }
        }
    }
}

fn requested_resource(request: &Value) -> AccessRequest {
    AccessRequest {
        group: request["requestResource"]["group"].text().into(),
        resource: request["requestResource"]["resource"].text().into(),
        subresource: request["requestSubResource"].text().into(),
        namespace: request["namespace"].text().into(),
        name: request["name"].text().into(),
        ..AccessRequest::default()
    }
}

pub struct MatchConditions(Vec<Expression>);

impl MatchConditions {
    pub fn compile(scope: &Env, conditions: &Value) -> MatchConditions {
        let compile = |condition: &Value| Expression::compile(scope, condition["expression"].text(), &[Type::Bool]);
        MatchConditions(conditions.items().iter().map(compile).collect())
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// One false condition settles it, whatever became of the others.
    pub fn hold(&self, inputs: Inputs<'_>) -> Result<bool, String> {
        if self.0.is_empty() {
            return Ok(true);
        }
        let (inputs, mut budget) = (Inputs { namespace: Value::null(), ..inputs }, MATCH_CONDITIONS_BUDGET);
        let results = inputs.evaluate(&self.0, &mut budget, |it| it.as_bool()).map_err(|error| error.to_string())?;
        if results.contains(&Ok(Some(false))) {
            return Ok(false);
        }
        let errors = Vec::from_iter(results.into_iter().filter_map(Result::err));
        if errors.is_empty() { Ok(true) } else { Err(gofmt::aggregate(errors)) }
    }
}
