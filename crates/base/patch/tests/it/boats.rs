//! The custom kind that `cases/boats.json` defines.

use std::sync::LazyLock;

use wherry_object::Status;
use wherry_object::{Str, Value};
use wherry_patch::Versions;
use wherry_schema::{Field, Link, ListSchema, ListType, ObjectSchema, Schema, Shape, builtin};

pub static BOAT: LazyLock<Schema> = LazyLock::new(|| boat(true));

pub fn boat(has_atomic_hull: bool) -> Schema {
    let words = || Schema::of(Shape::Map(Schema::of(Shape::String).into()));
    let list = |items: Schema, list_type| {
        Schema::of(Shape::List(ListSchema { items: items.into(), list_type, wrapped: false }))
    };
    let deck = Field { default: 1.into(), ..field("deck", Schema::of(Shape::Int64)) };
    let member = object(vec![deck, field("name", Schema::of(Shape::String)), field("notes", words())]);
    let spec = object(vec![
        field("cargo", Schema::of(Shape::Map(Schema::of(Shape::Any).into()))),
        field("crew", list(member, ListType::Map(vec![Str::from("deck"), Str::from("name")].into()))),
        field("flags", list(Schema::of(Shape::Int64), ListType::Set)),
        field("hull", Schema { atomic: has_atomic_hull, ..words() }),
    ]);
    object(vec![
        field("apiVersion", Schema::of(Shape::String)),
        field("kind", Schema::of(Shape::String)),
        field("metadata", Link::Static(builtin::OBJECT_META)),
        field("spec", spec),
        field("status", words()),
    ])
}

fn field(name: &str, schema: impl Into<Link>) -> Field {
    Field::custom(name.into(), schema.into(), Value::Null)
}

fn object(fields: Vec<Field>) -> Schema {
    Schema::of(Shape::Object(ObjectSchema { fields: fields.into(), ..ObjectSchema::default() }))
}

/// Its versions differ only in name.
pub struct BoatVersions;

impl Versions for BoatVersions {
    fn view(&self, object: &Value, api_version: &str) -> Result<Option<(Value, Link)>, Status> {
        let mut converted = object.clone();
        converted.set("apiVersion", api_version);
        Ok(api_version.starts_with("example.com/").then(|| (converted, Link::Static(&BOAT))))
    }
}
