//! Brings the ledger back in line with the Services.

use std::collections::HashMap;

use async_trait::async_trait;
use wherry_registry::{Hooks, Registry};
use wherry_store::{Key, Object};

use super::ledger::{HOLDINGS_FIELD, Holding, Ledger, parent_of};
use crate::prelude::*;

/// Frees what no Service holds, and records what has no record. It must run before any request does.
///
/// It decodes no object, and on a healthy store writes nothing.
pub(crate) async fn repair_allocations(registry: &Registry) -> Result<(), Status> {
    let (ledger, services) = (Ledger::new(&registry.store), registry.store.collection("services").snapshot());
    let mut unrecorded: HashMap<&str, &Key> = HashMap::with_capacity(services.len());
    for service in services.range(None, None) {
        unrecorded.extend(held_names(service).map(|name| (name, service.key())));
    }
    let mut leaked = ledger.own_records();
    leaked.retain(|record| unrecorded.remove(record.key().name.as_str()).is_none());
    ledger.release(leaked).await;

    let missing = unrecorded.into_iter().filter_map(|(name, owner)| Some((Holding::parse(name)?, owner)));
    let missing: Vec<_> = missing.filter(|(holding, _)| ledger.record(*holding).is_none()).collect();
    if !missing.is_empty() {
        ledger.claim(registry, missing.into_iter()).await?;
    }
    Ok(())
}

fn held_names(service: &Object) -> impl Iterator<Item = &str> {
    service.field(HOLDINGS_FIELD).unwrap_or_default().split_ascii_whitespace()
}

/// Puts back an IPAddress that is deleted while its Service still has the address.
pub(crate) struct AddressKeeper;

#[async_trait]
impl Hooks for AddressKeeper {
    async fn after_commit(&self, call: &Call<'_>, object: Option<&Value>, old: Option<&Value>) {
        let (None, Some(record)) = (object, old) else { return };
        let (store, owner) = (&call.registry.store, parent_of(record));
        let is_held = || {
            let service = store.collection("services").get(&owner.namespace, &owner.name);
            service.is_some_and(|service| held_names(&service).any(|name| name == record.name()))
        };
        let Some(holding) = Holding::parse(record.name()).filter(|_| is_held()) else { return };
        let ledger = Ledger::new(store);
        match ledger.claim(call.registry, [(holding, &owner)].into_iter()).await {
            // The Service may have gone in between, and found no record to remove.
            Ok(Some(records)) if !is_held() => ledger.release(records).await,
            Ok(_) => {}
            Err(error) => tracing::error!("cannot restore the IPAddress {holding}: {error}"),
        }
    }
}
