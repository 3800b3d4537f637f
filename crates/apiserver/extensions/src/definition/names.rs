use wherry_object::{Field, FieldErrors, names};
use wherry_views::apiextensions_v1::CustomResourceDefinitionNames;

/// Reports all that is wrong with a label as one error.
pub(super) fn validate_label(errs: &mut FieldErrors, field: impl Field, label: &str, preface: &str) {
    let problems = names::dns1035_label(label);
    if !problems.is_empty() {
        errs.invalid(field, format_args!("{preface}{}", problems.join(",")));
    }
}

/// Checks the names that are given. Whether they must be is the caller's matter.
pub(super) fn validate(errs: &mut FieldErrors, names: CustomResourceDefinitionNames<'_>) {
    let given = [names.plural(), names.singular()].into_iter().filter(|name| !name.is_empty());
    for name in given.chain(names.short_names().iter()).chain(names.categories().iter()) {
        validate_label(errs, name, name.get(), "");
    }
    for kind in [names.kind(), names.list_kind()].into_iter().filter(|kind| !kind.is_empty()) {
        validate_label(errs, kind, &kind.get().to_lowercase(), "may have mixed case, but should otherwise match: ");
    }
    if !names.kind().is_empty() && names.kind() == names.list_kind().get() {
        errs.invalid(names.list_kind(), "kind and listKind may not be the same");
    }
}
