//! One schema type for built-in and custom kinds, and the codecs that it drives. Knows nothing of storage or HTTP.
//!
//! Invariant: an object that has passed [`normalize`] is the tree that Go's JSON encoding of it would give.
//! `tests/main.rs` checks both codecs against Go's bytes, for every field of every built-in kind.

pub mod builtin;
mod equality;
mod gated;
pub mod json;
mod lacking;
mod model;
mod normalize;
pub mod protobuf;
mod scalars;
mod spellings;

pub use equality::same_meaning;
pub use gated::GatedFields;
pub use lacking::first_lacking_field;
pub use model::{Field, Link, ListSchema, ListType, ObjectSchema, Omit, Schema, Shape, Wire};
pub use normalize::{DecodeError, Numbers, normalize, settle, zero_value};
pub use scalars::{decode_bytes, encode_bytes};
pub use spellings::Spellings;
