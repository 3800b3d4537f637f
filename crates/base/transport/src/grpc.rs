//! gRPC's framing, and unary calls without TLS over a Unix socket or TCP. Callers encode their own messages.

use std::path::PathBuf;
use std::time::Duration;

use bytes::{Buf, Bytes, BytesMut};
use futures_util::future::BoxFuture;
use http::header::{CONTENT_TYPE, TE, USER_AGENT};
use http::{HeaderMap, Request, Response};
use http_body_util::{BodyExt, Full};
use hyper::body::Incoming;
use hyper::client::conn::http2::{SendRequest, handshake};
use hyper_util::rt::{TokioExecutor, TokioIo};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::{TcpStream, UnixStream};
use tokio::sync::Mutex;
use tower_service::Service;

use crate::client::{AGENT, root_cause};
use crate::{Client, ClientTls, Proxies};

const MOST_ANSWER_BYTES: usize = 4 << 20;
/// A flag for compression, and the length.
const PREFIX_BYTES: usize = 5;

type Sender = SendRequest<Full<Bytes>>;

#[derive(Debug)]
pub struct Failure {
    /// gRPC's status, if the server gave one.
    pub code: Option<u32>,
    pub message: String,
}

impl From<String> for Failure {
    fn from(message: String) -> Failure {
        Failure { code: None, message }
    }
}

fn broken(error: impl std::error::Error + 'static) -> Failure {
    root_cause(&error).into()
}

/// `origin` is a scheme and an authority, and `method` is `/package.Service/Method`.
pub fn request(origin: &str, method: &str, message: &[u8]) -> Result<Request<Bytes>, Failure> {
    let framed = [&[0][..], &u32::try_from(message.len()).map_err(broken)?.to_be_bytes(), message].concat();
    let request = Request::post(format!("{origin}{method}")).header(CONTENT_TYPE, "application/grpc");
    request.header(TE, "trailers").header(USER_AGENT, AGENT).body(framed.into()).map_err(broken)
}

/// The messages of one response.
pub struct Answers {
    body: Incoming,
    buffer: BytesMut,
    /// The trailers. A call that fails at once has its status among the headers.
    ending: HeaderMap,
    limit: usize,
}

impl Answers {
    pub fn new(response: Response<Incoming>, limit: usize) -> Answers {
        let (head, body) = response.into_parts();
        Answers { body, buffer: BytesMut::new(), ending: head.headers, limit }
    }

    /// `None` once the call has ended well. Loses nothing when cancelled.
    pub async fn next(&mut self) -> Result<Option<Bytes>, Failure> {
        loop {
            if let Some(mut prefix) = self.buffer.get(..PREFIX_BYTES) {
                let (is_compressed, length) = (prefix.get_u8() != 0, prefix.get_u32() as usize);
                if is_compressed || length > self.limit {
                    return Err(format!("the answer is compressed, or longer than {} bytes", self.limit).into());
                }
                if self.buffer.len() >= PREFIX_BYTES + length {
                    return Ok(Some(self.buffer.split_to(PREFIX_BYTES + length).freeze().split_off(PREFIX_BYTES)));
                }
            }
            let Some(frame) = self.body.frame().await else { return self.status().map(|()| None) };
            match frame.map_err(broken)?.into_data() {
                Ok(data) => self.buffer.extend_from_slice(&data),
                Err(other) => self.ending = other.into_trailers().unwrap_or_default(),
            }
        }
    }

    pub async fn only(mut self) -> Result<Bytes, Failure> {
        match (self.next().await?, self.next().await?) {
            (Some(message), None) => Ok(message),
            _ => Err("the answer is not one message".to_owned().into()),
        }
    }

    fn status(&self) -> Result<(), Failure> {
        let text = |name| self.ending.get(name).and_then(|value| value.to_str().ok()).unwrap_or_default();
        match text("grpc-status").parse().ok() {
            Some(0) => Ok(()),
            code => Err(Failure {
                code,
                message: format!("gRPC status {:?}: {}", text("grpc-status"), text("grpc-message")),
            }),
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum Endpoint {
    /// A path that starts with a NUL names an abstract socket.
    Unix(PathBuf),
    /// `host:port`.
    Tcp(String),
}

impl Endpoint {
    /// `unix:///path`, `unix:///@abstract`, `dns:///host:port` or `host:port`.
    pub fn parse(text: &str) -> Result<Endpoint, &'static str> {
        match (text.strip_prefix("unix://"), text.trim_start_matches("dns:///")) {
            (Some(path), _) => {
                Ok(Endpoint::Unix(path.strip_prefix("/@").map_or(path.into(), |name| format!("\0{name}")).into()))
            }
            (None, address) if address.contains(':') && !address.contains('/') => Ok(Endpoint::Tcp(address.into())),
            _ => Err("must be unix:///PATH or HOST:PORT"),
        }
    }
}

/// Connects on the first call, and again after the connection has broken.
pub struct Channel {
    endpoint: Endpoint,
    sender: Mutex<Option<Sender>>,
}

impl Channel {
    pub fn new(endpoint: Endpoint) -> Channel {
        Channel { endpoint, sender: Mutex::new(None) }
    }

    /// `method` is `/package.Service/Method`.
    pub async fn call(&self, method: &str, message: &[u8], timeout: Duration) -> Result<Bytes, String> {
        let outcome = tokio::time::timeout(timeout, self.exchange(method, message)).await;
        outcome.map_err(|_| "context deadline exceeded")?.map_err(|failure| failure.message)
    }

    /// Boxed, or each crate that calls it would compile its own HTTP client.
    fn exchange<'a>(&'a self, method: &'a str, message: &'a [u8]) -> BoxFuture<'a, Result<Bytes, Failure>> {
        Box::pin(async move {
            let request = request("http://localhost", method, message)?.map(Full::new);
            let response = self.sender().await?.send_request(request).await.map_err(broken)?;
            Answers::new(response, MOST_ANSWER_BYTES).only().await
        })
    }

    async fn sender(&self) -> Result<Sender, Failure> {
        let mut known = self.sender.lock().await;
        if let Some(sender) = known.as_ref().filter(|sender| !sender.is_closed()) {
            return Ok(sender.clone());
        }
        let stream: Box<dyn Socket> = match &self.endpoint {
            Endpoint::Unix(path) => Box::new(UnixStream::connect(path).await.map_err(broken)?),
            Endpoint::Tcp(address) => dial(address).await?,
        };
        let (sender, connection) = handshake(TokioExecutor::new(), TokioIo::new(stream)).await.map_err(broken)?;
        tokio::spawn(connection);
        Ok(known.insert(sender).clone())
    }
}

async fn dial(address: &str) -> Result<Box<dyn Socket>, Failure> {
    let url = format!("https://{address}").parse().map_err(broken)?;
    let Some(proxies) = Proxies::of_environment().filter(|proxies| proxies.covers(&url)) else {
        return Ok(Box::new(TcpStream::connect(address).await.map_err(broken)?));
    };
    let mut connector = Client::new(ClientTls::default()).proxy_connector(proxies.clone())?;
    Ok(Box::new(TokioIo::new(connector.call(url).await.map_err(|error| error.to_string())?)))
}

trait Socket: AsyncRead + AsyncWrite + Unpin + Send {}

impl<S: AsyncRead + AsyncWrite + Unpin + Send> Socket for S {}
