//! What accompanies a request from its arrival until its last byte is sent. Dropping it settles the request's accounts.

use std::net::IpAddr;
use std::sync::Arc;
use std::time::Instant;

use bytes::Bytes;
use http::header::USER_AGENT;
use http::request::Parts;
use http::{HeaderValue, Uri};
use wherry_audit::{Origin, Record, Stage};
use wherry_auth::{Attributes, User};
use wherry_budget::Budget;
use wherry_object::time::Timestamp;
use wherry_registry::Notes;
use wherry_registry::options::Query;
use wherry_transport::Peer;

use crate::negotiate::header;
use crate::place::Place;
use crate::request_info::RequestInfo;
use crate::telemetry::{self, Labels, Span};
use crate::{Body, Response, Server, respond, streaming};

/// A request that is dropped before it has an answer has run out of time, or has lost its client.
const UNANSWERED: u16 = 504;

pub struct RequestContext {
    server: Arc<Server>,
    pub(crate) peer: Arc<Peer>,
    pub(crate) id: HeaderValue,
    pub(crate) uri: Uri,
    pub(crate) user_agent: Option<HeaderValue>,
    pub(crate) labels: Labels,
    pub(crate) began: Instant,
    pub(crate) deadline: Instant,
    pub(crate) budget: Budget,
    last_lap: Instant,
    pub(crate) notes: Notes,
    /// Absent until, and unless, the request is authenticated.
    pub(crate) requester: Option<Arc<User>>,
    pub(crate) record: Option<Box<Record>>,
    span: Option<Box<Span>>,
    pub(crate) place: Place,
    pub(crate) code: u16,
    pub(crate) sent: usize,
}

impl RequestContext {
    pub(crate) fn begin(
        server: &Arc<Server>,
        head: &Parts,
        info: &RequestInfo<'_>,
        query: &Query<'_>,
        peer: Arc<Peer>,
        id: HeaderValue,
        (deadline, budget): (Instant, Budget),
    ) -> RequestContext {
        let began = Instant::now();
        let labels = Labels::new(&server.registry().catalog, head, info, query);
        server.lifetime.enter(labels.sort);
        labels.count_open(1.0);
        RequestContext {
            server: server.clone(),
            peer,
            id,
            uri: head.uri.clone(),
            user_agent: head.headers.get(USER_AGENT).cloned(),
            labels,
            began,
            deadline,
            budget,
            last_lap: began,
            notes: Notes::default(),
            requester: None,
            record: None,
            span: None,
            place: Place::default(),
            code: UNANSWERED,
            sent: 0,
        }
    }

    /// Ends a step that began where the last one ended.
    pub(crate) fn lap(&mut self, step: &'static str) {
        let now = Instant::now();
        self.notes.spent(step, now - std::mem::replace(&mut self.last_lap, now));
    }

    /// Once the user is known, the audit policy and the tracer can say whether they want the request.
    pub(crate) fn identify(&mut self, head: &Parts, request: &Attributes<'_>, requester: &Arc<User>) {
        self.requester = Some(requester.clone());
        self.span = self.server.operations().tracer.as_ref().and_then(|tracer| tracer.sample(&head.headers, requester));
        self.begin_audit(head, request);
    }

    pub(crate) fn begin_audit(&mut self, head: &Parts, request: &Attributes<'_>) {
        let Some(auditor) = &self.server.operations().auditor else { return };
        let origin = || Origin {
            id: String::from_utf8_lossy(self.id.as_bytes()).into(),
            uri: self.path_and_query().into(),
            source_addresses: source_addresses(head, self.peer.address().ip().to_canonical()),
            user_agent: String::from_utf8_lossy(self.user_agent.as_ref().map_or(&[], HeaderValue::as_bytes)).into(),
            received: Timestamp::now() - self.began.elapsed(),
        };
        self.record = auditor.begin(request, origin).map(Box::new);
    }

    pub(crate) fn path_and_query(&self) -> &str {
        self.uri.path_and_query().map_or("", |it| it.as_str())
    }

    /// Adds the request's headers to its answer, and stays with the body for as long as that is being sent.
    pub(crate) async fn conclude(mut self, mut response: Response) -> Response {
        self.code = response.status().as_u16();
        self.last_lap = Instant::now();
        respond::add_warnings(&mut response, self.notes.take_warnings());
        self.place.add_headers(response.headers_mut());
        let is_whole = matches!(response.body(), Body::Whole(_));
        self.sent = hyper::body::Body::size_hint(response.body()).lower() as usize;
        if is_whole || self.labels.sort.is_long() {
            self.place.vacate();
        }
        if self.record.is_some() {
            Box::pin(self.audit_answer(is_whole)).await;
        }
        response.map(|body| match body {
            Body::Whole(bytes) => Body::Whole(bytes),
            Body::Tunnel(tunnel) => {
                tokio::spawn(async move {
                    tunnel.await;
                    drop(self);
                });
                Body::Whole(Bytes::new())
            }
            mut streamed => {
                if let Body::Stream(chunks) = streamed {
                    let patience = self.server.config.request_timeout;
                    streamed = Body::Stream(streaming::supervised(chunks, self.budget.tenant(), patience));
                }
                self.place.vacate_by(self.deadline);
                Body::Accompanied(Box::new((streamed, self)))
            }
        })
    }

    async fn audit_answer(&mut self, is_whole: bool) {
        let Some(record) = &self.record else { return };
        record.response_code(self.code);
        record.annotate(self.notes.take_annotations());
        // A request that fails to authenticate has this one event, as upstream.
        if self.labels.sort.is_long() || self.requester.is_none() {
            record.emit_and_wait(Stage::ResponseStarted).await;
        }
        if let Some(record) = self.record.take_if(|_| is_whole).filter(|_| self.requester.is_some()) {
            record.annotate(telemetry::latency_annotation(self.began.elapsed()));
            record.emit_and_wait(Stage::ResponseComplete).await;
        }
    }
}

impl Drop for RequestContext {
    fn drop(&mut self) {
        let has_panicked = std::thread::panicking();
        if has_panicked {
            self.code = 500;
        }
        if self.sent > 0 {
            self.lap("send the answer");
        }
        let taken = self.began.elapsed();
        let steps = self.notes.take_steps();
        if let Some(record) = &self.record {
            record.response_code(self.code);
            record.annotate(self.notes.take_annotations());
            record.annotate(telemetry::latency_annotation(taken).filter(|_| !self.labels.sort.is_long()));
            record.emit(if has_panicked { Stage::Panic } else { Stage::ResponseComplete });
        }
        self.labels.count_open(-1.0);
        self.labels.count_done(self.code, taken, &steps, self.sent);
        telemetry::log(self, taken, &steps);
        if let Some((tracer, span)) = self.server.operations().tracer.as_ref().zip(self.span.take()) {
            tracer.export(*span, self, taken, &steps);
        }
        self.server.lifetime.leave(self.labels.sort);
    }
}

/// What proxies claim, and last the address that the connection comes from.
fn source_addresses(head: &Parts, own: IpAddr) -> Vec<String> {
    let named =
        |name| header(head, http::HeaderName::from_static(name)).split(',').filter_map(|text| text.trim().parse().ok());
    let mut addresses: Vec<IpAddr> = named("x-forwarded-for").collect();
    addresses.extend(named("x-real-ip").next().filter(|real| !addresses.contains(real)));
    if addresses.last() != Some(&own) {
        addresses.push(own);
    }
    addresses.iter().map(ToString::to_string).collect()
}
