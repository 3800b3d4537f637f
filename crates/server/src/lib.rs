//! The API over HTTP: filters, negotiation, discovery and health. Knows no particular kind's rules.
//!
//! Invariant: nothing is routed before its user is authenticated and authorized.
//! Invariant: a write that has begun runs to its end, even if its client goes away or its time is up.
//! Invariant: a list or a watch is encoded in bounded chunks, as fast as its client reads.

mod body;
mod discovery;
mod encode;
mod filters;
mod health;
mod impersonation;
mod negotiate;
mod openapi;
mod pacing;
mod request_info;
mod resources;
mod respond;
mod routes;
mod unstoppable;
mod version;
mod watch;

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use wherry_auth::Authenticator;
use wherry_registry::Registry;

pub use body::Body;
pub use version::KUBERNETES_VERSION;

pub type Request = http::Request<hyper::body::Incoming>;
pub type Response = http::Response<Body>;

pub struct Config {
    pub registry: Arc<Registry>,
    pub authenticator: Arc<Authenticator>,
    /// Where discovery tells clients that the server is.
    pub address: SocketAddr,
    /// The longest that a request other than a watch may take.
    pub request_timeout: Duration,
    /// A watch that sets no timeout lasts between this and twice this.
    pub min_watch_timeout: Duration,
}

pub struct Server {
    config: Config,
    discovery: discovery::Cache,
    openapi: openapi::Cache,
    pacer: Arc<pacing::Pacer>,
    stopping: tokio::sync::watch::Sender<bool>,
}

impl Server {
    pub fn new(config: Config) -> Arc<Server> {
        let stopping = tokio::sync::watch::Sender::new(false);
        let pacer = Arc::new(pacing::Pacer::new());
        Arc::new(Server { config, discovery: Default::default(), openapi: Default::default(), pacer, stopping })
    }

    /// Fails `/readyz` and ends every watch.
    pub fn begin_shutdown(&self) {
        self.stopping.send_replace(true);
    }

    fn registry(&self) -> &Registry {
        &self.config.registry
    }
}
