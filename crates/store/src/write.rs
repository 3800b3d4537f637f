use wherry_object::Value;

use crate::{Collection, Draft, Key, Object, Revision};

/// One conditional change.
pub struct Write {
    pub collection: Collection,
    pub key: Key,
    pub expect: Expect,
    /// For a delete, the object's last state, which watchers are shown.
    pub draft: Draft,
    pub delete: bool,
    /// The draft as a tree, if that is at hand. It spares a parse where the store needs another encoding.
    pub tree: Option<Value>,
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
    /// On a shared store, the write may yet have taken effect.
    #[error("{0}")]
    Unavailable(String),
}

impl Write {
    /// Stores the draft in place of `current`, or as a new object.
    pub fn putting(collection: &Collection, key: Key, draft: Draft, current: Option<&Object>) -> Write {
        let expect = current.map_or(Expect::Absent, |current| Expect::Revision(current.revision()));
        Write { collection: collection.clone(), key, expect, draft, delete: false, tree: None }
    }

    pub fn removing(collection: &Collection, current: &Object) -> Write {
        Write { delete: true, ..Write::putting(collection, current.key().clone(), current.to_draft(), Some(current)) }
    }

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
