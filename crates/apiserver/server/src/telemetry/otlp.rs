//! Sends a span for each sampled request to an OpenTelemetry collector, over gRPC.

use std::time::{Duration, SystemTime};

use http::HeaderMap;
use prost::Message;
use tokio::sync::mpsc;
use wherry_auth::User;
use wherry_auth::user::MASTERS;
use wherry_transport::grpc::{Channel, Endpoint};

use crate::context::RequestContext;

const EXPORT: &str = "/opentelemetry.proto.collector.trace.v1.TraceService/Export";
const MOST_QUEUED: usize = 2048;
const BATCH_WAIT: Duration = Duration::from_secs(1);
const TIMEOUT: Duration = Duration::from_secs(10);
const SERVER_SPAN: i32 = 2;

#[derive(Message)]
struct Export {
    #[prost(message, optional, tag = 1)]
    only: Option<ResourceSpans>,
}

#[derive(Message)]
struct ResourceSpans {
    #[prost(message, optional, tag = 1)]
    resource: Option<Resource>,
    #[prost(message, optional, tag = 2)]
    scope: Option<ScopeSpans>,
}

#[derive(Message)]
struct Resource {
    #[prost(message, repeated, tag = 1)]
    attributes: Vec<Attribute>,
}

#[derive(Message)]
struct ScopeSpans {
    #[prost(message, repeated, tag = 2)]
    spans: Vec<Span>,
}

#[derive(Message)]
pub(crate) struct Span {
    #[prost(bytes, tag = 1)]
    trace_id: Vec<u8>,
    #[prost(bytes, tag = 2)]
    id: Vec<u8>,
    #[prost(bytes, tag = 4)]
    parent_id: Vec<u8>,
    #[prost(string, tag = 5)]
    name: String,
    #[prost(int32, tag = 6)]
    kind: i32,
    #[prost(fixed64, tag = 7)]
    start_nanos: u64,
    #[prost(fixed64, tag = 8)]
    end_nanos: u64,
    #[prost(message, repeated, tag = 9)]
    attributes: Vec<Attribute>,
}

#[derive(Message)]
struct Attribute {
    #[prost(string, tag = 1)]
    key: String,
    #[prost(message, optional, tag = 2)]
    value: Option<AnyValue>,
}

#[derive(Message)]
struct AnyValue {
    #[prost(string, optional, tag = 1)]
    text: Option<String>,
    #[prost(int64, optional, tag = 3)]
    number: Option<i64>,
}

fn text(key: &str, text: &str) -> Attribute {
    Attribute { key: key.into(), value: Some(AnyValue { text: Some(text.into()), number: None }) }
}

fn number(key: &str, number: i64) -> Attribute {
    Attribute { key: key.into(), value: Some(AnyValue { text: None, number: Some(number) }) }
}

pub struct Tracer {
    per_million: u32,
    queue: mpsc::Sender<Span>,
}

impl Tracer {
    pub fn start(collector: Endpoint, per_million: u32) -> Tracer {
        let (queue, spans) = mpsc::channel(MOST_QUEUED);
        tokio::spawn(deliver(Channel::new(collector), spans));
        Tracer { per_million, queue }
    }

    /// Only a privileged user's `traceparent` is followed, so that nobody else can flood the collector.
    pub(crate) fn sample(&self, headers: &HeaderMap, user: &User) -> Option<Box<Span>> {
        let parent = headers.get("traceparent").filter(|_| user.is_in(MASTERS) || user.is_in("system:monitoring"));
        let (trace_id, parent_id, is_sampled) = match parent.and_then(|parent| read_parent(parent.to_str().ok()?)) {
            Some((trace, span, flags)) => (trace, span.to_be_bytes().into(), flags & 1 == 1),
            None => (fastrand::u128(1..), Vec::new(), fastrand::u32(..1_000_000) < self.per_million),
        };
        let id = fastrand::u64(1..).to_be_bytes();
        is_sampled.then(|| {
            Box::new(Span { trace_id: trace_id.to_be_bytes().into(), id: id.into(), parent_id, ..Span::default() })
        })
    }

    /// A span that finds the queue full is dropped.
    pub(crate) fn export(&self, span: Span, context: &RequestContext, taken: Duration, steps: &super::Steps) {
        let end = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
        let [verb, _, _, resource, subresource, ..] = context.labels.values();
        let mut attributes = vec![
            text("url.path", context.uri.path()),
            text("client.address", &context.peer.address().ip().to_string()),
            text("audit-id", context.id.to_str().unwrap_or_default()),
            number("http.response.status_code", context.code.into()),
        ];
        attributes.extend(
            steps.iter().map(|(name, taken)| number(&format!("step.{name}.microseconds"), taken.as_micros() as i64)),
        );
        let _ = self.queue.try_send(Span {
            name: format!("{verb} {resource} {subresource}").split_whitespace().collect::<Vec<_>>().join(" "),
            kind: SERVER_SPAN,
            start_nanos: end.saturating_sub(taken).as_nanos() as u64,
            end_nanos: end.as_nanos() as u64,
            attributes,
            ..span
        });
    }
}

/// `VERSION-TRACE-SPAN-FLAGS`, all in hex.
fn read_parent(header: &str) -> Option<(u128, u64, u8)> {
    let ["00", trace, span, flags] = Vec::from_iter(header.split('-'))[..] else { return None };
    let trace = u128::from_str_radix(trace, 16).ok().filter(|trace| *trace != 0)?;
    Some((trace, u64::from_str_radix(span, 16).ok()?, u8::from_str_radix(flags, 16).ok()?))
}

async fn deliver(collector: Channel, mut queue: mpsc::Receiver<Span>) {
    let mut spans = Vec::new();
    let mut was_failing = false;
    while queue.recv_many(&mut spans, MOST_QUEUED).await > 0 {
        let resource = Some(Resource { attributes: vec![text("service.name", "apiserver")] });
        let scope = Some(ScopeSpans { spans: std::mem::take(&mut spans) });
        let sent = collector
            .call(EXPORT, &Export { only: Some(ResourceSpans { resource, scope }) }.encode_to_vec(), TIMEOUT)
            .await;
        if let (Err(cause), false) = (&sent, std::mem::replace(&mut was_failing, sent.is_err())) {
            tracing::warn!(cause = ?cause, "cannot export traces");
        }
        tokio::time::sleep(BATCH_WAIT).await;
    }
}
