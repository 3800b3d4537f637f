//! What every request passes on its way to a route.

use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::time::Duration;

use futures_util::FutureExt;
use http::header::{CACHE_CONTROL, HeaderValue};
use http::request::Parts;
use hyper::body::Incoming;
use wherry_auth::User;
use wherry_object::{Reason, Status, time};
use wherry_registry::Notes;
use wherry_registry::options::Query;

use crate::negotiate::Wanted;
use crate::request_info::RequestInfo;
use crate::unstoppable::Unstoppable;
use crate::{Request, Response, Server, respond};

/// A request whose user is known and allowed.
pub(crate) struct Exchange<'a> {
    pub head: &'a Parts,
    pub info: &'a RequestInfo<'a>,
    pub query: &'a Query<'a>,
    pub user: &'a User,
    pub notes: &'a Notes,
}

impl Server {
    /// Answers a request. `certified` is the user whom the connection's client certificate names.
    pub async fn handle(self: Arc<Self>, request: Request, certified: Option<Arc<User>>) -> Response {
        let (limit, is_read) = (self.time_limit(&request), request.method().is_safe());
        let work = AssertUnwindSafe(self.filter(request, certified)).catch_unwind().boxed();
        let work = if is_read { work.left_future() } else { Unstoppable::new(work).right_future() };
        let failure = match tokio::time::timeout(limit, work).await {
            Ok(Ok(response)) => return response,
            Ok(Err(_)) => Status::internal("the server panicked; its log has the cause"),
            Err(_) => Status::timeout("request did not complete within the allotted timeout", 0),
        };
        respond::failure(&failure, Wanted::default())
    }

    /// A client may ask for less time. For a watch, this limits only how long it takes to begin.
    fn time_limit(&self, request: &Request) -> Duration {
        let asked =
            request.uri().query().and_then(|query| query.split('&').find_map(|pair| pair.strip_prefix("timeout=")));
        let asked = asked.and_then(|text| Duration::try_from(time::parse_duration(text).ok()?).ok());
        asked.filter(|limit| !limit.is_zero()).unwrap_or(Duration::MAX).min(self.config.request_timeout)
    }

    async fn filter(self: Arc<Self>, request: Request, certified: Option<Arc<User>>) -> Response {
        let (head, body) = request.into_parts();
        let query = Query(form_urlencoded::parse(head.uri.query().unwrap_or_default().as_bytes()).collect());
        let notes = Notes::default();
        let mut response = match self.admit_and_route(&head, &query, body, certified, &notes).await {
            Ok(response) => response,
            Err(status) => respond::failure(&status, Wanted::for_errors(&head, &query)),
        };
        response.headers_mut().entry(CACHE_CONTROL).or_insert(HeaderValue::from_static("no-cache, private"));
        respond::add_warnings(&mut response, notes.take_warnings());
        response
    }

    async fn admit_and_route(
        &self,
        head: &Parts,
        query: &Query<'_>,
        body: Incoming,
        certified: Option<Arc<User>>,
        notes: &Notes,
    ) -> Result<Response, Status> {
        let path = percent_encoding::percent_decode_str(head.uri.path()).decode_utf8_lossy();
        let info = RequestInfo::new(&head.method, &path, query);
        if !matches!(query.text("timeout"), "") {
            let invalid = |cause| {
                Status::new(Reason::BadRequest, format_args!("invalid timeout specified in the request URL - {cause}"))
            };
            time::parse_duration(query.text("timeout")).map_err(invalid)?;
        }
        let user = self.config.authenticator.authenticate(&head.headers, certified.as_ref()).await?;
        let user = self.impersonate(&head.headers, user).await?;
        self.registry().authorize(&info.attributes(&user, query)).await?;
        self.route(&Exchange { head, info: &info, query, user: &user, notes }, body).await
    }
}
