//! etcd as the backend of a shared store.

use wherry_store::{Key, Reply, Revision, SharedBackend, TransactionResult, Unreadable, Write};

use crate::commit::Plan;
use crate::messages::{Page, Range};
use crate::reads::READ_TIME;
use crate::state::Etcd;

impl SharedBackend for Etcd {
    fn commit<'a>(&'a self, writes: &'a mut [Write]) -> Reply<'a, TransactionResult> {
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
            let result = plan.carry_out(self).await;
            if !result.as_ref().is_ok_and(|result| result.written.is_some()) {
                for (_, put) in plan.puts() {
                    self.sent.lock().remove(&put.key);
                }
            }
            result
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
