use std::cmp::Ordering;
use std::fmt;

use equivalent::{Comparable, Equivalent};
use wherry_object::{Str, Value};

/// Names an object in its collection. Ordered as etcd orders `namespace/name`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Key {
    /// Empty for a cluster-scoped object.
    pub namespace: Str,
    pub name: Str,
}

impl Key {
    pub fn new(namespace: impl Into<Str>, name: impl Into<Str>) -> Key {
        Key { namespace: namespace.into(), name: name.into() }
    }

    pub fn of(object: &Value) -> Key {
        Key::new(object.namespace(), object.name())
    }

    pub(crate) fn borrowed(&self) -> KeyRef<'_> {
        KeyRef { namespace: &self.namespace, name: &self.name }
    }
}

impl Ord for Key {
    fn cmp(&self, other: &Key) -> Ordering {
        self.borrowed().compare(other)
    }
}

impl PartialOrd for Key {
    fn partial_cmp(&self, other: &Key) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl fmt::Display for Key {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.namespace.is_empty() {
            out.write_str(&self.name)
        } else {
            write!(out, "{}/{}", self.namespace, self.name)
        }
    }
}

/// Looks a key up without building one.
#[derive(Clone, Copy)]
pub(crate) struct KeyRef<'a> {
    pub namespace: &'a str,
    pub name: &'a str,
}

impl Equivalent<Key> for KeyRef<'_> {
    fn equivalent(&self, key: &Key) -> bool {
        key.name == self.name && key.namespace == self.namespace
    }
}

impl Comparable<Key> for KeyRef<'_> {
    fn compare(&self, key: &Key) -> Ordering {
        if key.namespace == self.namespace {
            return self.name.cmp(&key.name);
        }
        // The separator takes part: "a-b/" sorts before "a/".
        self.namespace.bytes().chain([b'/']).cmp(key.namespace.bytes().chain([b'/']))
    }
}
