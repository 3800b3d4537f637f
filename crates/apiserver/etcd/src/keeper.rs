//! etcd as the keeper of a store's objects.

use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use foldhash::HashMap;
use parking_lot::Mutex;
use tokio::task::JoinSet;
use wherry_store::{Draft, Keeper, Key, Reply, Revision, Unreadable, Verdict, Write};
use wherry_transport::grpc::Failure;

use crate::commit::Plan;
use crate::decoding::Undecodable;
use crate::journal::{self, Journals};
use crate::leases::Leases;
use crate::members::Members;
use crate::messages::{Outcome, Page, Range, Transaction};
use crate::reads::{READ_TIME, Reads};
use crate::{Codec, Settings};

/// Longer than etcd waits for its own log.
const WRITE_TIME: Duration = Duration::from_secs(10);

pub struct Etcd {
    pub members: Members,
    pub codec: Arc<dyn Codec>,
    pub reads: Reads,
    pub leases: Leases,
    pub journals: Journals,
    pub journal_prefix: String,
    /// This server's puts that the watch has yet to bring back, by path. They need no decoding then.
    pub sent: Mutex<HashMap<Bytes, (Bytes, Draft)>>,
    pub undecodable: Undecodable,
    /// Why the watch cannot be opened.
    pub watch_failure: Mutex<Option<String>>,
    /// Why nothing more will be done.
    stopped: Mutex<Option<String>>,
    tasks: Mutex<JoinSet<()>>,
}

impl Etcd {
    pub fn new(settings: &Settings, codec: Arc<dyn Codec>) -> Result<Etcd, String> {
        Ok(Etcd {
            members: Members::new(&settings.servers, settings.tls.clone())?,
            journals: Journals::default(),
            journal_prefix: [codec.prefix(), journal::FOLDER].concat(),
            codec,
            reads: Reads::default(),
            leases: Leases::new(settings.lease_reuse),
            sent: Mutex::default(),
            undecodable: Undecodable::default(),
            watch_failure: Mutex::default(),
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

    pub async fn send(&self, transaction: &Transaction) -> Result<Outcome, Failure> {
        self.members.call(Transaction::METHOD, transaction, WRITE_TIME).await
    }
}

impl Keeper for Etcd {
    fn commit<'a>(&'a self, writes: &'a mut [Write]) -> Reply<'a, Verdict> {
        Box::pin(async move {
            self.confirm_running()?;
            let mut plan = Plan::of(self, writes).await?;
            // Freeing a tree costs several times as much once it has left the cache.
            for write in writes.iter_mut() {
                write.tree = None;
            }
            for (at, put) in plan.puts() {
                let expected = (put.value.clone(), writes[at].draft.clone());
                self.sent.lock().insert(put.key.clone(), expected);
            }
            let verdict = plan.carry_out(self).await;
            if !verdict.as_ref().is_ok_and(|verdict| verdict.written.is_some()) {
                for (_, put) in plan.puts() {
                    self.sent.lock().remove(&put.key);
                }
            }
            verdict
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

    fn unreadable(&self) -> Vec<Unreadable> {
        self.undecodable.all()
    }

    fn readiness(&self) -> Result<(), String> {
        self.undecodable.confirm_none()?;
        self.watch_failure.lock().clone().map_or(Ok(()), Err)
    }

    fn health(&self) -> Result<(), String> {
        self.confirm_running()?;
        self.reads.health()
    }

    fn close(&self) {
        self.stop("the store is closed".into());
    }
}
