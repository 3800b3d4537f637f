//! The canonical forms of scalars that have codecs of their own.

use base64::engine::general_purpose::{GeneralPurpose, PAD, STANDARD};
use base64::{DecodeError, Engine, alphabet};
use wherry_object::format_str;
use wherry_object::time::{self, OffsetTime, SignedDuration};
use wherry_object::{Quantity, Value};

/// Go ignores stray bits in the last character.
const LENIENT: GeneralPurpose = GeneralPurpose::new(&alphabet::STANDARD, PAD.with_decode_allow_trailing_bits(true));

/// Go's zero time, which is written as null.
const YEAR_ONE: i64 = -62_135_596_800;

pub fn encode_bytes(bytes: &[u8]) -> Value {
    STANDARD.encode(bytes).into()
}

pub fn decode_bytes(text: &str) -> Result<Vec<u8>, String> {
    let decoded =
        if text.contains(['\r', '\n']) { LENIENT.decode(text.replace(['\r', '\n'], "")) } else { LENIENT.decode(text) };
    decoded.map_err(|error| {
        let offset = match error {
            DecodeError::InvalidByte(offset, _) => offset,
            _ => text.len() / 4 * 4,
        };
        format!("illegal base64 data at input byte {offset}")
    })
}

/// Each of these returns `None` for a value that is canonical already.
pub(crate) fn canonical_bytes(text: &str) -> Result<Option<Value>, String> {
    let (body, tail) = text.as_bytes().split_at(text.len().saturating_sub(4));
    let is_plain = body.iter().fold(true, |plain, byte| plain & (byte.is_ascii_alphanumeric() | b"+/".contains(byte)));
    if text.len().is_multiple_of(4) && is_plain && STANDARD.decode_slice(tail, &mut [0; 3]).is_ok() {
        return Ok(None);
    }
    decode_bytes(text).map(|bytes| Some(encode_bytes(&bytes)))
}

pub(crate) fn canonical_quantity(value: &Value) -> Result<Option<Value>, String> {
    let canonical = |text: &str| Quantity::canonicalize(text).map_err(|error| error.to_string());
    match value {
        Value::String(text) if text.trim().len() == text.len() => Ok(canonical(text)?.map(Value::String)),
        other => {
            let text = other.as_str().map_or_else(|| other.to_string(), |text| text.trim().into());
            Ok(Some(canonical(&text)?.unwrap_or_else(|| text.into()).into()))
        }
    }
}

pub(crate) fn canonical_time(text: &str, micro: bool) -> Result<Option<Value>, String> {
    let canonical = time_value(parse_time(text, micro)?, micro)?;
    Ok((canonical != text).then_some(canonical))
}

/// The time since 1970.
pub(crate) fn parse_time(text: &str, micro: bool) -> Result<SignedDuration, String> {
    let time = if micro { OffsetTime::parse_micro(text) } else { OffsetTime::parse(text) };
    time.map(|time| time.since_epoch())
}

pub(crate) fn time_value(moment: SignedDuration, micro: bool) -> Result<Value, String> {
    let utc = time::utc_at(moment).ok_or("the time is beyond the year 9999 in UTC")?;
    Ok(match micro {
        _ if moment == SignedDuration::from_secs(YEAR_ONE) => Value::Null,
        true => format_str!("{utc:.6}Z").into(),
        false => format_str!("{utc:.0}Z").into(),
    })
}
