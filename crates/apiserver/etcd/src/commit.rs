//! A transaction in as many revisions as it has objects of one resource.
//!
//! kube-apiserver's watch cache takes a revision for one change of a resource, and its clients lose the others. So the
//! last write of each collection is in the deciding revision. Of the others, reservations such as the usage of a quota
//! come before it, and the rest after it. A [`Journal`] makes up for a failure in between.

use std::collections::BTreeMap;

use bytes::Bytes;
use prost::Message;
use wherry_store::{Expect, Revision, TransactionResult, Write};

use crate::failure::{Cause, Failure};
use crate::journal::{Journal, Open, Reservation};
use crate::messages::{Condition, Operation, Outcome, Put, Transaction};
use crate::state::Etcd;

/// Operations are given with the places of their writes.
#[derive(Default)]
pub struct Plan {
    /// The revision that each key must have.
    expected: BTreeMap<Bytes, Revision>,
    /// Each with the key of its journal, which keeps other replicas from that collection in that namespace.
    before: Vec<(usize, Operation, Bytes)>,
    deciding: Vec<(usize, Operation)>,
    after: Vec<(usize, Operation)>,
}

impl Plan {
    pub async fn of(etcd: &Etcd, writes: &[Write]) -> Result<Plan, String> {
        let mut plan = Plan::default();
        for (at, write) in writes.iter().enumerate() {
            let collection = write.collection.name();
            let operation = operation(etcd, write).await?;
            let revision = if let Expect::Revision(revision) = write.expect { revision } else { 0 };
            plan.expected.insert(operation.key().clone(), revision);
            for guard in &write.guards {
                plan.expected.insert(etcd.codec.path(guard.collection.name(), &guard.key).into(), guard.revision);
            }
            let journal = etcd
                .codec
                .is_reservation(collection)
                .then(|| Bytes::from(format!("{}reserved/{collection}/{}", etcd.journal_prefix, write.key.namespace)));
            plan.expected.extend(journal.clone().map(|key| (key, 0)));
            let is_last = writes[at + 1..].iter().all(|later| later.collection.name() != collection);
            match journal {
                _ if is_last => plan.deciding.push((at, operation)),
                Some(journal) => plan.before.push((at, operation, journal)),
                None => plan.after.push((at, operation)),
            }
        }
        Ok(plan)
    }

    pub fn puts(&self) -> impl Iterator<Item = (usize, &Put)> {
        let before = self.before.iter().map(|(at, operation, _)| (at, operation));
        let others = self.deciding.iter().chain(&self.after).map(|(at, operation)| (at, operation));
        before.chain(others).filter_map(|(at, operation)| Some((*at, operation.put.as_ref()?)))
    }

    pub async fn carry_out(&mut self, etcd: &Etcd) -> Result<TransactionResult, String> {
        if let Some(revision) = etcd.journals.wait_for_keys(&self.expected).await? {
            return Ok(TransactionResult { written: None, revision });
        }
        let mut revisions = vec![0; self.before.len() + self.deciding.len() + self.after.len()];
        let mut reserved = BTreeMap::new();
        let owed = (!self.after.is_empty()).then(|| {
            let key = Bytes::from(format!("{}owed/{}", etcd.journal_prefix, wherry_object::new_uid()));
            (key, Journal { owed: self.after.iter().map(|(_, it)| it.clone()).collect(), ..Journal::default() })
        });
        let decided = match self.decide(etcd, &mut reserved, owed.as_ref(), &mut revisions).await {
            Ok(outcome) if outcome.has_succeeded => outcome.header.revision,
            // Without an answer etcd may be away, and the journals are finished once it is back.
            Err(failure) if failure.cause == Cause::NoAnswer => return Err(failure.message),
            refusal => {
                for open in reserved.into_values() {
                    finish(open, etcd).await;
                }
                // The refunds must be visible before the next try reads what they have changed.
                let revision = refusal.map_err(|failure| failure.message)?.header.revision;
                let revision = if self.before.is_empty() { revision } else { etcd.reads.revision().await? };
                return Ok(TransactionResult { written: None, revision });
            }
        };
        for (at, _) in self.deciding.iter().chain(&self.after) {
            revisions[*at] = decided;
        }
        if let Some((key, journal)) = owed {
            for ((at, _), revision) in self.after.iter().zip(finish(Open::new(key, decided, journal), etcd).await) {
                revisions[*at] = revision;
            }
        }
        let revision = revisions.iter().copied().fold(decided, Revision::max);
        Ok(TransactionResult { written: Some(revisions), revision })
    }

    /// Makes the reservations and then the deciding revision, up to the first step that is refused.
    async fn decide(
        &mut self,
        etcd: &Etcd,
        reserved: &mut BTreeMap<Bytes, Open>,
        owed: Option<&(Bytes, Journal)>,
        revisions: &mut [Revision],
    ) -> Result<Outcome, Failure> {
        for (at, operation, key) in &self.before {
            let mut journal = reserved.get(key).map(|open| open.journal.clone()).unwrap_or_default();
            journal.reserved.push(Reservation { key: operation.key().clone(), revision: 0 });
            let operations = vec![operation.clone(), Operation::put(key.clone(), journal.encode_to_vec())];
            let outcome = etcd.send(&self.conditional(operations)).await?;
            if !outcome.has_succeeded {
                return Ok(outcome);
            }
            let revision = outcome.header.revision;
            revisions[*at] = revision;
            // What a kube-apiserver charges from now on is on top of this.
            self.expected.remove(operation.key());
            self.expected.insert(key.clone(), revision);
            reserved.insert(key.clone(), Open::new(key.clone(), revision, journal));
        }
        let mut operations = Vec::from_iter(self.deciding.iter().map(|(_, operation)| operation.clone()));
        operations.extend(reserved.keys().cloned().map(Operation::delete));
        operations.extend(owed.map(|(key, journal)| Operation::put(key.clone(), journal.encode_to_vec())));
        etcd.send(&self.conditional(operations)).await
    }

    fn conditional(&self, operations: Vec<Operation>) -> Transaction {
        let conditions = self.expected.iter().map(|(key, revision)| Condition::new(key.clone(), *revision));
        Transaction { conditions: conditions.collect(), operations }
    }
}

/// After a failure the journal stays, and is taken for abandoned.
async fn finish(open: Open, etcd: &Etcd) -> Vec<Revision> {
    open.finish(etcd).await.unwrap_or_else(|failure| {
        tracing::warn!(cause = ?failure.message, "a write will be finished later");
        Vec::new()
    })
}

async fn operation(etcd: &Etcd, write: &Write) -> Result<Operation, String> {
    let path = etcd.codec.path(write.collection.name(), &write.key);
    if write.delete {
        return Ok(Operation::delete(path.into()));
    }
    let value = etcd.codec.encode(&path, write)?.into();
    let lease = match write.draft.expires {
        Some(due) => etcd.leases.until(&etcd.members, due).await?,
        None => 0,
    };
    Ok(Operation { put: Some(Put { key: path.into(), value, lease }), delete: None })
}
