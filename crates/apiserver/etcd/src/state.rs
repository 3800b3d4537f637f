//! What the tasks that talk to etcd share.

use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use foldhash::HashMap;
use parking_lot::Mutex;
use tokio::task::JoinSet;
use wherry_store::Draft;

use crate::decoding::Undecodable;
use crate::failure::Failure;
use crate::journal::{self, Journals};
use crate::leases::Leases;
use crate::members::Members;
use crate::messages::{Outcome, Transaction};
use crate::reads::Reads;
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

    pub fn confirm_running(&self) -> Result<(), String> {
        self.stopped.lock().clone().map_or(Ok(()), Err)
    }

    pub async fn send(&self, transaction: &Transaction) -> Result<Outcome, Failure> {
        self.members.call(Transaction::METHOD, transaction, WRITE_TIME).await
    }
}
