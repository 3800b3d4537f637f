//! A request's body, and what becomes of the part that nobody reads.

use std::pin::Pin;
use std::task::{Context, Poll, ready};
use std::time::Duration;

use bytes::Bytes;
use http::header::EXPECT;
use http::{Request, Version};
use http_body_util::BodyExt;
use hyper::body::{Body, Frame, SizeHint};
use tokio::sync::oneshot;
use tokio::time::timeout;

/// Above the largest body that the API takes.
const MOST_DISCARDED_BYTES: usize = 4 << 20;
const DISCARD_TIME: Duration = Duration::from_secs(1);

/// If it is dropped early, its rest is read and thrown away. Otherwise HTTP/1.1 would lose the connection, and on
/// HTTP/2 the stream would be reset and curl would lose the answer.
pub struct Incoming {
    /// None once it has ended.
    body: Option<hyper::body::Incoming>,
    /// The client sends nothing until the first read tells it to.
    awaits_continue: bool,
    leftover: Option<oneshot::Sender<Option<hyper::body::Incoming>>>,
}

/// Gets the unread rest of an HTTP/1.1 request, or `None` if the client has not been asked for it.
pub(crate) struct Leftover(oneshot::Receiver<Option<hyper::body::Incoming>>);

impl Incoming {
    pub(crate) fn wrap(request: Request<hyper::body::Incoming>) -> (Request<Incoming>, Option<Leftover>) {
        let is_serial = request.version() < Version::HTTP_2 && !request.body().is_end_stream();
        let awaits_continue = is_serial && request.headers().contains_key(EXPECT);
        let (leftover, receiver) = is_serial.then(oneshot::channel).unzip();
        (request.map(|body| Incoming { body: Some(body), awaits_continue, leftover }), receiver.map(Leftover))
    }
}

impl Body for Incoming {
    type Data = Bytes;
    type Error = hyper::Error;

    fn poll_frame(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Option<hyper::Result<Frame<Bytes>>>> {
        self.awaits_continue = false;
        let Some(body) = &mut self.body else { return Poll::Ready(None) };
        let frame = ready!(Pin::new(body).poll_frame(context));
        if frame.is_none() {
            self.body = None;
        }
        Poll::Ready(frame)
    }

    fn is_end_stream(&self) -> bool {
        self.body.as_ref().is_none_or(Body::is_end_stream)
    }

    fn size_hint(&self) -> SizeHint {
        self.body.as_ref().map_or(SizeHint::with_exact(0), Body::size_hint)
    }
}

impl Drop for Incoming {
    fn drop(&mut self) {
        let Some(body) = self.body.take().filter(|body| !body.is_end_stream()) else { return };
        let rest = (!self.awaits_continue).then_some(body);
        let unclaimed = match self.leftover.take() {
            Some(leftover) => leftover.send(rest).err().flatten(),
            None => rest,
        };
        if let Some(body) = unclaimed {
            discard_later(body);
        }
    }
}

impl Leftover {
    /// Whether the connection can carry another request. If not, the answer has to say so.
    pub async fn clear(mut self) -> bool {
        match self.0.try_recv() {
            Err(_) => true,
            Ok(None) => false,
            Ok(Some(mut body)) => {
                let has_ended = discard(&mut body).await;
                if !has_ended {
                    // To close while the client is sending would reset the connection before the answer is seen.
                    discard_later(body);
                }
                has_ended
            }
        }
    }
}

fn discard_later(mut body: hyper::body::Incoming) {
    if let Ok(runtime) = tokio::runtime::Handle::try_current() {
        runtime.spawn(async move { discard(&mut body).await });
    }
}

/// Whether the body ended within the limits.
async fn discard(body: &mut hyper::body::Incoming) -> bool {
    let read_all = async {
        let mut bytes = 0;
        while bytes <= MOST_DISCARDED_BYTES {
            match body.frame().await {
                Some(Ok(frame)) => bytes += frame.data_ref().map_or(0, Bytes::len),
                Some(Err(_)) => return false,
                None => return true,
            }
        }
        false
    };
    timeout(DISCARD_TIME, read_all).await.unwrap_or(false)
}
