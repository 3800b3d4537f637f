//! The two listeners: reviews and health over TLS, and metrics and health in the clear.

use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use bytes::Bytes;
use http::header::CONTENT_TYPE;
use http::{HeaderValue, Method, Request, Response, StatusCode};
use http_body_util::{BodyExt, Full};
use hyper::body::Body;
use hyper::service::service_fn;
use hyper_util::rt::{TokioIo, TokioTimer};
use tokio::net::TcpListener;
use tokio::sync::{Semaphore, SemaphorePermit};
use wherry_object::{Status, Value, json, time, value};
use wherry_transport::Incoming;

use crate::health::Health;
use crate::registration::PROBE_PATH;
use crate::review::{self, Judge, Review};
use crate::routing::Routing;
use crate::shadow::{self, Shadow};

/// An API server takes objects of up to 3 MiB, and a review has two.
const MAX_BODY_BYTES: usize = 8 << 20;
/// A body of up to this size is always taken.
const SMALL_BODY_BYTES: usize = 256 << 10;
/// What the larger ones may hold together.
const SHARED_BODY_BYTES: usize = 64 << 20;
const USUAL_TIMEOUT: Duration = Duration::from_secs(10);
pub(crate) const LONGEST_TIMEOUT: Duration = Duration::from_secs(30);
const ACCEPT_PAUSE: Duration = Duration::from_millis(100);

type Answer = Response<Full<Bytes>>;

/// What there is once every policy is loaded.
pub(crate) struct Loaded {
    pub judge: Arc<Judge>,
    pub routing: Routing,
    pub shadow: Option<Arc<Shadow>>,
}

pub(crate) struct Server {
    pub health: Arc<Health>,
    pub loaded: OnceLock<Loaded>,
    room_for_bodies: Semaphore,
}

fn answer(code: StatusCode, content_type: &'static str, body: impl Into<Bytes>) -> Answer {
    let mut answer = Response::new(Full::new(body.into()));
    *answer.status_mut() = code;
    answer.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static(content_type));
    answer
}

fn text(code: StatusCode, body: impl Into<String>) -> Answer {
    answer(code, "text/plain; charset=utf-8", body.into())
}

/// The API server says how long it waits, rounded up to a second. The rest is for the way back.
fn patience(query: &str) -> Duration {
    let given = form_urlencoded::parse(query.as_bytes()).find(|(key, _)| key == "timeout");
    let given = given.and_then(|(_, text)| time::parse_duration(&text).ok()?.try_into().ok());
    let timeout: Duration = given.unwrap_or(USUAL_TIMEOUT).clamp(Duration::from_secs(1), LONGEST_TIMEOUT);
    timeout - (timeout / 4).min(Duration::from_secs(1))
}

impl Server {
    pub fn new() -> Server {
        Server { health: Arc::default(), loaded: OnceLock::new(), room_for_bodies: Semaphore::new(SHARED_BODY_BYTES) }
    }

    fn health(&self, path: &str) -> Option<Answer> {
        match path {
            "/health/liveness" => Some(text(StatusCode::OK, "ok\n")),
            "/health/readiness" if self.health.is_ready() => Some(text(StatusCode::OK, self.health.describe())),
            "/health/readiness" => Some(text(StatusCode::SERVICE_UNAVAILABLE, self.health.describe())),
            _ => None,
        }
    }

    pub async fn handle(self: Arc<Self>, request: Request<Incoming>) -> Answer {
        if let Some(health) = self.health(request.uri().path()) {
            return health;
        }
        match self.admit(request).await {
            Ok(review) => answer(StatusCode::OK, "application/json", json::to_vec(&review)),
            Err((code, cause)) => text(code, cause + "\n"),
        }
    }

    async fn admit(&self, request: Request<Incoming>) -> Result<Value, (StatusCode, String)> {
        let (head, body) = request.into_parts();
        let deadline = Instant::now() + patience(head.uri.query().unwrap_or_default());
        let path = head.uri.path();
        if head.method != Method::POST {
            return Err((StatusCode::METHOD_NOT_ALLOWED, "a review is sent with POST".into()));
        }
        if !head.headers.get(CONTENT_TYPE).is_some_and(|it| it.as_bytes().starts_with(b"application/json")) {
            return Err((StatusCode::UNSUPPORTED_MEDIA_TYPE, "a review is sent as application/json".into()));
        }
        let Some(loaded) = self.loaded.get() else {
            return Err((StatusCode::SERVICE_UNAVAILABLE, "this replica is still loading its policies".into()));
        };
        let read = tokio::time::timeout_at(deadline.into(), self.read(body)).await;
        let (body, _room) =
            read.map_err(|_| (StatusCode::REQUEST_TIMEOUT, "the body did not come in time".into()))??;
        let review = Review::parse(&body).map_err(|cause| (StatusCode::BAD_REQUEST, cause))?;
        let size = body.len();
        drop(body);
        if path.starts_with(PROBE_PATH) {
            return Ok(review.answer(review::refusing(Status::bad_request(path))));
        }
        if let Some(shadow) = &loaded.shadow {
            if path == shadow::PATH {
                shadow.compare_later(&review, size);
            }
            return Ok(review.answer(value!({"allowed": true})));
        }
        let route =
            loaded.routing.find(path).await.ok_or((StatusCode::NOT_FOUND, "no webhook has this path".into()))?;
        Ok(review.answer(loaded.judge.respond(&route, &review, deadline).await))
    }

    async fn read(&self, mut body: Incoming) -> Result<(Vec<u8>, Vec<SemaphorePermit<'_>>), (StatusCode, String)> {
        let too_large = || (StatusCode::PAYLOAD_TOO_LARGE, format!("a review may have {MAX_BODY_BYTES} bytes"));
        if body.size_hint().lower() > MAX_BODY_BYTES as u64 {
            return Err(too_large());
        }
        let (mut bytes, mut room) = (Vec::new(), Vec::new());
        while let Some(frame) = body.frame().await {
            let frame = frame.map_err(|cause| (StatusCode::BAD_REQUEST, format!("the body broke off: {cause}")))?;
            let Ok(data) = frame.into_data() else { continue };
            if bytes.len() + data.len() > MAX_BODY_BYTES {
                return Err(too_large());
            }
            bytes.extend_from_slice(&data);
            while bytes.len() > (room.len() + 1) * SMALL_BODY_BYTES {
                let more = self.room_for_bodies.try_acquire_many(SMALL_BODY_BYTES as u32);
                room.push(more.map_err(|_| (StatusCode::TOO_MANY_REQUESTS, "too many large reviews at once".into()))?);
            }
        }
        Ok((bytes, room))
    }

    pub async fn serve_metrics(self: Arc<Self>, listener: TcpListener) {
        loop {
            let Ok((stream, _)) = listener.accept().await else {
                tokio::time::sleep(ACCEPT_PAUSE).await;
                continue;
            };
            let server = self.clone();
            let service = service_fn(move |request: Request<_>| {
                let answer = match request.uri().path() {
                    "/metrics" => answer(StatusCode::OK, "text/plain; version=0.0.4", wherry_metrics::render(&[])),
                    path => server.health(path).unwrap_or_else(|| text(StatusCode::NOT_FOUND, "see /metrics\n")),
                };
                std::future::ready(Ok::<_, std::convert::Infallible>(answer))
            });
            let mut http = hyper::server::conn::http1::Builder::new();
            tokio::spawn(http.timer(TokioTimer::new()).serve_connection(TokioIo::new(stream), service));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_answer_is_due_before_the_timeout() {
        let millis = |query| patience(query).as_millis();
        assert_eq!(
            ["timeout=1s", "a=b&timeout=10s", "timeout=1h", "timeout=-3s", ""].map(millis),
            [750, 9000, 29000, 9000, 9000]
        );
    }
}
