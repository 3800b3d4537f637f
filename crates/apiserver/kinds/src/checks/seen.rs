use std::collections::HashSet;
use std::hash::Hash;

const INLINE: usize = 16;

/// A set for finding duplicates, which needs no allocation while it is as small as most lists are.
pub(crate) struct Seen<T> {
    first: [Option<T>; INLINE],
    rest: Option<HashSet<T>>,
}

impl<T: Copy + Eq + Hash> Seen<T> {
    pub fn new() -> Seen<T> {
        Seen { first: [None; INLINE], rest: None }
    }

    pub fn contains(&self, item: T) -> bool {
        self.first.iter().map_while(|slot| *slot).any(|known| known == item)
            || self.rest.as_ref().is_some_and(|rest| rest.contains(&item))
    }

    /// Whether the item is new.
    pub fn insert(&mut self, item: T) -> bool {
        for slot in &mut self.first {
            match slot {
                Some(known) if *known == item => return false,
                Some(_) => {}
                None => return slot.replace(item).is_none(),
            }
        }
        self.rest.get_or_insert_default().insert(item)
    }
}

impl<T: Copy + Eq + Hash> FromIterator<T> for Seen<T> {
    fn from_iter<I: IntoIterator<Item = T>>(items: I) -> Seen<T> {
        let mut seen = Seen::new();
        for item in items {
            seen.insert(item);
        }
        seen
    }
}

#[cfg(test)]
mod tests {
    use super::{INLINE, Seen};

    #[test]
    fn duplicates_are_found_before_and_after_the_inline_part_fills() {
        let mut seen = Seen::new();
        for item in 0..3 * INLINE {
            assert!(!seen.contains(item) && seen.insert(item));
            assert!((0..=item).all(|known| seen.contains(known) && !seen.insert(known)));
        }
    }
}
