use std::fmt::Display;
use std::sync::Arc;

use wherry_budget::Exhausted;

/// Why an evaluation failed, in upstream's words.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("{}", .0.message)]
pub struct EvalError(Arc<Failure>);

#[derive(Debug, PartialEq)]
struct Failure {
    message: String,
    is_cancelled: bool,
}

impl From<Exhausted> for EvalError {
    fn from(exhausted: Exhausted) -> EvalError {
        EvalError::cancelled(&exhausted.to_string())
    }
}

const NO_SUCH_OVERLOAD: &str = "no such overload";

impl EvalError {
    #[cold]
    pub fn new(message: impl Display) -> EvalError {
        EvalError(Arc::new(Failure { message: message.to_string(), is_cancelled: false }))
    }

    /// An argument has a type that the function does not take. The evaluator adds the function and the types.
    #[cold]
    pub fn no_such_overload() -> EvalError {
        EvalError::new(NO_SUCH_OVERLOAD)
    }

    #[cold]
    pub(crate) fn cancelled(cause: &str) -> EvalError {
        EvalError(Arc::new(Failure { message: format!("operation cancelled: {cause}"), is_cancelled: true }))
    }

    pub fn message(&self) -> &str {
        &self.0.message
    }

    /// Whether the evaluation passed its cost limit or another bound.
    pub fn is_cancelled(&self) -> bool {
        self.0.is_cancelled
    }

    pub fn is_no_such_overload(&self) -> bool {
        self.0.message.starts_with(NO_SUCH_OVERLOAD)
    }
}
