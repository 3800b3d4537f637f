use wherry_object::{FieldErrors, names};
use wherry_views::meta_v1::{LabelSelector, LabelSelectorRequirement};
use wherry_views::{MapOf, Text};

const MAX_ANNOTATION_BYTES: usize = 256 * 1024;

pub fn validate_labels<'a>(errs: &mut FieldErrors, labels: MapOf<'a, Text<'a>>) {
    for (key, value) in labels.iter() {
        errs.invalid_each((labels, key), names::qualified_name(key));
        errs.invalid_each((labels, value.get()), names::label_value(value.get()));
    }
}

pub fn validate_annotations<'a>(errs: &mut FieldErrors, annotations: MapOf<'a, Text<'a>>) {
    let mut bytes = 0;
    for (key, value) in annotations.iter() {
        // Unlike a label's key, an annotation's may have capitals in its domain.
        if !names::qualified_name(key).is_empty() {
            errs.invalid_each((annotations, key), names::qualified_name(&key.to_lowercase()));
        }
        bytes += key.len() + value.get().len();
    }
    if bytes > MAX_ANNOTATION_BYTES {
        errs.too_long(annotations, MAX_ANNOTATION_BYTES);
    }
}

/// What a selector may get away with, because the object was stored that way.
#[derive(Clone, Copy, Default)]
pub struct SelectorLeniency {
    pub invalid_values: bool,
    pub unknown_operators: bool,
}

pub fn validate_label_selector(errs: &mut FieldErrors, selector: LabelSelector<'_>, leniency: SelectorLeniency) {
    validate_labels(errs, selector.match_labels());
    selector
        .match_expressions()
        .iter()
        .for_each(|requirement| validate_selector_requirement(errs, requirement, leniency));
}

pub fn validate_selector_requirement(
    errs: &mut FieldErrors,
    requirement: LabelSelectorRequirement<'_>,
    leniency: SelectorLeniency,
) {
    validate_selector_operator(errs, requirement, leniency);
    errs.invalid_each(requirement.key(), names::qualified_name(requirement.key().get()));
    if !leniency.invalid_values {
        requirement.values().iter().for_each(|value| errs.invalid_each(value, names::label_value(value.get())));
    }
}

/// Whether a requirement has values if, and only if, its operator takes some.
pub fn validate_selector_operator(
    errs: &mut FieldErrors,
    requirement: LabelSelectorRequirement<'_>,
    leniency: SelectorLeniency,
) {
    let values = requirement.values();
    match requirement.operator().get() {
        "In" | "NotIn" if values.is_empty() => {
            errs.required(values, "must be specified when `operator` is 'In' or 'NotIn'")
        }
        "Exists" | "DoesNotExist" if !values.is_empty() => {
            errs.forbidden(values, "may not be specified when `operator` is 'Exists' or 'DoesNotExist'");
        }
        "In" | "NotIn" | "Exists" | "DoesNotExist" => {}
        _ if leniency.unknown_operators => {}
        _ => errs.invalid(requirement.operator(), "not a valid selector operator"),
    }
}
