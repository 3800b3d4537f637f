//! The ways in which a resource goes beyond storing objects.

use std::sync::Arc;

use async_trait::async_trait;
use wherry_object::{Status, Value};
use wherry_schema::Link;
use wherry_store::{Collection, Object, Visibility, Write, WriteError};

use crate::table::Printer;
use crate::{Call, Outcome};

/// Steps around a resource's writes that need the rest of the server. They run on dry runs too, unless noted.
#[async_trait]
pub trait Hooks: Send + Sync {
    /// Runs after mutating admission and before `prepare`, on subresources too, and again on each retry.
    async fn before_write(
        &self,
        _call: &Call<'_>,
        _object: &mut Value,
        _old: Option<&Value>,
    ) -> Result<Option<Box<dyn Claim>>, Status> {
        Ok(None)
    }

    /// May refuse a delete.
    async fn before_delete(&self, _call: &Call<'_>, _object: &Value) -> Result<(), Status> {
        Ok(())
    }

    /// Whether [`Hooks::after_commit`] does anything. If not, the committed object need not be decoded again.
    fn follows_commits(&self) -> bool {
        true
    }

    /// Runs after a commit and before its answer. `object` is absent once it is gone, `old` after a create.
    async fn after_commit(&self, _call: &Call<'_>, _object: Option<&Value>, _old: Option<&Value>) {}
}

/// Something reserved for a write, such as an address.
#[async_trait]
pub trait Claim: Send + Sync {
    /// Called exactly once. A dry run is never `committed`, and a write whose fate is unknown always is.
    async fn finish(self: Box<Self>, committed: bool);
}

/// An endpoint that takes a POST and stores nothing under its own name: a review, a binding, an eviction.
#[async_trait]
pub trait Action: Send + Sync {
    /// Gets the body decoded, defaulted and admitted.
    async fn run(&self, call: &Call<'_>, object: Value) -> Result<Outcome, Status>;
}

/// A read-only resource whose objects are made up on request.
#[async_trait]
pub trait Computed: Printer {
    async fn objects(&self, call: &Call<'_>) -> Result<Vec<Value>, Status>;

    /// For one that takes a POST.
    fn action(&self) -> Option<&dyn Action> {
        None
    }

    fn verbs(&self) -> &'static [&'static str] {
        &["get", "list"]
    }
}

/// Stands in front of a stored resource whose objects are not simply its own, such as a view of another's.
/// Where a method gives nothing, the request goes on to the store.
#[async_trait]
pub trait Facade: Send + Sync {
    async fn get(&self, _call: &Call<'_>) -> Option<Value> {
        None
    }

    /// Narrows lists and watches.
    fn visibility(&self, _call: &Call<'_>) -> Option<Visibility> {
        None
    }

    /// The collections whose changes can change what is visible. One in a namespace concerns the object of that name.
    fn visibility_depends_on(&self) -> &'static [&'static str] {
        &[]
    }

    /// Carries out an admitted create or update, dry or not.
    async fn write(&self, _call: &Call<'_>, _object: &Value, _old: Option<&Value>) -> Option<Result<Value, Status>> {
        None
    }

    /// Carries out an admitted delete.
    async fn delete(&self, _call: &Call<'_>, _options: &Value) -> Option<Result<(), Status>> {
        None
    }
}

/// Makes the writes to a resource with a store of its own durable.
#[async_trait]
pub trait Backing: Send + Sync {
    /// In the registry's store, under the same name. Its objects have other revisions than those that are served.
    fn collection(&self) -> &Collection;

    /// Returns once the resource's own store has every write that has been answered anywhere.
    async fn catch_up(&self) -> Result<(), String>;

    /// `charges` commit together with it.
    async fn write(&self, write: Write, charges: Vec<Write>) -> Result<Arc<Object>, WriteError>;
}

/// Translates between a served version and what the store holds.
#[async_trait]
pub trait Converter: Send + Sync {
    /// Whether the stored bytes are already what this version serves.
    fn serves_as_stored(&self, object: &Object) -> bool;

    /// Whether it only keeps stored fields from readers. Updates and patches then start from what is stored.
    fn only_hides(&self) -> bool {
        false
    }

    async fn to_served(&self, stored: Vec<Value>) -> Result<Vec<Value>, Status>;

    /// The object in the storage version, with that version's schema.
    async fn to_stored(&self, served: Value) -> Result<(Value, Link), Status>;

    /// A served object as another served version has it. `None` if the way there leads through the storage version.
    async fn to_sibling(&self, _served: &Value, _api_version: &str) -> Option<Result<Value, Status>> {
        None
    }

    /// A served object in another version, for the managers who own fields in that one. `None` if it is gone.
    fn view(&self, served: &Value, api_version: &str) -> Result<Option<(Value, Link)>, Status>;
}
