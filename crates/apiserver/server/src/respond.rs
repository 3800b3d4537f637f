//! Responses and their headers.

use std::io::Write;

use bytes::Bytes;
use flate2::Compression;
use flate2::write::GzEncoder;
use futures_util::stream::{self, StreamExt};
use http::header::{
    CONTENT_ENCODING, CONTENT_TYPE, ETAG, IF_NONE_MATCH, RETRY_AFTER, VARY, WARNING, X_CONTENT_TYPE_OPTIONS,
};
use http::request::Parts;
use http::{HeaderName, HeaderValue, StatusCode};
use wherry_object::{Reason, Status, Value, gofmt};
use wherry_proxy::Relayed;

use crate::negotiate::{Wanted, header, media_type};
use crate::{Body, Response, encode};

/// Smaller answers are not worth compressing.
pub(crate) const GZIP_THRESHOLD: usize = 128 * 1024;

/// Past this many characters in all, warnings are cut short, and those that still do not fit are left out.
const WARNINGS_LENGTH: usize = 4096;
const CUT_WARNING_LENGTH: usize = 256;
const USUAL_HEADERS: usize = 8;

pub(crate) fn with_body(code: u16, content_type: &'static str, body: Body) -> Response {
    let mut response = Response::new(body);
    *response.status_mut() = StatusCode::from_u16(code).unwrap_or(StatusCode::INTERNAL_SERVER_ERROR);
    response.headers_mut().reserve(USUAL_HEADERS);
    response.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static(content_type));
    response
}

pub(crate) fn bytes(code: u16, content_type: &'static str, body: impl Into<Bytes>) -> Response {
    with_body(code, content_type, Body::Whole(body.into()))
}

pub(crate) fn text(code: u16, text: impl Into<String>) -> Response {
    let mut response = bytes(code, "text/plain; charset=utf-8", text.into());
    set_header(&mut response, X_CONTENT_TYPE_OPTIONS, "nosniff");
    response
}

pub(crate) fn set_header(response: &mut Response, name: HeaderName, value: &str) {
    if let Ok(value) = HeaderValue::from_str(value) {
        response.headers_mut().append(name, value);
    }
}

pub(crate) fn page_not_found() -> Response {
    text(404, "404 page not found\n")
}

pub(crate) fn method_not_allowed() -> Status {
    Status::new(Reason::MethodNotAllowed, "the server does not allow this method on the requested resource")
        .retry_after(0)
}

pub(crate) fn timed_out() -> Status {
    wherry_budget::Exhausted::Deadline.into()
}

pub(crate) fn retry_later(message: &str, seconds: u32) -> Response {
    let mut response = text(429, message);
    response.headers_mut().insert(RETRY_AFTER, seconds.into());
    response
}

pub(crate) fn relayed(relayed: Relayed) -> Response {
    match relayed {
        Relayed::Answer(answer) => answer.map(Body::Relayed),
        Relayed::Upgraded(answer, tunnel) => answer.map(|()| Body::Tunnel(tunnel)),
    }
}

pub(crate) fn unreachable(cause: String) -> Status {
    Status::new(Reason::ServiceUnavailable, format_args!("error trying to reach service: {cause}"))
}

/// A `Status` or a discovery document.
pub(crate) fn document(code: u16, document: &Value, wanted: Wanted) -> Response {
    bytes(code, media_type(wanted.format), encode::document(document, wanted))
}

/// An error about a Secret may quote what was sent, so only its reason and fields are told.
pub(crate) fn log_failure(status: &Status, resource: &str, audit_id: &HeaderValue) {
    let fields = || status.details.iter().flat_map(|details| &details.causes).map(|cause| &cause.field);
    tracing::debug!(
        code = status.code,
        reason = ?status.reason.as_str(),
        resource = ?resource,
        cause = ?if resource == "secrets" { gofmt::join(fields(), ", ").to_string() } else { status.message.to_string() },
        audit_id = audit_id.to_str().ok(),
        "a request failed"
    );
}

pub(crate) fn failure(status: &Status, wanted: Wanted) -> Response {
    let mut response = document(status.code, &status.to_value(), wanted);
    if let Some(details) = status.details.as_ref().filter(|details| details.retry_after_seconds > 0) {
        response.headers_mut().insert(RETRY_AFTER, details.retry_after_seconds.into());
    }
    response
}

/// Tags an answer, and drops its body if the client has it already.
pub(crate) fn tagged(head: &Parts, mut response: Response, hash: &str) -> Response {
    let tag = format!("\"{hash}\"");
    set_header(&mut response, ETAG, &tag);
    set_header(&mut response, VARY, "Accept");
    if header(head, IF_NONE_MATCH) == tag {
        *response.status_mut() = StatusCode::NOT_MODIFIED;
        *response.body_mut() = Body::Whole(Bytes::new());
    }
    response
}

/// Compresses a body that is large or streamed.
pub(crate) fn compressed(response: Response) -> Response {
    let (head, body) = response.into_parts();
    let chunks = match body {
        Body::Whole(bytes) if bytes.len() > GZIP_THRESHOLD => stream::iter([Ok(bytes)]).boxed(),
        Body::Stream(chunks) => chunks,
        other => return Response::from_parts(head, other),
    };
    let start = Some((chunks, GzEncoder::new(Vec::new(), Compression::fast())));
    let packed = stream::unfold(start, |state| async {
        let (mut chunks, mut encoder) = state?;
        while let Some(chunk) = chunks.next().await {
            wherry_budget::expect_bytes(chunk.as_ref().map_or(0, |chunk| chunk.len() / 4));
            if let Err(status) = chunk.and_then(|chunk| encoder.write_all(&chunk).map_err(Status::internal)) {
                return Some((Err(status), None));
            }
            if !encoder.get_ref().is_empty() {
                return Some((Ok(Bytes::from(std::mem::take(encoder.get_mut()))), Some((chunks, encoder))));
            }
        }
        Some((encoder.finish().map(Bytes::from).map_err(Status::internal), None))
    });
    let mut response = Response::from_parts(head, Body::Stream(packed.boxed()));
    set_header(&mut response, CONTENT_ENCODING, "gzip");
    set_header(&mut response, VARY, "Accept-Encoding");
    response
}

pub(crate) fn add_warnings(response: &mut Response, warnings: Vec<String>) {
    let is_too_much = warnings.iter().map(|warning| warning.chars().count()).sum::<usize>() > WARNINGS_LENGTH;
    let mut written = 0;
    for warning in warnings {
        if written >= WARNINGS_LENGTH {
            break;
        }
        let mut quoted = String::from("299 - \"");
        for letter in warning.chars().take(if is_too_much { CUT_WARNING_LENGTH } else { usize::MAX }) {
            quoted.extend(matches!(letter, '"' | '\\').then_some('\\'));
            quoted.push(if letter.is_control() { ' ' } else { letter });
            written += 1;
        }
        if let Ok(value) = HeaderValue::from_bytes((quoted + "\"").as_bytes()) {
            response.headers_mut().append(WARNING, value);
        }
    }
}
