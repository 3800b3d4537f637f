//! etcd as the keeper of a store's objects.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use foldhash::HashMap;
use parking_lot::Mutex;
use tokio::task::JoinSet;
use wherry_object::Str;
use wherry_store::{Draft, Expect, Keeper, Key, Reply, Revision, Verdict, Write};

use crate::leases::Leases;
use crate::members::Members;
use crate::messages::{Condition, Operation, Outcome, Page, Put, Range, Transaction};
use crate::reads::{READ_TIME, Reads};
use crate::{Codec, Settings};

/// Longer than etcd waits for its own log.
const WRITE_TIME: Duration = Duration::from_secs(10);

pub struct Etcd {
    pub members: Members,
    pub codec: Arc<dyn Codec>,
    pub reads: Reads,
    leases: Leases,
    /// This server's puts that the watch has yet to bring back, by path. They need no decoding then.
    pub sent: Mutex<HashMap<Bytes, (Bytes, Draft)>>,
    /// The collection of each path whose value cannot be decoded, and a message that names it.
    pub undecodable: Mutex<BTreeMap<Bytes, (Str, String)>>,
    /// Why nothing more will be done.
    stopped: Mutex<Option<String>>,
    tasks: Mutex<JoinSet<()>>,
}

impl Etcd {
    pub fn new(settings: &Settings, codec: Arc<dyn Codec>) -> Result<Etcd, String> {
        Ok(Etcd {
            members: Members::new(&settings.servers, settings.tls.clone())?,
            codec,
            reads: Reads::default(),
            leases: Leases::new(settings.lease_reuse),
            sent: Mutex::default(),
            undecodable: Mutex::default(),
            stopped: Mutex::default(),
            tasks: Mutex::default(),
        })
    }

    /// In the background, until this stops.
    pub fn run(&self, task: impl Future<Output = ()> + Send + 'static) {
        self.tasks.lock().spawn(task);
    }

    pub fn stop(&self, reason: String) {
        self.stopped.lock().get_or_insert(reason);
        self.tasks.lock().abort_all();
    }

    fn confirm_running(&self) -> Result<(), String> {
        self.stopped.lock().clone().map_or(Ok(()), Err)
    }

    async fn transaction(&self, writes: &[Write]) -> Result<Transaction, String> {
        let mut transaction = Transaction::default();
        for write @ Write { collection, key, expect, draft, delete, .. } in writes {
            let path = self.codec.path(collection.name(), key);
            let value = (!delete).then(|| self.codec.encode(&path, write)).transpose()?;
            let key = Bytes::from(path);
            let revision = if let Expect::Revision(revision) = expect { *revision } else { 0 };
            transaction.conditions.push(Condition::new(key.clone(), revision));
            transaction.operations.push(match (value, draft.expires) {
                (None, _) => Operation { put: None, delete: Some(Range::of(key)) },
                (Some(value), due) => {
                    let lease = if let Some(due) = due { self.leases.until(&self.members, due).await? } else { 0 };
                    Operation { put: Some(Put { key, value: value.into(), lease }), delete: None }
                }
            });
        }
        Ok(transaction)
    }
}

impl Keeper for Etcd {
    fn commit<'a>(&'a self, writes: &'a mut [Write]) -> Reply<'a, Verdict> {
        Box::pin(async move {
            self.confirm_running()?;
            let transaction = self.transaction(writes).await?;
            // Freeing a tree costs several times as much once it has left the cache.
            writes.iter_mut().for_each(|write| write.tree = None);
            let puts = || {
                transaction.operations.iter().zip(&*writes).filter_map(|(it, write)| Some((it.put.as_ref()?, write)))
            };
            for (put, write) in puts() {
                let expected = (put.value.clone(), write.draft.clone());
                self.sent.lock().insert(put.key.clone(), expected);
            }
            let outcome = self.members.call::<Outcome>(Transaction::METHOD, &transaction, WRITE_TIME).await;
            if !outcome.as_ref().is_ok_and(|outcome| outcome.has_succeeded) {
                puts().for_each(|(put, _)| drop(self.sent.lock().remove(&put.key)));
            }
            let Outcome { header, has_succeeded } = outcome.map_err(|failure| failure.message)?;
            Ok(Verdict { is_committed: has_succeeded, revision: header.revision })
        })
    }

    fn revision(&self) -> Reply<'_, Revision> {
        Box::pin(async move {
            self.confirm_running()?;
            self.reads.revision().await
        })
    }

    fn is_stale<'a>(&'a self, collection: &'a str, key: &'a Key) -> Reply<'a, bool> {
        Box::pin(async move {
            if !self.codec.may_be_stale(collection) {
                return Ok(false);
            }
            let question = Range::of(self.codec.path(collection, key));
            let page: Page = self.members.insist(Range::METHOD, &question, READ_TIME).await.map_err(|it| it.message)?;
            Ok(page.entries.iter().any(|entry| self.codec.is_stale(collection, &entry.value)))
        })
    }

    fn unreadable(&self, collection: &str) -> Option<String> {
        self.undecodable.lock().values().find(|(name, _)| name == collection).map(|(_, message)| message.clone())
    }

    fn health(&self) -> Result<(), String> {
        self.confirm_running()?;
        self.reads.health()
    }

    fn close(&self) {
        self.stop("the store is closed".into());
    }
}
