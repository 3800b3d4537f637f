//! The steps of a path, and the keys that stand for them in `fieldsV1`.

use std::cmp::Ordering;
use std::fmt::{self, Display};

use wherry_object::gofmt::{self, Quoted};
use wherry_object::{Map, Str, Value, format_str, json};
use wherry_schema::{ListSchema, ListType};

use crate::go_value;

#[inline]
pub(super) fn field_key(name: &Str) -> Str {
    name.with_prefix("f:")
}

/// The key of an item in a set or a keyed list, or why it has none.
pub(super) fn item_key(list: &ListSchema, item: &Value) -> Result<Str, String> {
    let ListType::Map(names) = &list.list_type else {
        return match item {
            Value::Map(_) => Err("associative list without keys has an element that's a map type".into()),
            Value::List(_) => Err("not supported: associative list with lists as elements".into()),
            Value::Null => Err("associative list without keys has an element that's an explicit null".into()),
            scalar => Ok(json_key("v:", |key| json::write(key, scalar))),
        };
    };
    let members = match item {
        Value::Map(members) => members,
        Value::Null => return Err("associative list with keys may not have a null element".into()),
        _ => return Err("associative list with keys may not have non-map elements".into()),
    };
    let default = |name: &str| list.items.field(name).map(|field| &field.default).filter(|it| !it.is_null());
    let mut parts =
        names.iter().filter_map(|name| Some((name, members.find(name).or_else(|| default(name))?))).peekable();
    if parts.peek().is_none() {
        let names = gofmt::slice(names.iter().map(|name| Quoted(name)));
        return Err(format!(
            "associative list with keys has an element that omits all key fields {names} (and doesn't have default values for any key fields)"
        ));
    }
    Ok(json_key("k:", |key| {
        for (index, (name, value)) in parts.enumerate() {
            key.push(if index == 0 { b'{' } else { b',' });
            json::write_str(key, name);
            key.push(b':');
            json::write(key, value);
        }
        key.push(b'}');
    }))
}

fn json_key(prefix: &str, write: impl FnOnce(&mut Vec<u8>)) -> Str {
    let mut key = Vec::with_capacity(96);
    key.extend_from_slice(prefix.as_bytes());
    write(&mut key);
    Str::new(str::from_utf8(&key).unwrap_or_default())
}

/// A decoded key. Only messages and keys that came from outside need one.
pub(crate) enum Element<'a> {
    Field(&'a str),
    Keys(Value),
    Value(Value),
    Index(i64),
}

impl<'a> Element<'a> {
    /// None for a type of step that a later version may have added.
    pub fn parse(key: &'a str) -> Result<Option<Element<'a>>, String> {
        let Some((prefix, rest)) = key.split_at_checked(2).filter(|(prefix, _)| prefix.ends_with(':')) else {
            return Err(format!("missing colon: {key}"));
        };
        let parse = || json::parse(rest.as_bytes()).map_err(|error| error.message);
        Ok(Some(match prefix {
            "f:" => Element::Field(rest),
            "v:" => Element::Value(parse()?),
            "i:" => Element::Index(rest.parse().map_err(|_| format!("invalid index: {key}"))?),
            "k:" => match parse()? {
                keys @ Value::Map(_) => Element::Keys(keys),
                _ => return Err(format!("keys are not an object: {key}")),
            },
            _ => return Ok(None),
        }))
    }

    pub(super) fn to_key(&self) -> Str {
        match self {
            Element::Field(name) => field_key(&Str::new(name)),
            Element::Keys(keys) => json_key("k:", |key| json::write(key, keys)),
            Element::Value(value) => json_key("v:", |key| json::write(key, value)),
            Element::Index(index) => format_str!("i:{index}"),
        }
    }

    /// The order of paths in messages, in which port 80 comes before port 443.
    pub fn compare(&self, other: &Element<'_>) -> Ordering {
        match (self, other) {
            (Element::Field(left), Element::Field(right)) => left.cmp(right),
            (Element::Keys(left), Element::Keys(right)) | (Element::Value(left), Element::Value(right)) => {
                left.total_cmp(right)
            }
            (Element::Index(left), Element::Index(right)) => left.cmp(right),
            _ => self.rank().cmp(&other.rank()),
        }
    }

    fn rank(&self) -> u8 {
        match self {
            Element::Field(_) => 0,
            Element::Keys(_) => 1,
            Element::Value(_) => 2,
            Element::Index(_) => 3,
        }
    }
}

/// `.name`, `[port=80,protocol="TCP"]`, `[="text"]` or `[3]`.
impl Display for Element<'_> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Element::Field(name) => write!(out, ".{name}"),
            Element::Keys(keys) => write!(out, "[{}]", show_members(keys.entries(), ",")),
            Element::Value(value) => write!(out, "[={}]", show(value)),
            Element::Index(index) => write!(out, "[{index}]"),
        }
    }
}

fn show(value: &Value) -> String {
    match value {
        Value::Null => "null".into(),
        Value::List(items) => format!("[{}]", gofmt::join(items.iter().map(show), ",")),
        Value::Map(members) => show_members(members, ""),
        scalar => go_value::literal(scalar),
    }
}

fn show_members(members: &Map, separator: &str) -> String {
    gofmt::join(members.iter().map(|(name, value)| format!("{name}={}", show(value))), separator)
}

/// A key of an item as a path shows it.
pub(super) fn show_key(key: &str) -> String {
    Element::parse(key).ok().flatten().map_or_else(|| key.to_owned(), |element| element.to_string())
}
