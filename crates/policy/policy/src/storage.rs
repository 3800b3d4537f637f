//! Where the objects go that only the engine makes, and many of: UpdateRequests and reports. They pass no verb.

use std::sync::Arc;

use async_trait::async_trait;
use wherry_cache::{Collection, Key, Object, Revision, Write, WriteError};
use wherry_object::{Value, time};

/// Keeps pending work through a crash.
#[async_trait]
pub trait WorkStorage: Send + Sync {
    /// For records that no resource serves.
    fn collection(&self, name: &str) -> Collection;

    fn collections(&self) -> Vec<Collection>;

    fn revision(&self) -> Revision;

    /// Whether the revisions of the cache can be compared with [`WorkStorage::revision`].
    fn has_revisions_of(&self, cache: &Collection) -> bool;

    /// All or none.
    async fn write_all(&self, writes: Vec<Write>) -> Result<(), WriteError>;

    /// Some may be made although another fails.
    async fn write_each(&self, writes: Vec<Write>) -> Result<(), WriteError>;
}

/// Holds the reports that clients are served. The cluster's caches have only those of other writers.
#[async_trait]
pub trait ReportStorage: Send + Sync {
    fn collection(&self, name: &str) -> Collection;

    /// The report of this name that the engine has not written.
    fn foreign(&self, collection: &str, namespace: &str, name: &str) -> Option<Arc<Object>>;

    async fn remove_foreign(&self, collection: &str, report: &Object) -> Result<(), WriteError>;

    /// False if all were found to be stored already.
    async fn write_all(&self, writes: Vec<Write>) -> Result<bool, WriteError>;
}

/// Stores `object` in place of `current`, whose identity it keeps.
pub(crate) fn put(collection: &Collection, mut object: Value, current: Option<&Arc<Object>>) -> Write {
    let earlier = current.map(|it| it.parse()).unwrap_or_default();
    let metadata = object.metadata_mut();
    metadata.insert("uid", earlier.metadata().get("uid").cloned().unwrap_or_else(|| wherry_object::new_uid().into()));
    metadata.insert(
        "creationTimestamp",
        earlier.metadata().get("creationTimestamp").cloned().unwrap_or_else(|| time::now().into()),
    );
    metadata.insert("generation", earlier.generation() + 1);
    let key = Key::new(object.namespace(), object.name());
    Write::putting(collection, key, wherry_cache::Draft::plain(object), current.map(|it| &**it))
}
