//! Two quantities with a space between them.

use wherry_object::Quantity;

use crate::Target;

pub const TARGET: Target = Target {
    name: "quantity",
    check,
    examples: || super::lines("500m 2Gi\n-1.5e3 +.001Ki\n12345678901234567890.123456789 1n\n8Ei 1E-20"),
    words: "Ki Mi Gi Ti Pi Ei e- E+ 000000000 999999999 9223372036854775807 e2147483647 e-2147483648",
};

fn check(input: &[u8]) {
    let text = String::from_utf8_lossy(input);
    let (left, right) = text.split_once(' ').unwrap_or((&text, "1"));
    let (Some(left), Some(right)) = (read(left), read(right)) else { return };
    assert_eq!(left.cmp(&right), right.cmp(&left).reverse());
    assert_eq!(left + right, right + left);
    assert!((left + -left).is_zero());
    assert!(right.sign() < 0 || left + right >= left);
    assert!(left > right || (left.value() <= right.value() && left.milli_value() <= right.milli_value()));
    assert_eq!(left.mul(right.value()).sign(), left.sign() * right.sign());
    assert_eq!(left.round_up_to_milli().milli_value(), left.milli_value());
    assert!(left.as_int().is_none_or(|whole| left == whole.into()));
    assert!(!left.as_approximate_float().is_nan());
    assert!(!(left - right).to_string().is_empty());
}

fn read(text: &str) -> Option<Quantity> {
    let (quantity, canonical) = (Quantity::parse(text.trim()), Quantity::canonicalize(text));
    assert_eq!(quantity.as_ref().err(), canonical.as_ref().err());
    let (quantity, canonical) = (quantity.ok()?, canonical.ok()?.unwrap_or(text.into()));
    // What is stored must be read again.
    assert_eq!(Quantity::parse(&canonical), Ok(quantity), "{canonical}");
    assert_eq!(Quantity::parse(&quantity.to_string()), Ok(quantity), "{quantity}");
    Some(quantity)
}
