//! What the text of a scalar stands for.

use base64::Engine;

use super::YamlError;
use crate::Value;

/// The value of an unquoted scalar, unless it is a string.
pub(super) fn resolve(text: &str) -> Option<Value> {
    Some(match text {
        "" | "~" | "null" | "Null" | "NULL" => Value::Null,
        "y" | "Y" | "yes" | "Yes" | "YES" | "on" | "On" | "ON" | "true" | "True" | "TRUE" => true.into(),
        "n" | "N" | "no" | "No" | "NO" | "off" | "Off" | "OFF" | "false" | "False" | "FALSE" => false.into(),
        ".nan" | ".NaN" | ".NAN" => f64::NAN.into(),
        ".inf" | ".Inf" | ".INF" | "+.inf" | "+.Inf" | "+.INF" => f64::INFINITY.into(),
        "-.inf" | "-.Inf" | "-.INF" => f64::NEG_INFINITY.into(),
        _ => match text.as_bytes()[0] {
            b'.' => float(text)?,
            b'0'..=b'9' | b'+' | b'-' if text.contains('_') => number(&text.replace('_', ""))?,
            b'0'..=b'9' | b'+' | b'-' => number(text)?,
            _ => return None,
        },
    })
}

fn number(text: &str) -> Option<Value> {
    let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text);
    let (radix, digits) = match unsigned.as_bytes() {
        [b'0', b'x' | b'X', ..] => (16, &unsigned[2..]),
        [b'0', b'o' | b'O', ..] => (8, &unsigned[2..]),
        [b'0', b'b' | b'B', ..] => (2, &unsigned[2..]),
        [b'0', ..] => (8, unsigned),
        _ => (10, unsigned),
    };
    match u64::from_str_radix(digits, radix) {
        Ok(magnitude) if !digits.starts_with('+') => {
            let whole = if text.starts_with('-') { -i128::from(magnitude) } else { magnitude.into() };
            Some(i64::try_from(whole).map_or(Value::Float(whole as f64), Value::Int))
        }
        _ => float(text),
    }
}

fn float(text: &str) -> Option<Value> {
    text.parse().ok().filter(|number: &f64| number.is_finite()).map(Value::Float)
}

/// The value of a scalar under one of YAML's own tags, such as `!!int`.
pub(super) fn resolve_tagged(text: &str, tag: &str) -> Result<Value, YamlError> {
    if tag == "binary" {
        let bytes = base64::prelude::BASE64_STANDARD.decode(text.replace(['\r', '\n'], ""));
        let bytes = bytes.map_err(|_| YamlError::new("!!binary value contains invalid base64 data"))?;
        return Ok(String::from_utf8_lossy(&bytes).as_ref().into());
    }
    if !matches!(tag, "null" | "bool" | "int" | "float") {
        return Ok(text.into());
    }
    let value = resolve(text).unwrap_or_else(|| text.into());
    let found = match value {
        Value::Null => "null",
        Value::Bool(_) => "bool",
        Value::Int(_) => "int",
        Value::Float(_) => "float",
        _ => "str",
    };
    if found == tag || (found, tag) == ("int", "float") {
        Ok(value)
    } else {
        Err(YamlError::WrongTag { found, text: text.into(), tag: tag.into() })
    }
}

/// Whether some reader of YAML 1.1 would take the unquoted text for something else than a string.
pub(super) fn is_ambiguous(text: &str) -> bool {
    resolve(text).is_some() || text == "<<" || is_sexagesimal(text) || is_timestamp(text)
}

fn is_number_of(text: &str, lengths: std::ops::RangeInclusive<usize>, max: u32) -> bool {
    lengths.contains(&text.len()) && !text.starts_with('+') && text.parse().is_ok_and(|number: u32| number <= max)
}

/// `190:20:30.15`
fn is_sexagesimal(text: &str) -> bool {
    let is_digits = |part: &str| part.bytes().all(|byte| byte.is_ascii_digit() || byte == b'_');
    let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text);
    let (whole, fraction) = unsigned.split_once('.').unwrap_or((unsigned, ""));
    whole.split_once(':').is_some_and(|(first, rest)| {
        first.starts_with(|digit: char| digit.is_ascii_digit())
            && is_digits(first)
            && is_digits(fraction)
            && rest.split(':').all(|part| is_number_of(part, 1..=2, 59))
    })
}

/// A date, alone or before a time: with a zone after `T`, without one after a space.
fn is_timestamp(text: &str) -> bool {
    let fits = |text: &str, mark: char, parts: [(usize, usize, u32); 3]| {
        text.split(mark).count() == 3
            && text.split(mark).zip(parts).all(|(part, (min, max, limit))| is_number_of(part, min..=max, limit))
    };
    let (date, rest) = text.split_at(text.find(['T', 't', ' ']).unwrap_or(text.len()));
    if !fits(date, '-', [(4, 4, 9999), (1, 2, 12), (1, 2, 31)]) {
        return false;
    }
    let Some(time) = rest.get(1..) else { return true };
    let (clock, zone) = time.split_at(time.find(['Z', '+', '-']).unwrap_or(time.len()));
    let zone_fits = if rest.starts_with(' ') { zone.is_empty() } else { zone == "Z" || zone.len() == "+00:00".len() };
    zone_fits && fits(clock.split('.').next().unwrap_or(clock), ':', [(1, 2, 23), (1, 2, 59), (1, 2, 59)])
}
