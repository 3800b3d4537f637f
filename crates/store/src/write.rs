use crate::{Collection, Draft, Key, Revision};

/// One conditional change.
pub struct Write {
    pub collection: Collection,
    pub key: Key,
    pub expect: Expect,
    /// For a delete, the object's last state, which watchers are shown.
    pub draft: Draft,
    pub delete: bool,
}

/// What must be stored under the key for a write to go ahead.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Expect {
    Absent,
    Revision(Revision),
}

/// Why nothing was written. What a write clashed with is visible by the time that this is reported.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum WriteError {
    #[error("the object already exists")]
    Exists,
    #[error("the object does not exist")]
    Missing,
    #[error("the object has been modified")]
    Conflict,
    #[error("{0}")]
    Unavailable(String),
}

impl Write {
    pub(crate) fn check(&self, stored: Option<Revision>) -> Result<(), WriteError> {
        match (self.expect, stored) {
            (Expect::Absent, None) if !self.delete => Ok(()),
            (_, None) => Err(WriteError::Missing),
            (Expect::Absent, Some(_)) => Err(WriteError::Exists),
            (Expect::Revision(expected), Some(stored)) if expected == stored => Ok(()),
            (Expect::Revision(_), Some(_)) => Err(WriteError::Conflict),
        }
    }
}
