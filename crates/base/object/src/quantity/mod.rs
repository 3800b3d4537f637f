//! Resource amounts such as `500m` and `2Gi`.

mod text;

use std::cmp::Ordering;
use std::iter::Sum;
use std::ops::{Add, AddAssign, Neg, Sub, SubAssign};

pub use text::QuantityError;

/// The family of suffixes that a quantity is written with.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum QuantityFormat {
    #[default]
    Decimal,
    Binary,
    Exponent,
}

/// `mantissa * 10^exponent`, exact to 38 significant digits: 10^29 counted in billionths.
///
/// Parsing refuses more digits. Arithmetic that would need more rounds the last ones.
#[derive(Clone, Copy, Debug, Default)]
pub struct Quantity {
    mantissa: i128,
    exponent: i32,
    format: QuantityFormat,
    /// Whether Go would hold it as a big decimal, which shows in [`Quantity::as_int`].
    is_wide: bool,
}

/// `mantissa * 10^places`, unless that overflows.
fn shift_up(mantissa: i128, places: u32) -> Option<i128> {
    if mantissa == 0 { Some(0) } else { mantissa.checked_mul(10i128.checked_pow(places)?) }
}

/// `mantissa / 10^places`, rounded away from zero.
fn shift_down(mantissa: i128, places: u32) -> i128 {
    match 10i128.checked_pow(places) {
        Some(divisor) => mantissa / divisor + (mantissa % divisor).signum(),
        None => mantissa.signum(),
    }
}

impl Quantity {
    pub fn from_milli(thousandths: i64) -> Quantity {
        Quantity { exponent: -3, ..thousandths.into() }
    }

    pub fn format(&self) -> QuantityFormat {
        self.format
    }

    pub fn with_format(self, format: QuantityFormat) -> Quantity {
        Quantity { format, ..self }
    }

    /// -1, 0 or 1.
    pub fn sign(&self) -> i32 {
        self.mantissa.signum() as i32
    }

    pub fn is_zero(&self) -> bool {
        self.mantissa == 0
    }

    /// The amount in units of `10^exponent`, rounded away from zero.
    fn mantissa_at(&self, exponent: i32) -> Option<i128> {
        let places = self.exponent.abs_diff(exponent);
        if self.exponent >= exponent {
            shift_up(self.mantissa, places)
        } else {
            Some(shift_down(self.mantissa, places))
        }
    }

    fn saturating_at(&self, exponent: i32) -> i64 {
        let bound = if self.mantissa < 0 { i64::MIN } else { i64::MAX };
        self.mantissa_at(exponent).and_then(|scaled| scaled.try_into().ok()).unwrap_or(bound)
    }

    /// In whole units, rounded away from zero. Saturates.
    pub fn value(&self) -> i64 {
        self.saturating_at(0)
    }

    /// In thousandths, rounded away from zero. Saturates.
    pub fn milli_value(&self) -> i64 {
        self.saturating_at(-3)
    }

    /// Go's `AsInt64`, which also declines whole amounts that were written with a fraction, such as `1000m`.
    pub fn as_int(&self) -> Option<i64> {
        if self.is_wide || self.exponent < 0 { None } else { self.mantissa_at(0)?.try_into().ok() }
    }

    pub fn as_approximate_float(&self) -> f64 {
        let power = crate::format_str!("1e{}", self.exponent).parse().unwrap_or(f64::NAN);
        if self.is_zero() { 0.0 } else { self.mantissa as f64 * power }
    }

    /// Rounded away from zero to a multiple of `1m`, as resource lists are.
    #[must_use]
    pub fn round_up_to_milli(&self) -> Quantity {
        match self.mantissa_at(-3) {
            Some(mantissa) if self.exponent < -3 => Quantity { mantissa, exponent: -3, ..*self },
            _ => *self,
        }
    }

    #[must_use]
    pub fn mul(&self, factor: i64) -> Quantity {
        let mut product = *self;
        loop {
            match product.mantissa.checked_mul(factor.into()) {
                Some(mantissa) => return product.with_mantissa(mantissa),
                None => product = product.drop_last_digit(),
            }
        }
    }

    fn with_mantissa(self, mantissa: i128) -> Quantity {
        Quantity { mantissa, is_wide: self.is_wide || i64::try_from(mantissa).is_err(), ..self }
    }

    fn drop_last_digit(self) -> Quantity {
        let (mantissa, exponent) = (shift_down(self.mantissa, 1), self.exponent.saturating_add(1));
        Quantity { mantissa, exponent, is_wide: true, ..self }
    }
}

impl From<i64> for Quantity {
    fn from(amount: i64) -> Quantity {
        Quantity { mantissa: amount.into(), ..Quantity::default() }
    }
}

impl Ord for Quantity {
    fn cmp(&self, other: &Quantity) -> Ordering {
        let exponent = self.exponent.min(other.exponent);
        match (self.mantissa_at(exponent), other.mantissa_at(exponent)) {
            (Some(left), Some(right)) => left.cmp(&right),
            // The side that overflows is the larger in magnitude.
            (None, _) => self.mantissa.cmp(&0),
            (_, None) => 0.cmp(&other.mantissa),
        }
    }
}

impl PartialOrd for Quantity {
    fn partial_cmp(&self, other: &Quantity) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Quantity {
    fn eq(&self, other: &Quantity) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for Quantity {}

/// The sum keeps the left side's format, unless that side is zero.
impl Add for Quantity {
    type Output = Quantity;

    fn add(self, other: Quantity) -> Quantity {
        let is_wide = self.is_wide || other.is_wide;
        if self.is_zero() || other.is_zero() {
            return Quantity { is_wide, ..if self.is_zero() { other } else { self } };
        }
        // No mantissa has room for 39 more digits, so finer scales need no trying.
        let coarsest = self.exponent.max(other.exponent);
        let finest = self.exponent.min(other.exponent).max(coarsest.saturating_sub(39));
        let sum_at = |exponent| {
            let sum = self.mantissa_at(exponent)?.checked_add(other.mantissa_at(exponent)?)?;
            Some(Quantity { exponent, is_wide: is_wide || exponent > finest, ..self }.with_mantissa(sum))
        };
        (finest..=coarsest.saturating_add(1)).find_map(sum_at).unwrap_or(self)
    }
}

impl Neg for Quantity {
    type Output = Quantity;

    fn neg(self) -> Quantity {
        Quantity { mantissa: self.mantissa.saturating_neg(), ..self }
    }
}

impl Sub for Quantity {
    type Output = Quantity;

    fn sub(self, other: Quantity) -> Quantity {
        self + -other
    }
}

impl AddAssign for Quantity {
    fn add_assign(&mut self, other: Quantity) {
        *self = *self + other;
    }
}

impl SubAssign for Quantity {
    fn sub_assign(&mut self, other: Quantity) {
        *self = *self - other;
    }
}

impl Sum for Quantity {
    fn sum<I: Iterator<Item = Quantity>>(amounts: I) -> Quantity {
        amounts.fold(Quantity::default(), Add::add)
    }
}
