//! An expression on typed `self` and untyped `object`, or a slash and then a regular expression.

#[path = "../../../crates/base/cel/tests/it/sample.rs"]
mod sample;

use std::sync::{Arc, LazyLock};

use wherry_cel::{Activation, Env, EvalError, Shape, Type, Val, library};
use wherry_object::{Value, yaml};
use wherry_regex::Regex;

use crate::Target;

pub const TARGET: Target = Target {
    name: "cel",
    check,
    examples,
    words: r#"self. oldSelf object. dyn( has( size( type( int( uint( double( string( bytes( bool( duration( timestamp(
        null true 0u -1 0.0/0.0 1e308 9223372036854775807 -9223372036854775808 18446744073709551615u '' b'\xff' 'é😀' r'
        ''' \u \U [] {} [? .? && || == != <= in optional.of( optional.none() .orValue( .or( .optMap(x, .optFlatMap(x,
        .all(x, .exists(k,v, .map(x, .filter(x, .transformList(k,v, .transformMap(k,v, .transformMapEntry(k,v,
        .sum() .min() .sort() .flatten( .slice( .split( .join( .replace( .substring( .indexOf( .lastIndexOf( .charAt(
        .format([ %s %d %.9f %e %x %b %o .matches( .findAll( quantity( semver( url( ip( cidr( .add( .sub( .getHours(
        '9999-12-31T23:59:59Z' '0001-01-01T00:00:00Z' '2562047h' '+23:59' 'Asia/Tokyo'
        (?i) (?P<n> (?: [^ [[:alpha:]] \pL \p{Greek} \PN \Q \E \x{10FFFF} \b \z \d \W {2,} *?"#,
};

/// Low, so that endless loops do not take the fuzzer's time.
const COST_LIMIT: u64 = 20_000;

static SHAPE: LazyLock<Arc<Shape>> = LazyLock::new(sample::shape);
static DATA: LazyLock<Value> = LazyLock::new(sample::data);
static ENV: LazyLock<Env> = LazyLock::new(|| {
    let env = sample::env(&SHAPE).with_input("object", Type::Dyn).with_input("authorizer", Type::authorizer());
    env.with_library(library::extended_lists()).with_object_literals().with_bind()
});

fn examples() -> Vec<Vec<u8>> {
    let rules = yaml::parse(include_bytes!("../../../crates/base/cel/tests/it/rules.yaml")).unwrap().value;
    let by_hand = super::lines(
        r"cel.bind(x, object.o, x.sortBy(y, y.name).reverse() + [[1], [2]].flatten().distinct() + lists.range(5).slice(1, 2))
        [JSONPatch{op: 'add', path: jsonpatch.escapeKey('a/~'), value: Object.spec{n: 1, ?m: object.?m}}]
        authorizer.group('').resource('pods').labelSelector('a=b').check('get').allowed()
        /^(?i:[\w-.]+|\pL{1,3}?)\Q.\E[^[:alpha:]\x41-\x{5A}]\101(?P<n>\b.)$",
    );
    rules.items().iter().map(|case| case["rule"].text().into()).chain(by_hand).collect()
}

fn check(input: &[u8]) {
    let source = String::from_utf8_lossy(input);
    if let Some(pattern) = source.strip_prefix('/') {
        // A pattern that Go accepts is translated to one that compiles. Only repeats can make a short one too large.
        if let Ok(regex) = Regex::new(pattern)
            && pattern.len() < 200
            && !pattern.contains('{')
        {
            regex.is_match("héllo, world").unwrap();
        }
    } else if let Some(first) = answer(&source)
        && let Some(second) = answer(&format!("({source}\n)"))
    {
        assert_eq!(first, second, "parentheses or a second run changed the answer");
    }
}

/// The result and its cost, if the expression compiles and stays within its limits. A second run has less work to do.
fn answer(source: &str) -> Option<(Result<Value, String>, u64)> {
    let program = ENV.compile(source).inspect_err(|error| assert_ne!(error.to_string(), "")).ok()?;
    let typed = Val::shaped(&DATA, &SHAPE).unwrap();
    let inputs = [typed.clone(), typed, Val::from(&*DATA), Val::authorizer()];
    let outcome = Activation::new(&|slot| Ok(inputs[slot].clone())).with_cost_limit(COST_LIMIT).eval(&program);
    assert!(outcome.result.is_err() || outcome.cost <= COST_LIMIT, "the cost limit was passed unnoticed");
    if outcome.result.as_ref().is_err_and(EvalError::is_cancelled) {
        return None;
    }
    let tree = outcome.result.and_then(|result| result.to_value()).map_err(|error| error.to_string());
    Some((tree, outcome.cost))
}
