//! Patterns for one value, such as `>=1Gi & <4Gi | 0`.

use std::cmp::Ordering;

use wherry_object::time::{self, SignedDuration};
use wherry_object::{Quantity, Str, Value};

use crate::classic::printed;
use crate::wildcard;

pub struct Scalar {
    pub source: Value,
    /// For a string: all terms of any one of these must hold.
    alternatives: Vec<Vec<Term>>,
    terms: usize,
}

enum Term {
    Compare(Operator, Operand),
    Between(Operand, Operand),
    Outside(Operand, Operand),
}

#[derive(Clone, Copy, PartialEq)]
enum Operator {
    Equal,
    NotEqual,
    Less,
    AtMost,
    More,
    AtLeast,
}

struct Operand {
    text: Str,
    duration: Option<SignedDuration>,
    quantity: Option<Quantity>,
}

/// Spares other text the error message that the parser would word.
pub fn duration(text: &str) -> Option<SignedDuration> {
    let may_be_one = text.ends_with(['s', 'm', 'h', '0']) && starts_like_number(text);
    may_be_one.then(|| time::parse_duration(text).ok())?
}

pub fn quantity(text: &str) -> Option<Quantity> {
    starts_like_number(text).then(|| Quantity::parse(text).ok())?
}

fn starts_like_number(text: &str) -> bool {
    matches!(text.as_bytes().first(), Some(b'0'..=b'9' | b'+' | b'-' | b'.'))
}

/// The ends of `1-5` or `1Gi!-2Gi`.
pub fn range<'a>(text: &'a str, separator: &str) -> Option<(&'a str, &'a str)> {
    let is_digits = |digits: &str| !digits.is_empty() && digits.bytes().all(|byte| byte.is_ascii_digit());
    let is_bound = |bound: &str| {
        let number =
            bound.strip_prefix(['-', '+']).unwrap_or(bound).trim_end_matches(|it: char| it.is_ascii_alphabetic());
        number.splitn(2, '.').all(is_digits)
    };
    let at = 1 + text.get(1..)?.find(separator)?;
    Some((&text[..at], &text[at + separator.len()..])).filter(|(low, high)| is_bound(low) && is_bound(high))
}

impl Scalar {
    pub fn compile(source: &Value) -> Scalar {
        let terms =
            |alternative: &str| alternative.split('&').map(|term| Term::compile(term.trim_matches(' '))).collect();
        let alternatives: Vec<Vec<Term>> =
            source.as_str().map(|text| text.split('|').map(terms).collect()).unwrap_or_default();
        Scalar { source: source.clone(), terms: alternatives.iter().map(Vec::len).sum(), alternatives }
    }

    /// The most work that [`Scalar::admits`] can take.
    pub fn cost(&self, value: &Value) -> usize {
        16 + wildcard::cost(self.source.text(), value.text()) + self.terms * (1 + value.text().len())
    }

    pub fn admits(&self, value: &Value) -> bool {
        match (&self.source, value) {
            (Value::Null, Value::List(_) | Value::Map(_)) => false,
            (Value::Null, _) => value.is_zero(),
            (Value::String(_), _) => {
                self.source == *value
                    || self.alternatives.iter().any(|terms| terms.iter().all(|term| term.admits(value)))
            }
            (Value::Int(_) | Value::Float(_), Value::String(text)) => text.parse().ok() == self.source.as_float(),
            (source, _) => source.total_cmp(value).is_eq(),
        }
    }
}

impl Term {
    fn compile(text: &str) -> Term {
        use Operator::*;
        let marks = [(">=", AtLeast), ("<=", AtMost), (">", More), ("<", Less), ("!", NotEqual)];
        let marked = marks.into_iter().find_map(|(mark, operator)| Some((operator, text.strip_prefix(mark)?)));
        if let Some((operator, operand)) = marked.filter(|_| text.len() > 1) {
            Term::Compare(operator, Operand::new(operand))
        } else if let Some((low, high)) = range(text, "!-") {
            Term::Outside(Operand::new(low), Operand::new(high))
        } else if let Some((low, high)) = range(text, "-") {
            Term::Between(Operand::new(low), Operand::new(high))
        } else {
            Term::Compare(Equal, Operand::new(text))
        }
    }

    fn admits(&self, value: &Value) -> bool {
        match self {
            Term::Compare(operator, operand) => operand.holds(*operator, value),
            Term::Between(low, high) => low.holds(Operator::AtLeast, value) && high.holds(Operator::AtMost, value),
            Term::Outside(low, high) => low.holds(Operator::Less, value) || high.holds(Operator::More, value),
        }
    }
}

impl Operand {
    fn new(text: &str) -> Operand {
        let text = text.trim();
        Operand { text: text.into(), duration: duration(text), quantity: quantity(text) }
    }

    /// How `value` compares with this as a duration, or else as a quantity. What is missing counts as 0.
    fn order_of(&self, value: &Value) -> Option<Ordering> {
        if self.duration.is_none() && self.quantity.is_none() {
            return None;
        }
        let text = match value {
            Value::Null => Str::new_static("0"),
            Value::String(_) | Value::Int(_) | Value::Float(_) => printed(value),
            _ => return None,
        };
        let as_durations = self.duration.and_then(|own| Some(duration(&text)?.cmp(&own)));
        as_durations.or_else(|| Some(quantity(&text)?.cmp(&self.quantity?)))
    }

    fn holds(&self, operator: Operator, value: &Value) -> bool {
        use Operator::*;
        match (operator, self.order_of(value)) {
            (Equal, Some(order)) => order.is_eq(),
            (NotEqual, Some(order)) => order.is_ne(),
            (Less, Some(order)) => order.is_lt(),
            (AtMost, Some(order)) => order.is_le(),
            (More, Some(order)) => order.is_gt(),
            (AtLeast, Some(order)) => order.is_ge(),
            (Equal | NotEqual, None) => match value {
                Value::Null | Value::List(_) | Value::Map(_) => false,
                Value::String(text) => wildcard::matches(&self.text, text) == (operator == Equal),
                Value::Bool(flag) => {
                    wildcard::matches(&self.text, if *flag { "true" } else { "false" }) == (operator == Equal)
                }
                _ => wildcard::matches(&self.text, &printed(value)) == (operator == Equal),
            },
            _ => false,
        }
    }
}
