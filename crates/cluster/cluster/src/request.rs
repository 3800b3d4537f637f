//! Who asks, and for what.

use wherry_access::User;
use wherry_cache::Key;
use wherry_object::selector::{FieldSelector, LabelSelector};
use wherry_object::{Str, Value, value};
use wherry_schema::Schema;

use crate::ApiResource;

#[derive(Clone)]
pub struct Caller<'a> {
    pub user: &'a User,
    pub field_manager: Str,
    pub dry_run: bool,
    /// Whether an apply takes fields from other managers.
    pub force: bool,
    pub origin: Origin,
}

/// What has led a policy to make a request. Another server hands it to its webhooks among the user's `extra`.
#[derive(Clone, Default, PartialEq)]
pub struct Origin {
    /// How many rules in a row have been triggered by each other's writes.
    pub depth: u32,
    pub is_lookup: bool,
    /// Present for a namespaced policy: its author's `UserInfo`, or null if none is recorded.
    pub author: Option<Value>,
}

impl Origin {
    /// The key in a user's `extra`.
    pub const EXTRA: &str = "wherry.io/origin";

    pub fn to_value(&self) -> Value {
        let mut origin = value!({"depth": i64::from(self.depth), "isLookup": self.is_lookup});
        if let Some(author) = &self.author {
            origin.set("author", author);
        }
        origin
    }

    pub fn from_value(origin: &Value) -> Origin {
        Origin {
            depth: origin["depth"].as_int().and_then(|depth| depth.try_into().ok()).unwrap_or(0),
            is_lookup: origin["isLookup"].as_bool() == Some(true),
            author: origin.get("author").cloned(),
        }
    }
}

/// The part of a resource that a cache has to hold. The default is all of it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct CacheScope {
    pub namespace: Str,
    pub name: Option<Str>,
    /// A label selector.
    pub labels: Str,
    pub is_metadata_only: bool,
}

impl CacheScope {
    pub fn metadata() -> CacheScope {
        CacheScope { is_metadata_only: true, ..CacheScope::default() }
    }

    pub fn metadata_with(labels: &str) -> CacheScope {
        CacheScope { labels: labels.into(), ..CacheScope::metadata() }
    }

    pub fn object(namespace: &str, name: &str) -> CacheScope {
        CacheScope { namespace: namespace.into(), name: Some(name.into()), ..CacheScope::default() }
    }
}

/// A resource, or one of its subresources.
#[derive(Clone, Copy)]
pub struct Endpoint<'a> {
    pub resource: &'a ApiResource,
    pub subresource: &'a str,
}

impl<'a> From<&'a ApiResource> for Endpoint<'a> {
    fn from(resource: &'a ApiResource) -> Endpoint<'a> {
        resource.at("")
    }
}

impl<'a> Endpoint<'a> {
    /// The API version and the kind of what requests carry.
    pub fn kind(self) -> (&'a Str, &'a Str) {
        match self.resource.subresource(self.subresource) {
            Some(subresource) => (&subresource.api_version, &subresource.kind),
            None => (&self.resource.api_version, &self.resource.kind),
        }
    }

    pub fn schema(self) -> Option<&'a Schema> {
        let subresource = self.resource.subresource(self.subresource);
        subresource.map_or(&self.resource.schema, |subresource| &subresource.schema).as_deref()
    }
}

impl ApiResource {
    pub fn at<'a>(&'a self, subresource: &'a str) -> Endpoint<'a> {
        Endpoint { resource: self, subresource }
    }
}

#[derive(Clone, Default)]
pub struct ListOptions {
    pub labels: LabelSelector,
    pub fields: FieldSelector,
    pub limit: Option<usize>,
}

/// `options` are `DeleteOptions`.
#[derive(Clone)]
pub enum WriteRequest {
    /// A subresource is created under the name that its object has.
    Create(Value),
    Update(Value),
    Patch {
        key: Key,
        patch_type: PatchType,
        patch: Value,
    },
    Delete {
        key: Key,
        options: Value,
    },
    DeleteCollection {
        namespace: Str,
        options: Value,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PatchType {
    Json,
    Merge,
    Strategic,
    Apply,
}

impl PatchType {
    pub const ALL: [PatchType; 4] = [PatchType::Json, PatchType::Merge, PatchType::Strategic, PatchType::Apply];

    pub fn media_type(self) -> &'static str {
        match self {
            PatchType::Json => "application/json-patch+json",
            PatchType::Merge => "application/merge-patch+json",
            PatchType::Strategic => "application/strategic-merge-patch+json",
            PatchType::Apply => "application/apply-patch+yaml",
        }
    }
}
