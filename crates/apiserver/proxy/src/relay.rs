//! One request to a backend, and the upgraded connection that may follow it.

use std::net::IpAddr;

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use http::header::{self, Entry};
use http::request::Parts;
use http::{HeaderMap, HeaderName, HeaderValue, Method, Request, Response, StatusCode};
use http_body_util::BodyExt;
use hyper::upgrade::{OnUpgrade, Upgraded};
use hyper_util::rt::TokioIo;
use wherry_transport::{Client, ClientBody, Incoming, whole_body};

use crate::{channels, websocket};

const SPDY: HeaderValue = HeaderValue::from_static("SPDY/3.1");
const STREAM_PROTOCOL: &str = "x-stream-protocol-version";
const TUNNELLED_SPDY: &str = "SPDY/3.1+";
const HOP_BY_HOP: [&str; 9] = [
    "connection",
    "keep-alive",
    "proxy-authenticate",
    "proxy-authorization",
    "proxy-connection",
    "te",
    "trailer",
    "transfer-encoding",
    "upgrade",
];

/// Carries an upgraded connection's traffic, and ends with it.
pub type Tunnel = BoxFuture<'static, ()>;
pub(crate) type Stream = TokioIo<Upgraded>;

type Answer = Response<hyper::body::Incoming>;

pub enum Relayed {
    Answer(Response<hyper::body::Incoming>),
    /// The tunnel starts once this answer has been sent.
    Upgraded(Response<()>, Tunnel),
}

pub struct Relay<'a> {
    client: &'a Client,
    url: String,
    incoming: &'a Parts,
    /// What the backend is sent.
    pub headers: HeaderMap,
}

fn drop_hop_by_hop(headers: &mut HeaderMap) {
    let listed = headers.get_all(header::CONNECTION).iter().flat_map(|it| it.to_str().unwrap_or_default().split(','));
    let listed = Vec::from_iter(listed.map(|name| name.trim().to_owned()));
    listed.iter().map(String::as_str).chain(HOP_BY_HOP).for_each(|name| _ = headers.remove(name));
}

impl<'a> Relay<'a> {
    /// `is_private` picks further headers to withhold, by their names in lower case.
    pub fn new(
        client: &'a Client,
        url: String,
        incoming: &'a Parts,
        from: IpAddr,
        is_private: impl Fn(&str) -> bool,
    ) -> Relay<'a> {
        let is_withheld = |name: &str| {
            matches!(name, "authorization" | "host" | "sec-websocket-protocol")
                || name.starts_with("impersonate-")
                || is_private(name)
        };
        let passed = incoming.headers.iter().filter(|(name, _)| !is_withheld(name.as_str()));
        let mut relay =
            Relay { client, url, incoming, headers: passed.map(|(name, it)| (name.clone(), it.clone())).collect() };
        drop_hop_by_hop(&mut relay.headers);
        let protocols = Vec::from_iter(websocket::protocols(&incoming.headers));
        if !protocols.is_empty() {
            relay.set(header::SEC_WEBSOCKET_PROTOCOL, &protocols.join(", "));
        }
        let earlier = incoming.headers.get_all("x-forwarded-for").iter().filter_map(|hop| hop.to_str().ok());
        let hops = Vec::from_iter(earlier.map(String::from).chain([from.to_canonical().to_string()]));
        relay.set(HeaderName::from_static("x-forwarded-for"), &hops.join(", "));
        relay
    }

    pub fn set(&mut self, name: HeaderName, text: &str) {
        match (self.headers.entry(name), HeaderValue::from_str(text)) {
            (Entry::Occupied(mut entry), Ok(value)) => _ = entry.insert(value),
            (Entry::Vacant(entry), Ok(value)) => _ = entry.insert(value),
            (_, Err(_)) => {}
        }
    }

    /// Passes the request on as it is, and any upgrade with it.
    pub async fn pass(self, body: Incoming) -> Result<Relayed, String> {
        let incoming = self.incoming;
        let protocol =
            incoming.headers.get(header::UPGRADE).filter(|_| incoming.extensions.get::<OnUpgrade>().is_some());
        let mut answer =
            self.send(incoming.method.clone(), protocol.cloned(), body.map_err(Into::into).boxed_unsync()).await?;
        if answer.status() != StatusCode::SWITCHING_PROTOCOLS {
            return Ok(plain(answer));
        }
        let tunnel = join(incoming, &mut answer, async |mut near, mut far| {
            tokio::io::copy_bidirectional(&mut near, &mut far).await.map(drop).map_err(Into::into)
        })?;
        Ok(Relayed::Upgraded(answer.map(drop), tunnel))
    }

    /// For `exec` and `attach`, with the streams that are wanted: input, output, errors and a terminal.
    /// Kubelets do not speak version 5 of the WebSocket protocol, so that is translated to SPDY.
    pub async fn command(self, body: Incoming, wanted: [bool; 4]) -> Result<Relayed, String> {
        let incoming = self.incoming;
        if websocket::protocols(&incoming.headers).all(|offered| offered != channels::PROTOCOL) {
            return self.pass(body).await;
        }
        let mut answer = self.open_spdy(&[channels::SPDY_PROTOCOL]).await?;
        if answer.status() != StatusCode::SWITCHING_PROTOCOLS {
            return Ok(plain(answer));
        }
        let tunnel = join(incoming, &mut answer, move |near, far| channels::translate(near, far, wanted))?;
        Ok(Relayed::Upgraded(websocket::accept(&incoming.headers, channels::PROTOCOL)?, tunnel))
    }

    /// For `portforward`, whose SPDY a client may wrap in a WebSocket.
    pub async fn forward_ports(self, body: Incoming) -> Result<Relayed, String> {
        let incoming = self.incoming;
        let wrapped =
            Vec::from_iter(websocket::protocols(&incoming.headers).filter_map(|it| it.strip_prefix(TUNNELLED_SPDY)));
        if wrapped.is_empty() {
            return self.pass(body).await;
        }
        let mut answer = self.open_spdy(&wrapped).await?;
        if answer.status() != StatusCode::SWITCHING_PROTOCOLS {
            return Ok(plain(answer));
        }
        let chosen = answer.headers().get(STREAM_PROTOCOL).and_then(|it| it.to_str().ok()).unwrap_or_default();
        let accepted = websocket::accept(&incoming.headers, &format!("{TUNNELLED_SPDY}{chosen}"))?;
        Ok(Relayed::Upgraded(accepted, join(incoming, &mut answer, websocket::unwrap)?))
    }

    async fn open_spdy(mut self, protocols: &[&str]) -> Result<Answer, String> {
        let own =
            Vec::from_iter(self.headers.keys().filter(|name| name.as_str().starts_with("sec-websocket-")).cloned());
        own.iter().chain([&header::CONTENT_LENGTH]).for_each(|name| _ = self.headers.remove(name));
        for protocol in protocols.iter().filter_map(|protocol| HeaderValue::from_str(protocol).ok()) {
            self.headers.append(STREAM_PROTOCOL, protocol);
        }
        self.send(Method::POST, Some(SPDY), whole_body(Vec::new())).await
    }

    async fn send(mut self, method: Method, upgrade: Option<HeaderValue>, body: ClientBody) -> Result<Answer, String> {
        if let Some(protocol) = upgrade {
            self.headers.insert(header::CONNECTION, HeaderValue::from_static("Upgrade"));
            self.headers.insert(header::UPGRADE, protocol);
        }
        let mut request =
            Request::builder().method(method).uri(self.url).body(body).map_err(|error| error.to_string())?;
        *request.headers_mut() = self.headers;
        self.client.send(request).await
    }
}

fn plain(answer: Answer) -> Relayed {
    let (mut head, body) = answer.into_parts();
    drop_hop_by_hop(&mut head.headers);
    // The version and the extensions belong to the backend's connection.
    let mut answer = Response::new(body);
    (*answer.status_mut(), *answer.headers_mut()) = (head.status, head.headers);
    Relayed::Answer(answer)
}

pub(crate) type Broken = Box<dyn std::error::Error + Send + Sync>;

/// Has `carry` run on the client's and the backend's connections once both are upgraded.
fn join<F: Future<Output = Result<(), Broken>> + Send>(
    incoming: &Parts,
    answer: &mut Answer,
    carry: impl FnOnce(Stream, Stream) -> F + Send + 'static,
) -> Result<Tunnel, String> {
    let near = incoming.extensions.get::<OnUpgrade>().cloned().ok_or("the backend switched protocols unasked")?;
    let far = hyper::upgrade::on(answer);
    let run = async move {
        let (near, far) = (near.await?, far.await?);
        carry(TokioIo::new(near), TokioIo::new(far)).await
    };
    Ok(run.map(|outcome| _ = outcome.inspect_err(|error| tracing::debug!("a stream broke off: {error}"))).boxed())
}
