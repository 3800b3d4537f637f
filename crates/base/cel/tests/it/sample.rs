//! The custom resource that `rules.yaml` speaks of.

use std::sync::Arc;

use wherry_cel::{Env, ListSemantics, Property, Shape};
use wherry_object::{Value, value};

pub fn object(fields: Vec<(&str, Shape)>) -> Arc<Shape> {
    let property =
        |(name, shape): (&str, Shape)| Property { name: name.into(), shape: shape.into(), is_required: false };
    Shape::object(fields.into_iter().map(property)).into()
}

pub fn shape() -> Arc<Shape> {
    let text = |limit| Shape::string("").limited_to(limit);
    let item = object(vec![("name", text(63)), ("v", Shape::integer()), ("s", text(8))]);
    object(vec![
        ("s", text(50)),
        ("i", Shape::integer()),
        ("n", Shape::number()),
        ("b", Shape::boolean()),
        ("ios", Shape::int_or_string().limited_to(33)),
        ("l", Shape::list(text(21).into(), ListSemantics::Atomic).limited_to(7)),
        ("set", Shape::list(text(9).into(), ListSemantics::Set).limited_to(5)),
        ("o", Shape::list(item, ListSemantics::Map(vec!["name".into()])).limited_to(6)),
        ("m", Shape::map(text(17).into()).limited_to(9)),
        ("absent", text(4)),
        ("x-y", Shape::integer()),
        ("namespace", text(11)),
        ("d", Shape::string("duration")),
        ("t", Shape::string("date-time")),
        ("day", Shape::string("date")),
        ("by", Shape::string("byte").limited_to(100)),
        ("e", Shape::string("").one_of(["Alpha", "BetaGammaDelta"])),
        ("preserved", Shape::hidden()),
    ])
}

pub fn env(shape: &Arc<Shape>) -> Env {
    let ty = shape.to_type("selfType").unwrap();
    Env::for_new_expressions(wherry_release::Version::V1_34)
        .with_input("self", ty.clone())
        .with_input("oldSelf", ty)
        .with_size_hints(shape.clone())
}

pub fn data() -> Value {
    value!({
        "s": "hello", "i": 3, "n": 2, "b": true, "ios": "5%", "l": ["ab", "b"], "set": ["x", "y"],
        "o": [{"name": "a", "v": 1}, {"name": "b"}], "m": {"a": "z"}, "x-y": 1, "namespace": "n",
        "d": "1d", "t": "2024-01-01T01:00:00+01:00", "day": "2024-02-29", "by": "aGk=", "e": "Alpha",
    })
}
