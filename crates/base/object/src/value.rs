use std::cmp::Ordering;
use std::fmt;
use std::ops::Index;

use crate::{Map, Str, json};

/// A list whose clones share their items until one is written to.
pub type List = ecow::EcoVec<Value>;

/// A JSON value. Indexing never panics: what is absent reads as [`Value::Null`].
#[derive(Clone, Default, PartialEq)]
pub enum Value {
    #[default]
    Null,
    Bool(bool),
    Int(i64),
    Float(f64),
    String(Str),
    List(List),
    Map(Map),
}

static NULL: Value = Value::Null;
static EMPTY_MAP: Map = Map::new();

impl Value {
    /// A null to borrow in place of an absent value.
    #[inline]
    pub fn null() -> &'static Value {
        &NULL
    }

    pub const fn empty_map() -> Value {
        Value::Map(Map::new())
    }

    pub const fn empty_list() -> Value {
        Value::List(List::new())
    }

    #[inline]
    pub const fn literal(text: &'static str) -> Value {
        Value::String(Str::new_static(text))
    }

    #[inline]
    pub fn is_null(&self) -> bool {
        matches!(self, Value::Null)
    }

    /// Whether Go's `omitempty` would leave this out of a field that is no pointer or struct.
    #[inline]
    pub fn is_zero(&self) -> bool {
        match self {
            Value::Null => true,
            Value::Bool(flag) => !flag,
            Value::Int(number) => *number == 0,
            Value::Float(number) => *number == 0.0,
            Value::String(text) => text.is_empty(),
            Value::List(items) => items.is_empty(),
            Value::Map(map) => map.is_empty(),
        }
    }

    #[inline]
    pub fn as_bool(&self) -> Option<bool> {
        if let Value::Bool(flag) = self { Some(*flag) } else { None }
    }

    #[inline]
    pub fn as_int(&self) -> Option<i64> {
        if let Value::Int(number) = self { Some(*number) } else { None }
    }

    /// Any number, whole or not.
    pub fn as_float(&self) -> Option<f64> {
        match self {
            Value::Int(number) => Some(*number as f64),
            Value::Float(number) => Some(*number),
            _ => None,
        }
    }

    #[inline]
    pub fn as_str(&self) -> Option<&str> {
        if let Value::String(text) = self { Some(text) } else { None }
    }

    #[inline]
    pub fn as_list(&self) -> Option<&[Value]> {
        if let Value::List(items) = self { Some(items) } else { None }
    }

    #[inline]
    pub fn as_map(&self) -> Option<&Map> {
        if let Value::Map(map) = self { Some(map) } else { None }
    }

    #[inline]
    pub fn as_list_mut(&mut self) -> Option<&mut List> {
        if let Value::List(items) = self { Some(items) } else { None }
    }

    #[inline]
    pub fn as_map_mut(&mut self) -> Option<&mut Map> {
        if let Value::Map(map) = self { Some(map) } else { None }
    }

    /// The string, or `""` for anything else.
    #[inline]
    pub fn text(&self) -> &str {
        self.as_str().unwrap_or_default()
    }

    /// The list's items, or none for anything else.
    #[inline]
    pub fn items(&self) -> &[Value] {
        self.as_list().unwrap_or_default()
    }

    /// The map, or an empty one for anything else.
    #[inline]
    pub fn entries(&self) -> &Map {
        self.as_map().unwrap_or(&EMPTY_MAP)
    }

    #[inline]
    pub fn get(&self, key: &str) -> Option<&Value> {
        self.as_map()?.get(key)
    }

    /// Like indexing, and quicker.
    #[inline(never)]
    pub fn member(&self, key: &Str) -> &Value {
        self.as_map().and_then(|map| map.find(key)).unwrap_or(&NULL)
    }

    pub fn get_mut(&mut self, key: &str) -> Option<&mut Value> {
        self.as_map_mut()?.get_mut(key)
    }

    /// This value as a map, after replacing anything else with an empty one.
    pub fn make_map(&mut self) -> &mut Map {
        match self {
            Value::Map(map) => map,
            other => {
                *other = Value::empty_map();
                other.make_map()
            }
        }
    }

    /// This value as a list, after replacing anything else with an empty one.
    pub fn make_list(&mut self) -> &mut List {
        match self {
            Value::List(items) => items,
            other => {
                *other = Value::empty_list();
                other.make_list()
            }
        }
    }

    /// The value under `key`, added as null if it is absent.
    pub fn entry(&mut self, key: &str) -> &mut Value {
        self.make_map().entry(key)
    }

    pub fn set(&mut self, key: impl Into<Str>, value: impl Into<Value>) {
        self.make_map().insert(key, value);
    }

    pub fn remove(&mut self, key: &str) -> Option<Value> {
        self.as_map_mut()?.remove(key)
    }

    /// Makes `key` here what it is in `source`, absent included.
    pub fn copy_from(&mut self, source: &Value, key: &str) {
        match source.get(key) {
            Some(value) => self.set(key, value.clone()),
            None => drop(self.remove(key)),
        }
    }

    /// The name of the JSON type.
    pub fn type_name(&self) -> &'static str {
        match self {
            Value::Null => "null",
            Value::Bool(_) => "bool",
            Value::Int(_) | Value::Float(_) => "number",
            Value::String(_) => "string",
            Value::List(_) => "array",
            Value::Map(_) => "object",
        }
    }

    /// Whether containers nest more than `limit` deep. Recurses no further than that.
    pub fn is_deeper_than(&self, limit: usize) -> bool {
        match self {
            Value::List(items) => limit == 0 || items.iter().any(|item| item.is_deeper_than(limit - 1)),
            Value::Map(map) => limit == 0 || map.values().any(|item| item.is_deeper_than(limit - 1)),
            _ => false,
        }
    }

    /// A total order, in which numbers compare by value whether or not they are whole.
    pub fn total_cmp(&self, other: &Value) -> Ordering {
        fn first_difference(mut orders: impl Iterator<Item = Ordering>, tie: Ordering) -> Ordering {
            orders.find(|order| order.is_ne()).unwrap_or(tie)
        }
        match (self, other) {
            (Value::Bool(left), Value::Bool(right)) => left.cmp(right),
            (Value::Int(left), Value::Int(right)) => left.cmp(right),
            (Value::String(left), Value::String(right)) => left.cmp(right),
            (Value::List(left), Value::List(right)) => {
                first_difference(left.iter().zip(right).map(|(a, b)| a.total_cmp(b)), left.len().cmp(&right.len()))
            }
            (Value::Map(left), Value::Map(right)) => first_difference(
                left.iter().zip(right).map(|(a, b)| a.0.cmp(b.0).then_with(|| a.1.total_cmp(b.1))),
                left.len().cmp(&right.len()),
            ),
            _ => match (self.as_float(), other.as_float()) {
                // Many integers round to one float, and a sort needs them told apart.
                (Some(left), Some(right)) => left.total_cmp(&right).then_with(|| {
                    let exact = |value: &Value| value.as_int().map_or(left as i128, i128::from);
                    exact(self).cmp(&exact(other))
                }),
                _ => self.type_name().cmp(other.type_name()),
            },
        }
    }
}

impl Index<&str> for Value {
    type Output = Value;

    #[inline(never)]
    fn index(&self, key: &str) -> &Value {
        let entries = self.entries().as_slice();
        Str::position(entries, |(name, _)| name, key).map_or(&NULL, |at| &entries[at].1)
    }
}

impl Index<usize> for Value {
    type Output = Value;

    fn index(&self, index: usize) -> &Value {
        self.items().get(index).unwrap_or(&NULL)
    }
}

/// Compact JSON.
impl fmt::Display for Value {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&String::from_utf8_lossy(&json::to_vec(self)))
    }
}

impl fmt::Debug for Value {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, formatter)
    }
}

impl PartialEq<&str> for Value {
    fn eq(&self, other: &&str) -> bool {
        self.as_str() == Some(*other)
    }
}

macro_rules! value_from {
    ($($source:ty => |$name:ident| $value:expr,)*) => {$(
        impl From<$source> for Value {
            #[inline]
            fn from($name: $source) -> Value {
                $value
            }
        }
    )*};
}

value_from! {
    bool => |flag| Value::Bool(flag),
    i32 => |number| Value::Int(number.into()),
    i64 => |number| Value::Int(number),
    usize => |number| Value::Int(i64::try_from(number).unwrap_or(i64::MAX)),
    f64 => |number| Value::Float(number),
    &str => |text| Value::String(text.into()),
    String => |text| Value::String(text.into()),
    &String => |text| Value::String(text.into()),
    Str => |text| Value::String(text),
    &Str => |text| Value::String(text.clone()),
    List => |items| Value::List(items),
    Map => |map| Value::Map(map),
    &Value => |value| value.clone(),
}

impl<T: Into<Value>> From<Option<T>> for Value {
    fn from(option: Option<T>) -> Value {
        option.map_or(Value::Null, Into::into)
    }
}

impl<T: Into<Value>> From<Vec<T>> for Value {
    fn from(items: Vec<T>) -> Value {
        items.into_iter().collect()
    }
}

impl<T: Into<Value>> FromIterator<T> for Value {
    fn from_iter<I: IntoIterator<Item = T>>(items: I) -> Value {
        Value::List(items.into_iter().map(Into::into).collect())
    }
}
