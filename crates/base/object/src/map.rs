use std::fmt;

use ecow::EcoVec;

use crate::{Str, Value};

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

    #[inline]
    pub fn len(&self) -> usize {
        self.0.len()
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Whether both are the same allocation, and so equal without a look at their entries.
    #[inline]
    pub fn is_same(&self, other: &Map) -> bool {
        std::ptr::eq(self.0.as_slice(), other.0.as_slice())
    }

    #[inline(never)]
    fn position(&self, key: &str) -> Option<usize> {
        Str::position(&self.0, |(name, _)| name, key)
    }

    #[inline]
    pub fn get(&self, key: &str) -> Option<&Value> {
        self.position(key).map(|at| &self.0[at].1)
    }

    /// Like [`Map::get`], and quicker.
    #[inline]
    pub fn find(&self, key: &Str) -> Option<&Value> {
        key.position_in(&self.0, |(name, _)| name).map(|at| &self.0[at].1)
    }

    pub fn get_mut(&mut self, key: &str) -> Option<&mut Value> {
        self.position(key).map(|at| &mut self.0.make_mut()[at].1)
    }

    pub fn contains_key(&self, key: &str) -> bool {
        self.position(key).is_some()
    }

    /// The value under `key`, added as null if it is absent.
    pub fn entry(&mut self, key: &str) -> &mut Value {
        let at = self.position(key).unwrap_or_else(|| {
            let key = Str::from(key);
            let at = self.0.partition_point(|(name, _)| *name < key);
            self.0.insert(at, (key, Value::Null));
            at
        });
        &mut self.0.make_mut()[at].1
    }

    /// Returns the value that was replaced. Costs least when keys arrive in order.
    pub fn insert(&mut self, key: impl Into<Str>, value: impl Into<Value>) -> Option<Value> {
        self.put(key.into(), value.into())
    }

    fn put(&mut self, key: Str, value: Value) -> Option<Value> {
        if self.0.last().is_none_or(|(last, _)| *last < key) {
            self.0.push((key, value));
            return None;
        }
        match self.0.binary_search_by(|(name, _)| name.cmp(&key)) {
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
    #[inline]
    pub fn as_slice(&self) -> &[(Str, Value)] {
        &self.0
    }

    #[inline]
    pub fn iter(&self) -> Iter<'_> {
        Iter(self.0.iter())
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

    /// Sorts `entries`. Of equal keys the last wins, and `on_duplicate` hears of it.
    pub fn from_entries(entries: impl IntoIterator<Item = (Str, Value)>, mut on_duplicate: impl FnMut(&Str)) -> Map {
        Map::sorting(entries.into_iter().collect(), &mut on_duplicate)
    }

    /// Like [`Map::from_entries`], with those of `stack` from `first` on.
    #[expect(unsafe_code, reason = "`extend` checks the capacity for each entry, which is a tenth of parsing")]
    pub(crate) fn from_tail(stack: &mut Vec<(Str, Value)>, first: usize, on_duplicate: &mut dyn FnMut(&Str)) -> Map {
        let mut entries = EcoVec::with_capacity(stack.len() - first);
        // SAFETY: a `Drain` reports its length truly.
        unsafe { entries.extend_from_trusted(stack.drain(first..)) };
        Map::sorting(entries, on_duplicate)
    }

    fn sorting(mut entries: EcoVec<(Str, Value)>, on_duplicate: &mut dyn FnMut(&Str)) -> Map {
        let is_strictly_sorted = |entries: &[(Str, Value)]| entries.is_sorted_by(|a, b| a.0 < b.0);
        if is_strictly_sorted(&entries) {
            return Map(entries);
        }
        entries.make_mut().sort_by(|a, b| a.0.cmp(&b.0));
        if entries.array_windows().all(|[a, b]| a.0 != b.0) {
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

#[derive(Clone)]
pub struct Iter<'a>(std::slice::Iter<'a, (Str, Value)>);

impl<'a> Iterator for Iter<'a> {
    type Item = (&'a Str, &'a Value);

    #[inline]
    fn next(&mut self) -> Option<Self::Item> {
        self.0.next().map(|(key, value)| (key, value))
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        self.0.size_hint()
    }
}

impl DoubleEndedIterator for Iter<'_> {
    fn next_back(&mut self) -> Option<Self::Item> {
        self.0.next_back().map(|(key, value)| (key, value))
    }
}

impl ExactSizeIterator for Iter<'_> {}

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
