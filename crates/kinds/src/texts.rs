//! Small checks that many kinds phrase alike.

use std::collections::HashSet;

use crate::prelude::*;

pub(crate) const POSITIVE: &str = "must be greater than 0";

/// Reports a value that is not among the `choices`.
pub(crate) fn validate_choice(errs: &mut FieldErrors, text: Text<'_>, choices: &[&str]) {
    if !choices.contains(&text.get()) {
        errs.not_supported(text, choices);
    }
}

/// Requires a text, and then holds it to `rule`.
pub(crate) fn validate_required(errs: &mut FieldErrors, text: Text<'_>, rule: fn(&str) -> Vec<String>) {
    if text.is_empty() { errs.required(text, "") } else { errs.invalid_each(text, rule(text.get())) }
}

/// Reports each non-empty text that came before.
pub(crate) fn validate_distinct<'a>(errs: &mut FieldErrors, texts: impl Iterator<Item = Text<'a>>) {
    let mut seen = HashSet::new();
    texts.filter(|text| !text.is_empty() && !seen.insert(text.get())).for_each(|text| errs.duplicate(text));
}
