//! The value tree that every object is made of, and the API's plain data types. Knows no kind.
//!
//! Invariant: a [`Map`] is sorted by key and holds no key twice, so equal trees encode to equal bytes.
//! Invariant: clones share structure, and a write copies only the nodes above what it changes.

mod changes;
pub mod cron;
mod field;
pub mod formats;
pub mod gofmt;
pub mod image;
pub mod json;
mod macros;
mod map;
mod metadata;
pub mod names;
pub mod net;
mod quantity;
pub mod selector;
mod status;
mod string;
pub mod time;
mod uid;
mod value;
pub mod yaml;

pub use changes::{Change, changes};
pub use field::{Field, FieldError, FieldErrorKind, FieldErrors, FieldPath};
pub use map::Map;
pub use quantity::{Quantity, QuantityError, QuantityFormat};
pub use status::{Cause, GroupResource, Reason, Status};
pub use string::Str;
pub use uid::new_uid;
pub use value::{List, Value};
