//! What the pipeline asks of a kind, over plain values. Built-in kinds implement the typed `Strategy` instead.

use wherry_object::{FieldErrors, Str, Value};
use wherry_patch::ResetFields;
use wherry_validation::NameRule;

use crate::Call;
use crate::table::Printer;

/// What is special about writes to one endpoint. `old` is absent on a create.
pub trait Writes: Send + Sync {
    /// Resets what this endpoint may not change, and sets what the server owns.
    fn prepare(&self, call: &Call<'_>, object: &mut Value, old: Option<&Value>);

    /// Metadata is checked by the pipeline.
    fn validate(&self, call: &Call<'_>, errs: &mut FieldErrors, object: &Value, old: Option<&Value>);

    /// Runs once the object is valid, to warn and to put it into its canonical form.
    fn conclude(&self, call: &Call<'_>, object: &mut Value, old: Option<&Value>);

    /// The fields that nobody comes to own through this endpoint.
    fn reset_fields(&self, release: wherry_release::Version) -> &ResetFields;
}

/// What is special about a stored resource.
pub trait Rules: Writes + Printer {
    fn traits(&self) -> &Traits;

    /// The stored name of a field that selectors may use, besides the name and namespace.
    fn selectable_field(&self, label: &str) -> Result<Str, String>;

    /// Kept beside the stored object, so that selecting needs no decoding.
    fn selectable_values(&self, _object: &Value) -> Vec<(&'static str, Str)> {
        Vec::new()
    }

    /// For a kind that is deleted gracefully, the seconds that this object gets.
    fn grace_period(&self, _object: &Value, _requested: Option<i64>) -> Option<i64> {
        None
    }

    /// With [`Traits::two_step_deletion`], what the first delete does besides setting the timestamp.
    fn begin_deletion(&self, _object: &mut Value) {}

    /// Whether something besides `metadata.finalizers` keeps the object.
    fn is_held(&self, _object: &Value) -> bool {
        false
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Propagation {
    Background,
    Orphan,
    /// The garbage collector's finalizers are never added.
    Unsupported,
}

#[derive(Clone, Copy)]
pub struct Traits {
    pub name: NameRule,
    /// Whether a finalizer without a domain must be one of Kubernetes' own.
    pub standard_finalizers: bool,
    /// Whether an update checks the metadata as strictly as a create.
    pub rechecks_metadata: bool,
    pub create_on_update: bool,
    /// Whether an update may leave out the `resourceVersion`.
    pub unconditional_update: bool,
    /// Whether a delete answers with the object rather than with a `Status`.
    pub returns_deleted: bool,
    pub deletes_collections: bool,
    /// Whether the first delete only marks the object, for a controller to empty it.
    pub two_step_deletion: bool,
    /// What a delete that names no propagation policy does to dependents.
    pub propagation: Propagation,
    /// The warning that such a delete gets, if any.
    pub propagation_warning: &'static str,
    pub gating: Gating,
    /// The fields of `spec` in which an empty list, though it is stored as none, makes a new generation.
    pub counts_empty_lists: &'static [&'static str],
}

/// When a write loses the fields whose feature gates are off.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Gating {
    First,
    /// So that such a field still makes a new generation.
    AfterGeneration,
    NotInSubresources,
}

impl Traits {
    pub const DEFAULT: Traits = Traits {
        name: NameRule::Subdomain,
        standard_finalizers: true,
        rechecks_metadata: true,
        create_on_update: false,
        unconditional_update: true,
        returns_deleted: false,
        deletes_collections: true,
        two_step_deletion: false,
        propagation: Propagation::Background,
        propagation_warning: "",
        gating: Gating::First,
        counts_empty_lists: &[],
    };
}
