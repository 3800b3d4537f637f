//! Has etcd forget old revisions, in turns with every other replica and kube-apiserver.

use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use wherry_store::Revision;

use crate::failure::Failure;
use crate::members::Members;
use crate::messages::{Compaction, Condition, Operation, Outcome, Page, Range, Transaction};
use crate::reads::READ_TIME;
use crate::state::Etcd;

/// Whoever writes this key first in an interval has the turn. Its value is the revision that they compact to.
const TURN: Bytes = Bytes::from_static(b"compact_rev_key");

/// When the turn was last taken, and how far etcd had come, one interval ago.
struct Seen {
    turn: Revision,
    revision: Revision,
}

pub async fn take_turns(etcd: Arc<Etcd>, interval: Duration) {
    let mut seen = None;
    loop {
        let outcome = compact_and_look(&etcd.members, seen).await;
        if let Err(failure) = &outcome {
            tracing::warn!(cause = ?failure.message, "cannot compact etcd");
        }
        seen = outcome.ok();
        tokio::time::sleep(interval).await;
    }
}

async fn compact_and_look(members: &Members, seen: Option<Seen>) -> Result<Seen, Failure> {
    if let Some(Seen { turn, revision }) = seen {
        let claim = Transaction {
            conditions: vec![Condition::new(TURN, turn)],
            operations: vec![Operation::put(TURN, revision.to_string())],
        };
        if members.call::<Outcome>(Transaction::METHOD, &claim, READ_TIME).await?.has_succeeded {
            members.call::<()>(Compaction::METHOD, &Compaction { revision }, READ_TIME).await?;
        }
    }
    let page: Page = members.insist(Range::METHOD, &Range::of(TURN), READ_TIME).await?;
    Ok(Seen { turn: page.entries.first().map_or(0, |entry| entry.revision), revision: page.header.revision })
}
