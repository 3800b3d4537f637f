use std::pin::Pin;
use std::task::{Context, Poll, ready};

use futures_util::future::BoxFuture;

/// A future that goes on as a task of its own if it is dropped early. Until then it costs no task.
pub(crate) struct Unstoppable<T: Send + 'static>(Option<BoxFuture<'static, T>>);

impl<T: Send> Unstoppable<T> {
    pub fn new(work: BoxFuture<'static, T>) -> Self {
        Unstoppable(Some(work))
    }
}

impl<T: Send> Future for Unstoppable<T> {
    type Output = T;

    fn poll(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<T> {
        let Some(work) = &mut self.0 else { return Poll::Pending };
        let output = ready!(work.as_mut().poll(context));
        self.0 = None;
        Poll::Ready(output)
    }
}

impl<T: Send> Drop for Unstoppable<T> {
    fn drop(&mut self) {
        if let Some(work) = self.0.take()
            && let Ok(runtime) = tokio::runtime::Handle::try_current()
        {
            runtime.spawn(work);
        }
    }
}
