//! The `date`, `date-time` and `duration` formats.

use crate::time::{self, OffsetTime, SignedDuration};

/// Midnight in UTC of a day such as `2006-01-02`.
pub fn parse_date(text: &str) -> Result<OffsetTime, String> {
    let midnight = (text.len() == 10).then(|| OffsetTime::parse(&crate::format_str!("{text}T00:00:00Z")).ok());
    midnight.flatten().ok_or_else(|| format!("parsing time {} as \"2006-01-02\"", crate::gofmt::Quoted(text)))
}

/// RFC 3339, where a missing zone is UTC and the empty string is the epoch.
pub fn parse_date_time(text: &str) -> Result<OffsetTime, String> {
    let text = if text.is_empty() { "1970-01-01T00:00:00Z" } else { text };
    OffsetTime::parse(text).or_else(|error| OffsetTime::parse(&format!("{text}Z")).map_err(|_| error))
}

/// Whether `text` has the `shape`, in which `9` stands for any digit.
fn has_shape(text: &str, shape: &str) -> bool {
    text.len() == shape.len()
        && text.bytes().zip(shape.bytes()).all(|(byte, mark)| byte == mark || (mark == b'9' && byte.is_ascii_digit()))
}

/// Unlike [`parse_date_time`], this wants a zone and takes `t` and `z` in either case.
pub(super) fn is_date_time(text: &str) -> bool {
    let mut parts = text.split(['T', 't']);
    let (Some(date), Some((clock, rest))) = (parts.next(), parts.next().and_then(|time| time.split_at_checked(8)))
    else {
        return false;
    };
    let before_offset = || {
        let (fraction, offset) = rest.split_at_checked(rest.len().checked_sub(6)?)?;
        (has_shape(offset, "+99:99") || has_shape(offset, "-99:99")).then_some(fraction)
    };
    let is_fraction = |text: &str| text.chars().count() != 1 && text.chars().skip(1).all(|next| next.is_ascii_digit());
    parse_date(date).is_ok()
        && has_shape(clock, "99:99:99")
        && clock.split(':').zip(["23", "59", "59"]).all(|(part, max)| part <= max)
        && rest.strip_suffix(['Z', 'z']).or_else(before_offset).is_some_and(is_fraction)
}

/// A Go duration, or else the sum of all terms such as `3 days` or `2w` that stand anywhere in the text.
pub fn parse_duration(text: &str) -> Result<SignedDuration, String> {
    const SECOND: i64 = 1_000_000_000;
    /// Abbreviations, the start of the full word, and nanoseconds.
    const UNITS: [(&[&str], &str, i64); 8] = [
        (&["ns"], "nano", 1),
        (&["us", "µs"], "micro", 1_000),
        (&["ms"], "milli", 1_000_000),
        (&["s"], "sec", SECOND),
        (&["m"], "min", 60 * SECOND),
        (&["h", "hr"], "hour", 3_600 * SECOND),
        (&["d"], "day", 86_400 * SECOND),
        (&["w", "wk"], "week", 604_800 * SECOND),
    ];
    if let Ok(duration) = time::parse_duration(text) {
        return Ok(duration);
    }
    let refusal = || format!("unable to parse {text} as duration");
    let (mut rest, mut total) = (text, None);
    while let Some(start) = rest.find(|next: char| next.is_ascii_digit()) {
        let (count, after) = rest[start..].split_at(rest[start..].bytes().take_while(u8::is_ascii_digit).count());
        let after = after.trim_ascii_start();
        rest = after.trim_start_matches(|next: char| next.is_ascii_alphabetic() || next == 'µ');
        let word = after[..after.len() - rest.len()].to_ascii_lowercase();
        if let Some((.., nanos)) =
            UNITS.iter().find(|(short, long, _)| short.contains(&&*word) || word.starts_with(long))
        {
            let count: i64 = count.parse().map_err(|_| refusal())?;
            total = Some(count.saturating_mul(*nanos).saturating_add(total.unwrap_or(0)));
        }
    }
    total.map(SignedDuration::from_nanos).ok_or_else(refusal)
}
