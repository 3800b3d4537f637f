//! The kinds of `kyverno.io`: policies, exceptions and cleanup policies.

mod autogen;
mod case;
mod check;
mod cleanup;
mod conditions;
mod denial;
mod exception;
mod foreach;
mod generate;
mod images;
mod matching;
mod mutate;
mod pattern;
mod policy;
mod rule;
mod signatures;
mod validate;
mod variables;

pub use case::{Case, set_variable};
pub use check::{Checked, KindScopes, check_cleanup_policy, check_exception, check_policy};
pub use cleanup::CleanupPolicy;
pub use denial::denial_text;
pub use exception::Exception;
pub use images::pod_template_path;
pub use policy::Policy;
pub use rule::Rule;
pub use validate::find_mismatches;
use wherry_object::{Str, Value, format_str, gofmt};

use crate::Outcome;

/// Why a rule could not be evaluated.
#[derive(Clone, Debug)]
struct Fault {
    message: String,
    /// A look-up failed or a limit was passed.
    is_grave: bool,
    /// What was not there, if that is the cause. Loops of validate rules pass over no other fault.
    absent: Option<Absent>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Absent {
    /// A path names a key that its map lacks.
    Key,
    /// A function or a variable got null.
    Value,
}

impl Fault {
    fn new(message: impl ToString) -> Fault {
        Fault { message: message.to_string(), is_grave: false, absent: None }
    }

    fn grave(message: impl ToString) -> Fault {
        Fault { is_grave: true, ..Fault::new(message) }
    }

    fn during(self, step: impl std::fmt::Display) -> Fault {
        Fault { message: format!("{step}: {}", self.message), ..self }
    }
}

impl From<wherry_budget::Exhausted> for Fault {
    fn from(exhausted: wherry_budget::Exhausted) -> Fault {
        Fault::grave(exhausted)
    }
}

impl From<wherry_jmespath::Error> for Fault {
    fn from(error: wherry_jmespath::Error) -> Fault {
        use wherry_jmespath::Error;
        match error {
            Error::OverBudget => Fault::grave(error),
            Error::UnknownKey(_) => Fault { absent: Some(Absent::Key), ..Fault::new(error) },
            Error::NullArgument(_) => Fault { absent: Some(Absent::Value), ..Fault::new(error) },
            Error::Syntax(_) | Error::Function(_) => Fault::new(error),
        }
    }
}

/// What a rule that could be evaluated came to.
type RuleResponse = (Outcome, Str);

fn strings(list: &Value) -> Vec<Str> {
    list.items().iter().map(|item| item.text().into()).collect()
}

fn join_present<'a>(parts: impl IntoIterator<Item = &'a str>, separator: &str) -> String {
    parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join(separator)
}

/// As Go's `%v` prints decoded JSON.
fn printed(value: &Value) -> Str {
    match value {
        Value::String(text) => text.clone(),
        Value::Null => Str::new_static("<nil>"),
        Value::Bool(flag) => format_str!("{flag}"),
        Value::Int(number) => format_str!("{number}"),
        Value::Float(number) => gofmt::float(*number).into(),
        Value::List(items) => gofmt::slice(items.iter().map(printed)).into(),
        Value::Map(map) => {
            format_str!("map{}", gofmt::slice(map.iter().map(|(key, item)| format!("{key}:{}", printed(item)))))
        }
    }
}

/// `value` with `change` applied to each of its strings and keys.
fn map_strings(value: &Value, change: &impl Fn(&str) -> String) -> Value {
    match value {
        Value::String(text) => change(text).into(),
        Value::List(items) => items.iter().map(|item| map_strings(item, change)).collect(),
        Value::Map(map) => Value::Map(map.iter().map(|(key, item)| (change(key), map_strings(item, change))).collect()),
        other => other.clone(),
    }
}

/// Whether `test` holds for any of its strings and keys.
fn any_string(value: &Value, test: &mut impl FnMut(&str) -> bool) -> bool {
    match value {
        Value::String(text) => test(text),
        Value::List(items) => items.iter().any(|item| any_string(item, test)),
        Value::Map(map) => map.iter().any(|(key, item)| test(key) || any_string(item, test)),
        _ => false,
    }
}

fn mentions_roles(source: &Value) -> bool {
    any_string(source, &mut |text| {
        text.contains("roles") || text.contains("clusterRoles") || text.contains("admissionInfo")
    })
}

/// The name of a policy or an exception, or `namespace/name`.
fn key_of(object: &Value) -> Str {
    if object.namespace().is_empty() {
        object.name().into()
    } else {
        format_str!("{}/{}", object.namespace(), object.name())
    }
}
