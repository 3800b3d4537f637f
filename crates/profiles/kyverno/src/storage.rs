//! The engine's records in this server's stores.

use std::sync::Arc;

use async_trait::async_trait;
use foldhash::HashMap;
use wherry_cluster::ApiResource;
use wherry_object::Str;
use wherry_object::time::Timestamp;
use wherry_policy::{ReportStorage, WorkStorage};
use wherry_registry::{Resource, Stored};
use wherry_store::{Collection, Limits, Object, Revision, Store, Write, WriteError};

use crate::foreign::Foreign;

const HISTORY_BYTES: usize = 8 << 20;

pub(crate) struct Durable(pub Store);

#[async_trait]
impl WorkStorage for Durable {
    fn collection(&self, name: &str) -> Collection {
        self.0.collection(name)
    }

    fn collections(&self) -> Vec<Collection> {
        self.0.collections()
    }

    fn revision(&self) -> Revision {
        self.0.revision()
    }

    fn has_revisions_of(&self, cache: &Collection) -> bool {
        self.0.holding(cache).is(&self.0)
    }

    async fn write_all(&self, writes: Vec<Write>) -> Result<(), WriteError> {
        self.0.write_all(writes).await.map(drop)
    }

    async fn write_each(&self, writes: Vec<Write>) -> Result<(), WriteError> {
        self.0.write_each(writes).await
    }
}

/// A store of its own, in memory.
pub(crate) struct Reports {
    pub resources: Vec<&'static ApiResource>,
    pub store: Store,
    pub foreign: HashMap<Str, Arc<Foreign>>,
}

impl Reports {
    pub fn new(durable: &Store, resources: Vec<&'static ApiResource>) -> Reports {
        let first_revision = Timestamp::now().as_microsecond().unsigned_abs();
        let store = Store::in_memory_from(first_revision, Limits { history_bytes: HISTORY_BYTES, ..Limits::default() });
        Reports { foreign: Foreign::all(&resources, durable, &store), store, resources }
    }

    pub fn serve(&self, resources: Vec<Resource>) -> Vec<Resource> {
        let back = |stored: &mut Stored| {
            if let Some(foreign) = self.foreign.get(stored.collection.name()) {
                stored.own_store = Some((self.store.clone(), foreign.clone()));
                stored.hooks.push(foreign.clone());
            }
        };
        resources.into_iter().map(|resource| resource.with_storage(back)).collect()
    }
}

#[async_trait]
impl ReportStorage for Reports {
    fn collection(&self, name: &str) -> Collection {
        self.store.collection(name)
    }

    fn foreign(&self, collection: &str, namespace: &str, name: &str) -> Option<Arc<Object>> {
        self.foreign.get(collection)?.get(namespace, name)
    }

    async fn remove_foreign(&self, collection: &str, report: &Object) -> Result<(), WriteError> {
        self.foreign.get(collection).ok_or(WriteError::Missing)?.remove(report).await
    }

    async fn write_all(&self, writes: Vec<Write>) -> Result<bool, WriteError> {
        self.store.write_all(writes).await.map(|_| true)
    }
}
