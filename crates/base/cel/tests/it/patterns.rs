use proptest::prelude::*;
use wherry_regex::Regex;

#[test]
fn patterns_mean_what_they_do_in_go() {
    let cases = [
        (r"^\d\w\s$", "1a ", "١a "),
        (r"^[\w-.]+$", "a-.", "é"),
        (r"^{{x}}a{,3}$", "{{x}}a{,3}", "xa"),
        (r"^\Q.*\E\101\<$", ".*A<", "aA<"),
        (r"^[a[b]$", "[", "]"),
        (r"^[]a&&b~~]$", "&", "c"),
        (r"^[^\D1]$", "2", "1"),
        (r"a\b", "aé", "ab"),
        (r"^(?i:a)(?P<1st>\p{^Greek})\pL{1,253}$", "Abé", "aβé"),
    ];
    for (pattern, matched, unmatched) in cases {
        let regex = Regex::new(pattern).unwrap();
        assert_eq!((regex.is_match(matched), regex.is_match(unmatched)), (Ok(true), Ok(false)), "{pattern}");
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 2000, ..crate::limits::seeded() })]

    /// Compiling is put off, so whatever passes the check must compile.
    #[test]
    fn accepted_patterns_compile(pattern in r"([ai1é\[\]()?*+{},|^$:. \\-]|\\[dbBQEx0]|\(\?i?\)|\{2\}|\[:word:\]){0,8}") {
        if let Ok(regex) = Regex::new(&pattern) {
            prop_assert_eq!(regex.compiled().0.err(), None);
        }
    }
}
