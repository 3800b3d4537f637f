//! Keeps memory in step with etcd.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use prost::Message;
use wherry_object::Str;
use wherry_store::{Feed, Revision, Update};
use wherry_transport::grpc::Failure;

use crate::keeper::Etcd;
use crate::members::{OUT_OF_RANGE, RETRY_PAUSE};
use crate::messages::{Entry, News, Page, Range, Watch, WatchedRange};
use crate::reads::READ_TIME;

const MOST_LOGGED: usize = 10;
const PAGE_ENTRIES: u64 = 1000;
/// Also how long a server that starts waits for etcd.
const PAGE_TIME: Duration = Duration::from_secs(20);

type Undecodable = BTreeMap<Bytes, (Str, String)>;

pub struct Follower {
    pub etcd: Arc<Etcd>,
    pub feed: Feed,
}

/// Why a watch ended.
enum End {
    /// Another can go on where it stopped.
    Broken(String),
    Compacted,
    /// etcd has a lower revision than it had.
    Rewound,
}

impl From<Failure> for End {
    fn from(failure: Failure) -> End {
        match failure.code {
            Some(OUT_OF_RANGE) if failure.message.contains("future revision") => End::Rewound,
            Some(OUT_OF_RANGE) => End::Compacted,
            _ => End::Broken(failure.message),
        }
    }
}

impl Follower {
    /// A server that lacked a role, a webhook or an owner from its start would do harm, so every value must be read.
    pub async fn load(&mut self) -> Result<(), String> {
        self.reload().await.map_err(|failure| failure.message)?;
        let undecodable = self.etcd.undecodable.lock();
        match undecodable.values().next() {
            None => Ok(()),
            Some((_, message)) if undecodable.len() == 1 => Err(message.clone()),
            Some((_, message)) => Err(format!("{message}; nor can those of {} more keys", undecodable.len() - 1)),
        }
    }

    async fn reload(&mut self) -> Result<(), Failure> {
        let (etcd, mut reload, mut undecodable) = (&*self.etcd, self.feed.reload(), Undecodable::new());
        let prefix = etcd.codec.prefix();
        // The character after the slash.
        let end = format!("{}0", prefix.trim_end_matches('/')).into();
        let mut range = Range { end, limit: PAGE_ENTRIES, ..Range::of(prefix.to_owned()) };
        loop {
            let page: Page = etcd.members.insist(Range::METHOD, &range, PAGE_TIME).await?;
            if range.revision == 0 {
                range.revision = page.header.revision;
            }
            let next = page.entries.last().filter(|_| page.has_more).map(|last| [&last.key[..], b"\0"].concat());
            page.entries
                .iter()
                .filter_map(|entry| update(etcd, entry, false, &mut undecodable))
                .for_each(|it| reload.add(it));
            let Some(next) = next else { break };
            range.key = next.into();
        }
        etcd.sent.lock().clear();
        *etcd.undecodable.lock() = undecodable;
        reload.finish(range.revision);
        Ok(())
    }

    pub async fn follow(mut self) {
        let mut turns = self.etcd.members.turns();
        loop {
            let turn = *turns.borrow_and_update();
            let end = tokio::select! {
                end = self.watch(turn) => end,
                // A member that has stopped answering would leave its watch open.
                _ = turns.changed() => continue,
            };
            match end.unwrap_or_else(|end| end) {
                End::Broken(cause) => {
                    tracing::debug!(cause = ?cause, "the watch on etcd broke");
                    self.etcd.members.move_on(turn);
                    tokio::time::sleep(RETRY_PAUSE).await;
                }
                End::Compacted => {
                    tracing::warn!(
                        "etcd has compacted changes that this server had not seen: loading every object again"
                    );
                    if let Err(failure) = self.reload().await {
                        tracing::warn!(cause = ?failure.message, "cannot load from etcd");
                        tokio::time::sleep(RETRY_PAUSE).await;
                    }
                }
                End::Rewound => {
                    let cause =
                        "etcd is back at an earlier revision, as after a restore: restart this server and its clients";
                    tracing::error!("{cause}");
                    return self.etcd.stop(cause.into());
                }
            }
        }
    }

    /// Watches every key, not only ours. Then each revision has an event, and no word of progress is needed, which
    /// etcd 3.4 can send too early.
    async fn watch(&mut self, turn: usize) -> Result<End, End> {
        let (etcd, everything) = (&*self.etcd, Bytes::from_static(b"\0"));
        // etcd accepts a watch from the future, and may leave out the deletes of the revision that it compacted to.
        let known = Range { revision: self.feed.revision(), ..Range::of(everything.clone()) };
        etcd.members.call::<Page>(Range::METHOD, &known, READ_TIME).await?;
        let create = WatchedRange { key: everything.clone(), end: everything, first_revision: known.revision + 1 };
        let mut answers = etcd.members.open(turn, Watch::METHOD, &Watch { create }).await?;
        while let Some(answer) = answers.next().await? {
            let news = News::decode(answer).map_err(|error| End::Broken(error.to_string()))?;
            let revisions = news.events.iter().map(|event| event.entry.revision);
            let Some(reached) = without_gap(self.feed.revision(), revisions).filter(|_| news.compacted_at == 0) else {
                return Ok(End::Compacted);
            };
            if news.is_cancelled {
                return Ok(End::Broken(news.reason));
            }
            let mut undecodable = etcd.undecodable.lock();
            let updates = Vec::from_iter(
                news.events.iter().filter_map(|it| update(etcd, &it.entry, it.is_delete, &mut undecodable)),
            );
            drop(undecodable);
            self.feed.advance(updates, reached);
        }
        Ok(End::Broken("etcd ended it".into()))
    }
}

/// The last revision, if each is the one before it or the next.
fn without_gap(known: Revision, revisions: impl Iterator<Item = Revision>) -> Option<Revision> {
    revisions.into_iter().try_fold(known, |last, revision| {
        (revision > known && (last..=last + 1).contains(&revision)).then_some(revision)
    })
}

/// A value that cannot be decoded is noted, and leaves the object as it was.
fn update(etcd: &Etcd, entry: &Entry, is_delete: bool, undecodable: &mut Undecodable) -> Option<Update> {
    let path = str::from_utf8(&entry.key).ok()?;
    let (collection, key) = etcd.codec.place(path)?;
    undecodable.remove(&entry.key);
    let sent = etcd.sent.lock().remove(&entry.key).filter(|(value, _)| *value == entry.value);
    let decode = || sent.map_or_else(|| etcd.codec.decode(&collection, path, &entry.value), |(_, draft)| Ok(draft));
    match (!is_delete).then(decode).transpose() {
        Ok(draft) => Some(Update { collection, key, revision: entry.revision, draft }),
        Err(cause) => {
            let message = format!("the value of etcd's key {path:?} cannot be decoded: {}", cause.escape_debug());
            if undecodable.len() < MOST_LOGGED {
                tracing::error!("{message}");
            }
            undecodable.insert(Bytes::copy_from_slice(&entry.key), (collection, message));
            None
        }
    }
}
