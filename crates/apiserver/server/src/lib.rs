//! The API over HTTP: filters, negotiation, discovery, health and proxies. Knows no particular kind's rules.
//!
//! Invariant: nothing is routed before its user is authenticated and authorized.
//! Invariant: a write that has begun runs to its end, even if its client goes away or its time is up.
//! Invariant: a list or a watch is encoded in bounded chunks, as fast as its client reads.
//! Invariant: however a request ends, it is counted, audited and gives its seat back exactly once (`context.rs`).

mod aggregated;
mod authentication;
mod body;
mod browsers;
mod connect;
mod context;
mod discovery;
mod encode;
mod filters;
mod health;
mod impersonation;
mod negotiate;
mod openapi;
mod own_routes;
mod place;
mod request_body;
mod request_info;
mod resources;
mod respond;
mod routes;
mod shutdown;
mod streaming;
mod telemetry;
mod throttle;
mod unstoppable;
mod version;
mod watch;
mod watch_limit;
mod zpages;

use std::net::SocketAddr;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::BoxFuture;
use tokio::net::TcpListener;
use wherry_aggregation::Aggregator;
use wherry_audit::Auditor;
use wherry_auth::Authenticator;
use wherry_proxy::locate::Nodes;
use wherry_registry::Registry;
use wherry_transport::Settings;

pub use body::Body;
pub use browsers::Browsers;
pub use health::Check;
pub use own_routes::Previewer;
pub use shutdown::ShutdownPlan;
pub use telemetry::Tracer;
pub use throttle::Throttle;

pub type Request = http::Request<wherry_transport::Incoming>;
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
    pub operations: Operations,
}

/// What an operator adds around the API. By default all of it is off.
#[derive(Default)]
pub struct Operations {
    pub auditor: Option<Arc<Auditor>>,
    pub throttle: Throttle,
    pub browsers: Browsers,
    /// The share of HTTP/2 requests after which the client is asked to reconnect.
    pub goaway_chance: f64,
    pub never_compresses: bool,
    /// Each flag with its value, for `/flagz`.
    pub flags: Vec<(&'static str, String)>,
    pub started: wherry_object::time::Timestamp,
    pub nodes: Option<Nodes>,
    pub aggregator: Arc<Aggregator>,
    pub rejects_aggregated_redirects: bool,
    /// Besides the server's own.
    pub checks: Vec<Check>,
    pub shutdown: ShutdownPlan,
    pub tracer: Option<Tracer>,
    pub disabled_metrics: Vec<String>,
    /// Its size is reported as the store's.
    pub data_folder: Option<PathBuf>,
    /// Encrypts in a snapshot what is encrypted at rest.
    pub sealer: Option<Arc<dyn wherry_store::Sealer>>,
    pub surroundings: wherry_insight::Surroundings,
    pub previewer: Option<Previewer>,
    pub children: Option<own_routes::FirstChildren>,
}

pub struct Server {
    config: Config,
    discovery: discovery::Cache,
    openapi: openapi::Cache,
    open_watches: watch_limit::OpenWatches,
    lifetime: Arc<shutdown::Lifetime>,
    checks: Vec<Check>,
}

impl Server {
    pub fn new(mut config: Config) -> Arc<Server> {
        let lifetime = Arc::default();
        let checks = health::all_checks(&mut config, &lifetime);
        telemetry::note_start();
        Arc::new(Server {
            config,
            discovery: Default::default(),
            openapi: Default::default(),
            open_watches: Default::default(),
            lifetime,
            checks,
        })
    }

    /// Serves until `shutdown` resolves. Not generic, so that HTTP is compiled with this crate, for speed and not size.
    pub fn serve(
        self: Arc<Self>,
        listener: TcpListener,
        settings: Settings,
        shutdown: BoxFuture<'_, ()>,
    ) -> BoxFuture<'_, ()> {
        let handler = move |request, peer| Box::pin(self.clone().handle(request, peer));
        Box::pin(wherry_transport::serve(listener, settings, shutdown, handler))
    }

    fn has(&self, gate: wherry_release::Gate) -> bool {
        self.registry().release.has(gate)
    }

    fn registry(&self) -> &Registry {
        &self.config.registry
    }

    fn operations(&self) -> &Operations {
        &self.config.operations
    }
}
