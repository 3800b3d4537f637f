//! Gathers what an HTTP/2 connection writes. Left alone, it spends a TLS record and a system call on every frame.

use std::io::{self, IoSlice};
use std::pin::{Pin, pin};
use std::sync::Arc;
use std::task::{Context, Poll, ready};

use parking_lot::Mutex;
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};

/// What TLS takes in one write.
const MOST_HELD: usize = 64 << 10;

/// A stream that sends only when it is full or shut down, or when [`Corked::drive`] has it do so.
pub(crate) struct Corked<S>(Arc<Mutex<Held<S>>>);

struct Held<S> {
    stream: S,
    bytes: Vec<u8>,
    sent: usize,
    needs_flush: bool,
}

impl<S> Clone for Corked<S> {
    fn clone(&self) -> Self {
        Corked(self.0.clone())
    }
}

impl<S: AsyncWrite + Unpin> Corked<S> {
    pub fn new(stream: S) -> Corked<S> {
        Corked(Arc::new(Mutex::new(Held { stream, bytes: Vec::new(), sent: 0, needs_flush: false })))
    }

    /// Runs the `connection` that writes to this stream, and sends what it has written whenever it has to wait. If
    /// `expects_more`, the tasks that are ready to run get one turn first.
    pub async fn drive<C: Future>(&self, connection: C, expects_more: impl Fn() -> bool) -> io::Result<C::Output> {
        let (mut connection, mut has_waited) = (pin!(connection), false);
        let turn = |context: &mut Context<'_>| {
            if let Poll::Ready(output) = connection.as_mut().poll(context) {
                return Poll::Ready(Ok(output));
            }
            let mut held = self.0.lock();
            if held.needs_flush && !has_waited && expects_more() {
                has_waited = true;
                context.waker().wake_by_ref();
            } else if held.needs_flush {
                ready!(held.poll_send_all(context))?;
                has_waited = false;
            }
            Poll::Pending
        };
        std::future::poll_fn(turn).await
    }
}

impl<S: AsyncWrite + Unpin> Held<S> {
    fn poll_send(&mut self, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        while self.sent < self.bytes.len() {
            match ready!(Pin::new(&mut self.stream).poll_write(context, &self.bytes[self.sent..]))? {
                0 => return Poll::Ready(Err(io::ErrorKind::WriteZero.into())),
                count => self.sent += count,
            }
        }
        // An idle connection holds no buffer.
        (self.bytes, self.sent) = Default::default();
        Poll::Ready(Ok(()))
    }

    fn poll_send_all(&mut self, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        ready!(self.poll_send(context))?;
        ready!(Pin::new(&mut self.stream).poll_flush(context))?;
        self.needs_flush = false;
        Poll::Ready(Ok(()))
    }
}

impl<S: AsyncRead + Unpin> AsyncRead for Corked<S> {
    fn poll_read(self: Pin<&mut Self>, context: &mut Context<'_>, buffer: &mut ReadBuf<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.0.lock().stream).poll_read(context, buffer)
    }
}

impl<S: AsyncWrite + Unpin> AsyncWrite for Corked<S> {
    fn poll_write(self: Pin<&mut Self>, context: &mut Context<'_>, bytes: &[u8]) -> Poll<io::Result<usize>> {
        self.poll_write_vectored(context, &[IoSlice::new(bytes)])
    }

    fn poll_write_vectored(
        self: Pin<&mut Self>,
        context: &mut Context<'_>,
        slices: &[IoSlice<'_>],
    ) -> Poll<io::Result<usize>> {
        let mut held = self.0.lock();
        if held.bytes.len() == MOST_HELD {
            ready!(held.poll_send(context))?;
        }
        let before = held.bytes.len();
        held.bytes.reserve_exact(MOST_HELD - before);
        for slice in slices {
            let room = MOST_HELD - held.bytes.len();
            held.bytes.extend_from_slice(&slice[..slice.len().min(room)]);
        }
        held.needs_flush = true;
        Poll::Ready(Ok(held.bytes.len() - before))
    }

    fn is_write_vectored(&self) -> bool {
        true
    }

    fn poll_flush(self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }

    fn poll_shutdown(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        let mut held = self.0.lock();
        ready!(held.poll_send_all(context))?;
        Pin::new(&mut held.stream).poll_shutdown(context)
    }
}

#[cfg(test)]
mod tests {
    use tokio::io::{AsyncReadExt, AsyncWriteExt};

    use super::*;

    #[tokio::test]
    async fn everything_arrives_in_order_through_a_narrow_pipe() {
        let (near, mut far) = tokio::io::duplex(1000);
        let (corked, message) = (Corked::new(near), Vec::from_iter((0..3 * MOST_HELD + 7).map(|at| (at % 251) as u8)));
        let mut stream = corked.clone();
        let converse = async {
            stream.write_all(&message).await.unwrap();
            // The answer comes only once the rest has been sent without a flush.
            stream.read_u8().await.unwrap()
        };
        let answer = async {
            let mut received = vec![0; message.len()];
            far.read_exact(&mut received).await.unwrap();
            far.write_u8(u8::from(received == message)).await.unwrap();
        };
        assert_eq!(tokio::join!(corked.drive(converse, || true), answer).0.unwrap(), 1);
    }
}
