//! The schemas of Kubernetes' own kinds.

use wherry_release::Version;

use crate::Schema;

/// A static for each definition, such as `CORE_V1_POD`, and one for its fields. These have the fields of all releases.
pub mod tables {
    use std::borrow::Cow;

    use wherry_object::{Str, Value};
    use wherry_release::Gate;

    use crate::{Field, Link, ListSchema, ListType, ObjectSchema, Omit, Schema, Shape, Wire};

    include!(concat!(env!("OUT_DIR"), "/tables.rs"));
}

pub static OBJECT_META: &Schema = &tables::META_V1_OBJECTMETA;
pub(crate) static JSON_SCHEMA: &Schema = &tables::APIEXTENSIONS_V1_JSONSCHEMAPROPS;

/// The definitions of one release, or of all at once.
pub struct Types {
    /// Sorted by name.
    pub all: &'static [&'static Schema],
    /// Sorted by API version and name.
    pub kinds: &'static [BuiltinKind],
}

pub struct BuiltinKind {
    pub api_version: &'static str,
    pub name: &'static str,
    pub schema: &'static Schema,
    /// The warning for every request.
    pub deprecation: Option<&'static str>,
}

pub fn of(version: Version) -> &'static Types {
    &tables::EACH[version as usize]
}

/// Every kind and field that any release has, for objects whose release is not known.
pub fn any() -> &'static Types {
    &tables::ANY
}

/// A kind of [`any`] release.
pub fn by_kind(api_version: &str, kind: &str) -> Option<&'static Schema> {
    any().kind(api_version, kind).map(|kind| kind.schema)
}

impl Types {
    pub fn by_name(&self, name: &str) -> Option<&'static Schema> {
        self.all.binary_search_by(|schema| schema.name.cmp(name)).ok().map(|at| self.all[at])
    }

    pub fn kind(&self, api_version: &str, name: &str) -> Option<&'static BuiltinKind> {
        let found = self.kinds.binary_search_by(|kind| (kind.api_version, kind.name).cmp(&(api_version, name)));
        found.ok().map(|at| &self.kinds[at])
    }

    /// The kind that has this definition in any release.
    pub fn kind_of(&self, schema: &Schema) -> Option<&'static BuiltinKind> {
        self.kinds.iter().find(|kind| kind.schema.name == schema.name)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_release_has_its_own_kinds_and_fields() {
        let has_field =
            |version| of(version).by_name("io.k8s.api.core.v1.NodeStatus").unwrap().field("declaredFeatures").is_some();
        assert_eq!(Version::ALL.map(has_field), [false, true, true, true]);
        let has_kind = |version| of(version).kind("networking.k8s.io/v1beta1", "IPAddress").is_some();
        assert_eq!(Version::ALL.map(has_kind), [true, true, true, false]);
    }

    #[test]
    fn the_table_of_all_releases_has_fields_that_came_and_went() {
        let spec = by_kind("v1", "Pod").unwrap().member("spec").unwrap();
        assert!(spec.field("workloadRef").is_some() && spec.field("schedulingGroup").is_some());
    }

    #[test]
    fn the_types_that_codecs_name_are_the_same_in_every_release() {
        for version in Version::ALL {
            for schema in [JSON_SCHEMA, OBJECT_META] {
                assert!(std::ptr::eq(of(version).by_name(schema.name).unwrap(), schema), "{} {version}", schema.name);
            }
        }
    }
}
