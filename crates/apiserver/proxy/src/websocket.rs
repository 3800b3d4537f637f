//! The server's side of a WebSocket.

use std::time::Duration;

use bytes::BytesMut;
use futures_util::{SinkExt, StreamExt};
use http::header::{CONNECTION, SEC_WEBSOCKET_ACCEPT, SEC_WEBSOCKET_KEY, SEC_WEBSOCKET_PROTOCOL, UPGRADE};
use http::{HeaderMap, Response, StatusCode};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio_tungstenite::WebSocketStream;
use tokio_tungstenite::tungstenite::Message;
use tokio_tungstenite::tungstenite::handshake::derive_accept_key;
use tokio_tungstenite::tungstenite::protocol::frame::coding::CloseCode;
use tokio_tungstenite::tungstenite::protocol::{CloseFrame, Role, WebSocketConfig};

use crate::relay::{Broken, Stream};

pub(crate) const CHUNK_BYTES: usize = 32 << 10;
const MOST_MESSAGE_BYTES: usize = 8 << 20;
const FAREWELL_TIMEOUT: Duration = Duration::from_secs(5);

pub(crate) type Socket = WebSocketStream<Stream>;

/// The subprotocols that a client offers, without the one that is its token.
pub(crate) fn protocols(headers: &HeaderMap) -> impl Iterator<Item = &str> {
    let offered =
        headers.get_all(SEC_WEBSOCKET_PROTOCOL).iter().flat_map(|list| list.to_str().unwrap_or_default().split(','));
    offered.map(str::trim).filter(|protocol| !protocol.starts_with("base64url.bearer."))
}

pub(crate) fn accept(request: &HeaderMap, protocol: &str) -> Result<Response<()>, String> {
    let key = request.get(SEC_WEBSOCKET_KEY).ok_or("the request has no Sec-WebSocket-Key")?;
    let answer = Response::builder()
        .status(StatusCode::SWITCHING_PROTOCOLS)
        .header(CONNECTION, "Upgrade")
        .header(UPGRADE, "websocket");
    let answer =
        answer.header(SEC_WEBSOCKET_ACCEPT, derive_accept_key(key.as_bytes())).header(SEC_WEBSOCKET_PROTOCOL, protocol);
    answer.body(()).map_err(|error| error.to_string())
}

pub(crate) async fn open(stream: Stream) -> Socket {
    let limit = Some(MOST_MESSAGE_BYTES);
    let config = WebSocketConfig::default().read_buffer_size(CHUNK_BYTES).max_message_size(limit).max_frame_size(limit);
    WebSocketStream::from_raw_socket(stream, Role::Server, Some(config)).await
}

/// Waits for the client to close too: hanging up on unread input would reset the connection and lose the last output.
pub(crate) async fn close(mut socket: Socket) {
    let farewell = async {
        let _ = socket.close(Some(CloseFrame { code: CloseCode::Normal, reason: "".into() })).await;
        while let Some(Ok(_)) = socket.next().await {}
    };
    let _ = tokio::time::timeout(FAREWELL_TIMEOUT, farewell).await;
}

/// Carries the bytes in a client's binary messages to the backend, and the backend's back.
pub(crate) async fn unwrap(near: Stream, far: Stream) -> Result<(), Broken> {
    let ((mut to_client, mut from_client), (mut from_backend, mut to_backend)) =
        (open(near).await.split(), tokio::io::split(far));
    let inwards = async {
        while let Some(message) = from_client.next().await {
            if let Message::Binary(bytes) = message? {
                to_backend.write_all(&bytes).await?;
                to_backend.flush().await?;
            }
        }
        Ok::<(), Broken>(())
    };
    let outwards = async {
        loop {
            let mut chunk = BytesMut::with_capacity(CHUNK_BYTES);
            if from_backend.read_buf(&mut chunk).await? == 0 {
                return Ok::<(), Broken>(());
            }
            to_client.send(Message::Binary(chunk.freeze())).await?;
        }
    };
    let outcome = tokio::select! { ended = inwards => ended, ended = outwards => ended };
    close(to_client.reunite(from_client)?).await;
    outcome
}
