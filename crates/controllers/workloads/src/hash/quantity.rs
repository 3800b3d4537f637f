//! The private fields that Go's parser gives a quantity, which the dump shows.

use std::fmt::{self, Write};

const BINARY_SUFFIXES: [&str; 6] = ["Ki", "Mi", "Gi", "Ti", "Pi", "Ei"];
/// From 10⁻⁹ on, in steps of a thousand.
const DECIMAL_SUFFIXES: [&str; 10] = ["n", "u", "m", "", "k", "M", "G", "T", "P", "E"];

/// `text` is canonical: a whole number and a suffix.
pub(super) fn dump(out: &mut String, text: &str) -> fmt::Result {
    let unsigned = text.trim_start_matches('-');
    let is_negative = unsigned.len() < text.len();
    let (digits, suffix) = unsigned.split_at(unsigned.bytes().take_while(u8::is_ascii_digit).count());
    let number: u128 = digits.parse().unwrap_or(0);
    let step_in = |suffixes: &[&str]| suffixes.iter().position(|it| *it == suffix).map(|at| at as i32);

    let (format, amount, scale, most_digits, keeps_text) = if let Some(step) = step_in(&BINARY_SUFFIXES) {
        let amount = number.saturating_mul(1 << (10 * (step + 1)));
        ("BinarySI", amount, 0, 11 - 3 * step, !number.is_multiple_of(8))
    } else {
        let (format, scale) = match step_in(&DECIMAL_SUFFIXES) {
            Some(step) => ("DecimalSI", 3 * step - 9),
            None => ("DecimalExponent", suffix.trim_start_matches(['e', 'E']).parse().unwrap_or(0)),
        };
        (format, number, scale, 18, scale % 3 == 0 && !digits.ends_with("000"))
    };

    if digits.len() as i32 <= most_digits {
        let sign = if is_negative { "-" } else { "" };
        let text = if keeps_text { text } else { "" };
        write!(out, "{{i:(resource.int64Amount){{value:(int64){sign}{amount} scale:(resource.Scale){scale}}} ")?;
        write!(out, "d:(resource.infDecAmount){{Dec:(*inf.Dec)<nil>}} s:(string){text} ")?;
    } else {
        let nanos = amount.saturating_mul(10u128.saturating_pow(scale.saturating_add(9).unsigned_abs()));
        let (low, high) = (nanos as u64, nanos >> 64);
        let words = if high == 0 { format!("{low}") } else { format!("{low} {high}") };
        write!(out, "{{i:(resource.int64Amount){{value:(int64)0 scale:(resource.Scale)0}} ")?;
        write!(out, "d:(resource.infDecAmount){{Dec:(*inf.Dec){{unscaled:(big.Int){{neg:(bool){is_negative} ")?;
        write!(out, "abs:(big.nat)[{words}]}} scale:(inf.Scale)9}}}} s:(string) ")?;
    }
    write!(out, "Format:(resource.Format){format}}}")
}
