use std::marker::PhantomData;

use wherry_object::{Str, Value};
use wherry_schema::{Schema, same_meaning};

use crate::{Node, Text, View};

#[derive(Clone, Copy)]
pub struct ListOf<'a, T>(Node<'a>, PhantomData<T>);

#[derive(Clone, Copy)]
pub struct MapOf<'a, T>(Node<'a>, PhantomData<T>);

field_of_view!(ListOf<T>, Value::Null);
field_of_view!(MapOf<T>, Value::Null);

impl<'a, T: View<'a>> ListOf<'a, T> {
    #[inline]
    pub fn len(self) -> usize {
        self.raw().items().len()
    }

    #[inline]
    pub fn is_empty(self) -> bool {
        self.len() == 0
    }

    /// Past the end, a view that is not set.
    #[inline]
    pub fn item(self, index: usize) -> T {
        T::wrap(Node { value: &self.0.value[index], path: self.0.path.index(index) })
    }

    #[inline]
    pub fn iter(self) -> impl ExactSizeIterator<Item = T> + DoubleEndedIterator + Clone {
        (0..self.len()).map(move |index| self.item(index))
    }
}

impl<'a> ListOf<'a, Text<'a>> {
    pub fn texts(self) -> impl ExactSizeIterator<Item = &'a str> + Clone {
        self.raw().items().iter().map(Value::text)
    }

    pub fn contains(self, wanted: &str) -> bool {
        self.texts().any(|text| text == wanted)
    }
}

impl<'a, T: View<'a>> MapOf<'a, T> {
    #[inline]
    pub fn len(self) -> usize {
        self.raw().entries().len()
    }

    #[inline]
    pub fn is_empty(self) -> bool {
        self.len() == 0
    }

    pub fn contains_key(self, key: &str) -> bool {
        self.raw().entries().contains_key(key)
    }

    pub fn get(self, key: &str) -> Option<T> {
        let entries = self.raw().entries().as_slice();
        let at = entries.binary_search_by(|(name, _)| name.as_str().cmp(key)).ok()?;
        Some(self.member(&entries[at]))
    }

    /// Sorted by key.
    #[inline]
    pub fn iter(self) -> impl ExactSizeIterator<Item = (&'a str, T)> + Clone {
        self.raw().entries().as_slice().iter().map(move |entry| (entry.0.as_str(), self.member(entry)))
    }

    #[inline]
    fn member(self, (key, value): &'a (Str, Value)) -> T {
        T::wrap(Node { value, path: self.0.path.key(key) })
    }
}

impl<'a, T: View<'a>> View<'a> for ListOf<'a, T> {
    fn schema() -> &'static Schema {
        T::schema()
    }

    #[inline]
    fn wrap(node: Node<'a>) -> Self {
        ListOf(node, PhantomData)
    }

    #[inline]
    fn into_node(self) -> Node<'a> {
        self.0
    }

    fn same_as<'b>(self, other: impl View<'b>) -> bool {
        let (left, right) = (self.raw().items(), other.raw().items());
        left.len() == right.len() && left.iter().zip(right).all(|(a, b)| same_meaning(T::schema(), a, b))
    }
}

impl<'a, T: View<'a>> View<'a> for MapOf<'a, T> {
    fn schema() -> &'static Schema {
        T::schema()
    }

    #[inline]
    fn wrap(node: Node<'a>) -> Self {
        MapOf(node, PhantomData)
    }

    #[inline]
    fn into_node(self) -> Node<'a> {
        self.0
    }

    fn same_as<'b>(self, other: impl View<'b>) -> bool {
        let (left, right) = (self.raw().entries(), other.raw().entries());
        left.len() == right.len()
            && left.iter().zip(right).all(|(a, b)| a.0 == b.0 && same_meaning(T::schema(), a.1, b.1))
    }
}
