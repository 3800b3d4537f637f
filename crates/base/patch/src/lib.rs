//! The four kinds of patch, and the record of who owns which field. Knows nothing of storage, HTTP or kinds.
//!
//! Invariant: no input is changed, and a result shares with its target whatever the patch left alone.
//! Invariant: work is near linear in the size of the input, or the patch is refused as too large.
//! Invariant: after a write, a field that it changed is owned by nobody but its writer.
//! `tests/it/recorded.rs` holds the answers to kube-apiserver's, and `tests/it/properties.rs` the rest.

mod error;
mod fields;
mod go_value;
mod json_patch;
mod managed;
mod merge_patch;
mod overlay;
mod strategic;
mod three_way;

pub use error::PatchError;
pub use fields::ResetFields;
pub use json_patch::{json_patch, json_patch_unknown_fields};
pub use managed::{
    FieldManager, OneVersion, ScaleOwnership, Versions, ignore_timestamp_only_changes, managed_fields_are_valid,
};
pub use merge_patch::merge_patch;
pub use overlay::overlay;
pub use strategic::strategic_merge;
pub use three_way::three_way_patch;
