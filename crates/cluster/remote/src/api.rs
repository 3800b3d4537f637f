//! Requests and their answers, with the waits that a busy server asks for.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use http::header::{ACCEPT, CONTENT_TYPE, RETRY_AFTER};
use http::{Method, Request, Response, StatusCode};
use http_body_util::{BodyExt, Limited};
use hyper::body::Incoming;
use parking_lot::Mutex;
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use tokio::time::{sleep, timeout};
use wherry_access::User;
use wherry_access::user::MASTERS;
use wherry_cluster::{ApiResource, CacheScope, Caller, Origin};
use wherry_object::{Reason, Status, Str, Value, json};
use wherry_remote::Remote;

use crate::target::Target;

const JSON: &str = "application/json";
/// A little more than a server gives itself.
const LONGEST_CALL: Duration = Duration::from_secs(70);
const MAX_ANSWER_BYTES: usize = 1 << 30;
const MAX_RETRIES: usize = 10;
const LONGEST_RETRY_AFTER: u64 = 60;
const PAGE: usize = 500;

/// A server that cannot leave out the rest sends all.
pub(crate) fn accept(scope: &CacheScope, is_watch: bool) -> &'static str {
    match (scope.is_metadata_only, is_watch) {
        (false, _) => JSON,
        (_, true) => "application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1,application/json",
        (_, false) => "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1,application/json",
    }
}

#[derive(Clone)]
pub(crate) struct Call<'a> {
    pub method: Method,
    pub target: Target,
    accept: &'static str,
    pub content_type: &'static str,
    pub body: Bytes,
    impersonated: Option<&'a User>,
    origin: Origin,
    /// The resource, if any of the readers may ask for this.
    reads: Option<Str>,
}

impl<'a> Call<'a> {
    pub fn new(method: Method, target: Target) -> Call<'a> {
        Call {
            method,
            target,
            accept: JSON,
            content_type: JSON,
            body: Bytes::new(),
            impersonated: None,
            origin: Origin::default(),
            reads: None,
        }
    }

    pub fn with_body(self, body: &Value) -> Call<'a> {
        Call { body: json::to_vec(body).into(), ..self }
    }

    pub fn by(self, caller: &Caller<'a>) -> Call<'a> {
        let impersonated = (!caller.user.is_in(MASTERS)).then_some(caller.user);
        Call { impersonated, origin: caller.origin.clone(), ..self }
    }

    /// For what the cluster reads on nobody's behalf.
    pub fn reading(resource: &ApiResource, target: Target) -> Call<'a> {
        Call { reads: Some(resource.name.clone()), ..Call::new(Method::GET, target) }
    }

    pub fn accepting(self, accept: &'static str) -> Call<'a> {
        Call { accept, ..self }
    }

    fn request(&self) -> Result<Request<Bytes>, Status> {
        let mut request = Request::builder().method(self.method.clone()).uri(self.target.to_string());
        request = request.header(ACCEPT, self.accept).header(CONTENT_TYPE, self.content_type);
        if let Some(user) = self.impersonated {
            // A server would pass over an empty name, and take the request for this process's own.
            if user.name.trim().is_empty() {
                return Err(Status::bad_request("a user without a name cannot be impersonated"));
            }
            request = request.header("Impersonate-User", user.name.as_bytes());
            if !user.uid.is_empty() {
                request = request.header("Impersonate-Uid", user.uid.as_bytes());
            }
            // The server adds the groups that follow from a name, and nobody then needs the right to name them.
            let is_implied = User { groups: Vec::new(), ..user.clone() }.impersonated() == *user;
            for group in user.groups.iter().filter(|_| !is_implied) {
                request = request.header("Impersonate-Group", group.as_bytes());
            }
            let extra = |key: &str| format!("Impersonate-Extra-{}", utf8_percent_encode(key, NON_ALPHANUMERIC));
            for (key, values) in &user.extra {
                for value in values {
                    request = request.header(extra(key), value.as_bytes());
                }
            }
            if self.method != Method::GET && self.origin != Origin::default() {
                request = request.header(extra(Origin::EXTRA), json::to_vec(&self.origin.to_value()));
            }
        }
        request.body(self.body.clone()).map_err(Status::bad_request)
    }
}

#[derive(Clone)]
pub(crate) struct Api {
    remote: Remote,
    readers: Arc<[User]>,
    /// Who was last allowed to read each resource: 0 is the process itself, and the readers follow.
    last_readers: Arc<Mutex<HashMap<Str, usize>>>,
}

pub(crate) fn unavailable(cause: impl std::fmt::Display) -> Status {
    Status::new(Reason::ServiceUnavailable, format_args!("cannot reach the API server: {cause}"))
}

impl Api {
    pub fn new(remote: Remote, readers: Vec<User>) -> Api {
        Api { remote, readers: readers.into(), last_readers: Arc::default() }
    }

    pub fn has_readers(&self) -> bool {
        !self.readers.is_empty()
    }

    pub async fn call(&self, call: &Call<'_>) -> Result<Value, Status> {
        let body = read(self.open(call).await?).await?;
        json::parse(&body)
            .map_err(|cause| Status::internal(format_args!("the API server's answer is no JSON: {cause}")))
    }

    /// Returns with the head of a successful answer.
    pub async fn open(&self, call: &Call<'_>) -> Result<Response<Incoming>, Status> {
        let Some(resource) = call.reads.as_ref().filter(|_| self.has_readers()) else {
            return self.send(call).await;
        };
        let first = self.last_readers.lock().get(resource).copied().unwrap_or(0);
        let mut reader = first;
        loop {
            let impersonated = reader.checked_sub(1).and_then(|index| self.readers.get(index));
            let outcome = self.send(&Call { impersonated, ..call.clone() }).await;
            if !outcome.as_ref().is_err_and(|failure| failure.is(Reason::Forbidden)) {
                self.last_readers.lock().insert(resource.clone(), reader);
                return outcome;
            }
            reader = (reader + 1) % (self.readers.len() + 1);
            if reader == first {
                return outcome;
            }
        }
    }

    async fn send(&self, call: &Call<'_>) -> Result<Response<Incoming>, Status> {
        let mut retries = 0;
        loop {
            let sent = timeout(LONGEST_CALL, self.remote.send(call.request()?)).await;
            let answer = sent.map_err(unavailable)?.map_err(unavailable)?;
            let code = answer.status();
            if code.is_success() {
                return Ok(answer);
            }
            match pause_before_retry(&answer, retries) {
                Some(pause) => sleep(pause).await,
                None => return Err(failure(code, &read(answer).await?)),
            }
            retries += 1;
        }
    }

    /// Hands over each object of a list, and returns the list's `resourceVersion`.
    pub async fn each_page(
        &self,
        resource: &ApiResource,
        call: Call<'_>,
        mut each: impl FnMut(Value) + Send,
    ) -> Result<String, Status> {
        let mut metadata = self.page(resource, &call, PAGE, "", &mut each).await?;
        while !metadata["continue"].is_zero() {
            wherry_budget::checkpoint()?;
            metadata = self.page(resource, &call, PAGE, metadata["continue"].text(), &mut each).await?;
        }
        Ok(metadata["resourceVersion"].text().into())
    }

    /// Returns the list's metadata.
    pub async fn page(
        &self,
        resource: &ApiResource,
        call: &Call<'_>,
        limit: usize,
        token: &str,
        each: &mut (dyn FnMut(Value) + Send),
    ) -> Result<Value, Status> {
        let target = call.target.clone().with("limit", limit).with("continue", token);
        let list = self.call(&Call { target, ..call.clone() }).await?;
        for object in list["items"].items() {
            each(labelled(resource, object.clone()));
        }
        Ok(list.metadata().clone())
    }
}

/// The items of a list may lack their kind, and metadata alone comes under a kind of its own.
pub(crate) fn labelled(resource: &ApiResource, mut object: Value) -> Value {
    object.set("apiVersion", &resource.api_version);
    object.set("kind", &resource.kind);
    object
}

fn pause_before_retry(answer: &Response<Incoming>, retries: usize) -> Option<Duration> {
    let code = answer.status();
    // The credentials are read again for each request, and may just have been rotated.
    if code == StatusCode::UNAUTHORIZED {
        return (retries == 0).then_some(Duration::ZERO);
    }
    let seconds: u64 = answer.headers().get(RETRY_AFTER)?.to_str().ok()?.parse().ok()?;
    // After another error, a write may have been made all the same.
    let is_untouched = matches!(code, StatusCode::TOO_MANY_REQUESTS | StatusCode::SERVICE_UNAVAILABLE);
    (is_untouched && retries < MAX_RETRIES).then(|| Duration::from_secs(seconds.min(LONGEST_RETRY_AFTER)))
}

async fn read(answer: Response<Incoming>) -> Result<Bytes, Status> {
    let body = timeout(LONGEST_CALL, Limited::new(answer.into_body(), MAX_ANSWER_BYTES).collect()).await;
    Ok(body.map_err(unavailable)?.map_err(unavailable)?.to_bytes())
}

/// A path that nothing serves, or a proxy in between, answers in plain text.
fn failure(code: StatusCode, body: &[u8]) -> Status {
    match json::parse(body) {
        Ok(status) if status.kind() == "Status" => Status::from_value(&status),
        _ if code == StatusCode::NOT_FOUND => Status::no_such_path(),
        _ => Status::unclassified(format_args!("the API server answered {code}")).with_code(code.as_u16()),
    }
}
