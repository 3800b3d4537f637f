//! A request's share of the server.

use std::sync::Arc;
use std::time::Instant;

use http::{HeaderMap, HeaderName};
use tokio::sync::{OwnedSemaphorePermit, oneshot};
use wherry_fairness::{FlowSchema, Seat};

/// What a request holds while it runs.
#[derive(Default)]
pub(crate) struct Place {
    pub schema: Option<Arc<FlowSchema>>,
    pub held: (Option<Seat>, Option<OwnedSemaphorePermit>),
    /// Dropping it tells the task that has taken over what is held.
    release: Option<oneshot::Sender<()>>,
}

impl Place {
    pub fn add_headers(&self, headers: &mut HeaderMap) {
        if let Some(schema) = &self.schema {
            headers.insert(const { HeaderName::from_static("x-kubernetes-pf-flowschema-uid") }, schema.uid.clone());
            headers.insert(
                const { HeaderName::from_static("x-kubernetes-pf-prioritylevel-uid") },
                schema.level.uid.clone(),
            );
        }
    }

    pub fn vacate(&mut self) {
        self.held = Default::default();
    }

    /// A client that stops reading its answer must not keep its seats for ever.
    pub fn vacate_by(&mut self, deadline: Instant) {
        if let held @ ((Some(_), _) | (_, Some(_))) = std::mem::take(&mut self.held) {
            let (release, released) = oneshot::channel();
            self.release = Some(release);
            tokio::spawn(async move {
                let _ = tokio::time::timeout_at(deadline.into(), released).await;
                drop(held);
            });
        }
    }
}
