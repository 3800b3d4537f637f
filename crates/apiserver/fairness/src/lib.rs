//! API Priority and Fairness: sorts requests into flows, and shares the server's seats among them. Knows no HTTP routing.
//!
//! Invariant: a priority level can always use its nominal seats, whatever other levels do (`tests/main.rs`).
//! Invariant: in a level that queues, no user takes the last fifth of the seats, so slow requests cannot shut others out.
//! Invariant: a seat is given back when its [`Seat`] is dropped, and a waiter that leaves holds nothing.
//! Invariant: a changed FlowSchema or priority level is in force once its write is answered, and no timer runs.

mod classify;
mod in_flight;
mod metrics;
mod queues;
mod seating;

use std::sync::Arc;
use std::time::Duration;

use arc_swap::ArcSwap;
pub use classify::FlowSchema;
use classify::Plan;
pub use in_flight::InFlight;
use parking_lot::Mutex;
use seating::Seating;
pub use seating::{Rejection, Seat};
use wherry_auth::Attributes;
use wherry_budget::Tenant;
use wherry_store::{Collection, Store};

pub struct Fairness {
    schemas: Collection,
    levels: Collection,
    total_seats: usize,
    plan: ArcSwap<Plan>,
    seating: Arc<Mutex<Seating>>,
}

/// What a request belongs to.
pub struct Flow {
    pub schema: Arc<FlowSchema>,
    /// Of the schema and the distinguisher.
    hash: u64,
    tenant: Tenant,
}

impl Fairness {
    /// Reads nothing until it is asked.
    pub fn new(store: &Store, total_seats: usize) -> Fairness {
        Fairness {
            schemas: store.collection("flowschemas.flowcontrol.apiserver.k8s.io"),
            levels: store.collection("prioritylevelconfigurations.flowcontrol.apiserver.k8s.io"),
            total_seats,
            plan: ArcSwap::default(),
            seating: Arc::default(),
        }
    }

    /// Nothing if even the catch-all schema is gone, and then the request is not limited.
    pub fn classify(&self, request: &Attributes<'_>) -> Option<Flow> {
        let revision = self.schemas.last_change().max(self.levels.last_change());
        if self.plan.load().revision < revision {
            let mut seating = self.seating.lock();
            if self.plan.load().revision < revision {
                let levels = Vec::from_iter(self.levels.snapshot().range(None, None).map(|level| level.parse()));
                let places = seating.configure(&levels, self.total_seats);
                self.plan.store(Arc::new(Plan::new(revision, &self.schemas.snapshot(), &places)));
            }
        }
        self.plan.load().classify(request)
    }

    /// Waits at most `patience` for room. A request that needs many `seats` gets no more than its level can spare.
    pub async fn seat(&self, flow: &Flow, seats: usize, patience: Duration) -> Result<Seat, Rejection> {
        seating::take(&self.seating, flow, seats, patience).await
    }
}
