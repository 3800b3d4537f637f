//! The body of an answer.

use std::pin::Pin;
use std::task::{Context, Poll, ready};

use bytes::Bytes;
use futures_util::stream::StreamExt;
use hyper::body::{Frame, SizeHint};
use wherry_proxy::Tunnel;

use crate::context::RequestContext;
use crate::streaming::Chunks;

pub enum Body {
    Whole(Bytes),
    Stream(Chunks),
    /// Another server's. If it breaks off, so does this.
    Relayed(hyper::body::Incoming),
    /// No body, but what follows a switch of protocols.
    Tunnel(Tunnel),
    /// One whose request is not over until it has been sent.
    Accompanied(Box<(Body, RequestContext)>),
}

impl hyper::body::Body for Body {
    type Data = Bytes;
    type Error = Box<dyn std::error::Error + Send + Sync>;

    fn poll_frame(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Option<Result<Frame<Bytes>, Self::Error>>> {
        let chunk = match self.get_mut() {
            Body::Whole(bytes) => (!bytes.is_empty()).then(|| std::mem::take(bytes)),
            Body::Stream(chunks) => ready!(chunks.poll_next_unpin(context)).transpose()?,
            Body::Relayed(body) => return Pin::new(body).poll_frame(context).map_err(Into::into),
            Body::Tunnel(_) => None,
            Body::Accompanied(both) => {
                let frame = ready!(Pin::new(&mut both.0).poll_frame(context));
                both.1.sent += frame.iter().flatten().filter_map(Frame::data_ref).map(Bytes::len).sum::<usize>();
                return Poll::Ready(frame);
            }
        };
        Poll::Ready(chunk.map(|bytes| Ok(Frame::data(bytes))))
    }

    fn is_end_stream(&self) -> bool {
        matches!(self, Body::Whole(bytes) if bytes.is_empty())
    }

    fn size_hint(&self) -> SizeHint {
        match self {
            Body::Whole(bytes) => SizeHint::with_exact(bytes.len() as u64),
            _ => SizeHint::default(),
        }
    }
}
