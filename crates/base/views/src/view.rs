use wherry_object::{Field, FieldPath, Value};
use wherry_schema::{Schema, same_meaning};

use crate::path::Path;
use crate::{FIELD_NAMES, outlined};

/// A place in a tree: what is there, null if nothing is, and the way to it.
#[derive(Clone, Copy)]
pub struct Node<'a> {
    pub(crate) value: &'a Value,
    pub(crate) path: Path<'a>,
}

impl<'a> Node<'a> {
    /// Always inline, so that the path is worked out only where an error may need it.
    #[inline(always)]
    pub(crate) fn field(self, step: u16) -> Node<'a> {
        Node { value: self.value.member(&FIELD_NAMES[usize::from(step)]), path: self.path.push(step) }
    }

    /// The field whose name is at `step` in an outline's own table.
    #[doc(hidden)]
    #[inline]
    pub fn outlined_field(self, names: outlined::Names, step: u16) -> Node<'a> {
        Node { value: self.value.member(&names[usize::from(step)]), path: self.path.push_outlined(names, step) }
    }

    #[doc(hidden)]
    #[inline]
    pub fn field_path(&self) -> FieldPath {
        self.path.render()
    }
}

pub trait View<'a>: Copy + Field {
    /// For a list or map, the schema of its members.
    fn schema() -> &'static Schema;

    fn wrap(node: Node<'a>) -> Self;

    fn into_node(self) -> Node<'a>;

    /// A view with an empty path.
    #[inline]
    fn of(value: &'a Value) -> Self {
        Self::wrap(Node { value, path: Path::new(None) })
    }

    #[inline]
    fn raw(self) -> &'a Value {
        self.into_node().value
    }

    /// Whether the field is present: a pointer that is not nil, or an `omitempty` value that is not zero.
    #[inline]
    fn is_set(self) -> bool {
        !self.raw().is_null()
    }

    /// Whether the field is absent, empty, 0 or false.
    #[inline]
    fn is_zero(self) -> bool {
        self.raw().is_zero()
    }

    #[inline]
    fn if_set(self) -> Option<Self> {
        self.is_set().then_some(self)
    }

    /// The same value under another path, for where upstream reports one that is not the field's own.
    fn at(self, path: &'a FieldPath) -> Self {
        Self::wrap(Node { value: self.raw(), path: Path::new(Some(path)) })
    }

    /// The same value as another type with the same fields, such as an ephemeral container as a container.
    #[inline]
    fn cast<T: View<'a>>(self) -> T {
        T::wrap(self.into_node())
    }

    /// Upstream's semantic equality, in which a nil pointer also differs from a pointer to zero.
    fn same_as<'b>(self, other: impl View<'b>) -> bool {
        self.is_set() == other.is_set() && same_meaning(Self::schema(), self.raw(), other.raw())
    }
}
