//! Sets of completion indexes, written as `1,3-5`.

use std::fmt;
use std::ops::Range;

/// Ascending ranges that do not touch.
#[derive(Clone, Default)]
pub(super) struct Indexes(Vec<Range<i64>>);

impl Indexes {
    /// Leaves out what is not below `completions`.
    pub fn parse(text: &str, completions: i64) -> Indexes {
        let range = |part: &str| {
            let (first, last) = part.split_once('-').unwrap_or((part, part));
            Some(first.parse().ok()?..last.parse::<i64>().ok()?.saturating_add(1).min(completions))
        };
        Indexes::of(text.split(',').filter_map(range).collect())
    }

    fn of(mut ranges: Vec<Range<i64>>) -> Indexes {
        ranges.retain(|range| !range.is_empty());
        ranges.sort_by_key(|range| range.start);
        ranges.dedup_by(|next, kept| {
            let touches = next.start <= kept.end;
            if touches {
                kept.end = kept.end.max(next.end);
            }
            touches
        });
        Indexes(ranges)
    }

    pub fn with(&self, indexes: impl Iterator<Item = i64>) -> Indexes {
        Indexes::of(self.0.iter().cloned().chain(indexes.map(|index| index..index + 1)).collect())
    }

    pub fn union(&self, other: &Indexes) -> Indexes {
        Indexes::of([&self.0[..], &other.0].concat())
    }

    pub fn count(&self) -> i64 {
        self.0.iter().map(|range| range.end - range.start).sum()
    }

    pub fn contains(&self, index: i64) -> bool {
        self.0.get(self.0.partition_point(|range| range.end <= index)).is_some_and(|range| range.contains(&index))
    }

    /// The indexes below `completions` that are not in the set, ascending.
    pub fn missing(&self, completions: i64) -> impl Iterator<Item = i64> {
        let starts = [0].into_iter().chain(self.0.iter().map(|range| range.end));
        let ends = self.0.iter().map(|range| range.start).chain([completions]);
        starts.zip(ends).flat_map(move |(start, end)| start..end.min(completions))
    }
}

impl fmt::Display for Indexes {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (position, Range { start, end }) in self.0.iter().enumerate() {
            write!(out, "{}{start}", if position > 0 { "," } else { "" })?;
            match end - start {
                1 => {}
                2 => write!(out, ",{}", end - 1)?,
                _ => write!(out, "-{}", end - 1)?,
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    #[test]
    fn every_small_set_agrees_with_a_plain_one() {
        for bits in 0..1 << 8 {
            let plain = BTreeSet::from_iter((0..8).filter(|index| bits >> index & 1 == 1));
            let set = Indexes::parse(&Indexes::default().with(plain.iter().rev().copied()).to_string(), 8);
            assert_eq!(set.count(), plain.len() as i64);
            assert!((0..9).all(|index| set.contains(index) == plain.contains(&index)));
            assert!(set.missing(8).eq((0..8).filter(|index| !plain.contains(index))));
        }
    }

    #[test]
    fn two_neighbours_are_no_range() {
        assert_eq!(Indexes::parse("0-1,3,4,5,7-20", 10).to_string(), "0,1,3-5,7-9");
    }
}
