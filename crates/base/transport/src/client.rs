//! Outgoing HTTP over kept-alive connections.

use std::error::Error;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use bytes::Bytes;
use futures_util::future::BoxFuture;
use http::header::{HOST, PROXY_AUTHORIZATION, USER_AGENT};
use http::{HeaderValue, Request, Response, Uri};
use http_body_util::combinators::UnsyncBoxBody;
use http_body_util::{BodyExt, Full, LengthLimitError, Limited};
use hyper::body::Incoming;
use hyper_rustls::{FixedServerNameResolver, HttpsConnector, HttpsConnectorBuilder};
use hyper_util::client::legacy::connect::{Connect, HttpConnector};
use hyper_util::rt::{TokioExecutor, TokioTimer};
use rustls::ClientConfig;
use rustls::pki_types::ServerName;

use crate::tunnel::{self, ProxyConnector};
use crate::{ClientIdentity, Proxies, Verifier, crypto, pem};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(30);
const TCP_KEEPALIVE: Duration = Duration::from_secs(30);
/// An HTTP/2 connection that is silent for this long is pinged, and dropped after as long again.
const PING_PERIOD: Duration = Duration::from_secs(10);
/// For a request that names no agent of its own.
pub(crate) const AGENT: HeaderValue = HeaderValue::from_static(concat!("wherry/", env!("CARGO_PKG_VERSION")));

pub type ClientBody = UnsyncBoxBody<Bytes, Box<dyn Error + Send + Sync>>;
type Pool<C> = hyper_util::client::legacy::Client<HttpsConnector<C>, ClientBody>;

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

/// Why a call has no answer.
#[derive(Clone, Debug, thiserror::Error)]
pub enum CallError {
    /// No connection was made, so the server has seen no request.
    #[error("{0}")]
    Connect(String),
    /// The server speaks TLS, but is not believed.
    #[error("{0}")]
    Certificate(String),
    #[error("{0}")]
    Broken(String),
    #[error("length limit exceeded")]
    TooLong,
    #[error("context deadline exceeded")]
    TimedOut,
}

impl From<hyper_util::client::legacy::Error> for CallError {
    fn from(error: hyper_util::client::legacy::Error) -> CallError {
        let message = root_cause(&error);
        if is_about_certificate(&error) {
            CallError::Certificate(message)
        } else if error.is_connect() {
            CallError::Connect(message)
        } else {
            CallError::Broken(message)
        }
    }
}

fn is_about_certificate(error: &(dyn Error + 'static)) -> bool {
    // The `source` of an I/O error skips the error that it wraps.
    let inner = match error.downcast_ref::<std::io::Error>() {
        Some(io) => io.get_ref().map(|inner| inner as &(dyn Error + 'static)),
        None => error.source(),
    };
    matches!(error.downcast_ref(), Some(rustls::Error::InvalidCertificate(_)))
        || inner.is_some_and(is_about_certificate)
}

/// Builds nothing before its first request. It follows no redirect, and uses the proxies that the environment names.
pub struct Client {
    tls: ClientTls,
    connect_timeout: Duration,
    speaks_http2: bool,
    proxies: Option<Arc<Proxies>>,
    direct: OnceLock<Result<Pool<HttpConnector>, String>>,
    proxied: OnceLock<Result<Box<Pool<ProxyConnector>>, String>>,
}

impl Client {
    pub fn new(tls: ClientTls) -> Client {
        Client {
            tls,
            connect_timeout: CONNECT_TIMEOUT,
            speaks_http2: false,
            proxies: Proxies::of_environment().cloned(),
            direct: OnceLock::new(),
            proxied: OnceLock::new(),
        }
    }

    /// In place of the environment's.
    pub fn with_proxies(self, proxies: Proxies) -> Client {
        Client { proxies: Some(Arc::new(proxies)), ..self }
    }

    pub fn with_connect_timeout(self, connect_timeout: Duration) -> Client {
        Client { connect_timeout, ..self }
    }

    /// In place of HTTP/1.1, and without asking the server.
    pub fn with_http2(self) -> Client {
        Client { speaks_http2: true, ..self }
    }

    /// Returns with the head of the answer. The caller bounds the wait.
    pub async fn send(&self, request: Request<ClientBody>) -> Result<Response<Incoming>, String> {
        self.dispatch(request).await.map_err(|error| error.to_string())
    }

    /// [`Client::exchange`], for a caller that only reports a failure.
    pub async fn fetch(
        &self,
        request: Request<Bytes>,
        limit: usize,
        timeout: Duration,
    ) -> Result<Response<Bytes>, String> {
        self.exchange(request, limit, timeout).await.map_err(|error| error.to_string())
    }

    /// The whole answer, unless it is longer than `limit` or takes longer than `timeout`.
    pub async fn exchange(
        &self,
        request: Request<Bytes>,
        limit: usize,
        timeout: Duration,
    ) -> Result<Response<Bytes>, CallError> {
        let exchange = async {
            let (head, body) = self.dispatch(request.map(whole_body)).await?.into_parts();
            match Limited::new(body, limit).collect().await {
                Ok(body) => Ok(Response::from_parts(head, body.to_bytes())),
                Err(error) if error.is::<LengthLimitError>() => Err(CallError::TooLong),
                Err(error) => Err(CallError::Broken(root_cause(&*error))),
            }
        };
        tokio::time::timeout(timeout, exchange).await.map_err(|_| CallError::TimedOut)?
    }

    /// [`Client::send`], for a caller that acts on the kind of failure.
    // Boxed, or each crate that calls it would compile its own HTTP client.
    pub fn dispatch(&self, mut request: Request<ClientBody>) -> BoxFuture<'_, Result<Response<Incoming>, CallError>> {
        Box::pin(async move {
            request.headers_mut().entry(USER_AGENT).or_insert(AGENT);
            let unusable = |cause: &String| CallError::Connect(cause.clone());
            if let Some(proxies) = &self.proxies
                && let url = named_url(&request)
                && let Some(proxy) = tunnel::proxy_for(proxies, &url, self.speaks_http2)
            {
                if let Some(login) = proxy.basic_auth().filter(|_| tunnel::forwards(&proxy, &url, self.speaks_http2)) {
                    request.headers_mut().insert(PROXY_AUTHORIZATION, login.clone());
                }
                *request.uri_mut() = url;
                let pool = self.proxied.get_or_init(|| self.pool(self.proxy_connector(proxies.clone())?).map(Box::new));
                return Ok(pool.as_ref().map_err(unusable)?.request(request).await?);
            }
            let pool = self.direct.get_or_init(|| self.pool(self.tcp_connector()));
            Ok(pool.as_ref().map_err(unusable)?.request(request).await?)
        })
    }

    fn tls_config(&self) -> Result<ClientConfig, String> {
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
        Ok(match self.tls.identity.clone() {
            Some(identity) => tls.with_client_cert_resolver(Arc::new(identity)),
            None => tls.with_no_client_auth(),
        })
    }

    fn tcp_connector(&self) -> HttpConnector {
        let mut tcp = HttpConnector::new();
        tcp.enforce_http(false);
        tcp.set_nodelay(true);
        tcp.set_keepalive(Some(TCP_KEEPALIVE));
        tcp.set_connect_timeout(Some(self.connect_timeout));
        tcp
    }

    pub(crate) fn proxy_connector(&self, proxies: Arc<Proxies>) -> Result<ProxyConnector, String> {
        let tls = Arc::new(self.tls_config()?);
        Ok(ProxyConnector { proxies, tcp: self.tcp_connector(), tls, speaks_http2: self.speaks_http2 })
    }

    fn pool<C>(&self, tcp: C) -> Result<Pool<C>, String>
    where
        HttpsConnector<C>: Connect + Clone,
    {
        let mut tls = self.tls_config()?;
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

/// A caller that has resolved a name itself dials the address and sets `Host`. A proxy is asked for the name.
fn named_url(request: &Request<ClientBody>) -> Uri {
    let mut parts = request.uri().clone().into_parts();
    let named = request.headers().get(HOST).and_then(|host| host.as_bytes().try_into().ok());
    parts.authority = named.or(parts.authority);
    Uri::from_parts(parts).unwrap_or_else(|_| request.uri().clone())
}

pub(crate) fn root_cause(error: &(dyn Error + 'static)) -> String {
    std::iter::successors(Some(error), |cause| (*cause).source()).last().unwrap_or(error).to_string()
}
