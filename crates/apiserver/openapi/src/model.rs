//! What a server says that it serves.

use std::hash::{Hash, Hasher};

use wherry_object::{Str, Value, format_str, json};
use wherry_schema::Schema;

#[derive(Clone, Hash)]
pub struct GroupVersion {
    pub release: wherry_release::Release,
    /// Empty for the core group.
    pub group: Str,
    pub version: Str,
    pub resources: Vec<Resource>,
}

#[derive(Clone, Hash)]
pub struct Resource {
    pub plural: Str,
    pub kind: Str,
    pub list_kind: Str,
    pub namespaced: bool,
    /// As discovery lists them.
    pub verbs: Vec<Str>,
    pub schema: Definition,
    pub subresources: Vec<Subresource>,
}

#[derive(Clone, Hash)]
pub struct Subresource {
    /// Such as `status`.
    pub name: Str,
    pub api_version: Str,
    pub kind: Str,
    pub verbs: Vec<Str>,
    /// May be None where the kind is the parent's or a built-in one. Otherwise None means a connection, like `exec`.
    pub schema: Option<Definition>,
}

#[derive(Clone)]
pub enum Definition {
    Builtin(&'static Schema),
    /// A CRD's `openAPIV3Schema`. To publish its selectable fields, add `x-kubernetes-selectable-fields` to it.
    Custom(Value),
}

impl Hash for Definition {
    fn hash<H: Hasher>(&self, state: &mut H) {
        match self {
            Definition::Builtin(schema) => schema.name.hash(state),
            Definition::Custom(schema) => json::to_vec(schema).hash(state),
        }
    }
}

impl GroupVersion {
    /// `api/v1` or `apis/apps/v1`: where its resources are, and its document below `/openapi/v3`.
    pub fn path(&self) -> String {
        format!("{}/{}", if self.group.is_empty() { "api" } else { "apis" }, self.api_version())
    }

    pub(crate) fn api_version(&self) -> Str {
        if self.group.is_empty() { self.version.clone() } else { format_str!("{}/{}", self.group, self.version) }
    }

    pub(crate) fn has_builtin_kinds(&self) -> bool {
        self.resources.iter().any(|resource| !resource.is_custom())
    }

    /// The definition name of a kind of this group: `com.example.v1.Boat` for a custom one.
    pub(crate) fn definition_name(&self, schema: &Definition, kind: &str) -> Str {
        match schema {
            Definition::Builtin(schema) => format_str!("{}{kind}", schema.name.trim_end_matches(|it| it != '.')),
            Definition::Custom(_) => {
                format_str!("{}.{}.{kind}", Vec::from_iter(self.group.rsplit('.')).join("."), self.version)
            }
        }
    }
}

impl Resource {
    pub(crate) fn is_custom(&self) -> bool {
        matches!(self.schema, Definition::Custom(_))
    }
}
