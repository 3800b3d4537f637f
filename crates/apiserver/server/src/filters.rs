//! What every request passes on its way to a route.

use std::future::poll_fn;
use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::time::{Duration, Instant};

use futures_util::FutureExt;
use http::header::{CACHE_CONTROL, HeaderName, HeaderValue, ORIGIN};
use http::request::Parts;
use wherry_audit::{Record, Stage};
use wherry_auth::{Attributes, User};
use wherry_budget::{Budget, Tenant};
use wherry_object::{Reason, Status, time};
use wherry_registry::options::Query;
use wherry_transport::{Incoming, Peer};

use crate::context::RequestContext;
use crate::negotiate::Wanted;
use crate::request_info::RequestInfo;
use crate::unstoppable::Unstoppable;
use crate::{Request, Response, Server, respond, telemetry};

const AUDIT_ID: HeaderName = HeaderName::from_static("audit-id");

/// A request whose user is known and allowed.
#[derive(Clone, Copy)]
pub(crate) struct Exchange<'a> {
    pub head: &'a Parts,
    pub info: &'a RequestInfo<'a>,
    pub query: &'a Query<'a>,
    pub user: &'a User,
    pub context: &'a RequestContext,
}

impl Exchange<'_> {
    pub fn audit(&self, note: impl FnOnce(&Record)) {
        self.context.record.as_deref().map(note);
    }
}

impl Server {
    pub(crate) async fn handle(self: Arc<Self>, request: Request, peer: Arc<Peer>) -> Response {
        let given = request.headers().get(AUDIT_ID).filter(|id| !id.is_empty()).cloned();
        let mut id = given.or_else(|| wherry_object::new_uid().as_str().try_into().ok()).unwrap_or(AUDIT_ID.into());
        // Each is sent once, and would only push other headers out of HTTP/2's compression table.
        id.set_sensitive(true);
        let browsers = &self.operations().browsers;
        let origin = browsers.allowed(request.headers().get(ORIGIN));
        let mut response = match self.turn_away(&request, &peer) {
            Some(refusal) => refusal,
            None if origin.is_some() && request.method() == http::Method::OPTIONS => respond::text(204, ""),
            None => self.clone().answer_in_time(request, peer, id.clone()).await,
        };
        browsers.add_headers(response.headers_mut(), origin);
        response.headers_mut().insert(AUDIT_ID, id);
        response.headers_mut().entry(CACHE_CONTROL).or_insert(HeaderValue::from_static("no-cache, private"));
        response
    }

    async fn answer_in_time(self: Arc<Self>, request: Request, peer: Arc<Peer>, id: HeaderValue) -> Response {
        let deadline = Instant::now() + self.time_limit(&request);
        let budget = Budget::until(deadline);
        let is_read = request.method().is_safe();
        let work = self.filter(request, peer, id, deadline, budget.clone()).boxed();
        let charged = budget.clone();
        let work = AssertUnwindSafe(async move { charged.run(work).await }).catch_unwind().boxed();
        let work = if is_read { work.left_future() } else { Unstoppable::new(work).right_future() };
        let expiry = async {
            tokio::time::sleep_until(deadline.into()).await;
            poll_fn(|_| budget.expire()).await
        };
        let failure = tokio::select! {
            biased;
            outcome = work => match outcome {
                Ok(response) => return response,
                Err(_) => Status::internal("the server panicked; its log has the cause"),
            },
            cause = expiry => cause.into(),
        };
        respond::failure(&failure, Wanted::default())
    }

    /// A client may ask for less time. For a watch or a stream, this limits only how long it takes to begin.
    fn time_limit(&self, request: &Request) -> Duration {
        let asked =
            request.uri().query().and_then(|query| query.split('&').find_map(|pair| pair.strip_prefix("timeout=")));
        let asked = asked.and_then(|text| Duration::try_from(time::parse_duration(text).ok()?).ok());
        asked.filter(|limit| !limit.is_zero()).unwrap_or(Duration::MAX).min(self.config.request_timeout)
    }

    async fn filter(
        self: Arc<Self>,
        request: Request,
        peer: Arc<Peer>,
        id: HeaderValue,
        deadline: Instant,
        budget: Budget,
    ) -> Response {
        let (head, body) = request.into_parts();
        let query = Query(form_urlencoded::parse(head.uri.query().unwrap_or_default().as_bytes()).collect());
        let path = percent_encoding::percent_decode_str(head.uri.path()).decode_utf8_lossy();
        let info = RequestInfo::new(&head.method, &path, &query);
        let mut context = RequestContext::begin(&self, &head, &info, &query, peer, id, (deadline, budget));
        let mut unread = Some(body);
        let response =
            self.admit_and_route(&head, &info, &query, &mut unread, &mut context).await.unwrap_or_else(|status| {
                let status = context.budget.exhausted().map_or(status, Status::from);
                if let Some(record) = &context.record {
                    record.response_status(&status.to_value());
                }
                respond::log_failure(&status, info.resource, &context.id);
                respond::failure(&status, Wanted::for_errors(&head, &query))
            });
        context.conclude(response).await
    }

    async fn admit_and_route(
        &self,
        head: &Parts,
        info: &RequestInfo<'_>,
        query: &Query<'_>,
        unread: &mut Option<Incoming>,
        context: &mut RequestContext,
    ) -> Result<Response, Status> {
        if !query.text("timeout").is_empty() {
            let invalid =
                |cause| Status::bad_request(format_args!("invalid timeout specified in the request URL - {cause}"));
            time::parse_duration(query.text("timeout")).map_err(invalid)?;
        }
        let Some(requester) = self.authenticate(head, info.path, context).await else {
            context.begin_audit(head, &info.attributes(&User::default(), query));
            return Err(Status::new(Reason::Unauthorized, "Unauthorized"));
        };
        context.identify(head, &info.attributes(&requester, query), &requester);
        if let Some(record) = &context.record
            && !Box::pin(record.emit_and_wait(Stage::RequestReceived)).await
        {
            return Err(Status::internal("failed to store audit event"));
        }
        let impersonated = self.impersonate(&head.headers, &info.attributes(&requester, query)).await?;
        if let (Some(record), Some(user)) = (&context.record, &impersonated) {
            record.impersonates(user);
        }
        let user = impersonated.as_ref().unwrap_or(&requester);
        let attributes = info.attributes(user, query);
        if !self.find_seat(&attributes, query, unread.as_ref().map(hyper::body::Body::size_hint), context).await {
            return Ok(respond::retry_later("Too many requests, please try again later.\n", 1));
        }
        self.authorize(&attributes, context).await?;
        if !crate::health::is_probe(info.path) {
            self.registry().confirm_access_is_known(&requester)?;
        }
        context.budget.assign(Tenant::new(&user.name, info.namespace)).await;
        let body = unread.take().ok_or_else(|| Status::internal("the request's body is gone"))?;
        if let Some(backend) = self.operations().aggregator.find(info.group, info.version) {
            // Waiting costs this server nothing, and a backend that hangs must not use up its seats.
            context.place.vacate();
            return Box::pin(self.serve_aggregated(&Exchange { head, info, query, user, context }, &backend, body))
                .await;
        }
        self.route(&Exchange { head, info, query, user, context }, body).await
    }

    async fn authorize(&self, attributes: &Attributes<'_>, context: &mut RequestContext) -> Result<(), Status> {
        let decision = self.registry().authorizer.authorize(attributes).await;
        context.lap("authorize");
        let (result, noted, reason) = match (decision.is_allowed(), decision.reason().error()) {
            (true, _) => ("allowed", Some("allow"), None),
            (false, None) => ("denied", Some("forbid"), None),
            (false, Some(_)) => ("error", None, Some("internal error")),
        };
        telemetry::AUTHORIZATIONS.with([result]).inc();
        if context.record.is_some() {
            if let Some(noted) = noted {
                context.notes.annotate("authorization.k8s.io/decision", noted);
            }
            context.notes.annotate(
                "authorization.k8s.io/reason",
                reason.map_or_else(|| decision.reason().to_string(), String::from),
            );
        }
        attributes.verdict(&decision)
    }
}
