//! Paths such as `spec.rules[1].match`, as servers write them in messages. A key may hold dots, so only the object
//! can tell where one ends.

use wherry_object::Value;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Step<'a> {
    Key(&'a str),
    Index(usize),
}

/// The value at `field`, if `object` has it.
pub fn value_at<'v>(object: &'v Value, field: &str) -> Option<&'v Value> {
    steps(object, field).into_iter().try_fold(object, member)
}

fn member<'v>(parent: &'v Value, step: Step<'_>) -> Option<&'v Value> {
    match step {
        Step::Key(key) => parent.get(key),
        Step::Index(index) => parent.items().get(index),
    }
}

pub(crate) fn steps<'f>(object: &Value, field: &'f str) -> Vec<Step<'f>> {
    let mut steps = Vec::new();
    let mut node = object;
    let mut rest = field.trim_start_matches('.');
    while !rest.is_empty() {
        let (step, after) = match rest.strip_prefix('[').and_then(|inner| inner.split_once(']')) {
            Some((inner, after)) => (bracketed(node, inner), after),
            None => {
                let (key, after) = rest.split_at(key_length(node, rest));
                (Step::Key(key), after)
            }
        };
        node = member(node, step).unwrap_or(Value::null());
        steps.push(step);
        rest = after.trim_start_matches('.');
    }
    steps
}

/// An index, a key, or as server-side apply writes it, `name="web"`.
fn bracketed<'f>(parent: &Value, inner: &'f str) -> Step<'f> {
    #[expect(clippy::cmp_owned, reason = "a key's value is written as JSON, which a `Value` does not compare as")]
    let has_keys = |item: &Value| {
        inner.split(',').all(|pair| pair.split_once('=').is_some_and(|(key, value)| item[key].to_string() == value))
    };
    let index = match inner.parse() {
        _ if parent.as_map().is_some() => None,
        Ok(index) => Some(index),
        Err(_) => parent.items().iter().position(has_keys),
    };
    index.map_or(Step::Key(inner), Step::Index)
}

/// Of the longest key of `parent` that `rest` starts with, or else of its first word.
fn key_length(parent: &Value, rest: &str) -> usize {
    let ends = || rest.match_indices(['.', '[']).map(|(at, _)| at).filter(|at| *at > 0).chain([rest.len()]);
    ends().rfind(|end| parent.get(&rest[..*end]).is_some()).or(ends().next()).unwrap_or(rest.len())
}

#[cfg(test)]
mod tests {
    use wherry_object::value;

    use super::*;

    #[test]
    fn each_way_to_write_a_path_leads_to_its_value() {
        let object = value!({
            "labels": {"a": 1, "a.io/b": 2, "0": 3},
            "ports": [{"port": 80, "name": "web"}, {"port": 53, "protocol": "UDP", "name": "dns"}],
        });
        let at = |field| value_at(&object, field).map(ToString::to_string).unwrap_or_default();
        assert_eq!([at("labels.a"), at("labels.a.io/b"), at("labels[a.io/b]"), at("labels[0]")], ["1", "2", "2", "3"]);
        assert_eq!(at("ports[0].name"), r#""web""#);
        assert_eq!(at(r#".ports[port=53,protocol="UDP"].name"#), r#""dns""#);
        assert_eq!([at("ports[2]"), at("labels.c"), at("ports[0"), at("[")], [""; 4]);
    }
}
