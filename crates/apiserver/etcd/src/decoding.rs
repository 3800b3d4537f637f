//! Turns etcd's entries into updates, and keeps track of those that cannot be decoded.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use parking_lot::Mutex;
use wherry_object::Str;
use wherry_store::{Unreadable, Update};

use crate::Codec;
use crate::messages::Entry;
use crate::state::Etcd;

const MOST_LOGGED: usize = 10;
const RETRY_PERIOD: Duration = Duration::from_secs(1);
/// Decoding such a value may wait for a plugin.
const KMS_PREFIX: &[u8] = b"k8s:enc:kms:";

/// By path, each with its value.
#[derive(Default)]
pub struct Undecodable(Mutex<BTreeMap<Bytes, (Unreadable, Bytes)>>);

impl Undecodable {
    pub fn all(&self) -> Vec<Unreadable> {
        self.0.lock().values().map(|(unreadable, _)| unreadable.clone()).collect()
    }

    pub fn confirm_none(&self) -> Result<(), String> {
        let all = self.0.lock();
        match all.values().next() {
            None => Ok(()),
            Some((first, _)) if all.len() == 1 => Err(first.message.clone()),
            Some((first, _)) => Err(format!("{}; nor can those of {} more keys", first.message, all.len() - 1)),
        }
    }

    pub fn add(&self, other: &Undecodable) {
        self.0.lock().extend(other.0.lock().clone());
    }

    pub fn replace(&self, other: Undecodable) {
        *self.0.lock() = other.0.into_inner();
    }

    /// Whether one of the updates follows a value that was left out. Then history has a gap, which only a reload mends.
    pub fn is_superseded_by(&self, codec: &dyn Codec, updates: &[Update]) -> bool {
        let all = self.0.lock();
        !all.is_empty() && updates.iter().any(|it| all.contains_key(codec.path(&it.collection, &it.key).as_bytes()))
    }

    /// A value that cannot be decoded is noted, and has no update. Also returns the collections of those.
    pub fn decode<'a>(
        &self,
        etcd: &Etcd,
        entries: impl Iterator<Item = (&'a Entry, bool)> + Clone,
    ) -> (Vec<Update>, Vec<Str>) {
        let may_wait = entries.clone().any(|(entry, _)| entry.value.starts_with(KMS_PREFIX));
        let decode = || {
            let mut updates = Vec::new();
            let mut lacking = Vec::new();
            for (entry, is_delete) in entries {
                match self.update(etcd, entry, is_delete) {
                    Some(Ok(update)) => updates.push(update),
                    Some(Err(collection)) => lacking.push(collection),
                    None => {}
                }
            }
            (updates, lacking)
        };
        if may_wait { tokio::task::block_in_place(decode) } else { decode() }
    }

    fn update(&self, etcd: &Etcd, entry: &Entry, is_delete: bool) -> Option<Result<Update, Str>> {
        let path = str::from_utf8(&entry.key).ok()?;
        let (collection, key) = etcd.codec.place(path)?;
        let sent = etcd.sent.lock().remove(&entry.key).filter(|(value, _)| *value == entry.value);
        let decode = || sent.map_or_else(|| etcd.codec.decode(&collection, path, &entry.value), |(_, draft)| Ok(draft));
        Some(match (!is_delete).then(decode).transpose() {
            Ok(draft) => Ok(Update { collection, key, revision: entry.revision, draft }),
            Err(cause) => {
                let message = format!("the value of etcd's key {path:?} cannot be decoded: {}", cause.escape_debug());
                let mut all = self.0.lock();
                if all.len() < MOST_LOGGED {
                    tracing::error!("{message}");
                }
                let [path, value] = [&entry.key, &entry.value].map(|bytes| Bytes::copy_from_slice(bytes));
                all.insert(path, (Unreadable { collection: collection.clone(), key, message }, value));
                Err(collection)
            }
        })
    }
}

/// Returns once a value can be decoded after all, because a KMS plugin is back or a key has been configured.
pub async fn until_decodable(etcd: Arc<Etcd>) {
    loop {
        tokio::time::sleep(RETRY_PERIOD).await;
        // A collection is served only if all its values are, so one of each tells.
        let mut samples = BTreeMap::new();
        for (path, (unreadable, value)) in etcd.undecodable.0.lock().iter() {
            samples.insert(unreadable.collection.clone(), (String::from_utf8_lossy(path).into_owned(), value.clone()));
        }
        if samples.is_empty() {
            continue;
        }
        let codec = etcd.codec.clone();
        let decodes = move || samples.iter().any(|(name, (path, value))| codec.decode(name, path, value).is_ok());
        if tokio::task::spawn_blocking(decodes).await.unwrap_or(false) {
            return;
        }
    }
}
