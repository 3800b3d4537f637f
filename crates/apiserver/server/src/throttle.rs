//! Makes a request wait for its share of the server, or turns it away.

use std::time::Duration;

use hyper::body::SizeHint;
use wherry_auth::Attributes;
use wherry_auth::user::MASTERS;
use wherry_fairness::{Fairness, InFlight};
use wherry_registry::options::Query;

use crate::Server;
use crate::context::RequestContext;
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

impl Server {
    /// False if the request must come back later. A watch holds its seats only until it has begun, and a stream holds none.
    pub(crate) async fn find_seat(
        &self,
        request: &Attributes<'_>,
        query: &Query<'_>,
        body: Option<SizeHint>,
        context: &mut RequestContext,
    ) -> bool {
        match (&self.operations().throttle, context.labels.sort) {
            (Throttle::None, _) | (_, Sort::Stream) | (Throttle::InFlight(_), Sort::Watch) => true,
            (Throttle::InFlight(limits), sort) => {
                context.place.held.1 = limits.enter(sort == Sort::Write);
                context.place.held.1.is_some() || request.user.is_in(MASTERS)
            }
            (Throttle::Fairness(fairness), _) => {
                let Some(flow) = fairness.classify(request) else { return true };
                let seats = match context.labels.sort {
                    _ if flow.schema.level.is_exempt => 1,
                    Sort::Write => seats_for_body(body.unwrap_or_default()),
                    _ => estimate_seats(request, query, context),
                };
                let patience = (context.deadline.saturating_duration_since(context.began) / 4).min(LONGEST_WAIT);
                context.place.held.0 = fairness.seat(&flow, seats, patience).await.ok();
                context.place.schema = Some(flow.schema);
                context.lap("wait for a seat");
                context.place.held.0.is_some()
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
fn estimate_seats(request: &Attributes<'_>, query: &Query<'_>, context: &RequestContext) -> usize {
    let reads_all = request.verb == "list" || request.verb == "watch" && query.flag("sendInitialEvents") == Some(true);
    let storage = context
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
