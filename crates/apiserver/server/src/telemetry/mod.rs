//! What the server says about its requests: metrics, log lines and traces.

mod labels;
mod otlp;
mod scrape;

use std::time::Duration;

pub(crate) use labels::Labels;
pub(crate) use otlp::Span;
pub use otlp::Tracer;
pub(crate) use scrape::note_start;
use wherry_metrics::Counter;
use wherry_object::{Str, gofmt, time};

use crate::context::RequestContext;

pub(crate) static AUTHENTICATIONS: Counter<1> =
    Counter::new("authentication_attempts", "Requests, by how authentication ended.", ["result"]);
pub(crate) static AUTHORIZATIONS: Counter<1> =
    Counter::new("authorization_attempts_total", "Requests, by how authorization ended.", ["result"]);

const SLOW: Duration = Duration::from_millis(500);

/// The steps that took a notable time, in order.
type Steps = [(&'static str, Duration)];

pub(crate) fn latency_annotation(taken: Duration) -> Option<(Str, String)> {
    let shown = (taken > SLOW).then(|| time::format_duration(taken.try_into().unwrap_or_default()))?;
    Some(("apiserver.latency.k8s.io/total".into(), shown.into()))
}

/// A slow request always gets a line, with its steps. Others get one from `--v=3` on.
pub(crate) fn log(context: &RequestContext, taken: Duration, steps: &Steps) {
    macro_rules! line {
        ($level:ident, $($more:tt)*) => {
            tracing::$level!(
                verb = context.labels.verb,
                url = context.path_and_query(),
                code = context.code,
                ms = taken.as_millis() as u64,
                user = context.requester.as_ref().map(|user| user.name.as_str()),
                client = %context.peer.address(),
                agent = context.user_agent.as_ref().and_then(|agent| agent.to_str().ok()),
                audit_id = context.id.to_str().ok(),
                $($more)*
            )
        };
    }
    if taken > SLOW && !context.labels.sort.is_long() {
        let rest = ("other work", taken.saturating_sub(steps.iter().map(|(_, taken)| *taken).sum()));
        let steps = steps.iter().chain([&rest]).map(|(name, taken)| format!("{name} {}ms", taken.as_millis()));
        line!(info, steps = gofmt::join(steps, ", ").as_str(), "slow request");
    } else {
        line!(debug, "request");
    }
}
