//! Checks of the types that all kinds share.

mod conditions;
mod labels;
mod metadata;
mod name_rule;
mod webhook;

pub use name_rule::NameRule;

use wherry_object::FieldErrors;
use wherry_views::{Int, View};

pub use conditions::validate_conditions;
pub use labels::{
    SelectorLeniency, validate_annotations, validate_label_selector, validate_labels, validate_selector_operator,
    validate_selector_requirement,
};
pub use metadata::{MAX_MANAGER_LENGTH, validate_field_manager, warn_about_finalizers};
pub use metadata::{is_standard_finalizer, validate_finalizer_name, validate_metadata, validate_metadata_update};
pub use webhook::{validate_service_address, validate_webhook_client};

pub const NOT_NEGATIVE: &str = "must be greater than or equal to 0";
pub const IMMUTABLE: &str = "field is immutable";

pub fn validate_not_negative(errs: &mut FieldErrors, number: Int<'_>) {
    if number.get() < 0 {
        errs.invalid(number, NOT_NEGATIVE);
    }
}

pub fn validate_immutable<'a, 'b>(errs: &mut FieldErrors, new: impl View<'a>, old: impl View<'b>) {
    if !new.same_as(old) {
        errs.invalid(new, IMMUTABLE);
    }
}
