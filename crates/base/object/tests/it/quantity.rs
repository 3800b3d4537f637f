use proptest::prelude::*;
use wherry_object::{Quantity, QuantityError};

#[test]
fn texts_come_back_as_from_go() {
    let cases = [
        ("0.5", "500m"),
        ("1.5Gi", "1536Mi"),
        ("1024Mi", "1Gi"),
        ("1000m", "1"),
        ("1e4", "10e3"),
        ("0.1Ki", "102400m"),
        ("0.0000000001", "1n"),
        ("1e-2000000000", "1e-9"),
        ("1e2000000000", "100e1999999998"),
        ("16Ei", "9223372036854775807"),
        (" -0 ", "0"),
        ("+1", "+1"),
        ("1.500", "1.500"),
        ("01Ki", "01Ki"),
    ];
    for (text, expected) in cases {
        assert_eq!(Quantity::canonicalize(text).unwrap().as_deref().unwrap_or(text), expected);
    }
    assert_eq!(Quantity::parse("1 Gi"), Err(QuantityError::Format));
    assert_eq!(Quantity::parse("1K"), Err(QuantityError::Suffix));
    assert_eq!(Quantity::canonicalize("2000e2147483647"), Err(QuantityError::Suffix));
    assert_eq!(Quantity::parse(&"7".repeat(1 << 20)), Err(QuantityError::TooPrecise));
}

#[test]
fn arithmetic_keeps_the_format_and_rounds_up() {
    let [gibibyte, tiny, huge] = ["1Gi", "1500u", "1e2000000000"].map(|text| Quantity::parse(text).unwrap());
    assert_eq!((Quantity::default() + gibibyte.mul(3) - gibibyte).to_string(), "2Gi");
    assert_eq!((tiny.value(), tiny.milli_value(), tiny.round_up_to_milli().to_string()), (1, 2, "2m".into()));
    assert_eq!((gibibyte.as_int(), tiny.as_int(), huge.as_int()), (Some(1 << 30), None, None));
    assert!(-huge < tiny && huge + tiny >= huge && huge.value() == i64::MAX);
}

const AMOUNT: &str = "-?[0-9]{1,8}(\\.[0-9]{1,12})?(|n|u|m|k|M|E|Ki|Mi|Ti|e-?[0-9])";

proptest! {
    #![proptest_config(crate::seeded())]

    #[test]
    fn canonical_text_is_exact_and_stable(text in AMOUNT) {
        let quantity = Quantity::parse(&text).unwrap();
        prop_assert_eq!(Quantity::parse(&quantity.to_string()), Ok(quantity));
    }

    #[test]
    fn sums_are_exact_and_ordered(left in AMOUNT, right in AMOUNT) {
        let (left, right) = (Quantity::parse(&left).unwrap(), Quantity::parse(&right).unwrap());
        prop_assert_eq!(left + right - right, left);
        prop_assert_eq!((left - right).sign().cmp(&0), left.cmp(&right));
    }
}
