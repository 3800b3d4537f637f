use std::borrow::Cow;
use std::ops::Deref;
use std::sync::{Arc, LazyLock};

use wherry_object::{Str, Value};
use wherry_release::Gate;

/// A reference to a schema: a static table for built-in kinds, shared memory for custom ones.
#[derive(Clone)]
pub enum Link {
    Static(&'static Schema),
    Shared(Arc<Schema>),
    /// Built when it is first looked at.
    Deferred(Arc<LazyLock<Link, Box<dyn FnOnce() -> Link + Send>>>),
}

impl Deref for Link {
    type Target = Schema;

    #[inline]
    fn deref(&self) -> &Schema {
        match self {
            Link::Static(schema) => schema,
            Link::Shared(schema) => schema,
            Link::Deferred(link) => link,
        }
    }
}

impl From<Schema> for Link {
    fn from(schema: Schema) -> Link {
        Link::Shared(Arc::new(schema))
    }
}

/// The structure of a value. Constraints on values, such as patterns and bounds, are not part of it.
pub struct Schema {
    /// The OpenAPI definition name, such as `io.k8s.api.core.v1.Pod`. Empty for unnamed types.
    pub name: &'static str,
    pub shape: Shape,
    /// Whether a map or object has one owner, who replaces it whole. Lists say so in their [`ListType`].
    pub atomic: bool,
}

pub enum Shape {
    /// Any JSON. Ownership is deduced from the value: maps are granular unless `atomic`, lists are atomic.
    Any,
    Bool,
    Int32,
    Int64,
    Float,
    String,
    /// A base64 string.
    Bytes,
    Time,
    MicroTime,
    Quantity,
    IntOrString,
    /// Any JSON, which protobuf carries as text: `RawExtension`, `FieldsV1`, and a CRD's `JSON`.
    Raw,
    /// A CRD's `items`: one schema or a list of them.
    SchemaOrArray,
    /// A CRD's `additionalProperties`.
    SchemaOrBool,
    /// A value of a CRD's `dependencies`.
    SchemaOrStrings,
    List(ListSchema),
    /// String keys with values of one schema.
    Map(Link),
    Object(ObjectSchema),
}

pub struct ListSchema {
    pub items: Link,
    pub list_type: ListType,
    /// Whether protobuf wraps the list in a message, as it must where lists are a map's values.
    pub wrapped: bool,
}

/// How server-side apply tells a list's items apart.
pub enum ListType {
    Atomic,
    Set,
    /// By these fields, sorted. One that an item lacks counts as its [`Field::default`], if it has one.
    Map(Cow<'static, [Str]>),
}

#[derive(Default)]
pub struct ObjectSchema {
    /// Sorted by name, like the entries of a map. Go's inlined structs are flattened into it.
    pub fields: Cow<'static, [Field]>,
    /// The schema of keys that `fields` lacks. Without one, they are unknown fields.
    pub additional: Option<Link>,
    /// The protobuf message, by ascending number. Empty for custom kinds.
    pub wire: &'static [Wire],
}

/// One field of a protobuf message.
pub enum Wire {
    /// A field number, and an index into [`ObjectSchema::fields`].
    Field(u32, usize),
    /// A struct that JSON inlines, but protobuf nests.
    Inline(u32, &'static [Wire]),
}

/// When Go leaves a field out of its JSON.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Omit {
    /// It is always there, as its zero value if need be.
    Never,
    /// When it has its zero value.
    Zero,
    /// When it is a nil pointer. A zero value stays.
    Nil,
    /// Never, and a nil pointer is written as null.
    NilAsNull,
}

#[derive(Clone)]
pub struct Field {
    pub name: Str,
    pub schema: Link,
    /// The field's place in the Go struct, and so in its JSON.
    pub position: u16,
    pub omit: Omit,
    /// The default that OpenAPI publishes, or null.
    pub default: Value,
    /// Whether OpenAPI lists the field as required.
    pub required: bool,
    /// The values that OpenAPI lists for this field, or for the items of this list.
    pub allowed: &'static [&'static str],
    /// Strategic merge's `patchStrategy`, such as `merge,retainKeys`, or empty.
    pub patch_strategy: &'static str,
    pub patch_merge_key: &'static str,
    /// OpenAPI's `x-kubernetes-*` extensions on the field itself, as the members of a JSON object.
    pub extensions: &'static str,
    /// The feature gate without which the server drops the field.
    pub gate: Option<Gate>,
}

impl Field {
    /// A field of a custom kind, which is present or absent as its author wrote it.
    pub fn custom(name: Str, schema: Link, default: Value) -> Field {
        Field {
            name,
            schema,
            position: 0,
            omit: Omit::Nil,
            default,
            required: false,
            allowed: &[],
            patch_strategy: "",
            patch_merge_key: "",
            extensions: "",
            gate: None,
        }
    }
}

impl Schema {
    pub const fn of(shape: Shape) -> Schema {
        Schema { name: "", shape, atomic: false }
    }

    pub fn as_object(&self) -> Option<&ObjectSchema> {
        if let Shape::Object(object) = &self.shape { Some(object) } else { None }
    }

    pub fn field(&self, name: &str) -> Option<&Field> {
        self.as_object()?.field(name)
    }

    /// The schema of what an object or map holds under `key`.
    pub fn member(&self, key: &str) -> Option<&Schema> {
        match &self.shape {
            Shape::Map(values) => Some(values),
            Shape::Object(object) => object.field(key).map(|field| &*field.schema).or(object.additional.as_deref()),
            _ => None,
        }
    }

    /// The last part of the name, such as `Pod`.
    pub fn short_name(&self) -> &'static str {
        self.name.rsplit('.').next().unwrap_or_default()
    }
}

impl ObjectSchema {
    pub fn field(&self, name: &str) -> Option<&Field> {
        Str::position(&self.fields, |field| &field.name, name).map(|at| &self.fields[at])
    }
}
