//! Reads a request's body, within its limits of size and time.

use bytes::Bytes;
use http_body_util::{BodyExt, LengthLimitError, Limited};
use wherry_object::Status;
use wherry_transport::Incoming;

use crate::filters::Exchange;

const MAX_REQUEST_BYTES: usize = 3 * 1024 * 1024;

pub(crate) async fn read(exchange: &Exchange<'_>, body: Incoming) -> Result<Bytes, Status> {
    let began = std::time::Instant::now();
    // A write outlives its client, so the request's own timer would not end this.
    let collected =
        tokio::time::timeout_at(exchange.context.deadline.into(), Limited::new(body, MAX_REQUEST_BYTES).collect())
            .await;
    exchange.context.notes.spent("read the body", began.elapsed());
    match collected.map_err(|_| crate::respond::timed_out())? {
        Ok(collected) => Ok(collected.to_bytes()),
        Err(error) if error.is::<LengthLimitError>() => {
            Err(Status::too_large(format_args!("limit is {MAX_REQUEST_BYTES}")))
        }
        Err(error) => Err(Status::bad_request(format_args!("reading the request's body: {error}"))),
    }
}
