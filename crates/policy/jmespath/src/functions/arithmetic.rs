//! Arithmetic on numbers, quantities and durations.

use wherry_object::time::{self, SignedDuration};
use wherry_object::{Quantity, QuantityFormat, Value};

use super::{Answer, Call, Function, function};
use crate::Error;

pub const FUNCTIONS: &[Function] = &[
    function("add", &["*", "*"], |call| add(call, call.value(0), call.value(1), 1)),
    function("subtract", &["*", "*"], |call| add(call, call.value(0), call.value(1), -1)),
    function("sum", &["a"], |call| {
        let needed = || call.error("at least one element in the array is required");
        let (first, rest) = call.items(0).split_first().ok_or_else(needed)?;
        rest.iter().try_fold(first.clone(), |total, item| add(call, &total, item, 1))
    }),
    function("multiply", &["*", "*"], multiply),
    function("divide", &["*", "*"], divide),
    function("modulo", &["*", "*"], modulo),
    function("round", &["n", "n"], |call| match call.value(1) {
        Value::Int(digits @ 0..=300) => {
            let shift = 10f64.powi(*digits as i32);
            call.finite((call.float(0) * shift).round() / shift)
        }
        _ => Err(call.error("the number of digits must be whole and not negative")),
    }),
];

const MISMATCH: &str = "Types mismatch";
const ZERO_DIVISOR: &str = "Zero divisor passed";

#[derive(Clone, Copy)]
enum Operand {
    Number(f64),
    Amount(Quantity),
    Span(SignedDuration),
}

use Operand::{Amount, Number, Span};

/// `5m` is a quantity, not five minutes.
fn operand(call: &Call<'_>, value: &Value) -> Result<Operand, Error> {
    let text = value.text();
    call.spend(text.len())?;
    let read = value.as_float().map(Number).or_else(|| Quantity::parse(text).ok().map(Amount));
    read.or_else(|| time::parse_duration(text).ok().map(Span)).ok_or_else(|| call.error("invalid operand"))
}

fn operands(call: &Call<'_>) -> Result<(Operand, Operand), Error> {
    Ok((operand(call, call.value(0))?, operand(call, call.value(1))?))
}

fn span(nanoseconds: f64) -> Value {
    time::format_duration(SignedDuration::from_nanos(nanoseconds as i64)).into()
}

fn add(call: &Call<'_>, left: &Value, right: &Value, sign: i32) -> Answer {
    match (operand(call, left)?, operand(call, right)?) {
        (Number(left), Number(right)) => call.finite(left + right * f64::from(sign)),
        (Amount(left), Amount(right)) => Ok(if sign > 0 { left + right } else { left - right }.into()),
        (Span(left), Span(right)) => Ok(time::format_duration(left + right * sign).into()),
        _ => Err(call.error(MISMATCH)),
    }
}

/// `digits` times ten to the minus `decimals`.
#[derive(Clone, Copy)]
struct Decimal {
    digits: i128,
    decimals: u32,
}

impl Decimal {
    fn of_number(number: f64) -> Option<Decimal> {
        let text = number.to_string();
        let decimals = text.split_once('.').map_or(0, |(_, fraction)| fraction.len() as u32);
        Some(Decimal { digits: text.replace('.', "").parse().ok()?, decimals })
    }

    /// With as many decimals as its suffix implies, which is where a quotient is cut off.
    fn of_amount(amount: Quantity) -> Option<Decimal> {
        let scaled = |decimals: u32| (amount.mul(10i64.pow(decimals)), decimals);
        let is_whole = |(scaled, _): &(Quantity, u32)| Quantity::from(scaled.value()) == *scaled;
        let (whole, decimals) = [0, 3, 6, 9].into_iter().map(scaled).find(is_whole)?;
        Some(Decimal { digits: whole.value().into(), decimals })
    }

    fn to_amount(self, format: QuantityFormat) -> Option<Value> {
        Some(Quantity::parse(&format!("{}e-{}", self.digits, self.decimals)).ok()?.with_format(format).into())
    }
}

fn scale(call: &Call<'_>, amount: Quantity, by: f64, combine: fn(Decimal, Decimal) -> Option<Decimal>) -> Answer {
    let result = || combine(Decimal::of_amount(amount)?, Decimal::of_number(by)?)?.to_amount(amount.format());
    result().ok_or_else(|| call.error("the result is out of range"))
}

fn multiply(call: &Call<'_>) -> Answer {
    match operands(call)? {
        (Number(left), Number(right)) => call.finite(left * right),
        (Amount(amount), Number(by)) | (Number(by), Amount(amount)) => scale(call, amount, by, |a, b| {
            Some(Decimal { digits: a.digits.checked_mul(b.digits)?, decimals: a.decimals + b.decimals })
        }),
        (Span(time), Number(by)) | (Number(by), Span(time)) => Ok(span(time.as_secs_f64() * by * 1e9)),
        _ => Err(call.error(MISMATCH)),
    }
}

fn is_zero(operand: Operand) -> bool {
    match operand {
        Number(number) => number == 0.0,
        Amount(amount) => amount.is_zero(),
        Span(time) => time.is_zero(),
    }
}

fn divide(call: &Call<'_>) -> Answer {
    match operands(call)? {
        (_, divisor) if is_zero(divisor) => Err(call.error(ZERO_DIVISOR)),
        (Number(left), Number(right)) => call.finite(left / right),
        (Amount(left), Amount(right)) => call.finite(left.as_approximate_float() / right.as_approximate_float()),
        (Span(left), Span(right)) => call.finite(left.as_secs_f64() / right.as_secs_f64()),
        (Span(time), Number(by)) => Ok(span(time.as_secs_f64() / by * 1e9)),
        (Amount(amount), Number(by)) => scale(call, amount, by, |a, b| {
            let decimals = a.decimals.max(b.decimals);
            let shift = 10i128.checked_pow(decimals + b.decimals - a.decimals)?;
            Some(Decimal { digits: a.digits.checked_mul(shift)?.checked_div(b.digits)?, decimals })
        }),
        _ => Err(call.error(MISMATCH)),
    }
}

fn modulo(call: &Call<'_>) -> Answer {
    let remainder = |left: f64, right: f64| {
        let are_whole = left.fract() == 0.0 && right.fract() == 0.0;
        are_whole
            .then_some((left % right) as i64)
            .ok_or_else(|| call.error("Non-integer argument(s) passed for modulo"))
    };
    match operands(call)? {
        (_, divisor) if is_zero(divisor) => Err(call.error(ZERO_DIVISOR)),
        (Number(left), Number(right)) => remainder(left, right).map(Value::Int),
        (Amount(left), Amount(right)) => {
            let rest = remainder(left.as_approximate_float(), right.as_approximate_float())?;
            Ok(Quantity::from(rest).with_format(left.format()).into())
        }
        (Span(left), Span(right)) => {
            Ok(time::format_duration(SignedDuration::from_nanos((left.as_nanos() % right.as_nanos()) as i64)).into())
        }
        _ => Err(call.error(MISMATCH)),
    }
}
