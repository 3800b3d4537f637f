//! Sets of completion indexes, written like `1,3-5`.

use std::ops::RangeInclusive;

use wherry_object::gofmt::Quoted;

type Interval = RangeInclusive<i64>;

/// The intervals, which must rise and stay below `completions`.
pub(super) fn parse_indexes(text: &str, completions: i64) -> Result<Vec<Interval>, String> {
    let index = |digits: &str| match digits.parse::<i64>() {
        Err(_) => Err(format!("cannot convert string to integer for index: {}", Quoted(digits))),
        Ok(index) if index >= completions => Err(format!("too large index: {}", Quoted(digits))),
        Ok(index) => Ok(index),
    };
    let out_of_order = |previous, current| format!("non-increasing order, previous: {previous}, current: {current}");
    let mut intervals: Vec<Interval> = Vec::new();
    for fragment in text.split(',').filter(|_| !text.is_empty()) {
        let (first, last) = match fragment.split_once('-') {
            None => index(fragment).map(|only| (only, only))?,
            Some((_, last)) if last.contains('-') => {
                return Err(format!(
                    "the fragment {} violates the requirement that an index interval can have at most two parts separated by '-'",
                    Quoted(fragment)
                ));
            }
            Some((first, last)) => match (index(first)?, index(last)?) {
                (first, last) if first >= last => return Err(out_of_order(first, last)),
                pair => pair,
            },
        };
        if let Some(&previous) = intervals.last().map(Interval::end).filter(|previous| **previous >= first) {
            return Err(out_of_order(previous, first));
        }
        intervals.push(first..=last);
    }
    Ok(intervals)
}

/// The lowest index that both sets hold.
pub(super) fn first_common_index(left: &[Interval], right: &[Interval]) -> Option<i64> {
    left.iter().find_map(|interval| {
        let other = right.get(right.partition_point(|other| other.end() < interval.start()))?;
        (other.start() <= interval.end()).then(|| *other.start().max(interval.start()))
    })
}
