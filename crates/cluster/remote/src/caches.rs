//! The caches that have been asked for.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use tokio::sync::watch;
use tokio::task::AbortHandle;
use wherry_cache::Collection;
use wherry_cluster::{ApiResource, CacheScope};
use wherry_object::{Status, Str};

use crate::api::Api;
use crate::discovery::Served;
use crate::reflector::{Reflector, Synced};

/// The holds on a collection that its cache has by itself: in the map, in the reflector, and in its `Collections`.
const OWN_HOLDS: usize = 3;
/// A cache that nobody holds goes once it has not been asked for in this time.
const LONGEST_IDLE: Duration = Duration::from_secs(300);

pub(crate) struct Caches {
    api: Api,
    served: Arc<Served>,
    all: Mutex<HashMap<(Str, CacheScope), Cache>>,
}

struct Cache {
    collection: Collection,
    synced: watch::Receiver<Synced>,
    reflector: AbortHandle,
    last_asked: Instant,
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

    pub fn get(&self, resource: &ApiResource, scope: &CacheScope) -> Collection {
        let start = || {
            let reflector = Reflector::new(self.api.clone(), self.served.subscribe(), resource, scope);
            let collection = reflector.collection.clone();
            let synced = reflector.synced.subscribe();
            Cache {
                collection,
                synced,
                reflector: tokio::spawn(reflector.run()).abort_handle(),
                last_asked: Instant::now(),
            }
        };
        let mut all = self.all.lock();
        let cache = all.entry((resource.cache_name().clone(), scope.clone())).or_insert_with(start);
        cache.last_asked = Instant::now();
        cache.collection.clone()
    }

    pub async fn wait_for_sync(&self, collection: &Collection) -> Result<(), Status> {
        let own = self.all.lock().values().find(|cache| cache.collection.is(collection)).map(|it| it.synced.clone());
        let gone = || Status::internal(format_args!("there is no cache of {}", collection.name()));
        let mut synced = own.ok_or_else(gone)?;
        let outcome = synced.wait_for(Option::is_some).await.map(|outcome| outcome.clone());
        outcome.ok().flatten().ok_or_else(gone)?
    }

    /// One that somebody still holds stays, and fills again if its resource comes back.
    pub fn drop_unused(&self) {
        let discovery = self.served.current();
        let is_served = |name: &str| discovery.storage_version(name).is_some();
        let is_recent = |cache: &Cache| cache.last_asked.elapsed() < LONGEST_IDLE;
        let is_held = |cache: &Cache| cache.collection.holds() > OWN_HOLDS;
        self.all.lock().retain(|(name, _), cache| is_served(name) && is_recent(cache) || is_held(cache));
    }
}
