//! Validation rules on typed data, against the reference's answers.

use wherry_cel::{Shape, Val, escape_field_name};
use wherry_object::{Value, value, yaml};

use crate::sample::{data, env, object, shape};

#[test]
fn rules_answer_and_cost_as_upstream() {
    let data = data();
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
