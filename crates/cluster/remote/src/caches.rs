//! The caches that have been asked for.

use std::collections::HashMap;
use std::sync::Arc;

use parking_lot::Mutex;
use tokio::sync::watch;
use tokio::task::AbortHandle;
use wherry_cache::Collection;
use wherry_cluster::ApiResource;
use wherry_object::{Status, Str};

use crate::api::{Api, Detail};
use crate::discovery::Served;
use crate::reflector::{Reflector, Synced};

/// The holds on a collection that its cache has by itself: in the map, in the reflector, and in its `Collections`.
const OWN_HOLDS: usize = 3;

pub(crate) struct Caches {
    api: Api,
    served: Arc<Served>,
    all: Mutex<HashMap<(Str, Detail), Cache>>,
}

struct Cache {
    collection: Collection,
    synced: watch::Receiver<Synced>,
    reflector: AbortHandle,
}

impl Drop for Cache {
    fn drop(&mut self) {
        self.reflector.abort();
    }
}

impl Caches {
    pub fn new(api: Api, served: Arc<Served>) -> Caches {
        Caches { api, served, all: Mutex::default() }
    }

    pub fn get(&self, resource: &ApiResource, detail: Detail) -> Collection {
        let start = || {
            let reflector = Reflector::new(self.api.clone(), self.served.subscribe(), resource, detail);
            let collection = reflector.collection.clone();
            let synced = reflector.synced.subscribe();
            Cache { collection, synced, reflector: tokio::spawn(reflector.run()).abort_handle() }
        };
        self.all.lock().entry((resource.cache_name().clone(), detail)).or_insert_with(start).collection.clone()
    }

    pub async fn wait_for_sync(&self, collection: &Collection) -> Result<(), Status> {
        let own = self.all.lock().values().find(|cache| cache.collection.is(collection)).map(|it| it.synced.clone());
        let gone = || Status::internal(format_args!("there is no cache of {}", collection.name()));
        let mut synced = own.ok_or_else(gone)?;
        let outcome = synced.wait_for(Option::is_some).await.map(|outcome| outcome.clone());
        outcome.ok().flatten().ok_or_else(gone)?
    }

    /// One that somebody still holds stays, and fills again if its resource comes back.
    pub fn drop_unserved(&self) {
        let discovery = self.served.current();
        let is_served = |name: &str| discovery.storage_version(name).is_some();
        self.all.lock().retain(|(name, _), cache| is_served(name) || cache.collection.holds() > OWN_HOLDS);
    }
}
