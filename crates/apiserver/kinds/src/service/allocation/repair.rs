//! Brings the ledger back in line with the Services.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use wherry_registry::{Hooks, Registry};
use wherry_store::Object;

use super::ledger::{HOLDINGS_FIELD, Held, Holding, Ledger, parent_of};
use crate::Settings;
use crate::prelude::*;

/// Longer than a request takes from its claim to its commit.
const BETWEEN_REPAIRS: Duration = Duration::from_secs(180);

/// Frees what no Service holds, and records what has no record. It must run before any request does.
///
/// On a shared store, what seems left over may belong to another server's request. So there it is freed once two
/// rounds in a row have found it, and the rounds go on.
pub async fn repair_allocations(registry: &Arc<Registry>, settings: &Settings) -> Result<(), Status> {
    let (registry, ledger) = (Arc::clone(registry), Ledger::new(&registry.store, settings));
    let mut suspects = record_and_survey(&registry, &ledger).await?;
    if !registry.store.is_shared() {
        ledger.release(suspects).await;
        return Ok(());
    }
    tokio::spawn(async move {
        loop {
            tokio::time::sleep(BETWEEN_REPAIRS).await;
            let Ok(now) = record_and_survey(&registry, &ledger).await else { continue };
            let was_there = |record: &Arc<Object>| suspects.records.iter().any(|it| Arc::ptr_eq(it, record));
            let (leaked, records) = now.records.into_iter().partition(was_there);
            let (leaked_ports, ports) = now.ports.into_iter().partition(|port| suspects.ports.contains(port));
            ledger.release(Held { records: leaked, ports: leaked_ports }).await;
            suspects = Held { records, ports };
        }
    });
    Ok(())
}

/// Records what has no record, and returns what has no Service. It decodes no Service, and on a healthy store writes nothing.
async fn record_and_survey(registry: &Registry, ledger: &Ledger) -> Result<Held, Status> {
    registry.store.catch_up().await.map_err(Status::internal)?;
    let (mut held, services) = (ledger.all_held(), registry.store.collection("services"));
    registry.store.confirm_readable(&services).map_err(Status::internal)?;
    let services = services.snapshot();
    let holders = services.range(None, None).flat_map(|service| holdings_of(service).map(|it| (it, service.key())));
    let holders = BTreeMap::from_iter(holders);
    for (holding, owner) in &holders {
        let is_recorded = match holding {
            Holding::Address(ip) => ledger.record(*ip).is_some(),
            Holding::NodePort(port) => {
                held.ports.remove(port) || !u16::try_from(*port).is_ok_and(|it| ledger.port_range.contains(&it))
            }
        };
        if !is_recorded {
            ledger.claim(registry, owner, &BTreeSet::from([*holding])).await?;
        }
    }
    held.records.retain(|record| Holding::parse(&record.key().name).is_none_or(|it| !holders.contains_key(&it)));
    Ok(held)
}

fn holdings_of(service: &Object) -> impl Iterator<Item = Holding> {
    service.field(HOLDINGS_FIELD).unwrap_or_default().split_ascii_whitespace().filter_map(Holding::parse)
}

/// Puts back an IPAddress that is deleted while its Service still has the address.
pub(crate) struct AddressKeeper(Ledger);

impl AddressKeeper {
    pub fn new(context: &Context) -> AddressKeeper {
        AddressKeeper(Ledger::new(&context.store, &context.settings))
    }
}

#[async_trait]
impl Hooks for AddressKeeper {
    async fn after_commit(&self, call: &Call<'_>, object: Option<&Value>, old: Option<&Value>) {
        let (None, Some(record)) = (object, old) else { return };
        let (services, owner) = (call.registry.store.collection("services"), parent_of(record));
        let is_held = |holding: &Holding| {
            services
                .get(&owner.namespace, &owner.name)
                .is_some_and(|service| holdings_of(&service).any(|it| it == *holding))
        };
        let Some(holding) = Holding::parse(record.name()).filter(is_held) else { return };
        match self.0.claim(call.registry, &owner, &BTreeSet::from([holding])).await {
            // The Service may have gone in between, and found no record to remove.
            Ok(Some(held)) if !is_held(&holding) => self.0.release(held).await,
            Ok(_) => {}
            Err(error) => tracing::error!("cannot restore the IPAddress {holding}: {error}"),
        }
    }
}
