//! The reading half of the OCI distribution protocol.

use std::net::IpAddr;
use std::time::Duration;

use bytes::Bytes;
use http::header::{ACCEPT, AUTHORIZATION, LOCATION, WWW_AUTHENTICATE};
use http::{Request, Response, StatusCode, Uri};
use parking_lot::Mutex;
use ring::digest;
use wherry_object::Value;
use wherry_policy_engine::ImageReference;
use wherry_transport::Client;

use crate::{Checked, Failure, hex, parse_json};

const MAX_BYTES: usize = 16 << 20;
const MAX_REDIRECTS: usize = 5;
const TIMEOUT: Duration = Duration::from_secs(10);
/// How many signatures, attestations or referrers of one image are looked at.
pub const MAX_ATTACHMENTS: usize = 100;
const MANIFEST_TYPES: &str = "application/vnd.oci.image.index.v1+json, application/vnd.oci.image.manifest.v1+json, \
    application/vnd.docker.distribution.manifest.list.v2+json, application/vnd.docker.distribution.manifest.v2+json";

pub struct Repository<'a> {
    client: &'a Client,
    host: String,
    path: String,
    login: Option<String>,
    allows_plain_http: bool,
    learnt: Mutex<Learnt>,
}

/// What earlier answers have shown.
#[derive(Clone, Default)]
struct Learnt {
    is_plain: bool,
    authorization: Option<String>,
}

pub struct Manifest {
    pub digest: String,
    pub content: Value,
}

fn address_of(url: &Uri) -> Option<IpAddr> {
    Some(url.host()?.trim_matches(['[', ']']).parse::<IpAddr>().ok()?.to_canonical())
}

fn check_digest(expected: &str, bytes: &[u8]) -> Checked<()> {
    let (name, algorithm) =
        if expected.starts_with("sha512:") { ("sha512", &digest::SHA512) } else { ("sha256", &digest::SHA256) };
    let found = format!("{name}:{}", hex(digest::digest(algorithm, bytes).as_ref()));
    if found == expected { Ok(()) } else { Err(format!("the registry sent {found} for {expected:?}").into()) }
}

/// A digest from a manifest becomes part of a URL.
fn digest_of(descriptor: &Value) -> Checked<&str> {
    let digest = descriptor["digest"].text();
    let is_plain = digest.contains(':') && digest.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b':');
    if is_plain { Ok(digest) } else { Err("a manifest holds a malformed digest".into()) }
}

impl<'a> Repository<'a> {
    pub fn new(
        client: &'a Client,
        image: &ImageReference,
        login: Option<String>,
        allows_insecure: bool,
    ) -> Repository<'a> {
        let is_loopback =
            |url: Uri| url.host() == Some("localhost") || address_of(&url).is_some_and(|it| it.is_loopback());
        let allows_plain_http = allows_insecure || format!("http://{}", image.registry).parse().is_ok_and(is_loopback);
        let (host, path) = (image.registry.to_string(), image.path.to_string());
        Repository { client, host, path, login, allows_plain_http, learnt: Mutex::default() }
    }

    pub fn authorization(&self) -> &str {
        self.login.as_deref().unwrap_or_default()
    }

    /// By tag or by digest.
    pub async fn manifest(&self, reference: &str) -> Checked<Manifest> {
        let missing = || format!("MANIFEST_UNKNOWN: {}/{} has no {reference}", self.host, self.path).into();
        self.find_manifest(reference).await?.ok_or_else(missing)
    }

    pub async fn find_manifest(&self, reference: &str) -> Checked<Option<Manifest>> {
        let Some(bytes) = self.get(&format!("manifests/{reference}")).await? else { return Ok(None) };
        let digest = match reference.contains(':') {
            true => check_digest(reference, &bytes).map(|()| reference.to_owned())?,
            false => format!("sha256:{}", hex(&crate::sha256(&bytes))),
        };
        Ok(Some(Manifest { digest, content: parse_json(&bytes)? }))
    }

    pub async fn manifest_of(&self, descriptor: &Value) -> Checked<Manifest> {
        self.manifest(digest_of(descriptor)?).await
    }

    pub async fn blob(&self, descriptor: &Value) -> Checked<Bytes> {
        let digest = digest_of(descriptor)?;
        let bytes = self.get(&format!("blobs/{digest}")).await?.ok_or_else(|| format!("BLOB_UNKNOWN: {digest}"))?;
        check_digest(digest, &bytes).map(|()| bytes)
    }

    /// The manifests that have `digest` as their subject. A registry without that API keeps them under a tag.
    pub async fn referrers(&self, digest: &str) -> Checked<Vec<Manifest>> {
        let index = match self.get(&format!("referrers/{digest}")).await {
            Ok(Some(bytes)) => parse_json(&bytes)?,
            Ok(None) | Err(Failure::Refused(_)) => {
                self.find_manifest(&digest.replace(':', "-")).await?.map(|index| index.content).unwrap_or_default()
            }
            Err(unreachable) => return Err(unreachable),
        };
        let mut referrers = Vec::new();
        for descriptor in index["manifests"].items().iter().take(MAX_ATTACHMENTS) {
            let found = self.find_manifest(digest_of(descriptor)?).await?;
            referrers.extend(found.filter(|manifest| manifest.content["subject"]["digest"] == digest));
        }
        Ok(referrers)
    }

    /// None if it is not found. No error quotes an answer's body.
    async fn get(&self, below: &str) -> Checked<Option<Bytes>> {
        let mut answer = self.ask(below).await?;
        if answer.status() == StatusCode::UNAUTHORIZED {
            let challenge = answer.headers().get(WWW_AUTHENTICATE).and_then(|value| value.to_str().ok());
            let authorization = self.meet(challenge.unwrap_or_default()).await?;
            self.learnt.lock().authorization = authorization;
            answer = self.ask(below).await?;
        }
        if answer.status() == StatusCode::NOT_FOUND { Ok(None) } else { self.body_of(answer).map(Some) }
    }

    fn body_of(&self, answer: Response<Bytes>) -> Checked<Bytes> {
        let problem = format!("{}/{} answered {}", self.host, self.path, answer.status());
        match answer.status().as_u16() {
            200 => Ok(answer.into_body()),
            401 | 403 if self.login.is_none() => {
                Err(format!("UNAUTHORIZED: {problem}, and no pull secret covers it").into())
            }
            408 | 429 | 500.. => Err(Failure::Unreachable(problem)),
            _ => Err(problem.into()),
        }
    }

    async fn ask(&self, below: &str) -> Checked<Response<Bytes>> {
        let Learnt { is_plain, authorization } = self.learnt.lock().clone();
        let url = |scheme| format!("{scheme}://{}/v2/{}/{below}", self.host, self.path);
        if !is_plain {
            match self.fetch(&url("https"), authorization.as_deref()).await {
                Err(Failure::Unreachable(_)) if self.allows_plain_http => self.learnt.lock().is_plain = true,
                answer => return answer,
            }
        }
        self.fetch(&url("http"), authorization.as_deref()).await
    }

    /// The `Authorization` that answers a challenge.
    async fn meet(&self, challenge: &str) -> Checked<Option<String>> {
        let basic = self.login.as_ref().map(|login| format!("Basic {login}"));
        let parameter = |name: &str| Some(challenge.split_once(&format!("{name}=\""))?.1.split_once('"')?.0);
        let Some(realm) = parameter("realm").filter(|_| challenge.to_ascii_lowercase().starts_with("bearer ")) else {
            return Ok(basic);
        };
        let query = form_urlencoded::Serializer::new(String::new())
            .append_pair("scope", &format!("repository:{}:pull", self.path))
            .append_pair("service", parameter("service").unwrap_or_default())
            .finish();
        let url = format!("{realm}{}{query}", if realm.contains('?') { '&' } else { '?' });
        let grant = parse_json(&self.body_of(self.fetch(&url, basic.as_deref()).await?)?)?;
        Ok(grant["token"].as_str().or(grant["access_token"].as_str()).map(|token| format!("Bearer {token}")))
    }

    /// Follows redirects. `authorization` goes only to the first host.
    async fn fetch(&self, url: &str, mut authorization: Option<&str>) -> Checked<Response<Bytes>> {
        let mut url = self.permitted(url)?;
        for _ in 0..=MAX_REDIRECTS {
            let origin =
                format!("{}://{}", url.scheme_str().unwrap_or_default(), url.authority().map_or("", |it| it.as_str()));
            let request = authorization
                .iter()
                .fold(Request::get(url).header(ACCEPT, MANIFEST_TYPES), |it, value| it.header(AUTHORIZATION, *value));
            let request = request.body(Bytes::new()).map_err(|_| "a credential cannot be sent as a header")?;
            let answer = self.client.fetch(request, MAX_BYTES, TIMEOUT).await;
            let answer = answer.map_err(|cause| Failure::Unreachable(format!("{origin}: {cause}")))?;
            let location = answer.headers().get(LOCATION).and_then(|value| value.to_str().ok());
            let Some(location) = location.filter(|_| answer.status().is_redirection()) else { return Ok(answer) };
            let next = if location.starts_with('/') { format!("{origin}{location}") } else { location.to_owned() };
            authorization = authorization.filter(|_| next.starts_with(&format!("{origin}/")));
            url = self.permitted(&next)?;
        }
        Err(format!("{} redirects more than {MAX_REDIRECTS} times", self.host).into())
    }

    /// A registry chooses where its tokens and blobs come from, but cannot point at a cloud's metadata service.
    fn permitted(&self, text: &str) -> Checked<Uri> {
        let url: Uri = text.parse().map_err(|_| format!("{} names a malformed URL", self.host))?;
        let is_link_local = match address_of(&url) {
            Some(IpAddr::V4(address)) => address.is_link_local(),
            Some(IpAddr::V6(address)) => address.is_unicast_link_local(),
            None => false,
        };
        match url.scheme_str() {
            _ if is_link_local => Err("a link-local address is not read as a registry".into()),
            Some("https") => Ok(url),
            Some("http") if self.allows_plain_http => Ok(url),
            _ => Err(format!("{} names a URL without TLS", self.host).into()),
        }
    }
}

impl Manifest {
    pub fn artifact_type(&self) -> &str {
        self.content["artifactType"].as_str().unwrap_or(self.content["config"]["mediaType"].text())
    }

    pub fn layers(&self) -> &[Value] {
        let layers = self.content["layers"].items();
        &layers[..layers.len().min(MAX_ATTACHMENTS)]
    }
}
