#![allow(clippy::unwrap_used)]

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use bytes::Bytes;
use http::{Request, Response};
use http_body_util::{BodyExt, Empty, Full};
use hyper_util::rt::{TokioExecutor, TokioIo};
use rustls::SupportedProtocolVersion;
use rustls::sign::{CertifiedKey, SingleCertAndKey};
use rustls::version::{TLS12, TLS13};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::oneshot;
use tokio::task::JoinHandle;
use tokio_rustls::client::TlsStream;
use wherry_transport::*;

fn fixture(name: &str) -> String {
    std::fs::read_to_string(format!("{}/tests/certificates/{name}", env!("CARGO_MANIFEST_DIR"))).unwrap()
}

fn trusting(bundle: &str) -> TrustedAuthorities {
    let mut authorities = TrustedAuthorities::default();
    authorities.add_pem(bundle.as_bytes()).unwrap();
    authorities
}

fn verify(chain: &[&str], now: SystemTime) -> Result<Subject, Untrusted> {
    let chain: String = chain.iter().map(|name| fixture(&format!("{name}.crt"))).collect();
    trusting(&fixture("root.crt")).verify(&pem::certificates(chain.as_bytes()).unwrap(), now)
}

/// Well inside the fixtures' century, whatever this machine's clock says.
fn year(year: u64) -> SystemTime {
    SystemTime::UNIX_EPOCH + Duration::from_secs((year - 1970) * 365 * 24 * 60 * 60)
}

#[test]
fn chains_are_judged_as_go_judges_them() {
    let cases: [(&[&str], _); 11] = [
        (&["v1"], Ok("old")),
        (&["root"], Ok("root")),
        (&["below-middle", "plain", "middle"], Ok("deep")),
        (&["below-middle"], Err(Untrusted::UnknownAuthority)),
        (&["too-deep", "below-middle", "middle"], Err(Untrusted::UnknownAuthority)),
        (&["below-v1", "v1"], Err(Untrusted::UnknownAuthority)),
        (&["below-plain", "plain"], Err(Untrusted::UnknownAuthority)),
        (&["sha1"], Err(Untrusted::UnknownAuthority)),
        (&["server-only"], Err(Untrusted::WrongPurpose)),
        (&["critical"], Err(Untrusted::Unsupported)),
        (&["plain", "root", "root"], Ok("plain")),
    ];
    for (chain, expected) in cases {
        assert_eq!(
            verify(chain, year(2050)).map(|subject| subject.common_name),
            expected.map(String::from),
            "{chain:?}"
        );
    }
    assert_eq!(verify(&["v1"], year(2050)).unwrap().organizations, ["a", "b"]);
    assert_eq!([2000, 2200].map(|it| verify(&["v1"], year(it)).err()), [Some(Untrusted::OutOfDate); 2]);
}

#[test]
fn a_certificate_expires_in_the_middle_of_a_connection() {
    let subject = Subject { valid_until: year(2000), ..verify(&["v1"], year(2050)).unwrap() };
    let peer = Peer::new(([127, 0, 0, 1], 1).into(), Some(Ok(subject)));
    assert_eq!(peer.certificate(), ClientCertificate::Rejected(Untrusted::OutOfDate));
}

#[test]
fn keys_load_in_every_format_and_must_match() {
    let load = |certificate, key| Identity::from_pem(fixture(certificate).as_bytes(), fixture(key).as_bytes());
    assert!(load("v1.crt", "sec1.key").is_ok() && load("root.crt", "pkcs1.key").is_ok());
    assert!(matches!(load("v1.crt", "pkcs1.key"), Err(Error::Mismatch)));
    assert!(matches!(load("v1.crt", "v1.crt"), Err(Error::Missing(_))));
    let public = |name| pem::public_keys(fixture(name).as_bytes()).unwrap();
    assert_eq!([public("root.crt"), public("v1.crt")], [public("pkcs1.key"), public("sec1.key")]);
}

struct TestServer {
    address: SocketAddr,
    authority: Authority,
    stop: oneshot::Sender<()>,
    task: JoinHandle<()>,
}

async fn answer(mut request: Request<Incoming>, peer: Arc<Peer>) -> Response<Full<Bytes>> {
    match request.uri().path() {
        "/hang" => std::future::pending().await,
        "/upgrade" => {
            let upgrade = hyper::upgrade::on(&mut request);
            tokio::spawn(async { TokioIo::new(upgrade.await.unwrap()).write_all(b"upgraded").await });
            Response::builder().status(101).header("upgrade", "test").body(Full::default()).unwrap()
        }
        _ => Response::new(Full::from(match peer.certificate() {
            ClientCertificate::Verified(subject) => format!("{} {:?}", subject.common_name, subject.organizations),
            other => format!("{other:?}"),
        })),
    }
}

impl TestServer {
    async fn start(timeouts: Duration) -> TestServer {
        let authority = Authority::from_pem(Authority::generate("test").unwrap().pem().clone()).unwrap();
        let served = authority.issue_server("server", vec!["127.0.0.1".into()]).unwrap();
        let identity = Identity::from_pem(served.certificate.as_bytes(), served.key.as_bytes()).unwrap();
        let client_authorities = trusting(&(fixture("root.crt") + &authority.pem().certificate));
        let tls = ServerTls::new(identity, TlsOptions { client_authorities, ..TlsOptions::default() }).unwrap();
        let settings = Settings { handshake_timeout: timeouts, header_timeout: timeouts, ..Settings::new(tls) };
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let (address, (stop, stopped)) = (listener.local_addr().unwrap(), oneshot::channel());
        let task = tokio::spawn(serve(listener, settings, async { stopped.await.unwrap_or(()) }, answer));
        TestServer { address, authority, stop, task }
    }

    async fn connect(
        &self,
        version: &'static SupportedProtocolVersion,
        protocol: &str,
        client: Option<&KeyPairPem>,
    ) -> std::io::Result<TlsStream<TcpStream>> {
        let mut roots = rustls::RootCertStore::empty();
        roots.add_parsable_certificates(pem::certificates(self.authority.pem().certificate.as_bytes()).unwrap());
        let config = rustls::ClientConfig::builder_with_provider(crypto()).with_protocol_versions(&[version]).unwrap();
        let config = config.with_root_certificates(roots);
        let mut config = match client {
            None => config.with_no_client_auth(),
            Some(pair) => {
                let key =
                    rustls::crypto::ring::sign::any_supported_type(&pem::private_key(pair.key.as_bytes()).unwrap());
                let certified =
                    CertifiedKey::new(pem::certificates(pair.certificate.as_bytes()).unwrap(), key.unwrap());
                config.with_client_cert_resolver(Arc::new(SingleCertAndKey::from(certified)))
            }
        };
        config.alpn_protocols = vec![protocol.into()];
        let connector = tokio_rustls::TlsConnector::from(Arc::new(config));
        connector.connect(self.address.ip().into(), TcpStream::connect(self.address).await?).await
    }

    async fn ask(&self, version: &'static SupportedProtocolVersion, client: Option<&KeyPairPem>) -> Option<String> {
        let stream = TokioIo::new(self.connect(version, "h2", client).await.ok()?);
        let (mut sender, connection) =
            hyper::client::conn::http2::handshake(TokioExecutor::new(), stream).await.ok()?;
        tokio::spawn(connection);
        let response =
            sender.send_request(Request::get("https://test/").body(Empty::<Bytes>::new()).unwrap()).await.ok()?;
        String::from_utf8(response.collect().await.unwrap().to_bytes().into()).ok()
    }
}

const PATIENT: Duration = Duration::from_secs(600);

async fn read_until_closed(mut stream: impl AsyncReadExt + Unpin) -> String {
    let mut received = Vec::new();
    while stream.read_buf(&mut received).await.is_ok_and(|count| count > 0) {}
    String::from_utf8_lossy(&received).into()
}

#[tokio::test]
async fn the_handler_learns_who_is_calling() {
    let server = TestServer::start(PATIENT).await;
    let alice = server.authority.issue_client("alice", "team").unwrap();
    let old = KeyPairPem { certificate: fixture("v1.crt"), key: fixture("sec1.key") };
    let stranger = Authority::generate("test").unwrap().issue_client("alice", "team").unwrap();
    let without_key = KeyPairPem { key: generate_key().unwrap(), ..alice.clone() };
    for version in [&TLS12, &TLS13] {
        assert_eq!(server.ask(version, None).await.unwrap(), "Absent");
        assert_eq!(server.ask(version, Some(&alice)).await.unwrap(), r#"alice ["team"]"#);
        assert_eq!(server.ask(version, Some(&old)).await.unwrap(), r#"old ["a", "b"]"#);
        assert_eq!(server.ask(version, Some(&stranger)).await.unwrap(), "Rejected(UnknownAuthority)");
        assert_eq!(server.ask(version, Some(&without_key)).await, None);
    }
}

#[tokio::test]
async fn http1_connections_can_be_upgraded() {
    let server = TestServer::start(PATIENT).await;
    let mut stream = server.connect(&TLS13, "http/1.1", None).await.unwrap();
    stream.write_all(b"GET /upgrade HTTP/1.1\r\nConnection: upgrade\r\nUpgrade: test\r\n\r\n").await.unwrap();
    let received = read_until_closed(stream).await;
    assert!(received.starts_with("HTTP/1.1 101") && received.ends_with("upgraded"), "{received}");
}

#[tokio::test]
async fn head_on_http2_has_a_length_and_no_body() {
    let server = TestServer::start(PATIENT).await;
    let stream = TokioIo::new(server.connect(&TLS13, "h2", None).await.unwrap());
    let (mut sender, connection) = hyper::client::conn::http2::handshake(TokioExecutor::new(), stream).await.unwrap();
    tokio::spawn(connection);
    let request = Request::head("https://test/").body(Empty::<Bytes>::new()).unwrap();
    let response = sender.send_request(request).await.unwrap();
    assert_eq!(response.headers()["content-length"], "Absent".len().to_string());
    assert_eq!(response.collect().await.unwrap().to_bytes(), "");
}

#[tokio::test]
async fn a_socks_proxy_is_asked_for_the_name_in_the_host_header() {
    let proxy = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let proxies = Proxies::new("", &format!("socks5://{}", proxy.local_addr().unwrap()), "");
    let client = Client::new(ClientTls::default()).with_proxies(proxies);
    let request = Request::get("http://127.0.0.1:1/").header("host", "a.test").body(Bytes::new()).unwrap();
    let serve = async {
        let (mut stream, _) = proxy.accept().await.unwrap();
        let mut asked = [0; 3 + 13];
        stream.read_exact(&mut asked[..3]).await.unwrap();
        stream.write_all(&[5, 0]).await.unwrap();
        stream.read_exact(&mut asked[3..]).await.unwrap();
        stream.write_all(&[5, 0, 0, 1, 0, 0, 0, 0, 0, 0]).await.unwrap();
        stream.read_buf(&mut Vec::with_capacity(1024)).await.unwrap();
        stream.write_all(b"HTTP/1.1 204 No Content\r\n\r\n").await.unwrap();
        (asked, stream)
    };
    let ((asked, _open), answer) = tokio::join!(serve, client.fetch(request, 0, PATIENT));
    assert_eq!((&asked[8..], answer.unwrap().status().as_u16()), (&b"a.test\0\x50"[..], 204));
}

#[tokio::test]
async fn a_server_that_is_not_believed_is_told_from_one_that_is_away() {
    let server = TestServer::start(PATIENT).await;
    let client = Client::new(ClientTls { trust: Trust::Bundle(fixture("root.crt").into()), ..ClientTls::default() });
    let get = || Request::get(format!("https://{}/", server.address)).body(Bytes::new()).unwrap();
    assert!(matches!(client.exchange(get(), 0, PATIENT).await, Err(CallError::Certificate(_))));
    let last = get();
    server.stop.send(()).unwrap();
    server.task.await.unwrap();
    assert!(matches!(client.exchange(last, 0, PATIENT).await, Err(CallError::Connect(_))));
}

#[test]
fn the_unsigned_copy_of_the_algorithm_must_match_the_signed_one() {
    let mut der = pem::certificates(fixture("v1.crt").as_bytes()).unwrap()[0].to_vec();
    // The tag of the algorithm's NULL parameters, before the 2048-bit signature.
    let tag = der.len() - 256 - 5 - 2;
    assert_eq!(std::mem::replace(&mut der[tag], 4), 5);
    assert_eq!(trusting(&fixture("root.crt")).verify(&[der.into()], year(2050)), Err(Untrusted::Malformed));
}

#[tokio::test]
async fn plain_http_is_told_what_is_wrong() {
    let server = TestServer::start(PATIENT).await;
    let mut stream = TcpStream::connect(server.address).await.unwrap();
    stream.write_all(b"GET / HTTP/1.1\r\n\r\n").await.unwrap();
    assert!(read_until_closed(stream).await.contains("HTTP request to an HTTPS server"));
}

#[tokio::test]
async fn silent_clients_are_dropped() {
    let server = TestServer::start(Duration::from_secs(2)).await;
    let before_tls = TcpStream::connect(server.address).await.unwrap();
    let http1 = server.connect(&TLS13, "http/1.1", None).await.unwrap();
    let http2 = server.connect(&TLS13, "h2", None).await.unwrap();
    let all_closed =
        async { tokio::join!(read_until_closed(before_tls), read_until_closed(http1), read_until_closed(http2)) };
    assert!(tokio::time::timeout(PATIENT, all_closed).await.is_ok());
}

#[tokio::test]
async fn shutdown_does_not_wait_for_a_request_that_never_ends() {
    let server = TestServer::start(PATIENT).await;
    let mut stream = server.connect(&TLS13, "http/1.1", None).await.unwrap();
    stream.write_all(b"GET /hang HTTP/1.1\r\n\r\n").await.unwrap();
    server.ask(&TLS13, None).await.unwrap();
    server.stop.send(()).unwrap();
    server.task.await.unwrap();
    assert!(TcpStream::connect(server.address).await.is_err());
}
