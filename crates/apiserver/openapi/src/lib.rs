//! OpenAPI v3 and v2 documents, built on request from a description of what is served. Knows nothing of HTTP.
//!
//! Invariant: apart from descriptions, paths and schemas are kube-apiserver's. `tests/main.rs` compares them.
//! Invariant: a document's hash changes whenever the document does.
//! Invariant: the descriptions take no memory until one is asked for.

mod definitions;
mod descriptions;
mod gnostic;
mod model;
mod routes;
mod v2;
mod v3;

pub use descriptions::describe_field;
pub use model::{Definition, GroupVersion, Resource, Subresource};
pub use v2::{v2_json, v2_protobuf};
pub use v3::{v3_document, v3_hash, v3_index};

use wherry_object::{Str, Value, value};

/// The two versions of OpenAPI.
#[derive(Clone, Copy, PartialEq)]
enum Dialect {
    V2,
    V3,
}

impl Dialect {
    fn reference(self, definition_name: &str) -> Value {
        let folder = if self == Dialect::V2 { "definitions" } else { "components/schemas" };
        value!({"$ref": format!("#/{folder}/{definition_name}")})
    }
}

fn info(release: wherry_release::Release) -> Value {
    value!({"title": "Kubernetes", "version": release.version().to_string()})
}

fn security_schemes() -> Value {
    let description = "A token, sent as `Bearer TOKEN`.";
    value!({"BearerToken": {"type": "apiKey", "description": description, "name": "authorization", "in": "header"}})
}

/// The value of `x-kubernetes-group-version-kind` for one kind.
fn group_version_kind(api_version: &str, kind: &str) -> Value {
    let (group, version) = api_version.split_once('/').unwrap_or(("", api_version));
    value!({"group": group, "version": version, "kind": kind})
}

const KIND_EXTENSION: Str = Str::new_static("x-kubernetes-group-version-kind");
