//! Kyverno's functions over times. Results are in RFC 3339 and keep the offset that they were given.

use wherry_object::Value;
use wherry_object::time::{self, OffsetTime, SignedDuration, Timestamp};

use super::{Answer, Call, Function, function, layout};
use crate::Error;
use crate::budget::STEP;

pub const FUNCTIONS: &[Function] = &[
    function("time_add", &["s", "s"], |call| shifted(call, moment(call, 0)?, duration(call, 1)?)),
    function("time_after", &["s", "s"], |call| Ok((instant(call, 0)? > instant(call, 1)?).into())),
    function("time_before", &["s", "s"], |call| Ok((instant(call, 0)? < instant(call, 1)?).into())),
    function("time_between", &["s", "s", "s"], |call| {
        let (time, start, end) = (instant(call, 0)?, instant(call, 1)?, instant(call, 2)?);
        Ok((start < time && time < end).into())
    }),
    function("time_diff", &["s", "s"], |call| Ok(between(instant(call, 0)?, instant(call, 1)?))),
    function("time_now", &[], |_| Ok(time::now().into())),
    function("time_now_utc", &[], |_| Ok(time::now().into())),
    function("time_parse", &["s", "s"], |call| {
        if call.text(0).parse::<i64>().is_err() {
            return shifted(call, in_layout(call, 1)?, SignedDuration::ZERO);
        }
        let time = call.text(1).parse().ok().and_then(|seconds| Timestamp::from_second(seconds).ok());
        Ok(time::format_seconds(time.ok_or_else(|| call.error("the time is no number of seconds"))?).into())
    }),
    function("time_since", &["s", "s", "s"], |call| {
        let end =
            if call.text(2).is_empty() { Timestamp::now().as_duration() } else { in_layout(call, 2)?.since_epoch() };
        Ok(between(in_layout(call, 1)?.since_epoch(), end))
    }),
    function("time_to_cron", &["s"], |call| {
        let at = moment(call, 0)?.civil;
        let weekday = at.weekday().to_sunday_zero_offset();
        Ok(format!("{} {} {} {} {weekday}", at.minute(), at.hour(), at.day(), at.month()).into())
    }),
    function("time_truncate", &["s", "s"], |call| {
        const YEAR_ONE_TO_EPOCH: SignedDuration = SignedDuration::from_secs(62_135_596_800);
        let (time, unit) = (moment(call, 0)?, duration(call, 1)?.as_nanos().max(1));
        let excess = (time.since_epoch() + YEAR_ONE_TO_EPOCH).as_nanos().rem_euclid(unit);
        shifted(call, time, -SignedDuration::from_nanos(excess as i64))
    }),
    function("time_utc", &["s"], |call| {
        let time = moment(call, 0)?;
        shifted(call, OffsetTime { offset: 0, ..time }, SignedDuration::from_secs((-time.offset).into()))
    }),
];

fn moment(call: &Call<'_>, index: usize) -> Result<OffsetTime, Error> {
    OffsetTime::parse(call.text(index)).map_err(Error::Function)
}

fn instant(call: &Call<'_>, index: usize) -> Result<SignedDuration, Error> {
    moment(call, index).map(|time| time.since_epoch())
}

fn duration(call: &Call<'_>, index: usize) -> Result<SignedDuration, Error> {
    time::parse_duration(call.text(index)).map_err(Error::Function)
}

/// The first argument is the layout.
fn in_layout(call: &Call<'_>, index: usize) -> Result<OffsetTime, Error> {
    let (layout, text) = (call.text(0), call.text(index));
    if layout.is_empty() {
        return moment(call, index);
    }
    call.spend(STEP * layout.len())?;
    layout::parse(layout, text).ok_or_else(|| call.error(format_args!("cannot parse {text:?} as {layout:?}")))
}

/// Stops at the 292 years that Go's durations hold.
fn between(start: SignedDuration, end: SignedDuration) -> Value {
    let nanoseconds = (end - start).as_nanos().clamp(i64::MIN.into(), i64::MAX.into());
    time::format_duration(SignedDuration::from_nanos(nanoseconds as i64)).into()
}

fn shifted(call: &Call<'_>, time: OffsetTime, by: SignedDuration) -> Answer {
    let civil = time.civil.checked_add(by).map_err(|cause| call.error(cause))?;
    let (sign, minutes) = (if time.offset < 0 { '-' } else { '+' }, time.offset.abs() / 60);
    let zone = if minutes == 0 { "Z".into() } else { format!("{sign}{:02}:{:02}", minutes / 60, minutes % 60) };
    Ok(format!("{}{zone}", civil.strftime("%Y-%m-%dT%H:%M:%S")).into())
}
