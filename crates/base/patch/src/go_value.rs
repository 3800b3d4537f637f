//! Untyped values as Go prints them, for error messages.

use wherry_object::Value;
use wherry_object::gofmt::{self, Quoted};

/// `%T`
pub fn type_name(value: &Value) -> &'static str {
    match value {
        Value::Null => "<nil>",
        Value::Bool(_) => "bool",
        Value::Int(_) => "int64",
        Value::Float(_) => "float64",
        Value::String(_) => "string",
        Value::List(_) => "[]interface {}",
        Value::Map(_) => "map[string]interface {}",
    }
}

/// `%v`
pub fn plain(value: &Value) -> String {
    match value {
        Value::Null => "<nil>".into(),
        Value::Bool(_) | Value::Int(_) => value.to_string(),
        Value::Float(number) => gofmt::float(*number),
        Value::String(text) => text.to_string(),
        Value::List(items) => plain_list(items),
        Value::Map(map) => format!("map{}", gofmt::slice(map.iter().map(|(key, it)| format!("{key}:{}", plain(it))))),
    }
}

pub fn plain_list(items: &[Value]) -> String {
    gofmt::slice(items.iter().map(plain))
}

/// `%#v`
pub fn literal(value: &Value) -> String {
    let members = match value {
        Value::Null => return "interface {}(nil)".into(),
        Value::String(text) => return Quoted(text).to_string(),
        Value::List(items) => gofmt::join(items.iter().map(literal), ", "),
        Value::Map(map) => gofmt::join(map.iter().map(|(key, it)| format!("{}:{}", Quoted(key), literal(it))), ", "),
        _ => return plain(value),
    };
    format!("{}{{{members}}}", type_name(value))
}
