use std::sync::Arc;

use wherry_object::Value;

use crate::{Collection, Draft, Key, Object, Revision};

/// One conditional change.
#[derive(Clone)]
pub struct Write {
    pub collection: Collection,
    pub key: Key,
    pub expect: Expect,
    /// For a delete, the object's last state, which watchers are shown.
    pub draft: Draft,
    pub delete: bool,
    /// The draft as a tree, if that is at hand. It spares a parse where the store needs another encoding.
    pub tree: Option<Value>,
    /// Other objects of the same store that must be unchanged. Otherwise the write is a conflict.
    pub guards: Vec<Guard>,
    /// Goes ahead on a full disk although it adds bytes, because a deletion or the server's start depends on it.
    pub is_essential: bool,
}

/// That an object is stored at a revision.
#[derive(Clone)]
pub struct Guard {
    pub collection: Collection,
    pub key: Key,
    pub revision: Revision,
}

impl Guard {
    /// As far as this server has seen.
    pub fn holds(&self) -> bool {
        self.collection.get(&self.key.namespace, &self.key.name).is_some_and(|it| it.revision() == self.revision)
    }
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
        let collection = collection.clone();
        Write { collection, key, expect, draft, delete: false, tree: None, guards: Vec::new(), is_essential: false }
    }

    pub fn removing(collection: &Collection, current: &Object) -> Write {
        Write { delete: true, ..Write::putting(collection, current.key().clone(), current.to_draft(), Some(current)) }
    }

    pub fn stored(&self) -> Option<Arc<Object>> {
        self.collection.get(&self.key.namespace, &self.key.name)
    }

    pub fn check(&self, stored: Option<Revision>) -> Result<(), WriteError> {
        match (self.expect, stored) {
            (Expect::Absent, None) if !self.delete => Ok(()),
            (_, None) => Err(WriteError::Missing),
            (Expect::Absent, Some(_)) => Err(WriteError::Exists),
            (Expect::Revision(expected), Some(stored)) if expected == stored => Ok(()),
            (Expect::Revision(_), Some(_)) => Err(WriteError::Conflict),
        }
    }
}
