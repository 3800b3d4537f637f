//! Timestamps, and the parts of timestamps and durations.

use std::fmt::{self, Display};
use std::ops::RangeInclusive;

use jiff::civil::DateTime;
use jiff::tz::TimeZone;
use wherry_object::time::{OffsetTime, SignedDuration, Timestamp};

use super::{Implementation, Invocation, Library};
use crate::{EvalError, Price, Val};

const SECOND: i64 = 1_000_000_000;
/// The years 1 to 9999.
const UNIX_SECONDS: RangeInclusive<i64> = -62_135_596_800..=253_402_300_799;

/// A moment, with the offset that it was written in. The default is the epoch.
#[derive(Clone, Copy, Debug, Default)]
pub struct Instant {
    seconds: i64,
    nanos: i32,
    offset: i32,
}

impl From<OffsetTime> for Instant {
    fn from(time: OffsetTime) -> Instant {
        Instant::at(time.since_epoch().as_nanos(), time.offset)
    }
}

impl Instant {
    fn at(unix_nanos: i128, offset: i32) -> Instant {
        let seconds = unix_nanos.div_euclid(SECOND.into()) as i64;
        Instant { seconds, nanos: unix_nanos.rem_euclid(SECOND.into()) as i32, offset }
    }

    pub fn parse(text: &str) -> Result<Instant, EvalError> {
        Instant::from(OffsetTime::parse(text).map_err(|_| EvalError::unreadable("google.protobuf.Timestamp"))?)
            .shifted(0)
    }

    pub fn unix_seconds(&self) -> i64 {
        self.seconds
    }

    pub fn unix_nanos(&self) -> i128 {
        i128::from(self.seconds) * i128::from(SECOND) + i128::from(self.nanos)
    }

    pub fn shifted(&self, nanos: i128) -> Result<Instant, EvalError> {
        let shifted = Instant::at(self.unix_nanos() + nanos, self.offset);
        if UNIX_SECONDS.contains(&shifted.seconds) { Ok(shifted) } else { Err(EvalError::new("timestamp overflow")) }
    }

    fn civil(&self, offset: i32) -> DateTime {
        let since_epoch = SignedDuration::new(self.seconds + i64::from(offset), self.nanos);
        DateTime::constant(1970, 1, 1, 0, 0, 0, 0).saturating_add(since_epoch)
    }

    /// Seconds east of UTC in a zone such as `Europe/Paris` or `-08:00`.
    fn offset_in(&self, zone: &str) -> Result<i32, EvalError> {
        let unknown = || EvalError::new(format_args!("unknown time zone {zone}"));
        if let Some((hours, minutes)) = zone.split_once(':') {
            let (hours, minutes) = hours.parse::<i16>().ok().zip(minutes.parse::<i16>().ok()).ok_or_else(unknown)?;
            let minutes = if zone.starts_with('-') { -i32::from(minutes) } else { minutes.into() };
            return Ok((i32::from(hours) * 60 + minutes) * 60);
        }
        // The host's zones may be fewer or older.
        let zones = jiff::tz::TimeZoneDatabase::bundled();
        let rules = if zone.is_empty() { TimeZone::UTC } else { zones.get(zone).map_err(|_| unknown())? };
        Ok(rules.to_offset(Timestamp::from_second(self.seconds).unwrap_or(Timestamp::MAX)).seconds())
    }
}

/// RFC 3339, with as many decimals as it needs.
impl Display for Instant {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let civil = self.civil(self.offset);
        let minutes = self.offset.abs() / 60;
        match self.offset {
            0 => write!(out, "{civil}Z"),
            offset => {
                write!(out, "{civil}{}{:02}:{:02}", if offset < 0 { '-' } else { '+' }, minutes / 60, minutes % 60)
            }
        }
    }
}

pub(crate) fn duration_text(nanos: i64) -> String {
    format!("{}s", (nanos / SECOND) as f64 + (nanos % SECOND) as f64 / SECOND as f64)
}

fn civil(call: &Invocation<'_, '_>) -> Result<DateTime, EvalError> {
    let Val::Timestamp(instant) = &call.args[0] else { return Err(EvalError::no_such_overload()) };
    Ok(instant.civil(if call.args.len() == 2 { instant.offset_in(call.text(1)?)? } else { 0 }))
}

fn part<'a>(number: impl Into<i64>) -> Result<Val<'a>, EvalError> {
    Ok(Val::Int(number.into()))
}

fn whole_units<'a>(call: &Invocation<'a, '_>, unit: i64) -> Result<Val<'a>, EvalError> {
    if let Val::Duration(nanos) = call.args[0] { part(nanos / unit) } else { Err(EvalError::no_such_overload()) }
}

pub(super) fn declare(library: &mut Library) {
    let timestamp_parts: [(&str, Implementation); 10] = [
        ("getFullYear", |call| part(civil(call)?.year())),
        ("getMonth", |call| part(civil(call)?.month() - 1)),
        ("getDayOfYear", |call| part(civil(call)?.day_of_year() - 1)),
        ("getDayOfMonth", |call| part(civil(call)?.day() - 1)),
        ("getDate", |call| part(civil(call)?.day())),
        ("getDayOfWeek", |call| part(civil(call)?.weekday().to_sunday_zero_offset())),
        ("getHours", |call| part(civil(call)?.hour())),
        ("getMinutes", |call| part(civil(call)?.minute())),
        ("getSeconds", |call| part(civil(call)?.second())),
        ("getMilliseconds", |call| part(civil(call)?.millisecond())),
    ];
    for (name, run) in timestamp_parts {
        library.method(name, "timestamp -> int; timestamp, string -> int", Price::UNIT, run);
    }
    library.method("getHours", "duration -> int", Price::UNIT, |call| whole_units(call, 3600 * SECOND));
    library.method("getMinutes", "duration -> int", Price::UNIT, |call| whole_units(call, 60 * SECOND));
    library.method("getSeconds", "duration -> int", Price::UNIT, |call| whole_units(call, SECOND));
    library.method("getMilliseconds", "duration -> int", Price::UNIT, |call| whole_units(call, SECOND / 1000));
}
