//! Warnings that several kinds give.

use wherry_object::gofmt::{self, Quoted};
use wherry_object::{Field, Value, names};
use wherry_registry::Call;
use wherry_views::{Amount, View};

pub(crate) fn warn(call: &Call<'_>, field: impl Field, what: impl std::fmt::Display) {
    call.warn(format!("{}: {what}", field.field_path()));
}

/// `usage` is what the object's name becomes part of.
pub(crate) fn warn_about_name(call: &Call<'_>, object: &Value, usage: &str) {
    let problems = names::dns1123_label(object.name());
    if !problems.is_empty() {
        let problems = gofmt::slice(problems);
        call.warn(format!("metadata.name: this is used in {usage}, which can result in surprising behavior; a DNS label is recommended: {problems}"));
    }
}

pub(crate) fn warn_about_fractional_bytes(call: &Call<'_>, amount: Option<Amount<'_>>) {
    let may_be_fraction = |amount: &Amount<'_>| amount.raw().text().contains(['m', 'u', 'n', '.', 'e']);
    if let Some(amount) = amount.filter(may_be_fraction).filter(|amount| amount.get().milli_value() % 1000 != 0) {
        warn(
            call,
            amount,
            format_args!("fractional byte value {} is invalid, must be an integer", Quoted(amount.raw().text())),
        );
    }
}
