//! An expression, which searches the data of the recorded ones.

use std::cell::Cell;
use std::net::IpAddr;
use std::sync::LazyLock;

use wherry_jmespath::{Budget, Error, Expression, Host, Surroundings};
use wherry_object::{Str, Value, json};

use crate::Target;
use crate::trees::assert_survives_json;

pub const TARGET: Target = Target {
    name: "jmespath",
    check,
    examples: || recorded().skip(1).step_by(2).flat_map(calls).collect(),
    words: r#"[*] [] [? [::-1] .* || && == <= @ & $x `null` `[]` `{}` `-1` `0` `0.5` `1e308` `9223372036854775807` '' 'é😀'
        -9223372036854775808 '1Ki' '1e99' '2562047h' '9999-12-31T23:59:59Z' '0000-01-01T00:00:00+23:59' Jan Monday MST
        _2 002 .000 .999 Z07:00 -07:00:00 PM ${1} {2,9} >=1.x random( x509_decode( parse_yaml( time_parse("#,
};

static DATA: LazyLock<Value> = LazyLock::new(|| json::parse(recorded().next().unwrap().as_bytes()).unwrap());

/// The data, and then each expression and its answer.
fn recorded() -> impl Iterator<Item = &'static str> {
    include_str!("../../../crates/policy/jmespath/tests/recorded.txt").lines().skip(1).filter(|line| !line.is_empty())
}

/// An expression, and the calls in it if it is a list of them: short inputs mutate better.
fn calls(source: &str) -> Vec<Vec<u8>> {
    let listed = source.strip_prefix('[').and_then(|it| it.strip_suffix(']')).unwrap_or_default();
    listed.split_inclusive("), ").map(|it| it.trim_end_matches(", ")).chain([source]).map(Vec::from).collect()
}

struct Counting(Cell<u64>);

impl Host for Counting {
    fn normalize_image(&self, image: &str) -> Result<Str, String> {
        Ok(image.into())
    }

    fn addresses(&self, _: &str) -> Result<Vec<IpAddr>, String> {
        Err("no names".into())
    }

    fn random(&self) -> Result<u64, String> {
        Ok(self.0.replace(self.0.get() + 7))
    }
}

fn check(input: &[u8]) {
    let source = String::from_utf8_lossy(input);
    let Ok(found) = search(&source) else { return };
    assert_survives_json(&found);
    if !source.contains("time_now") && !source.contains("time_since") {
        let again = search(&format!("({source})"));
        assert!(matches!(again, Err(Error::Syntax(_))) || again.as_ref() == Ok(&found), "{found} became {again:?}");
    }
}

fn search(source: &str) -> Result<Value, Error> {
    let (budget, bindings) = (Budget::default(), [("x".into(), DATA["p"].clone())]);
    // Leaves 1 MiB, so that runaway growth does not take the fuzzer's time.
    budget.spend(127 << 20)?;
    let surroundings = Surroundings { host: &Counting(0.into()), budget: &budget, bindings: &bindings };
    Ok(Expression::compile(source)?.search(&DATA, surroundings)?.into_owned())
}
