//! Upstream's cost model. It decides which rules are accepted, so its numbers and oddities are kept.

mod estimate;
pub(crate) mod prices;

pub(crate) use estimate::estimate;

use crate::{EvalError, Meter, Type, Val};

pub(crate) const LIST_COST: u64 = 10;
pub(crate) const MAP_COST: u64 = 30;
pub(crate) const OBJECT_COST: u64 = 40;

/// Bounds on a number of characters, bytes, items or entries.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Size {
    pub min: u64,
    pub max: u64,
}

impl Size {
    pub const UNKNOWN: Size = Size::up_to(u64::MAX);

    pub const fn up_to(max: u64) -> Size {
        Size { min: 0, max }
    }

    pub const fn exactly(size: u64) -> Size {
        Size { min: size, max: size }
    }

    pub(crate) fn union(self, other: Size) -> Size {
        Size { min: self.min.min(other.min), max: self.max.max(other.max) }
    }

    pub(crate) fn plus(self, other: Size) -> Size {
        Size { min: self.min.saturating_add(other.min), max: self.max.saturating_add(other.max) }
    }

    pub(crate) fn times(self, other: Size) -> Size {
        Size { min: self.min.saturating_mul(other.min), max: self.max.saturating_mul(other.max) }
    }
}

/// What is known of an argument before the program runs.
#[derive(Clone, Copy, Debug)]
pub struct Operand<'e> {
    pub ty: &'e Type,
    pub size: Size,
    pub is_size_known: bool,
    /// Of a list's items.
    pub item_size: Size,
    /// Its value, if it is an integer literal.
    pub literal: Option<i64>,
}

/// The most that a call costs, without its arguments.
#[derive(Clone, Copy, Debug)]
pub struct Estimate {
    pub cost: u64,
    pub result_size: Option<Size>,
}

impl Estimate {
    pub fn of(cost: u64) -> Estimate {
        Estimate { cost, result_size: None }
    }

    pub fn yielding(self, size: Size) -> Estimate {
        Estimate { result_size: Some(size), ..self }
    }
}

/// What a function costs. A method's receiver is its first argument.
#[derive(Clone, Copy, Debug)]
pub struct Price {
    pub estimate: fn(&[Operand<'_>]) -> Estimate,
    /// Charged before the call.
    pub actual: fn(&[Val<'_>]) -> u64,
    /// Whether the call costs 1 when its overload is chosen only at run time.
    pub needs_static_types: bool,
}

impl Price {
    pub const UNIT: Price = Price::new(|_| Estimate::of(1), |_| 1);

    pub const fn new(estimate: fn(&[Operand<'_>]) -> Estimate, actual: fn(&[Val<'_>]) -> u64) -> Price {
        Price { estimate, actual, needs_static_types: false }
    }

    pub(crate) const fn if_typed(self) -> Price {
        Price { needs_static_types: true, ..self }
    }
}

/// Rounds up, after multiplying in floating point as upstream does.
pub(crate) fn scaled(size: u64, factor: f64) -> u64 {
    let product = size as f64 * factor;
    let whole = product as u64;
    whole.saturating_add(u64::from((whole as f64) < product))
}

/// The cost of one pass over a string.
pub(crate) fn traversal(size: u64) -> u64 {
    scaled(size, 0.1)
}

pub(crate) fn size_of(value: &Val<'_>) -> u64 {
    match value {
        Val::Optional(Some(content)) => size_of(content),
        _ => value.size().unwrap_or(1) as u64,
    }
}

/// The cost of `==`: one pass over the smaller side.
#[inline]
pub(crate) fn comparison(left: &Val<'_>, right: &Val<'_>, meter: &Meter) -> Result<u64, EvalError> {
    match (left, right) {
        (Val::Bool(_), Val::Bool(_)) | (Val::Int(_), Val::Int(_)) => Ok(1),
        (Val::String(left), Val::String(right)) if left.len().min(right.len()) <= 10 => {
            Ok(u64::from(!left.is_empty() && !right.is_empty()))
        }
        _ => meter.scan(text_bytes(left) + text_bytes(right)).map(|()| traversal(size_of(left).min(size_of(right)))),
    }
}

fn text_bytes(value: &Val<'_>) -> usize {
    if let Val::Optional(Some(content)) = value { text_bytes(content) } else { value.byte_length() }
}
