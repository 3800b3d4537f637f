//! The schema as server-side apply needs it.

use std::collections::BTreeMap;

use wherry_object::Str;
use wherry_schema::builtin::OBJECT_META;
use wherry_schema::{Field, Link, ListSchema, ListType, ObjectSchema, Schema, Shape};

use super::Node;

static ANY: Schema = Schema::of(Shape::Any);
static BOOL: Schema = Schema::of(Shape::Bool);
static INTEGER: Schema = Schema::of(Shape::Int64);
static NUMBER: Schema = Schema::of(Shape::Float);
static STRING: Schema = Schema::of(Shape::String);
static INT_OR_STRING: Schema = Schema::of(Shape::IntOrString);

impl Node {
    pub fn to_schema(&self) -> Link {
        self.schema_within(false)
    }

    /// Whatever lies below a node that preserves unknown fields may have some too.
    fn schema_within(&self, preserves: bool) -> Link {
        let preserves = preserves || self.is("x-kubernetes-preserve-unknown-fields");
        let shape = match (self.type_name(), &self.items, &self.additional) {
            _ if self.is("x-kubernetes-int-or-string") => return Link::Static(&INT_OR_STRING),
            ("boolean", ..) => return Link::Static(&BOOL),
            ("integer", ..) => return Link::Static(&INTEGER),
            ("number", ..) => return Link::Static(&NUMBER),
            ("string", ..) => return Link::Static(&STRING),
            ("array", Some(items), _) => Shape::List(ListSchema {
                items: items.schema_within(preserves),
                list_type: self.to_list_type(),
                wrapped: false,
            }),
            ("object", _, Some(values)) => Shape::Map(values.schema_within(preserves)),
            _ if self.is_resource || !self.properties.is_empty() => self.object_shape(preserves),
            ("object", ..) => Shape::Map(Link::Static(&ANY)),
            _ => Shape::Any,
        };
        Schema { name: "", shape, atomic: self.keywords["x-kubernetes-map-type"] == "atomic" }.into()
    }

    fn to_list_type(&self) -> ListType {
        let mut keys = Vec::from_iter(self.list_keys().map(Str::new));
        keys.sort();
        match self.list_type() {
            "map" => ListType::Map(keys.into()),
            "set" => ListType::Set,
            _ => ListType::Atomic,
        }
    }

    fn object_shape(&self, preserves: bool) -> Shape {
        let field = |(name, node): &(Str, Node)| {
            Field::custom(name.clone(), node.schema_within(preserves), node.default_value().into())
        };
        let mut fields: BTreeMap<Str, Field> =
            self.properties.iter().map(|property| (property.0.clone(), field(property))).collect();
        for (name, schema) in [("apiVersion", &STRING), ("kind", &STRING), ("metadata", OBJECT_META)]
            .into_iter()
            .filter(|_| self.is_resource)
        {
            fields.insert(name.into(), Field::custom(name.into(), Link::Static(schema), Default::default()));
        }
        let additional = (preserves || self.is("additionalProperties")).then_some(Link::Static(&ANY));
        Shape::Object(ObjectSchema { fields: fields.into_values().collect(), additional, wire: &[] })
    }
}
