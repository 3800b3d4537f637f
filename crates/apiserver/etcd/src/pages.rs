//! Reads every key under the prefix at one revision, in pages of a size that etcd and the network manage.

use std::time::Duration;

use wherry_store::Revision;

use crate::failure::{Cause, Failure};
use crate::messages::{Entry, Page, Range};
use crate::requirements::START_TIME;
use crate::state::Etcd;

const FIRST_ENTRIES: u64 = 250;
const MOST_ENTRIES: u64 = 1000;
const WANTED_BYTES: u64 = 16 << 20;
const PAGE_TIME: Duration = Duration::from_secs(30);
/// Of pages that hold one key.
const MOST_FAILURES: usize = 3;

pub struct Pages<'a> {
    etcd: &'a Etcd,
    /// Absent after the last page.
    next: Option<Range>,
    pub revision: Revision,
}

impl Pages<'_> {
    pub async fn begin(etcd: &Etcd) -> Result<Pages<'_>, Failure> {
        let prefix = etcd.codec.prefix();
        let revision = current_revision(etcd).await?;
        // The character after the slash.
        let end = format!("{}0", prefix.trim_end_matches('/')).into();
        let first = Range { end, limit: FIRST_ENTRIES, revision, ..Range::of(prefix.to_owned()) };
        Ok(Pages { etcd, next: Some(first), revision })
    }

    pub async fn next(&mut self) -> Result<Option<Vec<Entry>>, Failure> {
        let Some(mut range) = self.next.take() else { return Ok(None) };
        let mut failures = 0;
        let page: Page = loop {
            match self.etcd.members.call_in_bulk(Range::METHOD, &range, PAGE_TIME).await {
                Ok(page) => break page,
                Err(failure) => {
                    failures += usize::from(range.limit == 1);
                    if failures == MOST_FAILURES || failure.is_final() && failure.cause != Cause::ResourceExhausted {
                        return Err(failure);
                    }
                    tracing::debug!(cause = ?failure.message, keys = range.limit, "asking etcd for a smaller page");
                    // That helps only if etcd is there.
                    current_revision(self.etcd).await?;
                    range.limit = range.limit.div_ceil(8);
                }
            }
        };
        if let Some(last) = page.entries.last().filter(|_| page.has_more) {
            let bytes: usize = page.entries.iter().map(|entry| entry.key.len() + entry.value.len()).sum();
            let fitting = WANTED_BYTES * page.entries.len() as u64 / (bytes as u64).max(1);
            let limit = fitting.clamp(1, MOST_ENTRIES.min(2 * range.limit));
            self.next = Some(Range { key: [&last.key[..], b"\0"].concat().into(), limit, ..range });
        }
        Ok(Some(page.entries))
    }
}

async fn current_revision(etcd: &Etcd) -> Result<Revision, Failure> {
    let question = Range::of(etcd.codec.prefix().to_owned());
    Ok(etcd.members.insist::<Page>(Range::METHOD, &question, START_TIME).await?.header.revision)
}
