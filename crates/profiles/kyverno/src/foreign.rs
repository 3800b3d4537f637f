//! The reports that other tools write. They are committed to the server's store, with what quotas charge for them, and
//! are served from a copy that stands beside the engine's own.

use std::sync::Arc;

use async_trait::async_trait;
use foldhash::HashMap;
use tokio::sync::Mutex;
use wherry_cache::Feed;
use wherry_cluster::{ApiResource, Client, Cluster, Controller, Progress, Queue, Sources};
use wherry_object::{Status, Str, Value};
use wherry_registry::{Backing, Call, Claim, Hooks};
use wherry_store::{Collection, Event, Expect, Key, Object, Revision, Store, Write, WriteError};

use crate::storage::Reports;

/// Those of one kind.
pub(crate) struct Foreign {
    durable_store: Store,
    durable: Feed,
    served_store: Store,
    served: Collection,
    /// The revision that each copy was made from.
    copies: Mutex<HashMap<Key, Revision>>,
}

impl Foreign {
    pub fn all(resources: &[&ApiResource], durable_store: &Store, served_store: &Store) -> HashMap<Str, Arc<Foreign>> {
        let foreign = |name: &str| Foreign {
            durable_store: durable_store.clone(),
            durable: Feed::new(durable_store.collection(name)),
            served_store: served_store.clone(),
            served: served_store.collection(name),
            copies: Mutex::default(),
        };
        resources.iter().map(|resource| (resource.name.clone(), Arc::new(foreign(&resource.name)))).collect()
    }

    pub fn get(&self, namespace: &str, name: &str) -> Option<Arc<Object>> {
        self.durable.collection.get(namespace, name)
    }

    /// For a report that Kyverno itself has left in the store, or that a backup has brought back.
    pub async fn remove(&self, report: &Object) -> Result<(), WriteError> {
        self.durable_store.write(Write::removing(&self.durable.collection, report)).await?;
        self.copy(&mut *self.copies.lock().await).await
    }

    async fn copy(&self, copies: &mut HashMap<Key, Revision>) -> Result<(), WriteError> {
        let mut changes = self.durable.take();
        if !changes.follows_on {
            for key in copies.keys() {
                changes.objects.entry(key.clone()).or_default();
            }
        }
        for (key, report) in changes.objects {
            let revision = report.as_ref().map(|report| report.revision());
            let earlier = match revision {
                Some(revision) => copies.insert(key.clone(), revision),
                None => copies.remove(&key),
            };
            if earlier != revision {
                self.serve(key, report.as_deref()).await?;
            }
        }
        Ok(())
    }

    async fn serve(&self, key: Key, report: Option<&Object>) -> Result<(), WriteError> {
        loop {
            let current = self.served.get(&key.namespace, &key.name);
            let write = match (report, &current) {
                (Some(report), _) => Write::putting(&self.served, key.clone(), report.to_draft(), current.as_deref()),
                (None, Some(current)) => Write::removing(&self.served, current),
                (None, None) => return Ok(()),
            };
            match self.served_store.write(write).await {
                // The scanner has come between.
                Err(WriteError::Exists | WriteError::Missing | WriteError::Conflict) => {}
                outcome => return outcome.map(drop),
            }
        }
    }
}

#[async_trait]
impl Backing for Foreign {
    fn collection(&self) -> &Collection {
        &self.durable.collection
    }

    async fn catch_up(&self) -> Result<(), String> {
        let store = self.durable_store.holding(&self.durable.collection);
        store.catch_up().await?;
        store.confirm_readable(&self.durable.collection)?;
        self.copy(&mut *self.copies.lock().await).await.map_err(|cause| cause.to_string())
    }

    async fn write(&self, mut write: Write, mut writes: Vec<Write>) -> Result<Arc<Object>, WriteError> {
        let key = write.key.clone();
        let is_removal = write.delete;
        let mut copies = self.copies.lock().await;
        self.copy(&mut copies).await?;
        let served = self.served.get(&key.namespace, &key.name);
        if write.expect != served.map_or(Expect::Absent, |served| Expect::Revision(served.revision())) {
            return Err(WriteError::Conflict);
        }
        let original = copies.get(&key).copied();
        drop(copies);
        if is_removal && original.is_none() {
            return self.served_store.write(write).await;
        }
        write.collection = self.durable.collection.clone();
        write.expect = original.map_or(Expect::Absent, Expect::Revision);
        writes.push(write);
        let written = self.durable_store.write_all(writes).await?.pop().ok_or(WriteError::Missing)?;
        self.copy(&mut *self.copies.lock().await).await?;
        Ok(self.served.get(&key.namespace, &key.name).filter(|_| !is_removal).unwrap_or(written))
    }
}

#[async_trait]
impl Hooks for Foreign {
    async fn before_write(
        &self,
        call: &Call<'_>,
        _: &mut Value,
        old: Option<&Value>,
    ) -> Result<Option<Box<dyn Claim>>, Status> {
        let Some(old) = old else { return Ok(None) };
        // The copy of one that has just been deleted is for the commit to find.
        let is_copy = self.copies.lock().await.contains_key(&Key::new(old.namespace(), old.name()));
        if !is_copy && self.served.get(old.namespace(), old.name()).is_some() {
            let cause = "the policy engine derives this report and stores none of it: write a report of another name";
            return Err(Status::forbidden(&call.resource.id, old.name(), cause));
        }
        Ok(None)
    }

    fn follows_commits(&self) -> bool {
        false
    }
}

/// Copies what other servers write, for the watchers of this one.
pub(crate) struct Copier(pub Arc<Reports>);

#[async_trait]
impl Controller for Copier {
    type Key = Str;

    fn name(&self) -> &'static str {
        "kyverno-foreign-reports"
    }

    fn sources(&self) -> Sources {
        Sources::Named(self.0.resources.clone())
    }

    fn survey(&self, _: &dyn Cluster, queue: &Queue<Str>) {
        queue.extend(self.0.resources.iter().map(|resource| resource.name.clone()));
    }

    fn react(&self, resource: &ApiResource, _: &Event, queue: &Queue<Str>) {
        queue.add(resource.name.clone());
    }

    async fn reconcile(&self, _: &Client<'_>, collection: &Str) -> Result<Progress, Status> {
        if let Some(foreign) = self.0.foreign.get(collection) {
            foreign.copy(&mut *foreign.copies.lock().await).await.map_err(Status::internal)?;
        }
        Ok(Progress::Done)
    }
}
