#![cfg(test)]

use std::net::IpAddr;

use proptest::prelude::*;
use wherry_jmespath::{Budget, Error, Expression, Host, Surroundings};
use wherry_object::{Str, Value, json, value};

struct Counting(std::cell::Cell<u64>);

impl Host for Counting {
    fn normalize_image(&self, _: &str) -> Result<Str, String> {
        Err("no images".into())
    }

    fn addresses(&self, _: &str) -> Result<Vec<IpAddr>, String> {
        Err("no names".into())
    }

    fn random(&self) -> Result<u64, String> {
        Ok(self.0.replace(self.0.get() + 7))
    }
}

fn search(source: &str, data: &Value) -> Result<Value, Error> {
    let surroundings = Surroundings { host: &Counting(0.into()), budget: &Budget::default(), bindings: &[] };
    Ok(Expression::compile(source)?.search(data, surroundings)?.into_owned())
}

#[test]
fn answers_are_those_of_kyverno() {
    let mut lines = include_str!("recorded.txt").lines().skip(1).filter(|line| !line.is_empty());
    let data = json::parse(lines.next().unwrap().as_bytes()).unwrap();
    let mut differences = Vec::new();
    while let (Some(source), Some(recorded)) = (lines.next(), lines.next()) {
        let found = search(source, &data);
        if found.as_ref().ok() != json::parse(recorded.as_bytes()).ok().as_ref() {
            differences.push(format!("{source}\n  {found:?}\n  {recorded}"));
        }
    }
    assert!(differences.is_empty(), "{}", differences.join("\n"));
}

#[test]
fn random_text_matches_its_pattern() {
    let source = r"regex_match('^[a-f]{8}-(x|yz)\d+$', random('[a-f]{8}-(x|yz)\d+'))";
    assert_eq!(search(source, &value!({})), Ok(Value::Bool(true)));
}

#[test]
fn results_that_double_at_each_step_are_stopped() {
    for step in ["[@, @]", "join('', [@, @])", "replace_all(@, 'a', @)", "regex_replace_all('a', @, @)"] {
        let source = vec![step; 60].join(" | ");
        assert_eq!(search(&source, &value!("aa")), Err(Error::OverBudget), "{step}");
    }
}

#[test]
fn all_work_is_paid_for() {
    let long = "0".repeat(10_000);
    let data = value!({"many": vec![1; 200], "empties": vec![value!([]); 10_000], "long": [&long, &long]});
    let repeated = |step: &str| format!("[{}]", vec![format!("type({step})"); 200].join(","));
    let sources = [
        format!("many[*].{{a{long}: @}}"),
        format!(r#"many[*].not_null(`[["{long}"]]`)"#),
        format!("many[*].[$a{long}[]]"),
        format!("semver_compare('1.0.0-1{long}', '{}')", ">1.0.0-1 ".repeat(300)),
        repeated("empties[]"),
        repeated("sum(long)"),
        repeated("object_from_lists(long, long)"),
    ];
    for source in sources {
        let budget = Budget::default();
        budget.spend(127 << 20).unwrap();
        let surroundings = Surroundings { host: &Counting(0.into()), budget: &budget, bindings: &[] };
        let found = Expression::compile(&source).unwrap().search(&data, surroundings).map(drop);
        assert_eq!(found, Err(Error::OverBudget), "{source:.40}");
    }
}

#[test]
fn integers_sort_among_the_floats_that_they_round_to() {
    let [low, high] = [1 << 53, (1 << 53) + 1].map(Value::Int);
    let data = value!([&high, (1i64 << 53) as f64, &low]);
    assert_eq!(search("sort(@)[2]", &data), Ok(high));
}

#[test]
fn a_random_character_comes_from_any_range() {
    assert_eq!(search(r"random('[à-â\x{100}-\x{10ffff}]{2}')", &value!({})), Ok("Ąċ".into()));
}

#[test]
fn deep_expressions_are_refused() {
    for source in ["(".repeat(100_000), "!".repeat(100_000), format!("a{}", "||a".repeat(100_000)), "a.[".repeat(9_999)]
    {
        assert!(matches!(Expression::compile(&source), Err(Error::Syntax(_))));
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(1), cases: 2000, ..Default::default() })]

    #[test]
    fn parentheses_change_nothing(source in r#"(a|l|é|\.|\*|\[|\]|\[\?|-?[019]|:|\||&|!|==|@|'|`|\\|"|,|\{|\}| ){1,9}"#) {
        let data = value!({"a": {"a": 1}, "l": [[1], {"a": 2}]});
        if let Ok(found) = search(&source, &data) {
            prop_assert_eq!(search(&format!("({source})"), &data), Ok(found));
        }
    }
}
