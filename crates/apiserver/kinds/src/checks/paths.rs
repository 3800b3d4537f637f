//! For errors that upstream reports at a path other than the field's own.

use wherry_object::{Field, FieldError, FieldErrors, FieldPath};

/// A path below `parent` that is rendered only for an error.
#[derive(Clone, Copy)]
pub(crate) struct Under<F>(F, &'static str);

pub(crate) fn under<F: Field>(parent: F, name: &'static str) -> Under<F> {
    Under(parent, name)
}

impl<F: Field> Field for Under<F> {
    fn field_path(&self) -> FieldPath {
        self.0.field_path().child(self.1)
    }
}

/// Runs `check`, and moves what it finds at or below `actual` to the same place below `reported`.
pub(crate) fn report_under(
    errs: &mut FieldErrors,
    actual: impl Field,
    reported: impl Field,
    check: impl FnOnce(&mut FieldErrors),
) {
    let mut found = FieldErrors::new();
    check(&mut found);
    if !found.is_empty() {
        relocate(errs, found, &actual.field_path(), &reported.field_path());
    }
}

#[cold]
fn relocate(errs: &mut FieldErrors, found: FieldErrors, actual: &FieldPath, reported: &FieldPath) {
    errs.extend(found.into_iter().map(|error| match error.path.as_str().strip_prefix(actual.as_str()) {
        Some(rest) => FieldError { path: FieldPath::new([reported.as_str(), rest].concat()), ..error },
        None => error,
    }));
}
