use itertools::Itertools;
use wherry_object::{Map, Str, Value};

use super::element::field_key;

/// Marks a field that is in the set along with some of its children. It sorts before every other key.
pub(super) const SELF: &str = ".";

/// A set of paths at and below one field, held as its `fieldsV1` tree so that it needs no encoding.
///
/// None is the empty set, and an empty map is the field alone. No map holds [`SELF`] and nothing else.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct FieldSet(Option<Map>);

impl FieldSet {
    pub const EMPTY: FieldSet = FieldSet(None);
    /// The field itself, and nothing below it.
    pub const LEAF: FieldSet = FieldSet(Some(Map::new()));

    /// `tree` must be canonical.
    pub(super) fn of_tree(tree: &Value) -> FieldSet {
        FieldSet(tree.as_map().cloned())
    }

    /// The one path that leads through these named fields.
    pub fn of_path(names: &[&str]) -> FieldSet {
        names
            .iter()
            .rev()
            .fold(FieldSet::LEAF, |below, name| FieldSet::from_sorted(false, [(field_key(&Str::new(name)), below)]))
    }

    pub(super) fn from_sorted(has_self: bool, children: impl IntoIterator<Item = (Str, FieldSet)>) -> FieldSet {
        let children = children.into_iter();
        let mut builder = Builder::new(has_self, children.size_hint().0);
        children.for_each(|(key, child)| builder.push(|| key, child));
        builder.finish()
    }

    pub fn into_fields_v1(self) -> Value {
        Value::Map(self.0.unwrap_or_default())
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_none()
    }

    pub fn has_self(&self) -> bool {
        self.0.as_ref().is_some_and(|map| map.as_slice().first().is_none_or(|(key, _)| key == SELF))
    }

    pub fn has_children(&self) -> bool {
        !self.child_trees().is_empty()
    }

    pub fn children(&self) -> impl ExactSizeIterator<Item = (&Str, FieldSet)> {
        self.child_trees().iter().map(|(key, tree)| (key, FieldSet::of_tree(tree)))
    }

    pub(super) fn child_trees(&self) -> &[(Str, Value)] {
        match self.0.as_ref().map(Map::as_slice).unwrap_or_default() {
            [(first, _), rest @ ..] if first == SELF => rest,
            all => all,
        }
    }

    pub fn child(&self, key: &Str) -> FieldSet {
        self.0.as_ref().and_then(|map| map.find(key)).map_or(FieldSet::EMPTY, FieldSet::of_tree)
    }

    pub fn count(&self) -> usize {
        usize::from(self.has_self()) + self.children().map(|(_, child)| child.count()).sum::<usize>()
    }

    pub(super) fn with_self(self, has_self: bool) -> FieldSet {
        if has_self == self.has_self() { self } else { self.map_children(has_self, |_, child| child) }
    }

    pub(super) fn map_children(&self, has_self: bool, mut change: impl FnMut(&Str, FieldSet) -> FieldSet) -> FieldSet {
        let mut builder = Builder::new(has_self, self.child_trees().len());
        for (key, child) in self.children() {
            builder.push(|| key.clone(), change(key, child));
        }
        builder.finish()
    }

    pub fn difference(&self, other: &FieldSet) -> FieldSet {
        if self.is_empty() || other.is_empty() {
            return self.clone();
        }
        if self == other {
            return FieldSet::EMPTY;
        }
        self.map_children(self.has_self() && !other.has_self(), |key, child| match other.child(key) {
            FieldSet(None) => child,
            unwanted => child.difference(&unwanted),
        })
    }

    pub fn intersection(&self, other: &FieldSet) -> FieldSet {
        if self.is_empty() || other.is_empty() {
            return FieldSet::EMPTY;
        }
        self.map_children(self.has_self() && other.has_self(), |key, child| child.intersection(&other.child(key)))
    }

    pub fn union(self, other: FieldSet) -> FieldSet {
        if self.is_empty() || other.is_empty() {
            return FieldSet(self.0.or(other.0));
        }
        let pairs = self.children().merge_join_by(other.children(), |a, b| a.0.cmp(b.0));
        let children = pairs.map(|pair| pair.reduce(|(key, ours), (_, theirs)| (key, ours.union(theirs))));
        FieldSet::from_sorted(self.has_self() || other.has_self(), children.map(|(key, child)| (key.clone(), child)))
    }

    /// Unites in pairs, since a running total would be copied once for each of many sets.
    pub fn union_all(sets: impl IntoIterator<Item = FieldSet>) -> FieldSet {
        sets.into_iter().tree_reduce(FieldSet::union).unwrap_or_default()
    }
}

/// Makes a set from its children in key order. Allocates only once a child is not empty.
pub(super) struct Builder {
    has_self: bool,
    capacity: usize,
    tree: Map,
}

impl Builder {
    pub fn new(has_self: bool, capacity: usize) -> Builder {
        Builder { has_self, capacity, tree: Map::new() }
    }

    #[inline]
    pub fn push(&mut self, key: impl FnOnce() -> Str, child: FieldSet) {
        let Some(child) = child.0 else { return };
        if self.tree.is_empty() {
            self.tree = Map::with_capacity(self.capacity + usize::from(self.has_self));
            if self.has_self {
                self.tree.insert(const { Str::new_static(SELF) }, Map::new());
            }
        }
        self.tree.insert(key(), child);
    }

    pub fn finish(self) -> FieldSet {
        FieldSet((self.has_self || !self.tree.is_empty()).then_some(self.tree))
    }
}
