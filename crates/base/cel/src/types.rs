//! The types that the checker reasons with.

use std::fmt::{self, Display};
use std::sync::Arc;

use wherry_object::{Str, format_str, gofmt};

use crate::Shape;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Type {
    /// Known only when the program runs.
    #[default]
    Dyn,
    Null,
    Bool,
    Int,
    Uint,
    Double,
    String,
    Bytes,
    Duration,
    Timestamp,
    List(Arc<Type>),
    Map(Arc<Type>, Arc<Type>),
    Optional(Arc<Type>),
    /// The type of a type's name, such as `int`.
    Type(Arc<Type>),
    /// A library's own type, without fields.
    Opaque(Str),
    Object(Arc<ObjectType>),
    /// A parameter of a signature, or a type that is still being inferred.
    Var(usize),
    /// Of an expression whose fault has been reported.
    Error,
}

/// A type with fields. Two are the same if their names are.
#[derive(Debug)]
pub struct ObjectType {
    name: Str,
    fields: Fields,
}

#[derive(Debug)]
pub(crate) enum Fields {
    Listed(Arc<Vec<(Str, Type)>>),
    /// Types are made as fields are selected, since a rule touches few of a large schema's.
    Shaped(Arc<Shape>),
    /// Any field, of any type.
    Open,
}

impl PartialEq for ObjectType {
    fn eq(&self, other: &ObjectType) -> bool {
        self.name == other.name
    }
}

impl Eq for ObjectType {}

impl ObjectType {
    pub fn name(&self) -> &str {
        &self.name
    }

    pub fn field(&self, name: &str) -> Option<Type> {
        match &self.fields {
            Fields::Listed(fields) => fields.iter().rfind(|(own, _)| own == name).map(|(_, ty)| ty.clone()),
            Fields::Shaped(shape) => shape.field(name)?.to_type(&format_str!("{}.{name}", self.name)),
            Fields::Open => Some(Type::Dyn),
        }
    }
}

impl Type {
    pub fn list(items: Type) -> Type {
        Type::List(Arc::new(items))
    }

    pub fn map(keys: Type, values: Type) -> Type {
        Type::Map(Arc::new(keys), Arc::new(values))
    }

    pub fn optional(inner: Type) -> Type {
        Type::Optional(Arc::new(inner))
    }

    pub fn object<N: Into<Str>>(name: &str, fields: impl IntoIterator<Item = (N, Type)>) -> Type {
        let fields = Vec::from_iter(fields.into_iter().map(|(name, ty)| (name.into(), ty)));
        Type::with_fields(name, Fields::Listed(fields.into()))
    }

    pub(crate) fn with_fields(name: &str, fields: Fields) -> Type {
        Type::Object(Arc::new(ObjectType { name: name.into(), fields }))
    }

    /// The type that a name stands for in expressions such as `type(x) == string`.
    pub(crate) fn named(name: &str) -> Option<Type> {
        Some(match name {
            "null_type" => Type::Null,
            "bool" => Type::Bool,
            "int" => Type::Int,
            "uint" => Type::Uint,
            "double" => Type::Double,
            "string" => Type::String,
            "bytes" => Type::Bytes,
            "google.protobuf.Duration" => Type::Duration,
            "google.protobuf.Timestamp" => Type::Timestamp,
            "list" => Type::list(Type::Dyn),
            "map" => Type::map(Type::Dyn, Type::Dyn),
            "optional_type" => Type::optional(Type::Dyn),
            "type" | "net.IP" | "net.CIDR" => Type::Opaque(name.into()),
            _ => return None,
        })
    }

    /// The name without parameters, as `type()` gives it.
    pub fn name(&self) -> &str {
        match self {
            Type::Dyn | Type::Var(_) => "dyn",
            Type::Null => "null_type",
            Type::Bool => "bool",
            Type::Int => "int",
            Type::Uint => "uint",
            Type::Double => "double",
            Type::String => "string",
            Type::Bytes => "bytes",
            Type::Duration => "google.protobuf.Duration",
            Type::Timestamp => "google.protobuf.Timestamp",
            Type::List(_) => "list",
            Type::Map(..) => "map",
            Type::Optional(_) => "optional_type",
            Type::Type(_) => "type",
            Type::Opaque(name) => name,
            Type::Object(object) => &object.name,
            Type::Error => "!error!",
        }
    }

    pub(crate) fn parameters(&self) -> impl Iterator<Item = &Type> {
        let (first, second) = match self {
            Type::List(only) | Type::Optional(only) | Type::Type(only) => (Some(&**only), None),
            Type::Map(keys, values) => (Some(&**keys), Some(&**values)),
            _ => (None, None),
        };
        first.into_iter().chain(second)
    }

    /// What does not change stays shared.
    pub(crate) fn map_parameters(&self, mut change: impl FnMut(&Type) -> Type) -> Type {
        let mut changed = |old: &Arc<Type>| match change(old) {
            new if new == **old => old.clone(),
            new => Arc::new(new),
        };
        match self {
            Type::List(items) => Type::List(changed(items)),
            Type::Optional(inner) => Type::Optional(changed(inner)),
            Type::Type(inner) => Type::Type(changed(inner)),
            Type::Map(keys, values) => Type::Map(changed(keys), changed(values)),
            _ => self.clone(),
        }
    }

    pub(crate) fn inside_optional(&self) -> Option<&Type> {
        if let Type::Optional(inner) = self { Some(inner) } else { None }
    }
}

impl Display for Type {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Type::Null => out.write_str("null"),
            Type::Duration => out.write_str("duration"),
            Type::Timestamp => out.write_str("timestamp"),
            Type::Var(index) => write!(out, "_var{index}"),
            _ if self.parameters().next().is_none() => out.write_str(self.name()),
            _ => write!(out, "{}({})", self.name(), gofmt::join(self.parameters(), ", ")),
        }
    }
}
