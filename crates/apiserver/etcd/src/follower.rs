//! Keeps memory in step with etcd.

use std::sync::Arc;

use bytes::Bytes;
use prost::Message;
use wherry_store::{Feed, Revision};

use crate::decoding::{Undecodable, until_decodable};
use crate::failure::{Cause, Failure};
use crate::members::RETRY_PAUSE;
use crate::messages::{Entry, News, Page, Range, Watch, WatchedRange};
use crate::pages::Pages;
use crate::reads::READ_TIME;
use crate::state::Etcd;

/// A slow load can be overtaken by compaction.
const MOST_LOADS: usize = 3;

pub struct Follower {
    pub etcd: Arc<Etcd>,
    pub feed: Feed,
}

/// Why a watch ended.
enum End {
    /// Another can go on where it stopped.
    Broken(String),
    Compacted,
    /// A value that was left out can be decoded now, or has been replaced.
    Decodable,
    /// etcd has a lower revision than it had.
    Rewound,
}

impl From<Failure> for End {
    fn from(failure: Failure) -> End {
        match failure.cause {
            Cause::FutureRevision => End::Rewound,
            Cause::Compacted => End::Compacted,
            _ => End::Broken(failure.message),
        }
    }
}

impl Follower {
    /// A server that lacked a role, a webhook or an owner from its start would do harm, so every value must be read.
    pub async fn load(&mut self) -> Result<(), String> {
        let mut outcome = self.reload().await;
        for _ in 1..MOST_LOADS {
            if outcome.as_ref().is_err_and(Failure::is_out_of_range) {
                outcome = self.reload().await;
            }
        }
        outcome.map_err(|failure| failure.message)?;
        self.etcd.undecodable.confirm_none()
    }

    async fn reload(&mut self) -> Result<(), Failure> {
        let etcd = &*self.etcd;
        let mut reload = self.feed.reload();
        let undecodable = Undecodable::default();
        let mut journals = Vec::new();
        let mut pages = Pages::begin(etcd).await?;
        while let Some(entries) = pages.next().await? {
            journals.extend(entries.iter().filter(|entry| is_journal(etcd, entry)).cloned());
            let (updates, _) = undecodable.decode(etcd, entries.iter().map(|entry| (entry, false)));
            for update in updates {
                reload.add(update);
            }
        }
        etcd.sent.lock().clear();
        etcd.journals.replace(&journals, pages.revision);
        // At no moment is an object out of date or missing without being known for that.
        etcd.undecodable.add(&undecodable);
        reload.finish(pages.revision);
        etcd.undecodable.replace(undecodable);
        Ok(())
    }

    async fn reload_because(&mut self, cause: &str) {
        tracing::warn!("{cause}: loading every object again");
        if let Err(failure) = self.reload().await {
            tracing::warn!(cause = ?failure.message, "cannot load from etcd");
            tokio::time::sleep(RETRY_PAUSE).await;
        }
    }

    pub async fn follow(mut self) {
        let mut turns = self.etcd.members.turns();
        loop {
            let turn = *turns.borrow_and_update();
            let decodable = until_decodable(self.etcd.clone());
            let end = tokio::select! {
                () = decodable => Ok(End::Decodable),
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
                End::Compacted => self.reload_because("etcd has compacted changes that this server had not seen").await,
                End::Decodable => self.reload_because("a record that was left out can be read now, or is gone").await,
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
        let etcd = &*self.etcd;
        let everything = Bytes::from_static(b"\0");
        // etcd accepts a watch from the future, and may leave out the deletes of the revision that it compacted to.
        let known = Range { revision: self.feed.revision(), ..Range::of(everything.clone()) };
        if let Err(failure) = etcd.members.call::<Page>(Range::METHOD, &known, READ_TIME).await {
            *etcd.watch_failure.lock() = Some(format!("cannot follow etcd: {}", failure.message));
            return Err(failure.into());
        }
        let first_revision = known.revision + 1;
        let create = WatchedRange { key: everything.clone(), end: everything, first_revision, takes_fragments: true };
        let mut answers = etcd.members.open(turn, Watch::METHOD, &Watch { create }).await?;
        let mut events = Vec::new();
        while let Some(answer) = answers.next().await.map_err(Failure::from)? {
            let news = News::decode(answer).map_err(|error| End::Broken(error.to_string()))?;
            events.extend(news.events);
            if news.is_fragment {
                continue;
            }
            let revisions = events.iter().map(|event| event.entry.revision);
            let Some(reached) = without_gap(self.feed.revision(), revisions).filter(|_| news.compacted_at == 0) else {
                return Ok(End::Compacted);
            };
            *etcd.watch_failure.lock() = news.is_cancelled.then(|| format!("etcd refuses the watch: {}", news.reason));
            if news.is_cancelled {
                return Ok(End::Broken(news.reason));
            }
            let batch = std::mem::take(&mut events);
            let (updates, lacking) = etcd.undecodable.decode(etcd, batch.iter().map(|it| (&it.entry, it.is_delete)));
            for collection in lacking {
                self.feed.end_watches(&collection);
            }
            if etcd.undecodable.is_superseded_by(&*etcd.codec, &updates) {
                return Ok(End::Decodable);
            }
            // First, so that whoever sees a write knows what it still owes.
            for event in batch.iter().filter(|event| is_journal(etcd, &event.entry)) {
                etcd.journals.note(&event.entry, event.is_delete);
            }
            self.feed.advance(updates, reached);
        }
        Ok(End::Broken("etcd ended it".into()))
    }
}

fn is_journal(etcd: &Etcd, entry: &Entry) -> bool {
    entry.key.starts_with(etcd.journal_prefix.as_bytes())
}

/// The last revision, if each is the one before it or the next.
fn without_gap(known: Revision, revisions: impl Iterator<Item = Revision>) -> Option<Revision> {
    revisions.into_iter().try_fold(known, |last, revision| {
        (revision > known && (last..=last + 1).contains(&revision)).then_some(revision)
    })
}
