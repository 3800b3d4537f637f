//! The schemas of Kubernetes' own kinds.

use crate::Schema;

/// A static for each definition, such as `CORE_V1_POD`, and one for its fields.
pub mod tables {
    use std::borrow::Cow;

    use wherry_object::{Str, Value};

    use crate::{Field, Link, ListSchema, ListType, ObjectSchema, Omit, Schema, Shape, Wire};

    include!(concat!(env!("OUT_DIR"), "/tables.rs"));
}

pub static OBJECT_META: &Schema = &tables::META_V1_OBJECTMETA;
pub(crate) static JSON_SCHEMA: &Schema = &tables::APIEXTENSIONS_V1_JSONSCHEMAPROPS;

/// Every definition, sorted by name.
pub fn all() -> &'static [&'static Schema] {
    &tables::ALL
}

/// Every kind, as `((apiVersion, kind), schema)`.
pub fn kinds() -> &'static [((&'static str, &'static str), &'static Schema)] {
    &tables::KINDS
}

pub fn by_name(name: &str) -> Option<&'static Schema> {
    all().binary_search_by(|schema| schema.name.cmp(name)).ok().map(|at| all()[at])
}

pub fn by_kind(api_version: &str, kind: &str) -> Option<&'static Schema> {
    kinds().binary_search_by(|(key, _)| key.cmp(&(api_version, kind))).ok().map(|at| kinds()[at].1)
}
