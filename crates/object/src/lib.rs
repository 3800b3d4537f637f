//! The value tree that every object is made of, and the API's plain data types. Knows no kind.
//!
//! Invariant: a [`Map`] is sorted by key and holds no key twice, so equal trees encode to equal bytes.
//! Invariant: clones share structure, and a write copies only the nodes above what it changes.

mod field;
pub mod formats;
pub mod gofmt;
pub mod json;
mod macros;
mod map;
mod metadata;
pub mod names;
pub mod net;
mod quantity;
pub mod selector;
mod status;
pub mod time;
mod value;
pub mod yaml;

pub use field::{Field, FieldError, FieldErrorKind, FieldErrors, FieldPath};
pub use map::Map;
pub use quantity::{Quantity, QuantityError, QuantityFormat};
pub use status::{Cause, GroupResource, Reason, Status};
pub use value::{List, Str, Value};

/// Like `format!`, but short results need no allocation.
pub use smol_str::format_smolstr as format_str;
