//! Makes a request wait for its share of the server, or turns it away.

use std::sync::Arc;
use std::time::{Duration, Instant};

use http::{HeaderMap, HeaderName};
use hyper::body::SizeHint;
use tokio::sync::{OwnedSemaphorePermit, oneshot};
use wherry_auth::Attributes;
use wherry_auth::user::MASTERS;
use wherry_fairness::{Fairness, FlowSchema, InFlight, Seat};
use wherry_registry::options::Query;

use crate::Server;
use crate::passage::Passage;
use crate::shutdown::Sort;

const BYTES_PER_SEAT: usize = 100_000;
const MOST_SEATS: usize = 10;
/// How many objects stand for a collection's size.
const SAMPLE: usize = 8;
const LONGEST_WAIT: Duration = Duration::from_secs(60);

#[derive(Default)]
pub enum Throttle {
    #[default]
    None,
    Fairness(Fairness),
    InFlight(InFlight),
}

/// What a request holds while it runs.
#[derive(Default)]
pub(crate) struct Place {
    schema: Option<Arc<FlowSchema>>,
    held: (Option<Seat>, Option<OwnedSemaphorePermit>),
    /// Dropping it tells the task that has taken over what is held.
    keeper: Option<oneshot::Sender<()>>,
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
            let (keeper, released) = oneshot::channel();
            self.keeper = Some(keeper);
            tokio::spawn(async move { (tokio::time::timeout_at(deadline.into(), released).await.is_ok(), drop(held)) });
        }
    }
}

impl Server {
    /// False if the request must come back later. A watch holds its seats only until it has begun, and a stream holds none.
    pub(crate) async fn find_seat(
        &self,
        request: &Attributes<'_>,
        query: &Query<'_>,
        body: Option<SizeHint>,
        passage: &mut Passage,
    ) -> bool {
        match (&self.operations().throttle, passage.labels.sort) {
            (Throttle::None, _) | (_, Sort::Stream) | (Throttle::InFlight(_), Sort::Watch) => true,
            (Throttle::InFlight(limits), sort) => {
                passage.place.held.1 = limits.enter(sort == Sort::Write);
                passage.place.held.1.is_some() || request.user.is_in(MASTERS)
            }
            (Throttle::Fairness(fairness), _) => {
                let Some(flow) = fairness.classify(request) else { return true };
                let seats = match passage.labels.sort {
                    _ if flow.schema.level.is_exempt => 1,
                    Sort::Write => seats_for_body(body.unwrap_or_default()),
                    _ => estimate_seats(request, query, passage),
                };
                let patience = (passage.deadline.saturating_duration_since(passage.began) / 4).min(LONGEST_WAIT);
                passage.place.held.0 = fairness.seat(&flow, seats, patience).await.ok();
                passage.place.schema = Some(flow.schema);
                passage.lap("wait for a seat");
                passage.place.held.0.is_some()
            }
        }
    }
}

/// So the seats of a level bound the memory of the bodies that wait to be worked on. One of unknown size may be the largest.
fn seats_for_body(size: SizeHint) -> usize {
    let bytes = size.upper().and_then(|bytes| usize::try_from(bytes).ok()).unwrap_or(usize::MAX);
    bytes.div_ceil(BYTES_PER_SEAT).clamp(1, MOST_SEATS)
}

/// A list takes more seats the more bytes it may have to go through.
fn estimate_seats(request: &Attributes<'_>, query: &Query<'_>, passage: &Passage) -> usize {
    let reads_all = request.verb == "list" || request.verb == "watch" && query.flag("sendInitialEvents") == Some(true);
    let storage = passage
        .labels
        .resource
        .as_ref()
        .filter(|_| reads_all && request.name.is_empty())
        .and_then(|it| it.storage().ok());
    let Some(objects) = storage.map(|storage| storage.collection.snapshot()) else { return 1 };
    let sample: usize = objects.range(None, None).take(SAMPLE).map(|object| object.json().len()).sum();
    let limit = query.text("limit").parse().ok().filter(|limit| *limit > 0).unwrap_or(usize::MAX);
    (sample / objects.len().clamp(1, SAMPLE) * objects.len().min(limit)).div_ceil(BYTES_PER_SEAT).clamp(1, MOST_SEATS)
}
