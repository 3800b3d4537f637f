//! Stopping in order, and sending clients elsewhere.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::Duration;

use tokio::sync::watch;
use tokio::time::{sleep, timeout};
use wherry_transport::Peer;

use crate::{Request, Response, Server, respond};

const POLL_PERIOD: Duration = Duration::from_millis(5);
const PROBES: [&str; 4] = ["/readyz", "/livez", "/healthz", "/metrics"];

#[derive(Clone, Copy, Debug, Default)]
pub struct ShutdownPlan {
    /// How long requests are still served while `/readyz` fails.
    pub delay: Duration,
    /// Watches end at random moments within this, so that their clients do not all reconnect at once.
    pub watch_grace: Duration,
    /// Whether the server goes on listening, and answers 429, until its last requests are done.
    pub sends_retry_after: bool,
}

#[derive(Clone, Copy, Default, PartialEq, PartialOrd)]
pub(crate) enum Phase {
    #[default]
    Serving,
    Unready,
    Draining,
}

/// How a request is counted and limited.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Sort {
    Read,
    Write,
    Watch,
    /// A log, a remote command or a proxy.
    Stream,
}

impl Sort {
    pub fn is_long(self) -> bool {
        matches!(self, Sort::Watch | Sort::Stream)
    }
}

#[derive(Default)]
pub(crate) struct Lifetime {
    pub phase: watch::Sender<Phase>,
    /// By sort.
    open: [AtomicUsize; 4],
}

impl Lifetime {
    pub fn enter(&self, sort: Sort) {
        self.open[sort as usize].fetch_add(1, Relaxed);
    }

    pub fn leave(&self, sort: Sort) {
        self.open[sort as usize].fetch_sub(1, Relaxed);
    }

    pub fn open(&self, sort: Sort) -> usize {
        self.open[sort as usize].load(Relaxed)
    }
}

impl Server {
    /// Fails `/readyz`, and after the delay ends the watches. Returns when the listener may close.
    pub async fn begin_shutdown(&self) {
        let plan = self.operations().shutdown;
        self.lifetime.phase.send_replace(Phase::Unready);
        if !plan.delay.is_zero() {
            tracing::info!("no longer ready; stopping in {:?}", plan.delay);
            sleep(plan.delay).await;
        }
        self.lifetime.phase.send_replace(Phase::Draining);
        if plan.sends_retry_after {
            self.drain().await;
        }
    }

    /// Returns when the requests that were under way have been answered and audited.
    pub async fn finish_shutdown(&self) {
        self.drain().await;
        if let Some(auditor) = &self.operations().auditor {
            auditor.flush().await;
        }
    }

    /// Watches and streams are left to the listener's own grace.
    async fn drain(&self) {
        let all_done = async {
            while self.lifetime.open(Sort::Read) + self.lifetime.open(Sort::Write) > 0 {
                sleep(POLL_PERIOD).await;
            }
        };
        let _ = timeout(self.config.request_timeout, all_done).await;
    }

    /// Resolves when a watch should end for the shutdown's sake.
    pub(crate) fn end_of_watch(&self) -> impl Future<Output = ()> + use<> {
        let (mut phase, grace) = (self.lifetime.phase.subscribe(), self.operations().shutdown.watch_grace);
        async move {
            let _ = phase.wait_for(|phase| *phase == Phase::Draining).await;
            if !grace.is_zero() {
                Box::pin(sleep(grace.mul_f64(fastrand::f64()))).await;
            }
        }
    }

    /// The answer for a request that comes too late. Now and then, any client is asked to reconnect.
    pub(crate) fn turn_away(&self, request: &Request, peer: &Peer) -> Option<Response> {
        let operations = self.operations();
        let is_late = operations.shutdown.sends_retry_after
            && *self.lifetime.phase.borrow() == Phase::Draining
            && !PROBES.iter().any(|probe| request.uri().path().starts_with(probe));
        let is_drawn = operations.goaway_chance > 0.0 && fastrand::f64() < operations.goaway_chance;
        if is_late || is_drawn && request.version() == http::Version::HTTP_2 {
            peer.dismiss();
        }
        is_late.then(|| respond::retry_later("The apiserver is shutting down, please try again later.\n", 5))
    }
}
