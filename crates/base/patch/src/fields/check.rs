//! The type check that precedes an apply.

use foldhash::HashSet;
use wherry_object::{Map, Str, Value, gofmt};
use wherry_schema::{ListSchema, Schema, Shape};

use super::element::{item_key, show_key};
use super::layout::granular_list;
use crate::go_value;

/// Each problem repeats its path, so a full report could be far larger than the request.
const MAX_REPORT_BYTES: usize = 64 << 10;

/// Whether items of a list may share a key, as they may in objects that were not applied.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Duplicates {
    Allowed,
    Refused,
}

pub(crate) fn check_types(schema: &Schema, value: &Value, duplicates: Duplicates) -> Result<(), String> {
    let mut checker = Checker { duplicates, path: Vec::new(), problems: Vec::new(), report_bytes: 0, unreported: 0 };
    checker.check(schema, value, false);
    if checker.unreported > 0 {
        checker.problems.push(format!("and {} more", checker.unreported));
    }
    match checker.problems.as_slice() {
        [] => Ok(()),
        [only] => Err(only.clone()),
        several => Err(format!("errors:\n  {}", several.join("\n  "))),
    }
}

enum Step<'a> {
    Member(&'a str),
    Key(Str),
    Index(usize),
}

struct Checker<'a> {
    duplicates: Duplicates,
    path: Vec<Step<'a>>,
    problems: Vec<String>,
    report_bytes: usize,
    unreported: usize,
}

impl<'a> Checker<'a> {
    /// `is_open` says that an enclosing object of a custom kind preserves unknown fields.
    fn check(&mut self, schema: &Schema, value: &'a Value, is_open: bool) {
        let expected = match (&schema.shape, value) {
            (_, Value::Null)
            | (Shape::Any | Shape::Raw | Shape::SchemaOrArray | Shape::SchemaOrBool | Shape::SchemaOrStrings, _)
            | (Shape::Bool, Value::Bool(_))
            | (Shape::String | Shape::Bytes, Value::String(_))
            | (Shape::Int32 | Shape::Int64 | Shape::Float, Value::Int(_) | Value::Float(_)) => return,
            (Shape::Object(_) | Shape::Map(_), Value::Map(members)) => return self.check_map(schema, members, is_open),
            (Shape::List(list), Value::List(items)) => {
                return self.check_list(list, granular_list(schema).is_some(), items, is_open);
            }
            (Shape::Int32 | Shape::Int64 | Shape::Float, _) => {
                return self.report(|| format!("expected numeric (int or float), got {}", go_value::type_name(value)));
            }
            (Shape::String | Shape::Bytes, _) => {
                let shown = || go_value::literal(value);
                return self.report(|| format!("expected string, got &value.valueUnstructured{{Value:{}}}", shown()));
            }
            (Shape::Bool, _) => "boolean",
            (Shape::Object(_) | Shape::Map(_), _) => "map",
            (Shape::List(_), _) => "list",
            (_, Value::Map(_) | Value::List(_)) => "any scalar",
            _ => return,
        };
        self.report(|| format!("expected {expected}, got &{{{}}}", go_value::plain(value)));
    }

    fn check_map(&mut self, schema: &Schema, members: &'a Map, is_open: bool) {
        let object = schema.as_object();
        let preserves = object.and_then(|it| it.additional.as_deref()).is_some_and(|it| matches!(it.shape, Shape::Any));
        let is_open = schema.name.is_empty() && is_open || preserves;
        let takes_anything = is_open || object.is_some_and(|object| object.fields.is_empty());
        for (name, member) in members {
            let declared = schema.member(name);
            self.path.push(Step::Member(name));
            match declared {
                Some(schema) => self.check(schema, member, is_open),
                None if takes_anything => {}
                None => self.report(|| "field not declared in schema".into()),
            }
            self.path.pop();
            if declared.is_none() && !takes_anything {
                return;
            }
        }
    }

    fn check_list(&mut self, list: &ListSchema, is_keyed: bool, items: &'a [Value], is_open: bool) {
        let mut seen = HashSet::default();
        for (index, item) in items.iter().enumerate() {
            let step = match is_keyed.then(|| item_key(list, item)) {
                None => Step::Index(index),
                Some(Err(cause)) => return self.report(|| format!("element {index}: {cause}")),
                Some(Ok(key)) => {
                    if self.duplicates == Duplicates::Refused && !seen.insert(key.clone()) {
                        self.report(|| format!("duplicate entries for key {}", show_key(&key)));
                    }
                    Step::Key(key)
                }
            };
            self.path.push(step);
            self.check(&list.items, item, is_open);
            self.path.pop();
        }
    }

    fn report(&mut self, describe: impl FnOnce() -> String) {
        if self.report_bytes > MAX_REPORT_BYTES {
            self.unreported += 1;
            return;
        }
        let steps = self.path.iter().map(|step| match step {
            Step::Member(name) => format!(".{name}"),
            Step::Key(key) => show_key(key),
            Step::Index(index) => format!("[{index}]"),
        });
        let problem =
            if self.path.is_empty() { describe() } else { format!("{}: {}", gofmt::join(steps, ""), describe()) };
        self.report_bytes += problem.len();
        self.problems.push(problem);
    }
}
