//! What a schema tells CEL about data: its type, how to read it, and how large it can be.

use std::borrow::Cow;
use std::sync::Arc;

use wherry_object::{Str, format_str};

use crate::Type;
use crate::syntax::is_reserved;
use crate::types::Fields;

const MAX_REQUEST_BYTES: u64 = 3 << 20;
/// A request without the quotes or brackets around its one value.
const MAX_CONTENT_BYTES: u64 = MAX_REQUEST_BYTES - 2;
const ESCAPES: [(&str, &str); 4] = [("__", "__underscores__"), (".", "__dot__"), ("-", "__dash__"), ("/", "__slash__")];

/// How `==` and `+` treat a list: its `x-kubernetes-list-type`.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum ListSemantics {
    #[default]
    Atomic,
    Set,
    /// Items are identified by these fields.
    Map(Vec<Str>),
}

#[derive(Clone, Debug)]
pub struct Property {
    /// As in the data, not escaped.
    pub name: Str,
    pub shape: Arc<Shape>,
    /// Whether a request must hold it: required, and without a default.
    pub is_required: bool,
}

#[derive(Clone, Debug)]
pub(crate) enum Kind {
    Any,
    Hidden,
    IntOrString,
    Bool,
    Int,
    Double,
    String,
    Bytes,
    Duration,
    Date,
    DateTime,
    List(Arc<Shape>, ListSemantics),
    Map(Arc<Shape>),
    /// Sorted by name.
    Object(Vec<Property>),
}

/// One node of a schema. Without a declared limit, its size is the most that fits in a request.
#[derive(Clone, Debug)]
pub struct Shape {
    pub(crate) kind: Kind,
    pub(crate) is_nullable: bool,
    /// Bytes, items or entries, for the cost estimate.
    pub(crate) max_size: u64,
    min_json_bytes: u64,
}

impl Shape {
    fn new(kind: Kind, min_json_bytes: u64, max_size: u64) -> Shape {
        Shape { kind, is_nullable: false, max_size, min_json_bytes }
    }

    /// `dyn`: the data is read as it is.
    pub fn any() -> Shape {
        Shape::new(Kind::Any, 1, 0).nullable(true)
    }

    /// Data that rules cannot select but `==` still compares, such as a preserved field without a type.
    pub fn hidden() -> Shape {
        Shape::new(Kind::Hidden, 1, 0)
    }

    pub fn int_or_string() -> Shape {
        Shape::new(Kind::IntOrString, 1, MAX_CONTENT_BYTES)
    }

    pub fn boolean() -> Shape {
        Shape::new(Kind::Bool, 4, 0)
    }

    pub fn integer() -> Shape {
        Shape::new(Kind::Int, 1, 0)
    }

    /// A double, also where the data is whole.
    pub fn number() -> Shape {
        Shape::new(Kind::Double, 1, 0)
    }

    /// A string, or the bytes, duration or timestamp that its OpenAPI `format` makes of it.
    pub fn string(format: &str) -> Shape {
        match format {
            "byte" => Shape::new(Kind::Bytes, 2, MAX_CONTENT_BYTES),
            "duration" => Shape::new(Kind::Duration, 3, 32),
            "date" => Shape::new(Kind::Date, 12, 12),
            "date-time" => Shape::new(Kind::DateTime, 21, 32),
            _ => Shape::new(Kind::String, 2, MAX_CONTENT_BYTES),
        }
    }

    pub fn list(items: Arc<Shape>, semantics: ListSemantics) -> Shape {
        let max_items = MAX_CONTENT_BYTES / (items.min_json_bytes + ",".len() as u64);
        Shape::new(Kind::List(items, semantics), 2, max_items)
    }

    /// An object with `additionalProperties`.
    pub fn map(values: Arc<Shape>) -> Shape {
        let max_entries = MAX_CONTENT_BYTES / (values.min_json_bytes + r#""ab":,"#.len() as u64);
        Shape::new(Kind::Map(values), 2, max_entries)
    }

    /// For a resource, the caller adds `apiVersion`, `kind`, and `metadata` with `name` and `generateName`.
    pub fn object(properties: impl IntoIterator<Item = Property>) -> Shape {
        let mut properties = Vec::from_iter(properties);
        properties.sort_by(|a, b| a.name.cmp(&b.name));
        let required = properties.iter().filter(|property| property.is_required && property.shape.is_visible());
        let content: u64 = required
            .map(|property| (property.name.len() + r#""":,"#.len()) as u64 + property.shape.min_json_bytes)
            .sum();
        Shape::new(Kind::Object(properties), 2 + content, 0)
    }

    pub fn nullable(self, is_nullable: bool) -> Shape {
        Shape { is_nullable, ..self }
    }

    /// Applies the one of `maxLength`, `maxItems` and `maxProperties` that fits the shape.
    pub fn limited_to(self, limit: u64) -> Shape {
        let max_size = match self.kind {
            Kind::String | Kind::IntOrString => limit.saturating_mul(char::MAX.len_utf8() as u64),
            Kind::Bytes | Kind::List(..) | Kind::Map(_) => limit,
            _ => self.max_size,
        };
        Shape { max_size, ..self }
    }

    /// Applies the `enum` of a string. Call it before [`Shape::limited_to`], which overrules it.
    pub fn one_of<'a>(self, choices: impl IntoIterator<Item = &'a str>) -> Shape {
        match (&self.kind, choices.into_iter().map(str::len).max()) {
            (Kind::String, Some(longest)) => Shape { max_size: longest as u64, ..self },
            _ => self,
        }
    }

    /// How many such values fit in one request.
    pub fn max_cardinality(&self) -> u64 {
        MAX_REQUEST_BYTES / (self.min_json_bytes + 1)
    }

    fn is_visible(&self) -> bool {
        self.element().map_or(!matches!(self.kind, Kind::Hidden), Shape::is_visible)
    }

    /// Its type, in which objects are named by their path from `name`. `None` if it is hidden.
    pub fn to_type(self: &Arc<Shape>, name: &str) -> Option<Type> {
        Some(match &self.kind {
            Kind::Hidden => return None,
            Kind::Any | Kind::IntOrString => Type::Dyn,
            Kind::Bool => Type::Bool,
            Kind::Int => Type::Int,
            Kind::Double => Type::Double,
            Kind::String => Type::String,
            Kind::Bytes => Type::Bytes,
            Kind::Duration => Type::Duration,
            Kind::Date | Kind::DateTime => Type::Timestamp,
            Kind::List(items, _) => Type::list(items.to_type(&format_str!("{name}.@idx"))?),
            Kind::Map(values) => Type::map(Type::String, values.to_type(&format_str!("{name}.@elem"))?),
            Kind::Object(_) => Type::with_fields(name, Fields::Shaped(self.clone())),
        })
    }

    /// The shape of a list's items or of a map's values.
    pub fn element(&self) -> Option<&Shape> {
        if let Kind::List(inner, _) | Kind::Map(inner) = &self.kind { Some(inner) } else { None }
    }

    /// An object's property, by its name in the data.
    pub fn property(&self, name: &str) -> Option<&Arc<Shape>> {
        let Kind::Object(properties) = &self.kind else { return None };
        let at = Str::position(properties, |property| &property.name, name)?;
        Some(&properties[at].shape)
    }

    /// An object's property, by its name in an expression.
    pub(crate) fn field(&self, escaped: &str) -> Option<&Arc<Shape>> {
        self.property(&unescape_field_name(escaped)?)
    }

    pub(crate) fn is_object(&self) -> bool {
        matches!(self.kind, Kind::Object(_))
    }
}

/// How an expression names a property, as in `x__dash__y`. `None` if it cannot.
pub fn escape_field_name(name: &str) -> Option<Str> {
    if is_reserved(name) {
        return Some(format_str!("__{name}__"));
    }
    let is_selectable = name.starts_with(|first: char| !first.is_ascii_digit())
        && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_.-/".contains(&byte));
    is_selectable.then(|| ESCAPES.iter().fold(name.to_owned(), |name, (plain, word)| name.replace(plain, word)).into())
}

pub(crate) fn unescape_field_name(escaped: &str) -> Option<Cow<'_, str>> {
    if !escaped.contains("__") {
        return Some(escaped.into());
    }
    if let Some(word) =
        escaped.strip_prefix("__").and_then(|rest| rest.strip_suffix("__")).filter(|word| is_reserved(word))
    {
        return Some(word.into());
    }
    let (mut name, mut rest) = (String::new(), escaped);
    while let Some(first) = rest.chars().next() {
        let (plain, written) = match ESCAPES.iter().find(|(_, word)| rest.starts_with(word)) {
            Some(escape) => *escape,
            // A third underscore belongs to the escape that follows.
            None if rest.starts_with("__") && !rest.starts_with("___") => return None,
            None => (&rest[..first.len_utf8()], &rest[..first.len_utf8()]),
        };
        name.push_str(plain);
        rest = &rest[written.len()..];
    }
    Some(name.into())
}
