//! Storage in etcd 3.4 or later, with kube-apiserver's keys and encodings. Knows nothing of HTTP routing or admission.
//!
//! Invariant: only etcd's watch feeds memory, and it sees every revision, so a gap is noticed and mended by a reload.
//! Invariant: a write is sent once. If its answer is lost, the caller is told that its fate is unknown.
//! Invariant: a value that cannot be decoded is never taken for an absent one.
//! Invariant: no transaction puts two objects of one resource into one revision.

mod backend;
mod commit;
mod compaction;
mod decoding;
mod failure;
mod follower;
mod journal;
mod layout;
mod leases;
mod members;
mod messages;
mod pages;
mod reads;
mod requirements;
mod state;

use std::sync::Arc;
use std::time::Duration;

pub use layout::Layout;
use wherry_object::Str;
use wherry_store::{Draft, Feed, Key, Limits, Store, Write};
use wherry_transport::ClientTls;

use crate::follower::Follower;
use crate::state::Etcd;

#[derive(Clone)]
pub struct Settings {
    /// The members' URLs.
    pub servers: Vec<String>,
    pub tls: ClientTls,
    /// Zero leaves compaction to others.
    pub compaction_interval: Duration,
    /// How much longer than it has to a lease may last, so that objects can share it.
    pub lease_reuse: Duration,
    /// How long etcd may take to give its revision before it counts as failing.
    pub health_timeout: Duration,
    pub limits: Limits,
}

/// Between the store's objects and etcd's keys and values.
pub trait Codec: Send + Sync {
    /// Every path starts with this, which ends in a slash.
    fn prefix(&self) -> &str;

    fn path(&self, collection: &str, key: &Key) -> String;

    /// `None` for a path that holds no object of ours.
    fn place(&self, path: &str) -> Option<(Str, Key)>;

    fn encode(&self, path: &str, write: &Write) -> Result<Vec<u8>, String>;

    fn decode(&self, collection: &str, path: &str, value: &[u8]) -> Result<Draft, String>;

    /// Whether a write to the collection sets something aside for the last write of its transaction.
    fn is_reservation(&self, _collection: &str) -> bool {
        false
    }

    /// Given an object before a reservation, with it, and as it is now, returns the last without the reservation.
    fn refund(&self, _path: &str, [_, _, now]: [&[u8]; 3]) -> Result<Vec<u8>, String> {
        Ok(now.into())
    }

    /// Whether any value of the collection can be stale.
    fn may_be_stale(&self, _collection: &str) -> bool {
        false
    }

    /// Whether the same object would now be encrypted otherwise.
    fn is_stale(&self, _collection: &str, _value: &[u8]) -> bool {
        false
    }
}

/// Reads single objects before there is a store. One that is there and cannot be decoded is an `Err`.
pub async fn peek<const N: usize>(
    settings: &Settings,
    codec: Arc<dyn Codec>,
    wanted: [(&str, Key); N],
) -> Result<Vec<Option<Result<Draft, String>>>, String> {
    let etcd = Etcd::new(settings, codec)?;
    requirements::confirm(&etcd).await?;
    let mut found = Vec::new();
    for (collection, key) in wanted {
        let path = etcd.codec.path(collection, &key);
        let question = messages::Range::of(path.clone());
        let page = etcd.members.insist::<messages::Page>(messages::Range::METHOD, &question, reads::READ_TIME).await;
        let entries = page.map_err(|failure| failure.message)?.entries;
        found.push(entries.first().map(|entry| etcd.codec.decode(collection, &path, &entry.value)));
    }
    Ok(found)
}

/// Loads every object, and follows etcd from then on.
pub async fn connect(settings: Settings, codec: Arc<dyn Codec>) -> Result<Store, String> {
    let etcd = Arc::new(Etcd::new(&settings, codec)?);
    let feed = Feed::new(settings.limits);
    let store = feed.store(etcd.clone());
    let mut follower = Follower { etcd: etcd.clone(), feed };
    requirements::confirm(&etcd).await?;
    follower.load().await?;
    etcd.run(follower.follow());
    etcd.run(reads::answer(etcd.clone(), settings.health_timeout));
    etcd.run(journal::finish_abandoned(etcd.clone()));
    store.wait_for(etcd.journals.wait_for_earlier().await).await;
    if !settings.compaction_interval.is_zero() {
        etcd.run(compaction::take_turns(etcd.clone(), settings.compaction_interval));
    }
    Ok(store)
}
