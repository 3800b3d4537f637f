//! What runs under the name `etcd`. envtest insists on starting one, so this answers its health check,
//! and tells the server that asks that there is no etcd here and it should use its embedded store.

use std::ffi::OsString;
use std::net::{IpAddr, Ipv4Addr, SocketAddr};
use std::time::Duration;

use anyhow::{Context, Result};
use bytes::Bytes;
use clap::{Arg, Command};
use http::header::HOST;
use http::{Request, Response, StatusCode, Uri};
use http_body_util::{Empty, Full};
use hyper::body::Incoming;
use hyper::service::service_fn;
use hyper_util::rt::TokioIo;
use tokio::net::{TcpListener, TcpStream};

use crate::process;

const HEALTH_PATH: &str = "/health";
/// The header by which the stand-in makes itself known.
const MARK: &str = "wherry-stand-in";
const PROBE_TIMEOUT: Duration = Duration::from_secs(5);
const CLIENT_URLS: &str = "listen-client-urls";

pub fn run(arguments: Vec<OsString>) -> Result<()> {
    let flag = |name: &'static str, help| Arg::new(name).long(name).value_name("VALUE").help(help);
    let unused = ["advertise-client-urls", "listen-peer-urls", "data-dir"];
    let matches = Command::new("etcd")
        .about(
            "This is wherry, not etcd. It stores nothing. It answers envtest's health check, and a wherry \
             server whose --etcd-servers points here uses its embedded store.",
        )
        .args_override_self(true)
        .arg(flag(CLIENT_URLS, "Where to answer: one http:// URL on a loopback address").required(true))
        .args(unused.map(|name| flag(name, "Passed by envtest; has no effect")))
        .get_matches_from(arguments);
    let url = matches.get_one::<String>(CLIENT_URLS).map_or("", String::as_str);
    let address =
        loopback_address(url).with_context(|| format!("--{CLIENT_URLS} {url:?} is not an http:// URL on loopback"))?;
    tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(async {
        let told_to_stop = process::told_to_stop(true)?;
        let listener = TcpListener::bind(address).await.with_context(|| format!("cannot listen on {address}"))?;
        tokio::select! { result = answer_all(listener) => result, () = told_to_stop => Ok(()) }
    })
}

async fn answer_all(listener: TcpListener) -> Result<()> {
    let answer = async |request: Request<Incoming>| {
        let (status, body) = match request.uri().path() {
            HEALTH_PATH => (StatusCode::OK, r#"{"health":"true"}"#),
            _ => (StatusCode::NOT_FOUND, "This is wherry's stand-in for etcd. It stores nothing.\n"),
        };
        Response::builder().status(status).header(MARK, "true").body(Full::<Bytes>::from(body))
    };
    loop {
        let stream = TokioIo::new(listener.accept().await?.0);
        tokio::spawn(hyper::server::conn::http1::Builder::new().serve_connection(stream, service_fn(answer)));
    }
}

pub async fn listens_at(url: &str) -> bool {
    let probe = async {
        let address = loopback_address(url).context("it is not an http:// URL on loopback")?;
        let stream = TokioIo::new(TcpStream::connect(address).await?);
        let (mut sender, connection) = hyper::client::conn::http1::handshake(stream).await?;
        tokio::spawn(connection);
        let request = Request::get(HEALTH_PATH).header(HOST, address.to_string()).body(Empty::<Bytes>::new())?;
        anyhow::Ok(sender.send_request(request).await?.headers().contains_key(MARK))
    };
    matches!(tokio::time::timeout(PROBE_TIMEOUT, probe).await, Ok(Ok(true)))
}

fn loopback_address(url: &str) -> Option<SocketAddr> {
    let url = url.parse::<Uri>().ok().filter(|url| url.scheme_str() == Some("http"))?;
    let host: IpAddr = match url.host()? {
        "localhost" => Ipv4Addr::LOCALHOST.into(),
        host => host.trim_matches(['[', ']']).parse().ok()?,
    };
    host.is_loopback().then_some(SocketAddr::new(host, url.port_u16()?))
}
