//! What runs under the name `etcd`. envtest insists on starting one, so this answers its health check, and tells the
//! server that asks to use its embedded store in etcd's data folder.

use std::ffi::OsString;
use std::net::{IpAddr, Ipv4Addr, SocketAddr};
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use bytes::Bytes;
use http::header::HOST;
use http::{Request, Response, StatusCode, Uri};
use http_body_util::{BodyExt, Empty, Full, Limited};
use hyper::body::Incoming;
use hyper::service::service_fn;
use hyper_util::rt::TokioIo;
use serde::{Deserialize, Serialize};
use tokio::net::{TcpListener, TcpStream};

use crate::options::Storage;
use crate::process::{self, print};

const SETTINGS_PATH: &str = "/wherry-stand-in";
const MOST_SETTINGS_BYTES: usize = 64 << 10;
const PROBE_TIMEOUT: Duration = Duration::from_secs(5);
/// The etcd whose limits it has. Scripts read this to choose their flags.
const ETCD_VERSION: &str = "3.6.0";
const DEFAULT_REQUEST_BYTES: usize = 1536 << 10;
const DEFAULT_CLIENT_URL: &str = "http://localhost:2379";

/// envtest passes `--unsafe-no-fsync` only if a line here begins with it.
const HELP: &str = "\
This is wherry, not etcd. It answers envtest's health check, and a wherry server whose --etcd-servers points here uses
its embedded store. It takes any flag of etcd's, and these have an effect:

  --listen-client-urls URL   Where to answer: an http:// URL on a loopback address
  --data-dir DIR             Where the server keeps its objects [default: a temporary folder]
  --max-request-bytes BYTES  The largest object that the server stores [default: 1572864]
  --unsafe-no-fsync          The server does not wait for the disk
  --version                  Print the version";

/// What etcd's flags mean to the server.
#[derive(Deserialize, Serialize)]
pub struct Settings {
    folder: PathBuf,
    skips_sync: bool,
    request_bytes: usize,
}

impl Settings {
    /// The server's own flags about storage count for more.
    pub fn apply_to(self, storage: &mut Storage) {
        storage.etcd.servers.clear();
        storage.etcd_request_bytes = Some(self.request_bytes);
        if storage.data_dir.is_none() {
            storage.data_dir = Some(self.folder);
            storage.skips_sync = self.skips_sync;
        }
    }
}

/// The last flag of this name, in any of Go's forms. One without a value has an empty one.
fn flag<'a>(arguments: &'a [String], name: &str) -> Option<&'a str> {
    let value = |(at, argument): (usize, &'a String)| {
        let rest = argument.strip_prefix('-')?.trim_start_matches('-').strip_prefix(name)?;
        let next = arguments.get(at + 1).filter(|next| !next.starts_with('-')).map_or("", String::as_str);
        if rest.is_empty() { Some(next) } else { rest.strip_prefix('=') }
    };
    arguments.iter().enumerate().rev().find_map(value)
}

pub fn run(arguments: &[OsString]) -> Result<()> {
    let arguments = process::text_arguments(arguments)?;
    let flag = |name| flag(&arguments, name);
    if flag("help").or(flag("h")).is_some() {
        print(HELP);
        return Ok(());
    }
    if flag("version").is_some() {
        print(format_args!("etcd Version: {ETCD_VERSION}\nStand-in: wherry v{}", env!("CARGO_PKG_VERSION")));
        return Ok(());
    }
    let url = flag("listen-client-urls").unwrap_or(DEFAULT_CLIENT_URL);
    let address = loopback_address(url)
        .with_context(|| format!("--listen-client-urls {url:?} is not one http:// URL on loopback"))?;
    let mut temporary = None;
    let folder = match flag("data-dir").filter(|folder| !folder.is_empty()) {
        Some(folder) => std::path::absolute(folder)?,
        None => temporary.insert(tempfile::tempdir().context("cannot make a temporary folder")?).path().into(),
    };
    ensure!(!folder.join("member").exists(), "{} holds a real etcd's data, which wherry cannot read", folder.display());
    let request_bytes = flag("max-request-bytes").map(str::parse).transpose().context("--max-request-bytes")?;
    let settings = Settings {
        folder: folder.join("wherry"),
        skips_sync: flag("unsafe-no-fsync").is_some_and(|value| !["false", "0"].contains(&value)),
        request_bytes: request_bytes.unwrap_or(DEFAULT_REQUEST_BYTES),
    };
    let settings = Bytes::from(serde_json::to_vec(&settings)?);
    tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(async {
        let told_to_stop = process::told_to_stop(true)?;
        let listener = TcpListener::bind(address).await.with_context(|| format!("cannot listen on {address}"))?;
        tokio::select! { result = answer_all(listener, settings) => result, () = told_to_stop => Ok(()) }
    })
}

fn answer(path: &str, settings: &Bytes) -> http::Result<Response<Full<Bytes>>> {
    let (status, body) = match path {
        SETTINGS_PATH => (StatusCode::OK, settings.clone()),
        "/health" | "/livez" | "/readyz" => (StatusCode::OK, r#"{"health":"true"}"#.into()),
        "/version" => (StatusCode::OK, serde_json::json!({"etcdserver": ETCD_VERSION}).to_string().into()),
        _ => (StatusCode::NOT_FOUND, "This is wherry's stand-in for etcd. It serves no keys.\n".into()),
    };
    Response::builder().status(status).body(Full::from(body))
}

async fn answer_all(listener: TcpListener, settings: Bytes) -> Result<()> {
    loop {
        let stream = TokioIo::new(listener.accept().await?.0);
        let settings = settings.clone();
        let service = service_fn(move |it: Request<Incoming>| std::future::ready(answer(it.uri().path(), &settings)));
        tokio::spawn(hyper::server::conn::http1::Builder::new().serve_connection(stream, service));
    }
}

/// `None` unless these are one server, and that is a stand-in.
pub async fn settings_at(servers: &[String]) -> Option<Settings> {
    let [url] = servers else { return None };
    let address = loopback_address(url)?;
    let probe = async {
        let stream = TokioIo::new(TcpStream::connect(address).await.ok()?);
        let (mut sender, connection) = hyper::client::conn::http1::handshake(stream).await.ok()?;
        tokio::spawn(connection);
        let request = Request::get(SETTINGS_PATH).header(HOST, address.to_string()).body(Empty::<Bytes>::new());
        let body = sender.send_request(request.ok()?).await.ok()?.into_body();
        serde_json::from_slice(&Limited::new(body, MOST_SETTINGS_BYTES).collect().await.ok()?.to_bytes()).ok()
    };
    tokio::time::timeout(PROBE_TIMEOUT, probe).await.ok()?
}

fn loopback_address(url: &str) -> Option<SocketAddr> {
    let url = url.parse::<Uri>().ok().filter(|url| url.scheme_str() == Some("http"))?;
    let host: IpAddr = match url.host()? {
        "localhost" => Ipv4Addr::LOCALHOST.into(),
        host => host.trim_matches(['[', ']']).parse().ok()?,
    };
    host.is_loopback().then_some(SocketAddr::new(host, url.port_u16()?))
}
