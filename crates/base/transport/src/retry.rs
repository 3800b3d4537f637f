//! `Retry-After`, as client-go honours it.

use std::time::Duration;

use bytes::Bytes;
use http::header::RETRY_AFTER;
use http::{Request, Response, StatusCode};
use tokio::time::{Instant, sleep};

use crate::{CallError, Client};

const MOST_RETRIES: usize = 10;

/// How long a server that is busy or broken asks to be left alone. A date is not understood.
pub fn retry_after<B>(answer: &Response<B>) -> Option<Duration> {
    if !answer.status().is_server_error() && answer.status() != StatusCode::TOO_MANY_REQUESTS {
        return None;
    }
    answer.headers().get(RETRY_AFTER)?.to_str().ok()?.parse().ok().map(Duration::from_secs)
}

impl Client {
    /// Asks again as often as the server says to. Where the wait would outlast `timeout`, its refusal is the answer.
    pub(crate) async fn exchange_with_retries(
        &self,
        request: Request<Bytes>,
        limit: usize,
        timeout: Duration,
    ) -> Result<Response<Bytes>, CallError> {
        let began = Instant::now();
        let time_left = || timeout.saturating_sub(began.elapsed());
        for _ in 0..MOST_RETRIES {
            let answer = self.exchange(request.clone(), limit, time_left()).await?;
            match retry_after(&answer) {
                Some(pause) if pause < time_left() => sleep(pause).await,
                _ => return Ok(answer),
            }
        }
        self.exchange(request, limit, time_left()).await
    }
}
