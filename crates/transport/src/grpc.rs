//! Unary gRPC calls without TLS, over a Unix socket or TCP. Callers encode their own messages.

use std::path::PathBuf;
use std::time::Duration;

use bytes::{BufMut, Bytes, BytesMut};
use http::header::{CONTENT_TYPE, TE};
use http_body_util::{BodyExt, Full, Limited};
use hyper::client::conn::http2::{SendRequest, handshake};
use hyper_util::rt::{TokioExecutor, TokioIo};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::{TcpStream, UnixStream};
use tokio::sync::Mutex;

use crate::client::root_cause;

const MOST_ANSWER_BYTES: usize = 4 << 20;
/// A flag for compression, and the length.
const PREFIX_BYTES: usize = 5;

type Failure = Box<dyn std::error::Error + Send + Sync>;
type Sender = SendRequest<Full<Bytes>>;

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
        outcome.map_err(|_| "context deadline exceeded")?.map_err(|error| root_cause(&*error))
    }

    async fn exchange(&self, method: &str, message: &[u8]) -> Result<Bytes, Failure> {
        let mut frame = BytesMut::with_capacity(PREFIX_BYTES + message.len());
        frame.put_u8(0);
        frame.put_u32(message.len().try_into()?);
        frame.put_slice(message);
        let request = http::Request::post(format!("http://localhost{method}"));
        let request =
            request.header(CONTENT_TYPE, "application/grpc").header(TE, "trailers").body(frame.freeze().into())?;
        let (head, body) = self.sender().await?.send_request(request).await?.into_parts();
        let body = Limited::new(body, MOST_ANSWER_BYTES).collect().await?;
        // A call that fails at once has its status among the headers.
        let ending = body.trailers().unwrap_or(&head.headers);
        let text = |name| ending.get(name).and_then(|value| value.to_str().ok()).unwrap_or_default();
        if text("grpc-status") != "0" {
            return Err(format!("gRPC status {:?}: {}", text("grpc-status"), text("grpc-message")).into());
        }
        match body.to_bytes() {
            framed if framed.len() >= PREFIX_BYTES && framed[0] == 0 => Ok(framed.slice(PREFIX_BYTES..)),
            _ => Err("the answer is empty or compressed".into()),
        }
    }

    async fn sender(&self) -> Result<Sender, Failure> {
        let mut known = self.sender.lock().await;
        if let Some(sender) = known.as_ref().filter(|sender| !sender.is_closed()) {
            return Ok(sender.clone());
        }
        let sender = match &self.endpoint {
            Endpoint::Unix(path) => speak_http2(UnixStream::connect(path).await?).await?,
            Endpoint::Tcp(address) => speak_http2(TcpStream::connect(address).await?).await?,
        };
        Ok(known.insert(sender).clone())
    }
}

async fn speak_http2(stream: impl AsyncRead + AsyncWrite + Unpin + Send + 'static) -> hyper::Result<Sender> {
    let (sender, connection) = handshake(TokioExecutor::new(), TokioIo::new(stream)).await?;
    tokio::spawn(connection);
    Ok(sender)
}
