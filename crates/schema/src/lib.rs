//! One schema type for built-in and custom kinds, and the codecs that it drives. Knows nothing of storage or HTTP.
//!
//! Invariant: an object that has passed [`normalize`] is the tree that Go's JSON encoding of it would give.

mod model;

pub use model::{Field, Link, ListSchema, ListType, ObjectSchema, Omit, Schema, Shape, Wire};
