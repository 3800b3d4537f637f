//! The audit policy, the events of a request, and the log and webhook that receive them. Knows nothing of HTTP routing.
//!
//! Invariant: a sink that is slow or dead delays a request by seconds at most, once, unless its mode is
//! `blocking-strict`. What it cannot take is counted and logged, never queued without bound.
//! Invariant: an event is one line, whatever a user has put into it.

mod event;
mod log;
mod policy;
mod record;
mod sink;

use std::sync::Arc;

pub use event::Format;
pub use log::{LogFile, Rotation};
pub use policy::{Level, Policy, Stage};
pub use record::{Origin, Record};
pub use sink::{Delivery, Mode, Sink};
use wherry_auth::Attributes;

pub struct Auditor {
    pub policy: Policy,
    pub sinks: Vec<Sink>,
}

impl Auditor {
    /// Nothing if the policy passes over the request.
    pub fn begin(self: &Arc<Self>, request: &Attributes<'_>, origin: impl FnOnce() -> Origin) -> Option<Record> {
        let treatment = self.policy.treatment(request);
        (treatment.level > Level::None).then(|| Record::new(self.clone(), treatment, request, origin()))
    }

    /// Delivers what is queued, for as long as a shutdown can wait.
    pub async fn flush(&self) {
        for sink in &self.sinks {
            sink.flush().await;
        }
    }
}
