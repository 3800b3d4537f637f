//! Times and durations, read and written as Go does it.

use std::fmt::Write;

use jiff::civil::{Date, DateTime};
use jiff::tz::Offset;
pub use jiff::{SignedDuration, Timestamp};

use crate::{Str, format_str};

const EPOCH: DateTime = DateTime::constant(1970, 1, 1, 0, 0, 0, 0);
const SECONDS_LAYOUT: &str = "2006-01-02T15:04:05Z07:00";
const MICROS_LAYOUT: &str = "2006-01-02T15:04:05.000000Z07:00";

/// A time as it was written. Unlike [`Timestamp`] it reaches the end of the year 9999.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct OffsetTime {
    pub civil: DateTime,
    /// Seconds east of UTC.
    pub offset: i32,
}

impl OffsetTime {
    /// Accepts what Go's `time.Parse(time.RFC3339, text)` does.
    pub fn parse(text: &str) -> Result<OffsetTime, String> {
        LayoutReader { text, rest: text, layout: SECONDS_LAYOUT }.read()
    }

    /// Reads a `metav1.MicroTime`, which has exactly six decimals.
    pub fn parse_micro(text: &str) -> Result<OffsetTime, String> {
        LayoutReader { text, rest: text, layout: MICROS_LAYOUT }.read()
    }

    pub fn since_epoch(&self) -> SignedDuration {
        self.civil.duration_since(EPOCH) - SignedDuration::from_secs(self.offset.into())
    }

    /// The last 26 hours of the year 9999 all become [`Timestamp::MAX`].
    fn timestamp(&self) -> Timestamp {
        Timestamp::from_duration(self.since_epoch()).unwrap_or(Timestamp::MAX)
    }
}

/// Reads a `metav1.Time`.
pub fn parse_rfc3339(text: &str) -> Result<Timestamp, String> {
    OffsetTime::parse(text).map(|time| time.timestamp())
}

/// The date and time in UTC. `None` beyond the year 9999.
pub fn utc_at(since_epoch: SignedDuration) -> Option<DateTime> {
    EPOCH.checked_add(since_epoch).ok()
}

struct LayoutReader<'a> {
    text: &'a str,
    rest: &'a str,
    layout: &'static str,
}

impl LayoutReader<'_> {
    fn read(mut self) -> Result<OffsetTime, String> {
        let year = self.number("2006", 4, 9999, "year")?;
        self.literal("-")?;
        let month = self.number("01", 2, 12, "month")?;
        if month == 0 {
            return Err(self.refuse("month out of range"));
        }
        self.literal("-")?;
        let day = self.number("02", 2, 99, "day")?;
        self.literal("T")?;
        let hour = self.number("15", 1, 23, "hour")?;
        self.literal(":")?;
        let minute = self.number("04", 2, 59, "minute")?;
        self.literal(":")?;
        let second = self.number("05", 2, 59, "second")?;
        let nanos = self.fraction()?;
        let offset = self.offset()?;
        if !self.rest.is_empty() {
            return Err(self.refuse(&format!("extra text: {}", quote(self.rest))));
        }
        let date = Date::new(year, month as i8, day as i8).map_err(|_| self.refuse("day out of range"))?;
        Ok(OffsetTime { civil: date.at(hour as i8, minute as i8, second as i8, nanos), offset })
    }

    fn refuse(&self, cause: &str) -> String {
        format!("parsing time {}: {cause}", quote(self.text))
    }

    fn mismatch(&self, element: &str) -> String {
        let (text, rest) = (quote(self.text), quote(self.rest));
        format!("parsing time {text} as \"{}\": cannot parse {rest} as \"{element}\"", self.layout)
    }

    fn literal(&mut self, mark: &str) -> Result<(), String> {
        self.rest = self.rest.strip_prefix(mark).ok_or_else(|| self.mismatch(mark))?;
        Ok(())
    }

    fn number(&mut self, element: &str, min_digits: usize, max: i16, name: &str) -> Result<i16, String> {
        let (digits, rest) = split_digits(self.rest, element.len());
        let number =
            digits.parse().ok().filter(|_| digits.len() >= min_digits).ok_or_else(|| self.mismatch(element))?;
        self.rest = rest;
        if number > max { Err(self.refuse(&format!("{name} out of range"))) } else { Ok(number) }
    }

    fn fraction(&mut self) -> Result<i32, String> {
        let is_fixed = self.layout == MICROS_LAYOUT;
        let after_mark = self.rest.strip_prefix(['.', ',']).unwrap_or_default();
        let (digits, rest) = split_digits(after_mark, if is_fixed { 6 } else { usize::MAX });
        if is_fixed && digits.len() < 6 {
            return Err(self.mismatch(".000000"));
        }
        if !digits.is_empty() {
            self.rest = rest;
        }
        Ok(digits.bytes().chain([b'0'; 9]).take(9).fold(0, |sum, digit| sum * 10 + i32::from(digit - b'0')))
    }

    fn offset(&mut self) -> Result<i32, String> {
        if let Some(rest) = self.rest.strip_prefix('Z') {
            self.rest = rest;
            return Ok(0);
        }
        let &[sign @ (b'+' | b'-'), h1 @ b'0'..=b'9', h2 @ b'0'..=b'9', b':', m1 @ b'0'..=b'9', m2 @ b'0'..=b'9', ..] =
            self.rest.as_bytes()
        else {
            return Err(self.mismatch("Z07:00"));
        };
        let pair = |tens: u8, units: u8| i32::from((tens - b'0') * 10 + units - b'0');
        self.rest = &self.rest[6..];
        match (pair(h1, h2), pair(m1, m2)) {
            (_, 61..) => Err(self.refuse("time zone offset minute out of range")),
            (25.., _) => Err(self.refuse("time zone offset hour out of range")),
            (hours, minutes) => Ok((hours * 60 + minutes) * if sign == b'-' { -60 } else { 60 }),
        }
    }
}

fn split_digits(text: &str, limit: usize) -> (&str, &str) {
    text.split_at(text.bytes().take(limit).take_while(u8::is_ascii_digit).count())
}

/// Go's time package quotes byte by byte.
fn quote(text: &str) -> String {
    let mut quoted = String::from('"');
    for byte in text.bytes() {
        let _ = match byte {
            b'"' | b'\\' => write!(quoted, "\\{}", char::from(byte)),
            b' '..=0x7f => quoted.write_char(byte.into()),
            _ => write!(quoted, "\\x{byte:02x}"),
        };
    }
    quoted + "\""
}

/// `2006-01-02T15:04:05Z`
pub fn format_seconds(time: Timestamp) -> Str {
    format_str!("{:.0}Z", Offset::UTC.to_datetime(time))
}

/// `2006-01-02T15:04:05.000000Z`
pub fn format_micros(time: Timestamp) -> Str {
    format_str!("{:.6}Z", Offset::UTC.to_datetime(time))
}

/// The present, as a `metav1.Time` is written.
pub fn now() -> Str {
    format_seconds(Timestamp::now())
}

/// Go's `time.ParseDuration`: `1h30m`, `-1.5s`. The result fits 64 bits of nanoseconds.
pub fn parse_duration(text: &str) -> Result<SignedDuration, String> {
    let invalid = || format!("time: invalid duration {}", quote(text));
    let mut rest = text.strip_prefix(['+', '-']).unwrap_or(text);
    if rest == "0" {
        return Ok(SignedDuration::ZERO);
    }
    let mut total = 0i128;
    loop {
        let (whole, after) = split_digits(rest, usize::MAX);
        let (fraction, after) = after.strip_prefix('.').map_or(("", after), |after| split_digits(after, usize::MAX));
        let count: u64 =
            if whole.is_empty() && !fraction.is_empty() { 0 } else { whole.parse().map_err(|_| invalid())? };
        let unit;
        (unit, rest) =
            after.split_at(after.find(|next: char| next == '.' || next.is_ascii_digit()).unwrap_or(after.len()));
        let nanos: i128 = match unit {
            "ns" => 1,
            "us" | "µs" | "μs" => 1_000,
            "ms" => 1_000_000,
            "s" => 1_000_000_000,
            "m" => 60_000_000_000,
            "h" => 3_600_000_000_000,
            "" => return Err(format!("time: missing unit in duration {}", quote(text))),
            _ => return Err(format!("time: unknown unit {} in duration {}", quote(unit), quote(text))),
        };
        total += i128::from(count) * nanos;
        total += fraction.bytes().rev().fold(0, |sum, digit| (sum + i128::from(digit - b'0') * nanos) / 10);
        let signed = i64::try_from(if text.starts_with('-') { -total } else { total }).map_err(|_| invalid())?;
        if rest.is_empty() {
            return Ok(SignedDuration::from_nanos(signed));
        }
    }
}

/// Go's `Duration.String`: `1h30m0s`, `1.5ms`.
pub fn format_duration(duration: SignedDuration) -> Str {
    let sign = if duration.is_negative() { "-" } else { "" };
    let nanos = duration.as_nanos().unsigned_abs();
    let decimal = |amount: u128, places: usize| {
        let unit = 10u128.pow(places as u32);
        format_str!("{}.{:0places$}", amount / unit, amount % unit)
            .trim_end_matches('0')
            .trim_end_matches('.')
            .to_owned()
    };
    let (minutes, seconds) = (nanos / 60_000_000_000, decimal(nanos % 60_000_000_000, 9));
    match nanos {
        1..1_000 => format_str!("{sign}{nanos}ns"),
        1_000..1_000_000 => format_str!("{sign}{}µs", decimal(nanos, 3)),
        1_000_000..1_000_000_000 => format_str!("{sign}{}ms", decimal(nanos, 6)),
        _ if minutes == 0 => format_str!("{sign}{seconds}s"),
        _ if minutes < 60 => format_str!("{sign}{minutes}m{seconds}s"),
        _ => format_str!("{sign}{}h{}m{seconds}s", minutes / 60, minutes % 60),
    }
}

/// An age as kubectl's tables show it: `90s`, `3m20s`, `5d3h`.
pub fn human_duration(age: SignedDuration) -> Str {
    const MINUTE: i64 = 60;
    const HOUR: i64 = 60 * MINUTE;
    const DAY: i64 = 24 * HOUR;
    const YEAR: i64 = 365 * DAY;
    const UNITS: [(i64, char); 5] = [(1, 's'), (MINUTE, 'm'), (HOUR, 'h'), (DAY, 'd'), (YEAR, 'y')];
    /// For each unit, the age from which it leads, and the age from which it stands alone.
    const STAGES: [(i64, i64); 5] =
        [(0, 0), (2 * MINUTE, 10 * MINUTE), (3 * HOUR, 8 * HOUR), (2 * DAY, 8 * DAY), (2 * YEAR, 8 * YEAR)];

    // Clocks may differ by a second or so.
    if age.as_secs() < -1 {
        return "<invalid>".into();
    }
    let seconds = age.as_secs().clamp(0, i64::MAX / 1_000_000_000);
    let stage = STAGES.iter().rposition(|(from, _)| seconds >= *from).unwrap_or(0);
    let ((size, letter), (minor_size, minor_letter)) = (UNITS[stage], UNITS[stage.saturating_sub(1)]);
    match seconds % size / minor_size {
        minor if minor > 0 && seconds < STAGES[stage].1 => {
            format_str!("{}{letter}{minor}{minor_letter}", seconds / size)
        }
        _ => format_str!("{}{letter}", seconds / size),
    }
}
