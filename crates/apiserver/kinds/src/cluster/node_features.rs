//! The features that a kubelet declares.

use crate::prelude::*;

const MAX_NAME_LENGTH: usize = 253;
const FORM: &str = "must start with an UpperCamelCase segment, with subsequent segments separated by '/' (e.g., MyFeature or MyFeature/mySubFeature), and contain only alphanumeric characters and slashes";

pub(super) fn validate_declared_features<'a>(errs: &mut FieldErrors, features: ListOf<'a, Text<'a>>) {
    let mut previous = None;
    for feature in features.iter() {
        let name = feature.get();
        match previous.replace(name) {
            Some(previous) if previous == name => errs.duplicate(feature),
            Some(previous) if previous > name => errs.invalid(feature, "list must be sorted alphabetically"),
            _ => {}
        }
        let is_segment = |segment: &str| {
            segment.starts_with(|it: char| it.is_ascii_alphabetic())
                && segment.bytes().all(|it| it.is_ascii_alphanumeric())
        };
        if name.len() > MAX_NAME_LENGTH {
            let problem = names::max_len_error(MAX_NAME_LENGTH);
            errs.invalid(feature, format_args!("invalid feature name {}: {problem}", Quoted(name)));
        } else if !name.starts_with(|it: char| it.is_ascii_uppercase()) || !name.split('/').all(is_segment) {
            errs.invalid(feature, format_args!("invalid feature name {}: {FORM}", Quoted(name)));
        }
    }
}
