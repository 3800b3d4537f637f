//! Accepts TLS connections and speaks HTTP/1.1 or HTTP/2 on them.

use std::convert::Infallible;
use std::error::Error;
use std::io;
use std::net::SocketAddr;
use std::pin::{Pin, pin};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, SystemTime};

use futures_util::FutureExt;
use http::header::{CONNECTION, CONTENT_LENGTH};
use http::{HeaderValue, Method, Request, Response};
use http_body_util::{Either, Empty};
use hyper::body::Body;
use hyper::server::conn::{http1, http2};
use hyper::service::service_fn;
use hyper_util::rt::{TokioExecutor, TokioIo, TokioTimer};
use socket2::{SockRef, TcpKeepalive};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::watch;
use tokio::time::{sleep, timeout};
use tokio_rustls::server::TlsStream;

use crate::cork::Corked;
use crate::tls::Accepting;
use crate::wakes::{WhenWoken, repolling};
use crate::{Incoming, Peer, ServerTls};

const MIB: u32 = 1 << 20;
const TCP_KEEPALIVE: Duration = Duration::from_secs(3 * 60);
const ACCEPT_RETRY_DELAY: Duration = Duration::from_millis(100);
const TLS_HANDSHAKE_RECORD: u8 = 22;
const NOT_TLS: &[u8] = b"HTTP/1.0 400 Bad Request\r\n\r\nClient sent an HTTP request to an HTTPS server.\n";

pub struct Settings {
    pub tls: ServerTls,
    pub streams_per_connection: u32,
    pub handshake_timeout: Duration,
    /// How long a connection may take to deliver its first request's headers, and on HTTP/1.1 each next one's.
    pub header_timeout: Duration,
    /// How long requests may go on after the shutdown signal.
    pub shutdown_grace: Duration,
}

impl Settings {
    pub fn new(tls: ServerTls) -> Settings {
        Settings {
            tls,
            streams_per_connection: 1000,
            handshake_timeout: Duration::from_secs(32),
            header_timeout: Duration::from_secs(90),
            shutdown_grace: Duration::from_millis(500),
        }
    }
}

/// Serves until `shutdown` resolves, and returns when all connections have closed or the grace is over.
pub async fn serve<H, F, B>(listener: TcpListener, settings: Settings, shutdown: impl Future<Output = ()>, handler: H)
where
    H: Fn(Request<Incoming>, Arc<Peer>) -> F + Send + Sync + 'static,
    F: Future<Output = Response<B>> + Send + 'static,
    B: Body<Data: Send, Error: Into<Box<dyn Error + Send + Sync>>> + Send + 'static,
{
    let server = Arc::new(Server { settings, handler });
    // Each connection holds a receiver: through it the sender both says stop and learns that all have.
    let stop = watch::Sender::new(());
    let accept_all = async {
        loop {
            let (stream, address) = accept(&listener).await;
            tokio::spawn(server.clone().serve_connection(stream, address, stop.subscribe()));
        }
    };
    tokio::select! { () = accept_all => {}, () = shutdown => {} }
    drop(listener);
    stop.send_replace(());
    if timeout(server.settings.shutdown_grace, stop.closed()).await.is_err() {
        tracing::debug!("{} connections are still busy", stop.receiver_count());
    }
}

async fn accept(listener: &TcpListener) -> (TcpStream, SocketAddr) {
    let mut reported = false;
    loop {
        match listener.accept().await {
            Ok(connection) => return connection,
            Err(error) if error.kind() == io::ErrorKind::ConnectionAborted => {}
            // Most likely out of file descriptors, which passes when connections close.
            Err(error) => {
                if !std::mem::replace(&mut reported, true) {
                    tracing::error!("cannot accept connections: {error}");
                }
                sleep(ACCEPT_RETRY_DELAY).await;
            }
        }
    }
}

struct Server<H> {
    settings: Settings,
    handler: H,
}

impl<H, F, B> Server<H>
where
    H: Fn(Request<Incoming>, Arc<Peer>) -> F + Send + Sync + 'static,
    F: Future<Output = Response<B>> + Send + 'static,
    B: Body<Data: Send, Error: Into<Box<dyn Error + Send + Sync>>> + Send + 'static,
{
    async fn serve_connection(self: Arc<Self>, stream: TcpStream, address: SocketAddr, mut stop: watch::Receiver<()>) {
        let mut trust = self.settings.tls.0.subscribe();
        let tls = trust.borrow_and_update().clone();
        let secured = tokio::select! {
            secured = timeout(self.settings.handshake_timeout, Box::pin(handshake(&tls, stream))) => secured,
            _ = stop.changed() => return,
        };
        match secured.unwrap_or_else(|elapsed| Err(elapsed.into())) {
            Err(error) => tracing::debug!("the TLS handshake with {address} failed: {error}"),
            Ok(stream) => {
                let is_certified = stream.get_ref().1.peer_certificates().is_some();
                let peer = Arc::new(identify(&tls, &stream, address));
                let end = async {
                    tokio::select! {
                        _ = stop.changed() => {}
                        _ = trust.changed(), if is_certified => {}
                        () = peer.dismissed.notified() => {}
                    }
                };
                if let Err(error) = self.serve_http(stream, &peer, end).await {
                    tracing::debug!("the connection from {address} ended: {error}");
                }
            }
        }
    }

    async fn serve_http(
        &self,
        stream: TlsStream<TcpStream>,
        peer: &Arc<Peer>,
        end: impl Future<Output = ()>,
    ) -> Result<(), Box<dyn Error + Send + Sync>> {
        let Settings { streams_per_connection, header_timeout, .. } = &self.settings;
        let session = stream.get_ref().1;
        if session.alpn_protocol() != Some(b"h2") {
            let service = service_fn(|request| {
                let (request, leftover) = Incoming::wrap(request);
                let answering = (self.handler)(request, peer.clone());
                async move {
                    let mut response = answering.await;
                    if let Some(leftover) = leftover
                        && !leftover.clear().await
                    {
                        response.headers_mut().entry(CONNECTION).or_insert(HeaderValue::from_static("close"));
                    }
                    Ok::<_, Infallible>(response)
                }
            });
            let connection = http1::Builder::new()
                .timer(TokioTimer::new())
                .header_read_timeout(*header_timeout)
                .max_buf_size(MIB as usize)
                .title_case_headers(true)
                .serve_connection(TokioIo::new(stream), service)
                .with_upgrades();
            return Ok(drive(Box::pin(connection), end, |connection| connection.graceful_shutdown()).await?);
        }
        let used = AtomicBool::new(false);
        // Each request holds a clone until it has its answer.
        let unanswered = Arc::new(());
        let service = service_fn(|request| {
            used.store(true, Relaxed);
            let share = unanswered.clone();
            let is_head = request.method() == Method::HEAD;
            (self.handler)(Incoming::wrap(request).0, peer.clone()).map(move |response| {
                drop(share);
                let response =
                    if is_head { without_body(response).map(Either::Right) } else { response.map(Either::Left) };
                Ok::<_, Infallible>(response)
            })
        });
        let stream = Corked::new(stream);
        let connection = http2::Builder::new(TokioExecutor::new())
            .max_concurrent_streams(*streams_per_connection)
            // Clients cancel all their watches at once, which is no attack.
            .max_pending_accept_reset_streams(*streams_per_connection as usize)
            .initial_stream_window_size(MIB)
            .initial_connection_window_size(4 * MIB)
            .max_header_list_size(MIB)
            .serve_connection(TokioIo::new(stream.clone()), service);
        let connection = drive(Box::pin(connection), end, |connection| connection.graceful_shutdown());
        let mut connection = pin!(stream.drive(connection, || Arc::strong_count(&unanswered) > 1));
        match timeout(*header_timeout, &mut connection).await {
            Ok(result) => Ok(result??),
            Err(_) if used.load(Relaxed) => Ok(connection.await??),
            Err(_) => Ok(()),
        }
    }
}

/// hyper does this for HEAD on HTTP/1.1, but not on HTTP/2.
fn without_body<B: Body>(mut response: Response<B>) -> Response<Empty<B::Data>> {
    if let Some(length) = response.body().size_hint().exact().filter(|length| *length > 0) {
        response.headers_mut().entry(CONTENT_LENGTH).or_insert(length.into());
    }
    response.map(|_| Empty::new())
}

fn identify(tls: &Accepting, stream: &TlsStream<TcpStream>, address: SocketAddr) -> Peer {
    let (chain, now) = (stream.get_ref().1.peer_certificates(), SystemTime::now());
    let proxy =
        chain.filter(|_| !tls.proxy_authorities.is_empty()).and_then(|it| tls.proxy_authorities.verify(it, now).ok());
    let certificate = chain.map(|chain| tls.client_authorities.verify(chain, now));
    if let (Some(Err(reason)), None) = (&certificate, &proxy) {
        tracing::warn!("the client certificate from {address} is not accepted: {reason}");
    }
    let mut peer = Peer::new(address, certificate);
    peer.proxy = proxy;
    peer
}

async fn handshake(tls: &Accepting, mut stream: TcpStream) -> io::Result<TlsStream<TcpStream>> {
    stream.set_nodelay(true)?;
    SockRef::from(&stream).set_tcp_keepalive(&TcpKeepalive::new().with_time(TCP_KEEPALIVE))?;
    let mut first = [TLS_HANDSHAKE_RECORD];
    stream.peek(&mut first).await?;
    if first[0].is_ascii_uppercase() {
        // Closing with the request unread would reset the connection before the answer is seen.
        stream.read_buf(&mut Vec::with_capacity(8 << 10)).await?;
        stream.write_all(NOT_TLS).await?;
        return Err(io::Error::other("the client sent plain HTTP"));
    }
    tls.acceptor(stream.local_addr()?.ip()).accept(stream).await
}

/// Runs a connection to its end, and asks it to wind down once `end` resolves.
/// It is boxed, or the task would keep room for a copy at each level that it passes, of either protocol.
async fn drive<C: Future>(
    mut connection: Pin<Box<C>>,
    end: impl Future<Output = ()>,
    wind_down: fn(Pin<&mut C>),
) -> C::Output {
    let end = pin!(end);
    tokio::select! {
        biased;
        result = repolling(&mut connection) => return result,
        () = WhenWoken::new(end) => wind_down(connection.as_mut()),
    }
    connection.await
}
