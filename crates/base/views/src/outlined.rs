//! What the views of an outline are made of. A crate declares those with [`views!`](crate::views) in its build script.
//!
//! Such kinds have no zero-value rules: a slot holds what is written to it.

use wherry_object::{Str, Value};
use wherry_schema::{Field, Link, Omit, Schema, Shape};

/// The names of all fields of an outline. The second reference keeps a field path one word smaller.
pub type Names = &'static &'static [Str];

pub static ANY: Schema = Schema::of(Shape::Any);

/// `omit` says whether a field that is cleared is left out or written as null.
pub const fn field(name: &'static str, omit: Omit) -> Field {
    Field {
        name: Str::new_static(name),
        schema: Link::Static(&ANY),
        position: 0,
        omit,
        default: Value::Null,
        required: false,
        allowed: &[],
        patch_strategy: "",
        patch_merge_key: "",
        extensions: "",
        gate: None,
    }
}
