//! The named schemas of a document.

mod builtin;
mod custom;
mod extras;

use std::collections::BTreeMap;

use wherry_object::{Map, Str, Value, value};
use wherry_release::Release;
use wherry_schema::builtin::Types;
use wherry_schema::builtin::tables::{META_V1_LISTMETA, META_V1_OBJECTMETA};

pub use self::extras::{PATCH, WATCH_EVENT};
use crate::routes::Route;
use crate::{Definition, Dialect, GroupVersion};

/// The definitions that some routes use, directly or not.
pub struct Definitions {
    dialect: Dialect,
    release: Release,
    types: &'static Types,
    by_name: BTreeMap<Str, Value>,
}

impl Definitions {
    pub fn new(dialect: Dialect, release: Release) -> Definitions {
        Definitions { dialect, release, types: wherry_schema::builtin::of(release.version()), by_name: BTreeMap::new() }
    }

    pub fn add_group_version(&mut self, served: &GroupVersion, routes: &[Route]) {
        for resource in &served.resources {
            if let Definition::Custom(schema) = &resource.schema {
                self.add_builtin(&META_V1_OBJECTMETA);
                self.add_builtin(&META_V1_LISTMETA);
                // A custom kind cannot take the name of a built-in one.
                let published = custom::publish(self.dialect, served, resource, schema).into_iter();
                self.by_name.extend(published.filter(|(name, _)| self.types.by_name(name).is_none()));
            }
        }
        for name in routes.iter().flat_map(Route::definition_names) {
            match self.types.by_name(name) {
                Some(schema) => self.add_builtin(schema),
                None => self.add_extra(name),
            }
        }
    }

    pub fn into_map(self) -> Map {
        self.by_name.into_iter().collect()
    }
}

/// Version 3 ignores whatever stands beside a reference, so there it moves into an `allOf`.
fn guard_reference(dialect: Dialect, mut schema: Value) -> Value {
    if dialect == Dialect::V3
        && schema.entries().len() > 1
        && let Some(target) = schema.remove("$ref")
    {
        schema.set("allOf", value!([{"$ref": target}]));
    }
    schema
}

fn described(mut schema: Value, description: impl Into<Value>) -> Value {
    let description = description.into();
    if !description.is_zero() {
        schema.set("description", description);
    }
    schema
}
