//! Small checks that the rules of many kinds are made of. None allocates unless it finds an error.

mod paths;
mod seen;

use std::fmt::Display;

use wherry_object::{Field, FieldError, FieldErrorKind, FieldErrors, names, net};
use wherry_views::{Int, ListOf, Text, View};

pub(crate) use paths::{report_under, under};
pub(crate) use seen::Seen;

/// One of the checks in [`names`].
pub(crate) type Syntax = fn(&str) -> Vec<String>;

/// Whether the text is there. Reports it if not.
pub(crate) fn require(errs: &mut FieldErrors, text: Text<'_>) -> bool {
    if text.is_empty() {
        errs.required(text, "");
    }
    !text.is_empty()
}

pub(crate) fn require_all<const N: usize>(errs: &mut FieldErrors, texts: [Text<'_>; N]) {
    for text in texts {
        require(errs, text);
    }
}

pub(crate) fn well_formed(errs: &mut FieldErrors, text: Text<'_>, syntax: Syntax) {
    errs.invalid_each(text, syntax(text.get()));
}

pub(crate) fn require_well_formed(errs: &mut FieldErrors, text: Text<'_>, syntax: Syntax) {
    if require(errs, text) {
        well_formed(errs, text, syntax);
    }
}

pub(crate) fn empty_or_well_formed(errs: &mut FieldErrors, text: Text<'_>, syntax: Syntax) {
    if !text.is_empty() {
        well_formed(errs, text, syntax);
    }
}

pub(crate) fn unset_or_well_formed(errs: &mut FieldErrors, text: Text<'_>, syntax: Syntax) {
    if text.is_set() {
        well_formed(errs, text, syntax);
    }
}

pub(crate) fn one_of(errs: &mut FieldErrors, text: Text<'_>, choices: &[&str]) {
    if !choices.contains(&text.get()) {
        errs.not_supported(text, choices);
    }
}

pub(crate) fn require_one_of(errs: &mut FieldErrors, text: Text<'_>, choices: &[&str]) {
    if require(errs, text) {
        one_of(errs, text, choices);
    }
}

pub(crate) fn unset_or_one_of(errs: &mut FieldErrors, text: Text<'_>, choices: &[&str]) {
    if text.is_set() {
        one_of(errs, text, choices);
    }
}

/// Reports each text that is not empty and came before.
pub(crate) fn distinct<'a>(errs: &mut FieldErrors, texts: impl Iterator<Item = Text<'a>>) {
    let mut seen = Seen::new();
    texts.filter(|text| !text.is_empty() && !seen.insert(text.get())).for_each(|text| errs.duplicate(text));
}

pub(crate) fn within(errs: &mut FieldErrors, number: Int<'_>, min: i64, max: i64) {
    errs.invalid_each(number, names::in_range(number.get(), min, max));
}

/// Whether the list is short enough. Reports it if not.
pub(crate) fn limit_items<'a, T: View<'a>>(errs: &mut FieldErrors, list: ListOf<'a, T>, most: usize) -> bool {
    if list.len() > most {
        errs.too_many(list, list.len(), most);
    }
    list.len() <= most
}

pub(crate) fn limit_bytes(errs: &mut FieldErrors, text: Text<'_>, most: usize) {
    if text.get().len() > most {
        errs.too_long(text, most);
    }
}

pub(crate) fn require_domain_prefixed_path(errs: &mut FieldErrors, text: Text<'_>) {
    match text.get().split_once('/').filter(|(domain, path)| !domain.is_empty() && !path.is_empty()) {
        None if text.is_empty() => errs.required(text, ""),
        None => errs.invalid(text, "must be a domain-prefixed path (such as \"acme.io/foo\")"),
        Some((domain, path)) => {
            errs.invalid_each((text, domain), names::dns1123_subdomain(domain));
            if !path.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"/-._~%!$&'()*+,;=:".contains(&byte)) {
                errs.invalid((text, path), names::regex_error("Invalid path", r"[A-Za-z0-9/\-._~%!$&'()*+,;=:]+", &[]));
            }
        }
    }
}

pub(crate) fn forbid<'a>(errs: &mut FieldErrors, field: impl View<'a>, why: impl Display) {
    if field.is_set() {
        errs.forbidden(field, why);
    }
}

/// For a field whose value is too large to show.
pub(crate) fn invalid_as_a_whole(errs: &mut FieldErrors, field: impl Field, why: impl Display) {
    errs.push(FieldError {
        kind: FieldErrorKind::Invalid,
        path: field.field_path(),
        value: None,
        detail: why.to_string(),
    });
}

/// An address in a field that is older than strict parsing, so leading zeros pass.
pub(crate) fn legacy_ip(text: &str) -> Vec<String> {
    match net::parse_ip_sloppy(text) {
        Some(_) => Vec::new(),
        None => vec!["must be a valid IP address, (e.g. 10.9.8.7 or 2001:db8::ffff)".into()],
    }
}
