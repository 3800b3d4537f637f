use wherry_object::{Reason, Status, Value};

use crate::go_value;

/// Why a patch failed. Displays as the bare cause.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum PatchError {
    /// The patch is not of the form that its type requires.
    #[error("{0}")]
    Malformed(String),
    /// The patch asks for more operations, depth or work than a request may.
    #[error("{0}")]
    TooLarge(String),
    /// The patch is well formed, but does not fit this target.
    #[error("{0}")]
    Inapplicable(String),
    /// The `test` operation of a JSON patch found another value.
    #[error("testing value {path} failed: test failed")]
    TestFailed { path: String },
    /// A strategic merge failed in a way that kube-apiserver does not classify.
    #[error("{0}")]
    Unmergeable(String),
}

impl From<PatchError> for Status {
    fn from(error: PatchError) -> Status {
        match error {
            PatchError::Malformed(cause) => Status::bad_request(cause),
            PatchError::TooLarge(cause) => Status::too_large(cause),
            PatchError::Inapplicable(_) | PatchError::TestFailed { .. } => {
                Status::new(Reason::Invalid, "the server rejected our request due to an error in our request")
                    .retry_after(0)
            }
            PatchError::Unmergeable(cause) => Status::unclassified(cause),
        }
    }
}

/// Go's complaint that `value` does not fit `destination`, such as `value of type string`.
pub(crate) fn cannot_unmarshal(value: &Value, destination: &str) -> String {
    format!("json: cannot unmarshal {} into Go {destination}", value.type_name())
}

/// Go's complaint that `found` is not of the type of `example`.
pub(crate) fn wrong_type(example: &Value, found: &Value) -> PatchError {
    let found = if found.is_null() { "%!s(<nil>)" } else { go_value::type_name(found) };
    PatchError::Unmergeable(format!("expected a {}, but received a {found}", go_value::type_name(example)))
}

/// The steps that a patch may still take. Bounds patches that return to one large container again and again.
pub(crate) struct Budget(pub usize);

impl Budget {
    pub fn spend(&mut self, steps: usize) -> Result<(), PatchError> {
        let refusal = || PatchError::TooLarge("the patch rewrites large lists or maps too many times".into());
        self.0 = self.0.checked_sub(steps).ok_or_else(refusal)?;
        Ok(())
    }
}
