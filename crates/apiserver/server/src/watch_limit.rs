//! Counts each tenant's watches of a resource, since every change to it costs the store's writer a step for each.

use std::collections::HashMap;
use std::sync::Arc;

use parking_lot::Mutex;
use wherry_budget::Tenant;
use wherry_object::{GroupResource, Reason, Status};

/// A DaemonSet's pods share an account, and the largest clusters have half as many nodes.
const MOST_WATCHES: usize = 10_000;

type Key = (Tenant, GroupResource);

#[derive(Clone, Default)]
pub(crate) struct OpenWatches(Arc<Mutex<HashMap<Key, usize>>>);

/// Counts until it is dropped.
pub(crate) struct OpenWatch {
    all: OpenWatches,
    key: Key,
}

impl OpenWatches {
    pub fn open(&self, tenant: Tenant, resource: &GroupResource) -> Result<OpenWatch, Status> {
        let key = (tenant, resource.clone());
        let mut counts = self.0.lock();
        let count = counts.entry(key.clone()).or_default();
        if *count == MOST_WATCHES {
            let message =
                format!("too many watches of {resource}: the limit is {MOST_WATCHES} for a user in a namespace");
            return Err(Status::new(Reason::TooManyRequests, message).retry_after(1));
        }
        *count += 1;
        Ok(OpenWatch { all: self.clone(), key })
    }
}

impl Drop for OpenWatch {
    fn drop(&mut self) {
        let mut counts = self.all.0.lock();
        match counts.get_mut(&self.key) {
            Some(count) if *count > 1 => *count -= 1,
            _ => drop(counts.remove(&self.key)),
        }
    }
}

#[test]
fn the_limit_is_each_tenants_own() {
    let watches = OpenWatches::default();
    let open = |user| watches.open(Tenant::new(user, "shop"), &GroupResource::new("", "pods"));
    let mut held = Vec::from_iter(std::iter::from_fn(|| open("alice").ok()));
    assert_eq!((held.len(), open("alice").err().map(|refusal| refusal.code)), (MOST_WATCHES, Some(429)));
    assert!(open("bob").is_ok());
    held.pop();
    assert!(open("alice").is_ok());
    held.clear();
    assert!(watches.0.lock().is_empty());
}
