use std::sync::Arc;

use wherry_object::Value;

use crate::Object;

/// An object in an answer.
#[derive(Clone)]
pub enum Item {
    /// The stored bytes, which go out as they are.
    Stored(Arc<Object>),
    Tree(Value),
}

impl Item {
    pub fn to_value(&self) -> Value {
        match self {
            Item::Stored(object) => object.parse(),
            Item::Tree(value) => value.clone(),
        }
    }
}
