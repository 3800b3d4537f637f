//! Rules that the kinds with a pod template share.

use wherry_views::Int;
use wherry_views::core_v1::PodTemplateSpec;

use crate::checks::{forbid, one_of};
use crate::prelude::*;

pub(crate) const SELECTOR_MISMATCH: &str = "`selector` does not match template `labels`";

/// The pods of a `kind` that is meant to keep them running.
pub(crate) fn validate_long_running(errs: &mut FieldErrors, template: PodTemplateSpec<'_>, kind: &str) {
    one_of(errs, template.spec().restart_policy(), &["Always"]);
    forbid(
        errs,
        template.spec().active_deadline_seconds(),
        format_args!("activeDeadlineSeconds in {kind} is not Supported"),
    );
}

pub(crate) fn validate_all_not_negative<const N: usize>(errs: &mut FieldErrors, numbers: [Int<'_>; N]) {
    numbers.into_iter().for_each(|number| validate_not_negative(errs, number));
}

pub(crate) fn validate_at_most(errs: &mut FieldErrors, part: Int<'_>, whole: Int<'_>, name_of_whole: &str) {
    if part.get() > whole.get() {
        errs.invalid(part, format_args!("cannot be greater than {name_of_whole}"));
    }
}
