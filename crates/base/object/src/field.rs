//! Field paths and the errors that validation attaches to them.

use std::fmt::{self, Display};

use crate::gofmt::{self, Quoted};
use crate::{Cause, Value};

/// One request reports no more errors than this, so that a huge bad object cannot exhaust memory.
const MAX_ERRORS: usize = 10_000;
/// Nor more bytes than this, since each error may repeat a huge value.
const MAX_ERROR_BYTES: usize = 8 * 1024 * 1024;

/// A path such as `spec.containers[0].name`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct FieldPath(String);

impl FieldPath {
    pub fn new(path: impl Into<String>) -> FieldPath {
        FieldPath(path.into())
    }

    pub fn child(&self, name: &str) -> FieldPath {
        if self.0.is_empty() { FieldPath::new(name) } else { FieldPath(format!("{}.{name}", self.0)) }
    }

    pub fn index(&self, index: usize) -> FieldPath {
        FieldPath(format!("{}[{index}]", self.0))
    }

    pub fn key(&self, key: &str) -> FieldPath {
        FieldPath(format!("{}[{key}]", self.0))
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl Display for FieldPath {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(if self.0.is_empty() { "<nil>" } else { &self.0 })
    }
}

/// What an error is about: a typed view, a bare path, or a `(path, value)` pair.
pub trait Field {
    fn field_path(&self) -> FieldPath;

    /// The value to show in the message.
    fn field_value(&self) -> Value {
        Value::Null
    }
}

impl Field for FieldPath {
    fn field_path(&self) -> FieldPath {
        self.clone()
    }
}

impl Field for str {
    fn field_path(&self) -> FieldPath {
        FieldPath::new(self)
    }
}

impl<F: Field + ?Sized> Field for &F {
    fn field_path(&self) -> FieldPath {
        F::field_path(self)
    }

    fn field_value(&self) -> Value {
        F::field_value(self)
    }
}

/// The path of the first, with the second as its value.
impl<F: Field, V: Clone + Into<Value>> Field for (F, V) {
    fn field_path(&self) -> FieldPath {
        self.0.field_path()
    }

    fn field_value(&self) -> Value {
        self.1.clone().into()
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum FieldErrorKind {
    NotFound,
    Required,
    Duplicate,
    Invalid,
    NotSupported,
    Forbidden,
    TooLong,
    TooMany,
    Internal,
    TypeInvalid,
}

impl FieldErrorKind {
    /// The cause's `reason` on the wire, and the words that open its message.
    fn wording(self) -> (&'static str, &'static str) {
        match self {
            Self::NotFound => ("FieldValueNotFound", "Not found"),
            Self::Required => ("FieldValueRequired", "Required value"),
            Self::Duplicate => ("FieldValueDuplicate", "Duplicate value"),
            Self::Invalid => ("FieldValueInvalid", "Invalid value"),
            Self::NotSupported => ("FieldValueNotSupported", "Unsupported value"),
            Self::Forbidden => ("FieldValueForbidden", "Forbidden"),
            Self::TooLong => ("FieldValueTooLong", "Too long"),
            Self::TooMany => ("FieldValueTooMany", "Too many"),
            Self::Internal => ("InternalError", "Internal error"),
            Self::TypeInvalid => ("FieldValueTypeInvalid", "Invalid value"),
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct FieldError {
    pub kind: FieldErrorKind,
    pub path: FieldPath,
    /// `None` leaves the value out of the message.
    pub value: Option<Value>,
    pub detail: String,
}

impl FieldError {
    /// The message without the path.
    pub fn body(&self) -> String {
        let label = self.kind.wording().1;
        let head = match &self.value {
            None => label.into(),
            Some(Value::String(text)) => format!("{label}: {}", Quoted(text)),
            Some(Value::Float(number)) => format!("{label}: {}", gofmt::float(*number)),
            Some(other) => format!("{label}: {other}"),
        };
        if self.detail.is_empty() { head } else { format!("{head}: {}", self.detail) }
    }

    pub fn to_cause(&self) -> Cause {
        Cause { reason: self.kind.wording().0.into(), message: self.body(), field: self.path.to_string() }
    }
}

impl Display for FieldError {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}: {}", self.path, self.body())
    }
}

/// All that is wrong with an object, in the order in which it was found, and the bytes that saying so takes.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct FieldErrors(Vec<FieldError>, usize);

impl FieldErrors {
    pub fn new() -> FieldErrors {
        FieldErrors::default()
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn len(&self) -> usize {
        self.0.len()
    }

    pub fn iter(&self) -> std::slice::Iter<'_, FieldError> {
        self.0.iter()
    }

    pub fn retain(&mut self, keep: impl FnMut(&FieldError) -> bool) {
        self.0.retain(keep);
    }

    /// Replaces each detail for which `reword` has another.
    pub fn reword(&mut self, reword: impl Fn(&str) -> Option<String>) {
        for error in &mut self.0 {
            if let Some(detail) = reword(&error.detail) {
                error.detail = detail;
            }
        }
    }

    pub fn push(&mut self, error: FieldError) {
        if self.has_room() {
            self.1 += error.to_string().len();
            self.0.push(error);
        }
    }

    fn has_room(&self) -> bool {
        self.0.len() < MAX_ERRORS && self.1 < MAX_ERROR_BYTES
    }

    #[cold]
    fn add(&mut self, kind: FieldErrorKind, field: &dyn Field, detail: &dyn Display) {
        use FieldErrorKind::{Forbidden, Internal, Required, TooLong};
        if self.has_room() {
            let value = (!matches!(kind, Required | Forbidden | TooLong | Internal)).then(|| field.field_value());
            self.push(FieldError { kind, path: field.field_path(), value, detail: detail.to_string() });
        }
    }

    pub fn required(&mut self, field: impl Field, detail: impl Display) {
        self.add(FieldErrorKind::Required, &field, &detail);
    }

    pub fn invalid(&mut self, field: impl Field, detail: impl Display) {
        self.add(FieldErrorKind::Invalid, &field, &detail);
    }

    /// One error for each of the `problems` that a syntax check found.
    pub fn invalid_each(&mut self, field: impl Field, problems: impl IntoIterator<Item = impl Display>) {
        for problem in problems {
            self.add(FieldErrorKind::Invalid, &field, &problem);
        }
    }

    pub fn type_invalid(&mut self, field: impl Field, detail: impl Display) {
        self.add(FieldErrorKind::TypeInvalid, &field, &detail);
    }

    pub fn forbidden(&mut self, field: impl Field, detail: impl Display) {
        self.add(FieldErrorKind::Forbidden, &field, &detail);
    }

    pub fn duplicate(&mut self, field: impl Field) {
        self.add(FieldErrorKind::Duplicate, &field, &"");
    }

    pub fn not_found(&mut self, field: impl Field) {
        self.add(FieldErrorKind::NotFound, &field, &"");
    }

    pub fn internal(&mut self, field: impl Field, detail: impl Display) {
        self.add(FieldErrorKind::Internal, &field, &detail);
    }

    pub fn not_supported(&mut self, field: impl Field, supported: &[impl AsRef<str>]) {
        let listed = gofmt::join(supported.iter().map(|choice| Quoted(choice.as_ref())), ", ");
        let detail = if supported.is_empty() { listed } else { format!("supported values: {listed}") };
        self.add(FieldErrorKind::NotSupported, &field, &detail);
    }

    pub fn too_long(&mut self, field: impl Field, max_bytes: usize) {
        let unit = if max_bytes == 1 { "byte" } else { "bytes" };
        self.add(FieldErrorKind::TooLong, &field, &format_args!("may not be more than {max_bytes} {unit}"));
    }

    pub fn too_many(&mut self, field: impl Field, actual: usize, max_items: usize) {
        let unit = if max_items == 1 { "item" } else { "items" };
        self.add(FieldErrorKind::TooMany, &(field, actual), &format_args!("must have at most {max_items} {unit}"));
    }
}

impl Extend<FieldError> for FieldErrors {
    fn extend<I: IntoIterator<Item = FieldError>>(&mut self, errors: I) {
        errors.into_iter().for_each(|error| self.push(error));
    }
}

impl IntoIterator for FieldErrors {
    type Item = FieldError;
    type IntoIter = std::vec::IntoIter<FieldError>;

    fn into_iter(self) -> Self::IntoIter {
        self.0.into_iter()
    }
}

impl Display for FieldErrors {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&gofmt::aggregate(&self.0))
    }
}
