use std::fmt::Display;
use std::sync::Arc;

use wherry_budget::Exhausted;

/// Why an evaluation failed, in upstream's words.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("{}", .0.message)]
pub struct EvalError(Arc<Failure>);

#[derive(Debug, PartialEq)]
struct Failure {
    cause: Cause,
    message: String,
}

#[derive(Debug, PartialEq)]
enum Cause {
    NoSuchOverload,
    Cancelled,
    Other,
}

impl From<Exhausted> for EvalError {
    fn from(exhausted: Exhausted) -> EvalError {
        EvalError::cancelled(&exhausted.to_string())
    }
}

impl EvalError {
    fn with_cause(cause: Cause, message: impl Display) -> EvalError {
        EvalError(Arc::new(Failure { cause, message: message.to_string() }))
    }

    #[cold]
    pub fn new(message: impl Display) -> EvalError {
        EvalError::with_cause(Cause::Other, message)
    }

    /// An argument has a type that the function does not take. The evaluator adds the function and the types.
    #[cold]
    pub fn no_such_overload() -> EvalError {
        EvalError::with_cause(Cause::NoSuchOverload, "no such overload")
    }

    #[cold]
    pub(crate) fn no_such_overload_of(call: impl Display) -> EvalError {
        EvalError::with_cause(Cause::NoSuchOverload, format_args!("no such overload: {call}"))
    }

    #[cold]
    pub(crate) fn cancelled(cause: &str) -> EvalError {
        EvalError::with_cause(Cause::Cancelled, format_args!("operation cancelled: {cause}"))
    }

    /// A string does not spell a value of the type `target`.
    #[cold]
    pub(crate) fn unreadable(target: &str) -> EvalError {
        EvalError::new(format_args!("type conversion error from 'string' to '{target}'"))
    }

    pub fn message(&self) -> &str {
        &self.0.message
    }

    /// Whether the evaluation passed its cost limit or another bound.
    pub fn is_cancelled(&self) -> bool {
        self.0.cause == Cause::Cancelled
    }

    pub fn is_no_such_overload(&self) -> bool {
        self.0.cause == Cause::NoSuchOverload
    }
}
