//! Reading and writing quantities.

use std::fmt::{self, Display};

use super::{Quantity, QuantityFormat, shift_down};
use crate::{Str, Value, format_str};

/// From `10^-9` up, in steps of 1000.
const DECIMAL_SUFFIXES: [&str; 10] = ["n", "u", "m", "", "k", "M", "G", "T", "P", "E"];
/// From 1 up, in steps of 1024.
const BINARY_SUFFIXES: [&str; 7] = ["", "Ki", "Mi", "Gi", "Ti", "Pi", "Ei"];
const NANO: i32 = -9;

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum QuantityError {
    #[error("quantities must match the regular expression '^([+-]?[0-9.]+)([eEinumkKMGTP]*[-+]?[0-9]*)$'")]
    Format,
    #[error("unable to parse numeric part of quantity")]
    Numeric,
    #[error("unable to parse quantity's suffix")]
    Suffix,
    #[error("quantities may not have more than 38 significant digits")]
    TooPrecise,
}

/// A quantity's text, taken apart.
struct Written<'a> {
    is_negative: bool,
    has_digits: bool,
    /// Without leading zeros.
    whole: &'a str,
    fraction: &'a str,
    format: QuantityFormat,
    /// The suffix, as a power of 2 in the binary format and of 10 otherwise.
    power: i32,
}

fn split_digits(text: &str) -> (&str, &str) {
    text.split_at(text.bytes().take_while(u8::is_ascii_digit).count())
}

fn without_sign(text: &str) -> &str {
    text.strip_prefix(['+', '-']).unwrap_or(text)
}

fn read_suffix(suffix: &str) -> Result<(QuantityFormat, i32), QuantityError> {
    if let Some(step) = DECIMAL_SUFFIXES.iter().position(|known| *known == suffix) {
        return Ok((QuantityFormat::Decimal, NANO + 3 * step as i32));
    }
    if let Some(step) = BINARY_SUFFIXES.iter().position(|known| *known == suffix) {
        return Ok((QuantityFormat::Binary, 10 * step as i32));
    }
    let after_letters = suffix.trim_start_matches(|letter| "eEinumkKMGTP".contains(letter));
    if !split_digits(without_sign(after_letters)).1.is_empty() {
        return Err(QuantityError::Format);
    }
    let power = suffix.strip_prefix(['e', 'E']).and_then(|power| power.parse().ok());
    Ok((QuantityFormat::Exponent, power.ok_or(QuantityError::Suffix)?))
}

impl Written<'_> {
    fn read(text: &str) -> Result<Written<'_>, QuantityError> {
        if text.is_empty() {
            return Err(QuantityError::Format);
        }
        let (whole, rest) = split_digits(without_sign(text));
        let (fraction, suffix) = rest.strip_prefix('.').map_or(("", rest), split_digits);
        let (format, power) = read_suffix(suffix)?;
        let has_digits = !whole.is_empty() || !fraction.is_empty();
        let whole = whole.trim_start_matches('0');
        // The canonical form moves zeros into the exponent, and must be readable too.
        if i64::from(power) + whole.len() as i64 > i32::MAX.into() {
            return Err(QuantityError::Suffix);
        }
        Ok(Written { is_negative: text.starts_with('-'), has_digits, whole, fraction, format, power })
    }

    fn digits(&self) -> impl DoubleEndedIterator<Item = u8> {
        self.whole.bytes().chain(self.fraction.bytes()).map(|digit| digit - b'0')
    }

    /// The power of ten of the last digit.
    fn scale(&self) -> i64 {
        let power = if self.format == QuantityFormat::Binary { 0 } else { self.power };
        i64::from(power) - self.fraction.len() as i64
    }

    /// Whether Go reads it straight into 64 bits.
    fn is_narrow(&self) -> bool {
        let length = self.whole.len().max(1) + self.fraction.len();
        match self.format {
            QuantityFormat::Binary => self.fraction.is_empty() && length + self.power as usize * 3 / 10 <= 14,
            _ => length <= 18 && self.scale() >= NANO.into(),
        }
    }

    /// Whether Go takes the text for canonical without a closer look, as it does `+1` and `1.500`.
    fn is_kept(&self) -> bool {
        let last_three = self.digits().rev().take(3).zip([1, 10, 100]).map(|(digit, unit)| u32::from(digit) * unit);
        let last_three: u32 = last_three.sum();
        self.is_narrow()
            && match self.format {
                QuantityFormat::Binary => !last_three.is_multiple_of(8),
                _ => self.scale() % 3 == 0 && last_three != 0 && !self.whole.is_empty(),
            }
    }

    fn quantity(&self) -> Result<Quantity, QuantityError> {
        let magnitude = if self.is_narrow() {
            let digits = self.digits().fold(0, |sum, digit| sum * 10 + i128::from(digit));
            let mantissa = if self.format == QuantityFormat::Binary { digits << self.power } else { digits };
            Quantity { mantissa, exponent: self.scale() as i32, format: self.format, is_wide: false }
        } else if !self.has_digits {
            return Err(QuantityError::Numeric);
        } else if self.format == QuantityFormat::Binary {
            self.wide_binary()
        } else {
            self.wide_decimal()?
        };
        Ok(if self.is_negative { -magnitude } else { magnitude })
    }

    /// Rounds up to billionths.
    fn wide_decimal(&self) -> Result<Quantity, QuantityError> {
        let trailing_zeros = self.digits().rev().take_while(|&digit| digit == 0).count() as i64;
        let dropped = trailing_zeros.max(i64::from(NANO) - self.scale());
        let kept = ((self.whole.len() + self.fraction.len()) as i64 - dropped).max(0) as usize;
        let mantissa = (self.digits().take(kept))
            .try_fold(0i128, |sum, digit| sum.checked_mul(10)?.checked_add(digit.into()))
            .filter(|mantissa| *mantissa < 10i128.pow(38))
            .ok_or(QuantityError::TooPrecise)?;
        let mantissa = mantissa + i128::from(self.digits().skip(kept).any(|digit| digit != 0));
        let exponent = (self.scale() + dropped).try_into().map_err(|_| QuantityError::Suffix)?;
        Ok(Quantity { mantissa, exponent, format: self.format, is_wide: true })
    }

    /// Rounds up to billionths, and stops at the largest `i64`.
    fn wide_binary(&self) -> Quantity {
        let unit = 1_000_000_000i128 << self.power;
        let whole =
            self.whole.bytes().fold(0i128, |sum, digit| sum.saturating_mul(10).saturating_add((digit - b'0').into()));
        // Rounding up at each digit gives the same as rounding up once.
        let fraction =
            self.fraction.bytes().rev().fold(0, |sum, digit| shift_down(sum + i128::from(digit - b'0') * unit, 1));
        let mantissa = whole.saturating_mul(unit).saturating_add(fraction).min(i128::from(i64::MAX) * 1_000_000_000);
        let format = if (1..1_000_000_000).contains(&mantissa) { QuantityFormat::Decimal } else { self.format };
        Quantity { mantissa, exponent: NANO, format, is_wide: true }
    }
}

impl Quantity {
    pub fn parse(text: &str) -> Result<Quantity, QuantityError> {
        Written::read(text)?.quantity()
    }

    /// Reads a string or a number of a decoded object. Null is zero.
    pub fn from_value(value: &Value) -> Result<Quantity, QuantityError> {
        match value {
            Value::Null => Ok(Quantity::default()),
            Value::Int(amount) => Ok((*amount).into()),
            Value::String(text) => Quantity::parse(text.trim()),
            other => Quantity::parse(&other.to_string()),
        }
    }

    /// What Go writes back after it decodes `text`, or `None` if that is `text` itself.
    pub fn canonicalize(text: &str) -> Result<Option<Str>, QuantityError> {
        let trimmed = text.trim();
        let written = Written::read(trimmed)?;
        if written.is_kept() {
            return Ok((trimmed != text).then(|| trimmed.into()));
        }
        let canonical = format_str!("{}", written.quantity()?);
        Ok((canonical != text).then_some(canonical))
    }
}

impl From<Quantity> for Value {
    fn from(quantity: Quantity) -> Value {
        Value::String(format_str!("{quantity}"))
    }
}

/// The canonical form: no fraction, and the largest suffix that allows it.
impl Display for Quantity {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.is_zero() {
            return out.write_str("0");
        }
        let (mut mantissa, mut exponent) = (self.mantissa, i64::from(self.exponent));
        while mantissa % 10 == 0 {
            (mantissa, exponent) = (mantissa / 10, exponent + 1);
        }
        if self.format == QuantityFormat::Binary
            && exponent >= 0
            && let Some(whole) = self.mantissa_at(0).filter(|whole| whole.unsigned_abs() >= 1024)
        {
            let step = (whole.trailing_zeros() as usize / 10).min(BINARY_SUFFIXES.len() - 1);
            return write!(out, "{}{}", whole >> (10 * step), BINARY_SUFFIXES[step]);
        }
        let padding = exponent.rem_euclid(3);
        write!(out, "{mantissa}{}", &"00"[..padding as usize])?;
        let exponent = exponent - padding;
        let step = usize::try_from((exponent - i64::from(NANO)) / 3).ok();
        match step.and_then(|step| DECIMAL_SUFFIXES.get(step)) {
            Some(suffix) if exponent == 0 || self.format != QuantityFormat::Exponent => out.write_str(suffix),
            _ => write!(out, "e{exponent}"),
        }
    }
}
