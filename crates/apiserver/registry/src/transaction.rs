//! One object's write, together with its charges and its guards.

use std::sync::Arc;

use wherry_object::Status;
use wherry_store::{Guard, Object, Write, WriteError};

use crate::admission::Charge;
use crate::{Call, Stored};

impl Call<'_> {
    /// The outer error is the refusal of a create whose namespace or definition is being deleted.
    pub(crate) async fn transact(
        &self,
        write: Write,
        mut charges: Vec<Charge>,
        is_create: bool,
    ) -> Result<Result<Arc<Object>, WriteError>, Status> {
        let storage = self.resource.storage()?;
        let name = write.key.name.clone();
        let mut writes = Vec::from_iter(charges.iter_mut().flat_map(|charge| std::mem::take(&mut charge.writes)));
        writes.push(write);
        loop {
            let guards = if is_create { self.guards(&name)? } else { Vec::new() };
            if guards.is_empty() {
                return Ok(self.send(storage, writes).await);
            }
            let store = &self.registry.store;
            let is_near = |guard: &Guard| store.holding(&guard.collection).is(store.holding(storage.durable()));
            let again = Vec::from_iter(writes.iter().map(|write| Write { tree: None, ..write.clone() }));
            if let Some(write) = writes.last_mut() {
                write.guards = guards.iter().filter(|guard| is_near(guard)).cloned().collect();
            }
            match self.send(storage, writes).await {
                Err(WriteError::Conflict) if !guards.iter().all(Guard::holds) => writes = again,
                Ok(created) if !guards.iter().all(is_near) => return self.confirm_or_remove(created).await.map(Ok),
                outcome => return Ok(outcome),
            }
        }
    }

    /// The object's own write is the last.
    async fn send(&self, storage: &Stored, mut writes: Vec<Write>) -> Result<Arc<Object>, WriteError> {
        match &storage.own_store {
            Some((_, backing)) => backing.write(writes.pop().ok_or(WriteError::Missing)?, writes).await,
            None => self.registry.store.write_all(writes).await?.pop().ok_or(WriteError::Missing),
        }
    }

    /// A parent in another store cannot guard the commit, so it is looked at afterwards.
    async fn confirm_or_remove(&self, created: Arc<Object>) -> Result<Arc<Object>, Status> {
        // While the other store is away, what this server knows of it has to do.
        let _ = self.registry.store.catch_up().await;
        let Err(refusal) = self.guards(&created.key().name) else { return Ok(created) };
        let storage = self.resource.storage()?;
        match self.send(storage, vec![Write::removing(&storage.collection, &created)]).await {
            Err(WriteError::Unavailable(cause)) => Err(Status::internal(cause)),
            _ => Err(refusal),
        }
    }
}
