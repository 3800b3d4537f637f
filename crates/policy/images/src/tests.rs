//! Signed images in a registry on loopback, which has one habit for each repository.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::time::Duration;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use bytes::Bytes;
use data_encoding::HEXLOWER;
use http::{Request, Response};
use http_body_util::{BodyExt, Full};
use parking_lot::Mutex;
use ring::signature::{Ed25519KeyPair, KeyPair};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};
use wherry_object::{Value, json, value};
use wherry_policy_engine::{ImageQuery, LookupError, Lookups, Query};
use wherry_transport::{Authority, ClientTls, Identity, Incoming, ServerTls, TlsOptions, Trust};

use crate::session::Registries;
use crate::{Caller, Images, Settings, sha256};

const BUNDLE: &str = "application/vnd.dev.sigstore.bundle.v0.3+json";
const IN_TOTO: &str = "application/vnd.in-toto+json";
/// What comes before an Ed25519 key in a SubjectPublicKeyInfo.
const KEY_PREFIX: [u8; 12] = [0x30, 0x2a, 0x30, 0x05, 0x06, 0x03, 0x2b, 0x65, 0x70, 0x03, 0x21, 0x00];

fn key() -> Ed25519KeyPair {
    Ed25519KeyPair::from_seed_unchecked(&[7; 32]).unwrap()
}

fn sign(message: &str) -> String {
    BASE64_STANDARD.encode(key().sign(message.as_bytes()))
}

#[derive(Default)]
struct Registry {
    blobs: HashMap<String, Vec<u8>>,
    image: Value,
    unsigned_image: Value,
    tagged_signature: Value,
    bundle: Value,
    requests: Mutex<Vec<String>>,
    is_down: AtomicBool,
    has_moved: AtomicBool,
    speaks_plainly: AtomicBool,
}

impl Registry {
    fn new() -> Registry {
        let mut registry = Registry::default();
        registry.image = registry.put(&value!({"layers": []}), "");
        registry.unsigned_image = registry.put(&value!({"layers": [], "schemaVersion": 2}), "");
        let digest = registry.image["digest"].text().to_owned();

        let payload = value!({"critical": {"image": {"docker-manifest-digest": &digest}}});
        let mut layer = registry.put(&payload, "");
        layer.set("annotations", value!({"dev.cosignproject.cosign/signature": sign(&payload.to_string())}));
        registry.tagged_signature = registry.put(&value!({"layers": [layer]}), "");

        let subject = value!({"digest": {"sha256": &digest["sha256:".len()..]}});
        let statement = value!({"subject": [subject], "predicateType": "https://sigstore.dev/cosign/sign/v1"});
        let statement = statement.to_string();
        let signature = sign(&format!("DSSEv1 {} {IN_TOTO} {} {statement}", IN_TOTO.len(), statement.len()));
        let envelope = value!({"payloadType": IN_TOTO, "payload": BASE64_STANDARD.encode(statement), "signatures": [{"sig": signature}]});
        let too_large = value!({"mediaType": BUNDLE, "digest": "sha256:00", "size": 20_000_000});
        let layer =
            registry.put(&value!({"mediaType": BUNDLE, "verificationMaterial": {}, "dsseEnvelope": envelope}), BUNDLE);
        registry.bundle = registry.put(&value!({"layers": [too_large, layer], "subject": &registry.image}), BUNDLE);
        registry
    }

    fn put(&mut self, content: &Value, media_type: &str) -> Value {
        let bytes = json::to_vec(content);
        let digest = format!("sha256:{}", HEXLOWER.encode(&sha256(&bytes)));
        self.blobs.insert(digest.clone(), bytes);
        value!({"digest": digest, "mediaType": media_type, "artifactType": media_type})
    }

    async fn answer(self: Arc<Self>, request: Request<Incoming>) -> Response<Full<Bytes>> {
        let (head, body) = request.into_parts();
        let body = body.collect().await.unwrap().to_bytes();
        let status = |code| Response::builder().status(code);
        let empty = |code| status(code).body(Full::default()).unwrap();
        let found = |value: Value| status(200).body(json::to_vec(&value).into()).unwrap();
        assert!(head.headers["user-agent"].to_str().unwrap().starts_with("wherry/"));
        let path = head.uri.path();
        let is_first = !self.requests.lock().iter().any(|earlier| earlier == path);
        self.requests.lock().push(path.into());
        if path == "/token" {
            let is_known = form_urlencoded::parse(&body).any(|pair| pair == ("refresh_token".into(), "a&b".into()));
            return if is_known { found(value!({"access_token": "granted"})) } else { empty(401) };
        }
        let [_, _, habit, sort, name] = Vec::from_iter(path.split('/'))[..] else { return empty(400) };
        let others = || vec![value!({"digest": "sha256:00", "artifactType": "example/scan"}); 150];
        match (habit, sort) {
            _ if self.is_down.load(SeqCst) => status(429).header("retry-after", "60").body(Full::default()).unwrap(),
            ("flaky", _) if is_first => empty(503),
            ("oauth", _) if head.headers.get("authorization").is_none_or(|given| given != "Bearer granted") => {
                let challenge = format!(r#"Bearer realm="https://{}/token""#, head.headers["host"].to_str().unwrap());
                status(401).header("www-authenticate", challenge).body(Full::default()).unwrap()
            }
            ("downgrading", _) => {
                let location = format!("http://{}{path}", head.headers["host"].to_str().unwrap());
                status(307).header("location", location).body(Full::default()).unwrap()
            }
            ("paged", "referrers") if head.uri.query().is_none() => {
                let first = json::to_vec(&value!({"manifests": others()}));
                status(200).header("link", format!(r#"<{path}?page=2>; rel="next""#)).body(first.into()).unwrap()
            }
            ("paged" | "forbidding", "referrers") => found(value!({"manifests": [&self.bundle]})),
            ("unimplemented", "referrers") => empty(501),
            ("html", "referrers") => status(200).body("<html>".into()).unwrap(),
            ("unimplemented" | "html", _) if name == self.image["digest"].text().replace(':', "-") => {
                found(value!({"manifests": [&self.bundle]}))
            }
            _ => {
                let has_tagged_signature = !["paged", "forbidding", "unimplemented", "html"].contains(&habit);
                let digest = match name {
                    "v1" if self.has_moved.load(SeqCst) => self.unsigned_image["digest"].text(),
                    "v1" => self.image["digest"].text(),
                    _ if has_tagged_signature && name == self.image["digest"].text().replace(':', "-") + ".sig" => {
                        self.tagged_signature["digest"].text()
                    }
                    digest => digest,
                };
                match self.blobs.get(digest) {
                    Some(bytes) => Response::new(bytes.clone().into()),
                    None => empty(if habit == "forbidding" { 403 } else { 404 }),
                }
            }
        }
    }
}

struct Setup {
    registry: Arc<Registry>,
    host: String,
    images: Images,
}

impl Setup {
    async fn new() -> Setup {
        let registry = Arc::new(Registry::new());
        let authority = Authority::generate("registry").unwrap();
        let own = authority.issue_server("registry", vec!["127.0.0.1".into()]).unwrap();
        let identity = Identity::from_pem(own.certificate.as_bytes(), own.key.as_bytes()).unwrap();
        let settings = wherry_transport::Settings::new(ServerTls::new(identity, TlsOptions::default()).unwrap());
        let secure = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let front = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let host = front.local_addr().unwrap().to_string();
        tokio::spawn(stand_before(front, secure.local_addr().unwrap(), registry.clone()));
        let served = registry.clone();
        let handler = move |request, _| served.clone().answer(request);
        tokio::spawn(wherry_transport::serve(secure, settings, std::future::pending(), handler));

        let cache_time = Duration::from_secs(3600);
        let pull_secrets = vec!["logins/oauth".into()];
        let mut images = Images::new(Settings { pull_secrets, cache_entries: 9, cache_time, ..Settings::default() });
        let trust = Trust::Bundle(authority.pem().certificate.clone().into());
        images.registries = Registries::new(ClientTls { trust, ..ClientTls::default() }, false);
        Setup { registry, host, images }
    }

    async fn verify(&self, habit: &str) -> Result<Value, LookupError> {
        let encoded = BASE64_STANDARD.encode([&KEY_PREFIX, key().public_key().as_ref()].concat());
        let pem = format!("-----BEGIN PUBLIC KEY-----\n{encoded}\n-----END PUBLIC KEY-----\n");
        let attestor = value!({"keys": {"publicKeys": pem, "rekor": {"ignoreTlog": true}}});
        let query = ImageQuery {
            reference: format!("{}/{habit}:v1", self.host).into(),
            check: value!({"format": "Cosign", "attestor": attestor}),
            ..ImageQuery::default()
        };
        self.answer(&query).await
    }

    async fn answer(&self, query: &ImageQuery) -> Result<Value, LookupError> {
        self.images.answer(query, Caller { cluster: self, namespace: "", server: None }).await
    }

    async fn assert_verified(&self, habit: &str) {
        let expected = value!({"digest": &self.registry.image["digest"], "statements": []});
        assert_eq!(self.verify(habit).await.unwrap(), expected, "{habit}");
    }
}

#[async_trait::async_trait]
impl Lookups for Setup {
    async fn answer(&self, query: &Query, _: &str) -> Result<Value, LookupError> {
        assert_eq!(*query, Query::core_object("secrets", "logins", "oauth"));
        let config = value!({"auths": {(format!("{}/oauth", self.host)): {"identitytoken": "a&b"}}});
        Ok(value!({"data": {".dockerconfigjson": BASE64_STANDARD.encode(config.to_string())}}))
    }
}

/// Passes connections on, until it drops them and answers new ones in plain HTTP.
async fn stand_before(front: TcpListener, secure: std::net::SocketAddr, registry: Arc<Registry>) {
    while let Ok((mut near, _)) = front.accept().await {
        let registry = registry.clone();
        tokio::spawn(async move {
            let (mut from_near, mut to_near) = near.split();
            let (mut from_far, mut to_far) = TcpStream::connect(secure).await?.into_split();
            let inwards = async {
                let mut chunk = Vec::new();
                while from_near.read_buf(&mut chunk).await? > 0 && !registry.speaks_plainly.load(SeqCst) {
                    to_far.write_all(&std::mem::take(&mut chunk)).await?;
                }
                registry.requests.lock().extend(chunk.starts_with(b"GET").then(|| "plain".into()));
                Ok::<_, std::io::Error>(())
            };
            tokio::select! { _ = inwards => {}, _ = tokio::io::copy(&mut from_far, &mut to_near) => {} }
            to_near.write_all(b"HTTP/1.1 400 Bad Request\r\n\r\n").await
        });
    }
}

#[tokio::test]
async fn signatures_are_found_whatever_the_registrys_habit() {
    let setup = Setup::new().await;
    for habit in ["usual", "flaky", "oauth", "paged", "forbidding", "unimplemented", "html"] {
        setup.assert_verified(habit).await;
    }
    assert!(setup.registry.requests.lock().iter().all(|path| !path.ends_with("sha256:00")));
}

#[tokio::test]
async fn the_cache_comes_before_the_network() {
    let mut setup = Setup::new().await;
    setup.images.tag_freshness = Duration::MAX;
    setup.assert_verified("usual").await;
    setup.registry.requests.lock().clear();
    setup.assert_verified("usual").await;
    assert!(setup.registry.requests.lock().is_empty());

    setup.images.tag_freshness = Duration::ZERO;
    setup.registry.is_down.store(true, SeqCst);
    setup.assert_verified("usual").await;

    setup.registry.is_down.store(false, SeqCst);
    setup.registry.has_moved.store(true, SeqCst);
    assert_eq!(setup.verify("usual").await.unwrap(), value!({"refusal": "no signatures found"}));
    setup.registry.is_down.store(true, SeqCst);
    assert!(setup.verify("usual").await.is_err(), "a tag that is known to have moved keeps no digest");
}

#[tokio::test]
async fn a_pinned_tag_outlasts_its_registry() {
    let mut setup = Setup::new().await;
    setup.images.tag_freshness = Duration::ZERO;
    let reference = format!("{}/usual:v1", setup.host).into();
    let query = ImageQuery { reference, check: value!({"format": "Digest"}), ..ImageQuery::default() };
    let pinned = setup.answer(&query).await.unwrap();
    setup.registry.is_down.store(true, SeqCst);
    assert_eq!(setup.answer(&query).await.unwrap(), pinned);
}

#[tokio::test]
async fn plain_http_is_never_tried_once_tls_has_worked() {
    let setup = Setup::new().await;
    let refusal = setup.verify("downgrading").await.unwrap();
    assert!(refusal["refusal"].text().ends_with("names a URL without TLS"), "{refusal}");
    setup.registry.speaks_plainly.store(true, SeqCst);
    assert!(setup.verify("usual").await.is_err());
    assert!(!setup.registry.requests.lock().contains(&"plain".into()));

    let never_secure = Setup::new().await;
    never_secure.registry.speaks_plainly.store(true, SeqCst);
    let _ = never_secure.verify("usual").await;
    assert!(never_secure.registry.requests.lock().contains(&"plain".into()));
}
