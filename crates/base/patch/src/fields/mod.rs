//! Sets of fields, and the walks over an object and its schema that make and use them.

mod check;
mod collect;
mod compare;
mod element;
mod layout;
mod merge;
mod read;
mod remove;
mod reset;
mod set;

pub(crate) use check::{Duplicates, check_types};
pub(crate) use collect::applied_fields;
pub(crate) use compare::{Comparison, are_equal, compare};
pub(crate) use element::Element;
pub(crate) use layout::{with_atomic_fields_whole, with_named_parents};
pub(crate) use merge::merge;
pub(crate) use read::read_field_set;
pub(crate) use remove::remove_fields;
pub use reset::ResetFields;
pub(crate) use set::FieldSet;
