//! Expressions that try to overflow the stack, run for ever or fill memory.

use proptest::prelude::*;
use wherry_cel::{Activation, Env, Type, Val};
use wherry_object::{Value, value};
use wherry_regex::Regex;

use crate::answer;

/// The same cases on every run.
pub fn seeded() -> ProptestConfig {
    ProptestConfig {
        rng_seed: proptest::test_runner::RngSeed::Fixed(1),
        failure_persistence: None,
        ..Default::default()
    }
}

fn on_a_server_stack(test: fn()) {
    std::thread::Builder::new().stack_size(16 << 20).spawn(test).unwrap().join().unwrap();
}

fn assert_refused(source: &str, object: &Value, cause: &str) {
    let answer = answer(source, object);
    assert!(answer.contains(cause), "{source:.80} gave {answer:.200}");
}

#[test]
fn deep_expressions_run_or_are_refused() {
    on_a_server_stack(|| {
        let nestings = [
            ("(", ")"),
            ("[", "][0]"),
            ("dyn(", ")"),
            ("-(", ")"),
            ("false ? 0 : ", ""),
            ("", " * 1"),
            ("{1: ", "}[1]"),
        ];
        for (open, close) in nestings {
            let nested = |depth: usize| format!("{}object{}", open.repeat(depth), close.repeat(depth));
            assert_eq!(answer(&nested(120), &value!(1)), "1", "{open}");
            assert_refused(&nested(5000), &Value::Null, "recursion");
        }
        assert_eq!(answer(&format!("{}true{}", "[1].all(x, ".repeat(248), ")".repeat(248)), &Value::Null), "true");
        assert_eq!(answer(&format!("true{}", " && true".repeat(10_000)), &Value::Null), "true");
        assert_refused(&" ".repeat(100_001), &Value::Null, "expression code point size exceeds limit");
        assert_refused(&format!("'a'.find('{}')", "(".repeat(5000)), &Value::Null, "nests too deeply");
        assert_eq!(answer(&format!("'a'.find('{}a{}')", "(b|c?".repeat(98), ")+".repeat(98)), &Value::Null), r#""a""#);
    });
}

#[test]
fn runaway_growth_is_stopped() {
    on_a_server_stack(|| {
        let repeated = |step: &str, times: usize| format!("[object]{}", format!(".map(x, {step})").repeat(times));
        let (text, list) = (value!("0123456789"), value!([1, 2]));
        assert_refused(&repeated("x + x", 60), &text, "memory and work limit exceeded");
        assert_refused(&repeated("x + x", 60), &list, "memory and work limit exceeded");
        assert_refused(&repeated("x.replace('', x)", 9), &text, "memory and work limit exceeded");
        assert_refused(&repeated("dyn([x, x])", 60), &text, "memory and work limit exceeded");
        assert_refused(&repeated("dyn([[[[x]]]])", 100), &text, "nested too deeply");
        assert_refused(&repeated("{x: x}", 60), &text, "too large to check");
        assert_refused("lists.range(9223372036854775807)", &text, "cost limit exceeded");
        assert_refused("lists.range(999).all(a, lists.range(999).all(b, true)) || true", &text, "cost limit exceeded");
    });
}

#[test]
fn types_that_double_through_bindings_are_refused() {
    for body in ["[x, x]", "x && true"] {
        let source = format!("cel.bind(x, 1, {}{body}{}", "cel.bind(x, {x: x}, ".repeat(60), ")".repeat(61));
        let refusal =
            Env::for_new_expressions(wherry_release::Version::V1_34).with_bind().compile(&source).unwrap_err();
        assert!(refusal.to_string().ends_with("too large to check"));
    }
}

#[test]
fn what_upstream_does_not_charge_for_is_work() {
    let items = Value::from(vec![1; 20_000]);
    let free_terms = format!("object.map(x, false{}, x)", " && true".repeat(10_000));
    assert_refused(&free_terms, &items, "memory and work limit exceeded");

    let source = format!("object.map(x, type(Object.{}{{}}))", "a".repeat(90_000));
    let program = Env::for_new_expressions(wherry_release::Version::V1_34)
        .with_object_literals()
        .with_input("object", Type::Dyn)
        .compile(&source);
    assert!(program.unwrap().eval(&[Val::from(&items)]).result.unwrap_err().is_cancelled());
}

#[test]
fn compiling_a_pattern_is_work() {
    let large = Regex::new(r"^\pL{30}$").unwrap();
    assert!(large.compiled().1 > 1 << 20);
    assert_eq!((large.compiled().1, large.is_match(&"é".repeat(30))), (0, Ok(true)));
    let folded = format!("(?i){}", r"[ -\x{10ffff}]".repeat(1000));
    assert!(Regex::new(&folded).unwrap_err().to_string().contains("expression too large"));
}

#[test]
fn long_chains_of_variables_are_stopped() {
    on_a_server_stack(|| {
        let mut env = Env::for_new_expressions(wherry_release::Version::V1_34);
        let mut variables = vec![env.compile_variable("v0", "true")];
        for index in 1..1000 {
            variables
                .push(env.compile_variable(&format!("v{index}"), &format!("[1].all(x, variables.v{})", index - 1)));
        }
        let program = env.compile("variables.v999").unwrap();
        let outcome = Activation::new(&|_| Ok(Val::Null)).with_variables(&variables).eval(&program);
        assert!(outcome.result.unwrap_err().message().ends_with("variables are nested too deeply"));
    });
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 2000, ..seeded() })]

    #[test]
    fn any_text_gets_an_answer(source in r#"(object|has|\.all|\.f|[-+!?:.,(){}\[\]'"\\`é 1ux=]|'''){0,12}"#) {
        prop_assert_ne!(answer(&source, &value!({"f": [1]})), "");
    }

    #[test]
    fn string_positions_never_split_a_character(text in "[aé😀]{0,4}", start in -1..6, end in -1..6) {
        let source = format!(
            "object.substring({start}, {end}) == '' || object.lastIndexOf(object.substring({start}, {end}), {start}) == {start} \
             && object.indexOf(object.charAt({start}), {start}) == {start} && object.split('', {end} + 2).join() == object"
        );
        let is_in_range = 0 <= start && start <= end && end as usize <= text.chars().count();
        let answer = answer(&source, &text.into());
        prop_assert!(!is_in_range || answer == "true", "{answer}");
    }
}
