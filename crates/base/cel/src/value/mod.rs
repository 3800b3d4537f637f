//! The values that programs compute with. Strings, lists and maps borrow from the input where they can.

mod compare;
mod list;
mod map;
mod tree;

use std::any::Any;
use std::fmt::Debug;
use std::ops::Deref;
use std::sync::Arc;

pub(crate) use compare::Lookup;
pub use list::ListVal;
pub use map::MapVal;
use wherry_object::{Str, json};

use crate::EvalError;
pub use crate::library::times::Instant;

#[derive(Clone, Debug)]
pub enum Val<'a> {
    Null,
    Bool(bool),
    Int(i64),
    Uint(u64),
    Double(f64),
    String(Text<'a>),
    Bytes(Arc<[u8]>),
    /// Nanoseconds.
    Duration(i64),
    Timestamp(Instant),
    /// A type, by its name.
    Type(Text<'a>),
    List(ListVal<'a>),
    /// Objects are maps too.
    Map(MapVal<'a>),
    Optional(Option<Arc<Val<'a>>>),
    Opaque(Arc<dyn Opaque>),
}

#[derive(Clone, Debug)]
pub enum Text<'a> {
    Borrowed(&'a str),
    Shared(Arc<str>),
}

impl Deref for Text<'_> {
    type Target = str;

    #[inline]
    fn deref(&self) -> &str {
        match self {
            Text::Borrowed(text) => text,
            Text::Shared(text) => text,
        }
    }
}

/// A value of a library's own type.
pub trait Opaque: Any + Debug + Send + Sync {
    fn type_name(&self) -> &'static str;

    fn equals(&self, _other: &dyn Opaque) -> bool {
        false
    }
}

impl dyn Opaque {
    pub fn downcast<T: Opaque>(&self) -> Option<&T> {
        (self as &dyn Any).downcast_ref()
    }
}

/// The depth of a container of `members`. Values are dropped and compared recursively, so it is bounded.
fn depth_above<'v, 'a: 'v>(members: impl IntoIterator<Item = &'v Val<'a>>) -> Result<usize, EvalError> {
    match members.into_iter().map(Val::depth).max().unwrap_or(0) {
        json::MAX_DEPTH.. => Err(EvalError::cancelled("values are nested too deeply")),
        below => Ok(below + 1),
    }
}

impl<'a> Val<'a> {
    pub const NONE: Val<'static> = Val::Optional(None);

    pub fn opaque(value: impl Opaque) -> Val<'a> {
        Val::Opaque(Arc::new(value))
    }

    pub fn optional(value: Option<Val<'a>>) -> Result<Val<'a>, EvalError> {
        depth_above(&value).map(|_| Val::Optional(value.map(Arc::new)))
    }

    /// A string that does not borrow.
    pub fn copied(text: &str) -> Val<'a> {
        Val::String(Text::Shared(text.into()))
    }

    pub fn as_bool(&self) -> Option<bool> {
        if let Val::Bool(flag) = self { Some(*flag) } else { None }
    }

    pub fn as_str(&self) -> Option<&str> {
        if let Val::String(text) = self { Some(text) } else { None }
    }

    /// The same value, without touching a string's reference count.
    #[inline]
    pub(crate) fn borrowed(&self) -> Val<'_> {
        if let Val::String(text) = self { Val::String(Text::Borrowed(text)) } else { self.clone() }
    }

    /// How many computed containers nest in it.
    fn depth(&self) -> usize {
        match self {
            Val::List(list) => list.depth(),
            Val::Map(map) => map.depth(),
            Val::Optional(Some(inner)) => inner.depth() + 1,
            _ => 0,
        }
    }

    /// Characters, bytes, items or entries.
    pub fn size(&self) -> Option<usize> {
        match self {
            Val::String(text) => Some(if text.is_ascii() { text.len() } else { text.chars().count() }),
            Val::Bytes(bytes) => Some(bytes.len()),
            Val::List(list) => Some(list.len()),
            Val::Map(map) => Some(map.len()),
            _ => None,
        }
    }

    /// The length of a string, of bytes or of a type's name, and 0 for anything else.
    pub(crate) fn byte_length(&self) -> usize {
        match self {
            Val::String(text) | Val::Type(text) => text.len(),
            Val::Bytes(bytes) => bytes.len(),
            _ => 0,
        }
    }

    pub fn type_name(&self) -> &str {
        match self {
            Val::Null => "null_type",
            Val::Bool(_) => "bool",
            Val::Int(_) => "int",
            Val::Uint(_) => "uint",
            Val::Double(_) => "double",
            Val::String(_) => "string",
            Val::Bytes(_) => "bytes",
            Val::Duration(_) => "google.protobuf.Duration",
            Val::Timestamp(_) => "google.protobuf.Timestamp",
            Val::Type(_) => "type",
            Val::List(_) => "list",
            Val::Map(map) => map.object_type().map_or("map", Str::as_str),
            Val::Optional(_) => "optional_type",
            Val::Opaque(value) => value.type_name(),
        }
    }

    /// How a message shows a key or an index.
    pub(crate) fn describe(&self) -> String {
        match self {
            Val::Bool(flag) => flag.to_string(),
            Val::Int(number) => number.to_string(),
            Val::Uint(number) => number.to_string(),
            Val::Double(number) => wherry_object::gofmt::float(*number),
            Val::String(text) => text[..text.floor_char_boundary(1024)].into(),
            other => other.type_name().into(),
        }
    }
}

macro_rules! val_from {
    ($($source:ty => |$name:ident| $value:expr,)*) => {$(
        impl<'a> From<$source> for Val<'a> {
            fn from($name: $source) -> Val<'a> {
                $value
            }
        }
    )*};
}

val_from! {
    bool => |flag| Val::Bool(flag),
    i64 => |number| Val::Int(number),
    usize => |count| Val::Int(count as i64),
    f64 => |number| Val::Double(number),
    &'a str => |text| Val::String(Text::Borrowed(text)),
    String => |text| Val::String(Text::Shared(text.into())),
}
