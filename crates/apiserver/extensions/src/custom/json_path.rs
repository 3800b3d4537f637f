//! kubectl's JSONPath, as far as a printer column needs it: the first match of one expression.

use std::cmp::Ordering;

use wherry_object::{Value, json};

/// Longer paths are refused, which bounds the search's recursion.
const MAX_LENGTH: usize = 1024;
/// How many values one search may visit, since each `..` multiplies them.
const MAX_VISITS: usize = 100_000;

pub(super) struct JsonPath(Vec<Step>);

enum Step {
    Member(String),
    /// From the first index up to the second. Negative ones count from the end.
    Range(i64, Option<i64>),
    Everything,
    Descendants,
    /// The items in which the path exists, or compares with the value in one of these ways.
    Filter(JsonPath, Option<(&'static [Ordering], Value)>),
}

impl JsonPath {
    pub fn parse(mut rest: &str) -> Option<JsonPath> {
        let mut steps = Vec::new();
        while (1..=MAX_LENGTH).contains(&rest.len()) {
            if let Some(after) = rest.strip_prefix("[?(") {
                let (filter, after) = after.split_once(")]")?;
                steps.push(parse_filter(filter)?);
                rest = after;
            } else if let Some(after) = rest.strip_prefix('[') {
                let (inside, after) = after.split_once(']')?;
                steps.push(parse_brackets(inside.split(',').next()?.trim())?);
                rest = after;
            } else {
                rest = rest.strip_prefix('.')?;
                if let Some(after) = rest.strip_prefix('.') {
                    steps.push(Step::Descendants);
                    rest = after;
                }
                let is_end = |&(at, letter): &(usize, char)| ".[, ".contains(letter) && !rest[..at].ends_with('\\');
                let (name, after) = rest.split_at(rest.char_indices().find(is_end).map_or(rest.len(), |(at, _)| at));
                steps.extend(
                    (!name.is_empty())
                        .then(|| if name == "*" { Step::Everything } else { Step::Member(name.replace('\\', "")) }),
                );
                rest = after.trim_start();
            }
        }
        rest.is_empty().then_some(JsonPath(steps))
    }

    pub fn first<'a>(&self, root: &'a Value) -> Option<&'a Value> {
        search(&self.0, root, &mut { MAX_VISITS })
    }
}

fn parse_brackets(inside: &str) -> Option<Step> {
    if let Some(name) = inside.strip_prefix('\'').and_then(|rest| rest.strip_suffix('\'')) {
        return Some(Step::Member(name.replace('\\', "")));
    }
    let mut bounds =
        inside.split(':').map(|bound| if bound.is_empty() { Ok(None) } else { bound.parse::<i64>().map(Some) });
    Some(match (bounds.next()?, bounds.next()) {
        _ if inside == "*" => Step::Everything,
        (Ok(Some(index)), None) => Step::Range(index, Some(index.saturating_add(1)).filter(|end| *end != 0)),
        (start, end) => Step::Range(start.ok()?.unwrap_or(0), end?.ok()?),
    })
}

fn parse_filter(filter: &str) -> Option<Step> {
    use Ordering::*;
    let operators: [(_, &[Ordering]); 6] = [
        ("==", &[Equal]),
        ("!=", &[Less, Greater]),
        ("<=", &[Less, Equal]),
        (">=", &[Greater, Equal]),
        ("<", &[Less]),
        (">", &[Greater]),
    ];
    let path = |text: &str| JsonPath::parse(text.trim().strip_prefix('@')?);
    let Some(((left, right), orders)) =
        operators.into_iter().find_map(|(sign, orders)| Some((filter.split_once(sign)?, orders)))
    else {
        return Some(Step::Filter(path(filter)?, None));
    };
    let quoted = right.trim().strip_prefix('\'').and_then(|rest| rest.strip_suffix('\''));
    let literal = quoted.map(Value::from).or_else(|| json::parse(right.as_bytes()).ok())?;
    Some(Step::Filter(path(left)?, Some((orders, literal))))
}

fn search<'a>(steps: &[Step], value: &'a Value, visits_left: &mut usize) -> Option<&'a Value> {
    *visits_left = visits_left.checked_sub(1)?;
    let Some((step, rest)) = steps.split_first() else { return Some(value) };
    let mut children = value.items().iter().chain(value.entries().values());
    match step {
        Step::Member(name) => search(rest, value.get(name)?, visits_left),
        Step::Everything => children.find_map(|child| search(rest, child, visits_left)),
        Step::Descendants => {
            search(rest, value, visits_left).or_else(|| children.find_map(|child| search(steps, child, visits_left)))
        }
        Step::Range(start, end) => {
            let items = value.as_list()?;
            let position =
                |index: i64| usize::try_from(if index < 0 { index + items.len() as i64 } else { index }).ok();
            items
                .get(position(*start)?..end.map_or(Some(items.len()), position)?)?
                .iter()
                .find_map(|item| search(rest, item, visits_left))
        }
        Step::Filter(path, comparison) => value.items().iter().find_map(|item| {
            let found = search(&path.0, item, visits_left)?;
            comparison
                .as_ref()
                .is_none_or(|(orders, literal)| orders.contains(&found.total_cmp(literal)))
                .then(|| search(rest, item, visits_left))?
        }),
    }
}

#[cfg(test)]
mod tests {
    use wherry_object::value;

    use super::*;

    #[test]
    fn finds_the_first_match() {
        let object = value!({"a.b": 1, "items": [{"type": "Old", "n": 2}, {"type": "Ready", "n": 3}]});
        for (path, expected) in [
            (r".a\.b", 1),
            (".items[*].n", 2),
            (".items[-1:].n", 3),
            ("..n", 2),
            (".items[?(@.type == 'Ready')].n", 3),
            (".items[?(@.n>2)]['n']", 3),
        ] {
            assert_eq!(JsonPath::parse(path).unwrap().first(&object), Some(&Value::Int(expected)), "{path}");
        }
        assert_eq!(JsonPath::parse(".items[5]").unwrap().first(&object), None);
        assert!(JsonPath::parse(".items[").is_none());
    }
}
