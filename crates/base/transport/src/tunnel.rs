//! Connections through an HTTP, HTTPS or SOCKS5 proxy.

use std::error::Error;
use std::io;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};

use futures_util::future::BoxFuture;
use http::header::USER_AGENT;
use http::uri::Scheme;
use http::{HeaderMap, Uri};
use hyper::rt::{Read, ReadBufCursor, Write};
use hyper_rustls::{HttpsConnector, MaybeHttpsStream};
use hyper_util::client::legacy::connect::proxy::{SocksV5, Tunnel};
use hyper_util::client::legacy::connect::{Connected, Connection, HttpConnector};
use hyper_util::client::proxy::matcher::Intercept;
use hyper_util::rt::TokioIo;
use tokio::net::TcpStream;
use tower_service::Service;

use crate::Proxies;
use crate::client::{AGENT, root_cause};

#[derive(Clone)]
pub(crate) struct ProxyConnector {
    pub proxies: Arc<Proxies>,
    pub tcp: HttpConnector,
    /// For a proxy that speaks TLS itself.
    pub tls: Arc<rustls::ClientConfig>,
    pub speaks_http2: bool,
}

/// gRPC cannot be forwarded request by request, so it takes `HTTPS_PROXY` even without TLS.
pub(crate) fn proxy_for(proxies: &Proxies, url: &Uri, speaks_http2: bool) -> Option<Intercept> {
    match url.authority().filter(|_| speaks_http2) {
        Some(authority) => proxies.find(&format!("https://{authority}").parse().ok()?),
        None => proxies.find(url),
    }
}

/// Whether the proxy is sent the requests themselves, in place of a tunnel for them.
pub(crate) fn forwards(proxy: &Intercept, url: &Uri, speaks_http2: bool) -> bool {
    let is_http_proxy = matches!(proxy.uri().scheme_str(), Some("http" | "https"));
    is_http_proxy && url.scheme() == Some(&Scheme::HTTP) && !speaks_http2
}

type Broken = Box<dyn Error + Send + Sync>;

impl ProxyConnector {
    async fn connect(self, proxy: &Intercept, target: Uri) -> Result<ProxyStream, Broken> {
        let forwards = forwards(proxy, &target, self.speaks_http2);
        let mut direct = HttpsConnector::from((self.tcp.clone(), self.tls));
        let stream = match proxy.uri().scheme_str() {
            _ if forwards => direct.call(proxy.uri().clone()).await?,
            Some("http" | "https") => {
                let headers = HeaderMap::from_iter([(USER_AGENT, AGENT)]);
                let mut tunnel = Tunnel::new(proxy.uri().clone(), direct).with_headers(headers);
                if let Some(login) = proxy.basic_auth() {
                    tunnel = tunnel.with_auth(login.clone());
                }
                tunnel.call(target).await?
            }
            Some("socks5" | "socks5h") => {
                let port = proxy.uri().port_u16().unwrap_or(1080);
                let address = format!("socks5://{}:{port}", proxy.uri().host().unwrap_or_default());
                let mut socks = SocksV5::new(address.parse()?, self.tcp);
                if let Some((user, password)) = proxy.raw_auth() {
                    socks = socks.with_auth(user.into(), password.into());
                }
                MaybeHttpsStream::Http(socks.call(target).await?)
            }
            _ => return Err("its scheme must be http, https or socks5".into()),
        };
        Ok(ProxyStream { stream, forwards })
    }
}

impl Service<Uri> for ProxyConnector {
    type Response = ProxyStream;
    type Error = Broken;
    type Future = BoxFuture<'static, Result<ProxyStream, Broken>>;

    fn poll_ready(&mut self, _: &mut Context<'_>) -> Poll<Result<(), Broken>> {
        Poll::Ready(Ok(()))
    }

    fn call(&mut self, target: Uri) -> Self::Future {
        let connector = self.clone();
        Box::pin(async move {
            let proxy = proxy_for(&connector.proxies, &target, connector.speaks_http2).ok_or("no proxy covers it")?;
            let connected = connector.connect(&proxy, target).await;
            // The proxy's URL no longer has its login.
            connected.map_err(|error| format!("through the proxy {}: {}", proxy.uri(), root_cause(&*error)).into())
        })
    }
}

pub(crate) struct ProxyStream {
    stream: MaybeHttpsStream<TokioIo<TcpStream>>,
    forwards: bool,
}

impl Connection for ProxyStream {
    fn connected(&self) -> Connected {
        Connected::new().proxy(self.forwards)
    }
}

impl Read for ProxyStream {
    fn poll_read(mut self: Pin<&mut Self>, context: &mut Context<'_>, into: ReadBufCursor<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_read(context, into)
    }
}

impl Write for ProxyStream {
    fn poll_write(mut self: Pin<&mut Self>, context: &mut Context<'_>, bytes: &[u8]) -> Poll<io::Result<usize>> {
        Pin::new(&mut self.stream).poll_write(context, bytes)
    }

    fn poll_flush(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_flush(context)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_shutdown(context)
    }
}
