//! Outgoing HTTP over kept-alive connections.

use std::error::Error;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use bytes::Bytes;
use futures_util::future::BoxFuture;
use http::{Request, Response};
use http_body_util::combinators::UnsyncBoxBody;
use http_body_util::{BodyExt, Full, Limited};
use hyper::body::Incoming;
use hyper_rustls::{FixedServerNameResolver, HttpsConnector, HttpsConnectorBuilder};
use hyper_util::client::legacy::connect::HttpConnector;
use hyper_util::rt::{TokioExecutor, TokioTimer};
use rustls::ClientConfig;
use rustls::pki_types::ServerName;

use crate::verifier::Verifier;
use crate::{ClientIdentity, crypto, pem};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(30);
const TCP_KEEPALIVE: Duration = Duration::from_secs(30);
/// An HTTP/2 connection that is silent for this long is pinged, and dropped after as long again.
const PING_PERIOD: Duration = Duration::from_secs(10);

pub type ClientBody = UnsyncBoxBody<Bytes, Box<dyn Error + Send + Sync>>;
type Pool = hyper_util::client::legacy::Client<HttpsConnector<HttpConnector>, ClientBody>;

pub fn whole_body(bytes: impl Into<Bytes>) -> ClientBody {
    Full::new(bytes.into()).map_err(Into::into).boxed_unsync()
}

/// Which servers are believed.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum Trust {
    #[default]
    System,
    /// Authorities in PEM.
    Bundle(Vec<u8>),
    Anyone,
}

impl Trust {
    /// An empty bundle stands for the system's.
    pub fn of_bundle(bundle: Vec<u8>) -> Trust {
        if bundle.is_empty() { Trust::System } else { Trust::Bundle(bundle) }
    }
}

#[derive(Clone, Debug, Default)]
pub struct ClientTls {
    pub trust: Trust,
    pub identity: Option<ClientIdentity>,
    /// The name that the server must have, if it is not the host that is dialled.
    pub server_name: Option<String>,
}

/// Builds nothing before its first request. It follows no redirect and uses no proxy.
pub struct Client {
    tls: ClientTls,
    connect_timeout: Duration,
    speaks_http2: bool,
    pool: OnceLock<Result<Pool, String>>,
}

impl Client {
    pub fn new(tls: ClientTls) -> Client {
        Client { tls, connect_timeout: CONNECT_TIMEOUT, speaks_http2: false, pool: OnceLock::new() }
    }

    pub fn with_connect_timeout(self, connect_timeout: Duration) -> Client {
        Client { connect_timeout, ..self }
    }

    /// In place of HTTP/1.1, and without asking the server.
    pub fn with_http2(self) -> Client {
        Client { speaks_http2: true, ..self }
    }

    /// Returns with the head of the answer. The caller bounds the wait.
    // Boxed, or each crate that calls it would compile its own HTTP client.
    pub fn send(&self, request: Request<ClientBody>) -> BoxFuture<'_, Result<Response<Incoming>, String>> {
        Box::pin(async move {
            let pool = self.pool.get_or_init(|| self.build()).as_ref()?;
            pool.request(request).await.map_err(|error| root_cause(&error))
        })
    }

    /// The whole answer, unless it is longer than `limit` or takes longer than `timeout`.
    pub async fn fetch(
        &self,
        request: Request<Bytes>,
        limit: usize,
        timeout: Duration,
    ) -> Result<Response<Bytes>, String> {
        let exchange = async {
            let (head, body) = self.send(request.map(whole_body)).await?.into_parts();
            let body = Limited::new(body, limit).collect().await.map_err(|error| root_cause(&*error))?;
            Ok(Response::from_parts(head, body.to_bytes()))
        };
        tokio::time::timeout(timeout, exchange).await.map_err(|_| "context deadline exceeded")?
    }

    fn build(&self) -> Result<Pool, String> {
        let verifier = match &self.tls.trust {
            Trust::Anyone => Verifier::accepting_anyone(),
            Trust::System => Verifier::new(rustls_native_certs::load_native_certs().certs)
                // A machine without authorities can still call over plain HTTP.
                .unwrap_or_else(|_| Verifier::accepting_nobody()),
            Trust::Bundle(bundle) => Verifier::new(
                pem::certificates(bundle).map_err(|error| format!("unable to load root certificates: {error}"))?,
            )?,
        };
        let tls = ClientConfig::builder_with_provider(crypto()).with_safe_default_protocol_versions();
        let tls = tls.map_err(|error| error.to_string())?.dangerous().with_custom_certificate_verifier(verifier);
        let mut tls = match self.tls.identity.clone() {
            Some(identity) => tls.with_client_cert_resolver(Arc::new(identity)),
            None => tls.with_no_client_auth(),
        };
        let mut tcp = HttpConnector::new();
        tcp.enforce_http(false);
        tcp.set_nodelay(true);
        tcp.set_keepalive(Some(TCP_KEEPALIVE));
        tcp.set_connect_timeout(Some(self.connect_timeout));
        let mut pool = hyper_util::client::legacy::Client::builder(TokioExecutor::new());
        pool.pool_timer(TokioTimer::new()).timer(TokioTimer::new());
        if self.speaks_http2 {
            tls.alpn_protocols = vec![b"h2".into()];
            pool.http2_only(true).http2_keep_alive_interval(PING_PERIOD).http2_keep_alive_timeout(PING_PERIOD);
            return Ok(pool.build((tcp, tls).into()));
        }
        let mut connector = HttpsConnectorBuilder::new().with_tls_config(tls).https_or_http();
        if let Some(name) = self.tls.server_name.clone() {
            let name = ServerName::try_from(name).map_err(|error| error.to_string())?;
            connector = connector.with_server_name_resolver(FixedServerNameResolver::new(name));
        }
        Ok(pool.http1_title_case_headers(true).build(connector.enable_http1().wrap_connector(tcp)))
    }
}

pub(crate) fn root_cause(error: &(dyn Error + 'static)) -> String {
    std::iter::successors(Some(error), |cause| (*cause).source()).last().unwrap_or(error).to_string()
}
