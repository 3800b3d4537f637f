//! Gives Services their cluster IPs and node ports.
//!
//! Invariant: whatever a stored Service holds has a record in the [`Ledger`]. The record is written first, on
//! condition that there is none, and removed last. So nothing is given out twice, and a crash leaves at worst a record
//! too many, which [`repair_allocations`] removes. `crates/wherry/tests/it/allocation.rs` checks both.

mod addresses;
mod ledger;
mod port_map;
mod ports;
mod repair;
mod span;

use std::cell::OnceCell;
use std::collections::BTreeSet;

pub(super) use addresses::first_address;
use async_trait::async_trait;
pub(super) use ledger::{HOLDINGS_FIELD, Holding, Ledger, address_record, holdings};
pub(crate) use repair::AddressKeeper;
pub use repair::repair_allocations;
use wherry_registry::{Claim, Hooks};
use wherry_store::{Key, Mirror};
use wherry_views::core_v1::{Service, ServiceMut};

use self::addresses::Ranges;
use self::ledger::Held;
use super::{families, transitions};
use crate::addresses::family_of;
use crate::prelude::*;

pub(super) struct Allocator {
    ledger: Ledger,
    ranges: Mirror<Ranges>,
    /// The primary one first.
    families: Vec<&'static str>,
}

impl Allocator {
    pub fn new(Context { store, settings, .. }: &Context) -> Allocator {
        Allocator {
            ledger: Ledger::new(store, settings),
            ranges: Mirror::new(store.collection("servicecidrs.networking.k8s.io")),
            families: settings.service_ranges.iter().filter_map(|range| first_address(range)).map(family_of).collect(),
        }
    }

    /// Fills in all that the Service lacks, and returns what has to be recorded for it.
    fn plan(&self, call: &Call<'_>, object: &mut Value, old: Option<&Value>) -> Result<BTreeSet<Holding>, Status> {
        let name = Str::new(object.name());
        let mut plan = Plan {
            ledger: &self.ledger,
            name: &name,
            is_dry_run: call.is_dry_run(),
            picked: BTreeSet::new(),
            taken_ports: OnceCell::new(),
        };
        let old = old.map(|old| Service::of(old).spec());
        let mut service = ServiceMut::of(object);
        let spec = &mut service.spec().ensure();
        if let Some(old) = old {
            transitions::inherit_allocations(spec, old);
        }
        transitions::align_cluster_ips(spec, old);
        let mut errs = FieldErrors::new();
        let path = FieldPath::new("spec");
        let wanted = spec.view().at(&path);
        crate::addresses::refuse_ambiguous(&mut errs, call.release(), (wanted, old), |it| it.cluster_ips().iter());
        if !errs.is_empty() {
            return Err(plan.refusal(&errs));
        }
        families::settle(spec, old, &self.families).map_err(|errs| plan.refusal(&errs))?;
        addresses::assign(&mut plan, &self.ranges.read(), spec, old)?;
        ports::assign(&mut plan, &self.ledger.port_range, spec, old)?;
        Ok(plan.picked)
    }
}

#[async_trait]
impl Hooks for Allocator {
    async fn before_write(
        &self,
        call: &Call<'_>,
        object: &mut Value,
        old: Option<&Value>,
    ) -> Result<Option<Box<dyn Claim>>, Status> {
        if call.subresource.is_some() {
            return Ok(None);
        }
        let owner = Key::new(call.namespace, object.name());
        // An update that takes the last finalizer away removes the Service, and stores nothing.
        let is_removal = old.is_some_and(Value::is_deleting) && object.finalizers().is_empty();
        // Each retry follows another request's claim, which the next plan sees.
        loop {
            let mut planned = object.clone();
            let picked = self.plan(call, &mut planned, old)?;
            if picked.is_empty() || is_removal || call.is_dry_run() {
                *object = planned;
                return Ok(None);
            }
            if let Some(held) = self.ledger.claim(call.registry, &owner, &picked).await? {
                *object = planned;
                return Ok(Some(Box::new(Reservation { ledger: self.ledger.clone(), held })));
            }
        }
    }

    async fn after_commit(&self, call: &Call<'_>, object: Option<&Value>, old: Option<&Value>) {
        let Some(old) = old else { return };
        let kept = object.map(|object| holdings(Service::of(object).spec())).unwrap_or_default();
        let owner = Key::new(call.namespace, old.name());
        let held = holdings(Service::of(old).spec());
        self.ledger.release(self.ledger.held_by(&owner, held.difference(&kept).copied())).await;
    }
}

/// What one request has picked so far.
struct Plan<'a> {
    ledger: &'a Ledger,
    name: &'a str,
    is_dry_run: bool,
    picked: BTreeSet<Holding>,
    taken_ports: OnceCell<BTreeSet<i64>>,
}

impl Plan<'_> {
    /// Whether `holding` was free. If so, it is this plan's now.
    fn take(&mut self, holding: Holding) -> bool {
        let is_taken = match holding {
            Holding::Address(ip) => self.ledger.record(ip).is_some(),
            Holding::NodePort(port) => self.taken_ports.get_or_init(|| self.ledger.taken_ports()).contains(&port),
        };
        !is_taken && self.picked.insert(holding)
    }

    fn refusal(&self, errs: &FieldErrors) -> Status {
        Status::invalid(&wherry_object::GroupResource::new("", "Service"), self.name, errs)
    }

    fn invalid(&self, field: impl Field, detail: impl std::fmt::Display) -> Status {
        let mut errs = FieldErrors::new();
        errs.invalid(field, detail);
        self.refusal(&errs)
    }
}

struct Reservation {
    ledger: Ledger,
    held: Held,
}

#[async_trait]
impl Claim for Reservation {
    async fn finish(self: Box<Self>, committed: bool) {
        if !committed {
            self.ledger.release(self.held).await;
        }
    }
}
