//! Validation rules on typed data, against the reference's answers.

use std::sync::Arc;

use wherry_cel::{Env, ListSemantics, Property, Shape, Val, escape_field_name};
use wherry_object::{Value, value, yaml};

fn object(fields: Vec<(&str, Shape)>) -> Arc<Shape> {
    let property =
        |(name, shape): (&str, Shape)| Property { name: name.into(), shape: shape.into(), is_required: false };
    Shape::object(fields.into_iter().map(property)).into()
}

fn shape() -> Arc<Shape> {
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

fn env(shape: &Arc<Shape>) -> Env {
    let ty = shape.to_type("selfType").unwrap();
    Env::for_new_expressions().with_input("self", ty.clone()).with_input("oldSelf", ty).with_size_hints(shape.clone())
}

#[test]
fn rules_answer_and_cost_as_upstream() {
    let data = value!({
        "s": "hello", "i": 3, "n": 2, "b": true, "ios": "5%", "l": ["ab", "b"], "set": ["x", "y"],
        "o": [{"name": "a", "v": 1}, {"name": "b"}], "m": {"a": "z"}, "x-y": 1, "namespace": "n",
        "d": "1d", "t": "2024-01-01T01:00:00+01:00", "day": "2024-02-29", "by": "aGk=", "e": "Alpha",
    });
    let (shape, cases) = (shape(), yaml::parse(include_bytes!("rules.yaml")).unwrap().value);
    assert!(cases.items().len() > 100);
    for case in cases.items() {
        let mut actual = match env(&shape).compile(case["rule"].text()) {
            Err(error) => value!({"refused": error.to_string()}),
            Ok(program) => {
                let outcome = program.eval(&[Val::shaped(&data, &shape).unwrap()]);
                let mut actual = value!({"estimate": program.estimated_cost() as i64, "cost": outcome.cost as i64});
                match outcome.result {
                    Ok(result) => actual.set("gives", result.as_bool()),
                    Err(error) => actual.set("fails", error.message()),
                }
                actual
            }
        };
        actual.make_map().retain(|key, _| !matches!(key.as_str(), "estimate" | "cost") || case.get(key).is_some());
        actual.copy_from(case, "rule");
        assert_eq!(&actual, case);
    }
}

#[test]
fn transitions_compare_by_list_type_and_see_hidden_fields() {
    let shape = shape();
    let program = env(&shape).compile("self == oldSelf").unwrap();
    assert!(program.uses(1) && !env(&shape).compile("self.l.all(oldSelf, oldSelf != '')").unwrap().uses(1));
    let is_same = |new: Value, old: Value| {
        program.eval(&[&new, &old].map(|data| Val::shaped(data, &shape).unwrap())).result.unwrap().as_bool().unwrap()
    };
    assert!(is_same(value!({"o": [{"name": "a"}, {"name": "b"}]}), value!({"o": [{"name": "b"}, {"name": "a"}]})));
    assert!(!is_same(value!({"o": [{"name": "a", "v": 1}]}), value!({"o": [{"name": "a", "v": 2}]})));
    assert!(!is_same(value!({"l": ["a", "b"]}), value!({"l": ["b", "a"]})));
    assert!(is_same(value!({"d": "1h", "n": 1}), value!({"d": "60m", "n": 1.0})));
    assert!(!is_same(value!({"preserved": {"a": 1}}), value!({"preserved": {"a": 2}})));
    assert!(env(&shape).compile("has(self.preserved)").is_err());
}

#[test]
fn every_escaped_name_selects_its_property() {
    for name in ["a.b/c-d", "a__b", "___", "_-", "-_", "__dot__", "if", "a_b"] {
        let (shape, data) = (object(vec![(name, Shape::integer())]), value!({(name): 1}));
        let program = env(&shape).compile(&format!("self.{} == 1", escape_field_name(name).unwrap())).unwrap();
        assert_eq!(
            program.eval(&[Val::shaped(&data, &shape).unwrap()]).result.unwrap().as_bool(),
            Some(true),
            "{name}"
        );
    }
    assert_eq!([escape_field_name("1a"), escape_field_name("a b")], [None, None]);
}
