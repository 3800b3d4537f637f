use std::fmt;

use ecow::EcoVec;

use crate::{Str, Value};

/// Up to this size a scan that compares lengths first beats a binary search.
const SCAN_LIMIT: usize = 16;

/// A map sorted by key, in one allocation that clones share until one is written to.
///
/// An insertion shifts the entries behind it, so build large maps with `collect`.
#[derive(Clone, Default)]
pub struct Map(EcoVec<(Str, Value)>);

impl Map {
    pub const fn new() -> Map {
        Map(EcoVec::new())
    }

    pub fn with_capacity(capacity: usize) -> Map {
        Map(EcoVec::with_capacity(capacity))
    }

    pub fn len(&self) -> usize {
        self.0.len()
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Whether both are the same allocation, and so equal without a look at their entries.
    pub fn is_same(&self, other: &Map) -> bool {
        std::ptr::eq(self.0.as_slice(), other.0.as_slice())
    }

    #[inline]
    fn position(&self, key: &str) -> Option<usize> {
        if self.0.len() <= SCAN_LIMIT {
            self.0.iter().position(|(name, _)| name.as_str() == key)
        } else {
            self.search(key).ok()
        }
    }

    fn search(&self, key: &str) -> Result<usize, usize> {
        match self.0.last() {
            Some((last, _)) if compare_keys(last, key).is_lt() => Err(self.0.len()),
            _ => self.0.binary_search_by(|(name, _)| compare_keys(name, key)),
        }
    }

    #[inline]
    pub fn get(&self, key: &str) -> Option<&Value> {
        self.position(key).map(|at| &self.0[at].1)
    }

    pub fn get_mut(&mut self, key: &str) -> Option<&mut Value> {
        self.position(key).map(|at| &mut self.0.make_mut()[at].1)
    }

    pub fn contains_key(&self, key: &str) -> bool {
        self.position(key).is_some()
    }

    /// The value under `key`, added as null if it is absent.
    pub fn entry(&mut self, key: &str) -> &mut Value {
        let at = self.search(key).unwrap_or_else(|at| {
            self.0.insert(at, (key.into(), Value::Null));
            at
        });
        &mut self.0.make_mut()[at].1
    }

    /// Returns the value that was replaced. Costs least when keys arrive in order.
    pub fn insert(&mut self, key: impl Into<Str>, value: impl Into<Value>) -> Option<Value> {
        let (key, value) = (key.into(), value.into());
        match self.search(&key) {
            Ok(at) => Some(std::mem::replace(&mut self.0.make_mut()[at].1, value)),
            Err(at) => {
                self.0.insert(at, (key, value));
                None
            }
        }
    }

    pub fn remove(&mut self, key: &str) -> Option<Value> {
        self.position(key).map(|at| self.0.remove(at).1)
    }

    pub fn retain(&mut self, mut keep: impl FnMut(&Str, &mut Value) -> bool) {
        self.0.retain(|(key, value)| keep(key, value));
    }

    /// The entries, sorted by key.
    pub fn as_slice(&self) -> &[(Str, Value)] {
        &self.0
    }

    pub fn iter(&self) -> Iter<'_> {
        self.0.iter().map(|(key, value)| (key, value))
    }

    pub fn iter_mut(&mut self) -> impl Iterator<Item = (&Str, &mut Value)> {
        self.0.make_mut().iter_mut().map(|(key, value)| (&*key, value))
    }

    pub fn keys(&self) -> impl ExactSizeIterator<Item = &Str> {
        self.0.iter().map(|(key, _)| key)
    }

    pub fn values(&self) -> impl ExactSizeIterator<Item = &Value> {
        self.0.iter().map(|(_, value)| value)
    }

    /// The order of keys: bytewise, as `str` has it.
    #[inline]
    pub fn compare_keys(left: &str, right: &str) -> std::cmp::Ordering {
        compare_keys(left, right)
    }

    /// Sorts `entries`. Of equal keys the last wins, and `on_duplicate` hears of it.
    pub fn from_entries(entries: impl IntoIterator<Item = (Str, Value)>, mut on_duplicate: impl FnMut(&Str)) -> Map {
        let mut entries: EcoVec<(Str, Value)> = entries.into_iter().collect();
        let is_strictly_sorted =
            |entries: &[(Str, Value)]| entries.is_sorted_by(|a, b| compare_keys(&a.0, &b.0).is_lt());
        if is_strictly_sorted(&entries) {
            return Map(entries);
        }
        entries.make_mut().sort_by(|a, b| compare_keys(&a.0, &b.0));
        if is_strictly_sorted(&entries) {
            return Map(entries);
        }
        let mut unique = EcoVec::with_capacity(entries.len());
        for run in entries.chunk_by(|a, b| a.0 == b.0) {
            if run.len() > 1 {
                on_duplicate(&run[0].0);
            }
            unique.extend(run.last().cloned());
        }
        Map(unique)
    }
}

/// Most keys differ in their first byte, which spares the call to `memcmp`.
#[inline]
fn compare_keys(left: &str, right: &str) -> std::cmp::Ordering {
    left.as_bytes().first().cmp(&right.as_bytes().first()).then_with(|| left.cmp(right))
}

pub type Iter<'a> = std::iter::Map<std::slice::Iter<'a, (Str, Value)>, fn(&'a (Str, Value)) -> (&'a Str, &'a Value)>;

impl<'a> IntoIterator for &'a Map {
    type Item = (&'a Str, &'a Value);
    type IntoIter = Iter<'a>;

    fn into_iter(self) -> Iter<'a> {
        self.iter()
    }
}

impl IntoIterator for Map {
    type Item = (Str, Value);
    type IntoIter = ecow::vec::IntoIter<(Str, Value)>;

    fn into_iter(self) -> Self::IntoIter {
        self.0.into_iter()
    }
}

impl<K: Into<Str>, V: Into<Value>> FromIterator<(K, V)> for Map {
    fn from_iter<I: IntoIterator<Item = (K, V)>>(entries: I) -> Map {
        Map::from_entries(entries.into_iter().map(|(key, value)| (key.into(), value.into())), |_| {})
    }
}

impl PartialEq for Map {
    fn eq(&self, other: &Map) -> bool {
        self.is_same(other) || self.0 == other.0
    }
}

impl fmt::Debug for Map {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_map().entries(self.iter()).finish()
    }
}
