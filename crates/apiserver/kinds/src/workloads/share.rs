//! A number of pods, given as a count or as a percentage.

use wherry_views::IntOrText;

use crate::prelude::*;

/// The count or the percentage. What is neither reads as zero.
pub(crate) fn magnitude(share: IntOrText<'_>) -> i64 {
    match share.as_str() {
        Some(text) => percentage(text).or(text.parse().ok()).unwrap_or(0),
        None => share.as_int().unwrap_or(0),
    }
}

fn percentage(text: &str) -> Option<i64> {
    text.strip_suffix('%').filter(|_| names::percent(text).is_empty()).map(|digits| digits.parse().unwrap_or(i64::MAX))
}

pub(crate) fn validate_share(errs: &mut FieldErrors, share: IntOrText<'_>) {
    match share.as_str() {
        Some(text) => errs.invalid_each(share, names::percent(text)),
        None if magnitude(share) < 0 => errs.invalid(share, NOT_NEGATIVE),
        None => {}
    }
}

pub(crate) fn validate_share_of_whole(errs: &mut FieldErrors, share: IntOrText<'_>) {
    validate_share(errs, share);
    if share.as_str().and_then(percentage).is_some_and(|percent| percent > 100) {
        errs.invalid(share, "must not be greater than 100%");
    }
}
