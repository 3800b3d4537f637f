/// Why a policy gives no answer. Displays as the bare cause.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum EvaluationError {
    /// A match condition of the policy, or of an exception to it, cannot be evaluated.
    #[error("{0}")]
    Condition(String),
    #[error("{0}")]
    Other(String),
}

impl From<String> for EvaluationError {
    fn from(cause: String) -> EvaluationError {
        EvaluationError::Other(cause)
    }
}
