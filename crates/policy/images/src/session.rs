//! Requests to one repository of a registry: the scheme, logins, redirects and retries.

use std::collections::HashSet;
use std::net::IpAddr;
use std::time::Duration;

use bytes::Bytes;
use http::header::{ACCEPT, AUTHORIZATION, CONTENT_TYPE, LOCATION, WWW_AUTHENTICATE};
use http::{Request, Response, StatusCode, Uri};
use parking_lot::Mutex;
use wherry_policy_engine::ImageReference;
use wherry_transport::{CallError, Client, ClientTls, retry_after};

use crate::credentials::{Credential, Login};
use crate::helpers::Helpers;
use crate::{Checked, Failure, parse_json};

pub const MAX_BYTES: usize = 16 << 20;
const MAX_REDIRECTS: usize = 5;
const MAX_TLS_HOSTS: usize = 10_000;
const TIMEOUT: Duration = Duration::from_secs(10);
/// Before each retry, unless the registry names a time.
const PAUSES: [Duration; 3] = [Duration::from_millis(100), Duration::from_millis(300), Duration::from_millis(900)];
const LONGEST_PAUSE: Duration = Duration::from_secs(5);
const MANIFEST_TYPES: &str = "application/vnd.oci.image.index.v1+json, application/vnd.oci.image.manifest.v1+json, \
    application/vnd.docker.distribution.manifest.list.v2+json, application/vnd.docker.distribution.manifest.v2+json";

/// What all sessions share.
pub struct Registries {
    pub client: Client,
    helpers: Helpers,
    logs_requests: bool,
    /// Of those that may be read over plain HTTP, the ones that have answered over TLS.
    tls_hosts: Mutex<HashSet<String>>,
}

impl Registries {
    pub fn new(tls: ClientTls, logs_requests: bool) -> Registries {
        Registries { client: Client::new(tls), helpers: Helpers::new(), logs_requests, tls_hosts: Mutex::default() }
    }
}

pub struct Session<'a> {
    registries: &'a Registries,
    image: ImageReference,
    pub credentials: Vec<Credential>,
    allows_insecure: bool,
    learnt: Mutex<Learnt>,
}

/// What earlier answers have shown.
#[derive(Clone, Default)]
struct Learnt {
    is_plain: bool,
    authorization: Option<String>,
    /// Why a provider gave no login.
    provider_failure: Option<String>,
    has_login: bool,
}

impl std::fmt::Display for Session<'_> {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(out, "{}/{}", self.image.registry, self.image.path)
    }
}

impl<'a> Session<'a> {
    pub fn new(
        registries: &'a Registries,
        image: &ImageReference,
        credentials: Vec<Credential>,
        allows_insecure: bool,
    ) -> Session<'a> {
        let is_loopback =
            |url: Uri| url.host() == Some("localhost") || address_of(&url).is_some_and(|it| it.is_loopback());
        Session {
            registries,
            image: image.clone(),
            credentials,
            allows_insecure: allows_insecure || format!("http://{}", image.registry).parse().is_ok_and(is_loopback),
            learnt: Mutex::default(),
        }
    }

    /// The path of something in the repository, such as `manifests/v1`.
    pub fn path_to(&self, below: &str) -> String {
        format!("/v2/{}/{below}", self.image.path)
    }

    /// If the registry asks for a login, tries each until one is taken, and then none.
    pub async fn get(&self, path: &str) -> Checked<Response<Bytes>> {
        let answer = self.ask(path).await?;
        if answer.status() != StatusCode::UNAUTHORIZED {
            return Ok(answer);
        }
        let mut challenges = answer.headers().get_all(WWW_AUTHENTICATE).iter().filter_map(|it| it.to_str().ok());
        let bearer = challenges.find(|challenge| challenge.to_ascii_lowercase().starts_with("bearer "));
        let challenge = bearer.unwrap_or_default();
        for credential in &self.credentials {
            let Some(login) = self.login(credential).await else { continue };
            match self.ask_as(login, challenge, path).await {
                Ok(answer) if !matches!(answer.status().as_u16(), 401 | 403) => return Ok(answer),
                Err(unreachable @ Failure::Unreachable(_)) => return Err(unreachable),
                _ => {}
            }
        }
        self.ask_as(Login::default(), challenge, path).await
    }

    async fn login(&self, credential: &Credential) -> Option<Login> {
        let found = match credential {
            Credential::Login(login) => Ok(Some(login.clone())),
            Credential::Provider(provider) => self.registries.helpers.login(*provider, &self.image).await,
        };
        let mut learnt = self.learnt.lock();
        learnt.has_login |= matches!(found, Ok(Some(_)));
        found.map_err(|cause| learnt.provider_failure = Some(cause)).ok()?
    }

    async fn ask_as(&self, login: Login, challenge: &str, path: &str) -> Checked<Response<Bytes>> {
        let authorization = self.meet(login, challenge).await?;
        self.learnt.lock().authorization = authorization;
        self.ask(path).await
    }

    /// No error quotes an answer's body.
    pub fn body_of(&self, answer: Response<Bytes>) -> Checked<Bytes> {
        let problem = format!("{self} answered {}", answer.status());
        match answer.status().as_u16() {
            200 => Ok(answer.into_body()),
            401 | 403 => Err(match &*self.learnt.lock() {
                Learnt { provider_failure: Some(cause), .. } => format!("UNAUTHORIZED: {problem}, and {cause}"),
                Learnt { has_login: true, .. } => format!("UNAUTHORIZED: {problem} to each login"),
                _ => format!("UNAUTHORIZED: {problem}, and no pull secret covers it"),
            }
            .into()),
            408 | 429 | 500.. => Err(Failure::Unreachable(problem)),
            _ => Err(problem.into()),
        }
    }

    /// With the record full, a registry that is not in it may have spoken TLS too.
    fn allows_plain_http(&self) -> bool {
        self.allows_insecure && {
            let tls_hosts = self.registries.tls_hosts.lock();
            !tls_hosts.contains(self.image.registry.as_str()) && tls_hosts.len() < MAX_TLS_HOSTS
        }
    }

    async fn ask(&self, path: &str) -> Checked<Response<Bytes>> {
        let Learnt { is_plain, authorization, .. } = self.learnt.lock().clone();
        let authorization = authorization.as_deref();
        if !is_plain {
            let url = self.permitted(&format!("https://{}{path}", self.image.registry))?;
            match self.send(get_request(&url, authorization)?).await {
                Ok(answer) => {
                    if self.allows_plain_http() {
                        self.registries.tls_hosts.lock().insert(self.image.registry.to_string());
                    }
                    return self.follow(url, answer, authorization).await;
                }
                Err(CallError::Connect(_) | CallError::TimedOut) if self.allows_plain_http() => {
                    self.learnt.lock().is_plain = true;
                }
                Err(error) => return Err(unreachable(&url, &error)),
            }
        }
        self.fetch(&format!("http://{}{path}", self.image.registry), authorization).await
    }

    /// The `Authorization` that answers a challenge.
    async fn meet(&self, login: Login, challenge: &str) -> Checked<Option<String>> {
        if let Some(token) = login.registry_token {
            return Ok(Some(format!("Bearer {token}")));
        }
        let basic = login.basic.map(|basic| format!("Basic {basic}"));
        let parameter = |name: &str| Some(challenge.split_once(&format!("{name}=\""))?.1.split_once('"')?.0);
        let Some(realm) = parameter("realm") else { return Ok(basic) };
        let query = form_urlencoded::Serializer::new(String::new())
            .append_pair("scope", &format!("repository:{}:pull", self.image.path))
            .append_pair("service", parameter("service").unwrap_or_default())
            .finish();
        let refreshed = match &login.identity_token {
            Some(token) => Some(self.refresh(realm, &query, token).await?),
            None => None,
        };
        // A token service without OAuth does not know the POST.
        let answer = match refreshed.filter(|answer| !matches!(answer.status().as_u16(), 404 | 405)) {
            Some(answer) => answer,
            None => {
                let separator = if realm.contains('?') { '&' } else { '?' };
                self.fetch(&format!("{realm}{separator}{query}"), basic.as_deref()).await?
            }
        };
        let grant = parse_json(&self.body_of(answer)?)?;
        Ok(grant["token"].as_str().or(grant["access_token"].as_str()).map(|token| format!("Bearer {token}")))
    }

    /// Trades an identity token for an access token. No redirect is followed, since the body is the credential.
    async fn refresh(&self, realm: &str, query: &str, identity_token: &str) -> Checked<Response<Bytes>> {
        let form = form_urlencoded::Serializer::for_suffix(query.to_owned(), 0)
            .append_pair("grant_type", "refresh_token")
            .append_pair("refresh_token", identity_token)
            .append_pair("client_id", "wherry")
            .finish();
        let url = self.permitted(realm)?;
        let request = Request::post(&url).header(CONTENT_TYPE, "application/x-www-form-urlencoded");
        let request = request.body(form.into()).map_err(|error| error.to_string())?;
        self.send(request).await.map_err(|error| unreachable(&url, &error))
    }

    async fn fetch(&self, url: &str, authorization: Option<&str>) -> Checked<Response<Bytes>> {
        let url = self.permitted(url)?;
        let answer = self.send(get_request(&url, authorization)?).await.map_err(|error| unreachable(&url, &error))?;
        self.follow(url, answer, authorization).await
    }

    /// Follows redirects. `authorization` goes only to the first host.
    async fn follow(
        &self,
        mut url: Uri,
        mut answer: Response<Bytes>,
        mut authorization: Option<&str>,
    ) -> Checked<Response<Bytes>> {
        for _ in 0..=MAX_REDIRECTS {
            let location = answer.headers().get(LOCATION).and_then(|value| value.to_str().ok());
            let location = match location {
                Some(location) if answer.status().is_redirection() => location,
                _ => return Ok(answer),
            };
            let origin = origin_of(&url);
            let next = if location.starts_with('/') { format!("{origin}{location}") } else { location.to_owned() };
            if !next.starts_with(&format!("{origin}/")) {
                authorization = None;
            }
            url = self.permitted(&next)?;
            answer = self.send(get_request(&url, authorization)?).await.map_err(|error| unreachable(&url, &error))?;
        }
        Err(format!("{} redirects more than {MAX_REDIRECTS} times", self.image.registry).into())
    }

    /// Tries again after a failure that usually passes.
    async fn send(&self, request: Request<Bytes>) -> Result<Response<Bytes>, CallError> {
        for usual_pause in PAUSES {
            let outcome = self.exchange(request.clone()).await;
            let pause = match &outcome {
                Ok(answer) if matches!(answer.status().as_u16(), 408 | 429 | 500 | 502..=504) => {
                    retry_after(answer).unwrap_or(usual_pause)
                }
                Err(CallError::Broken(_)) => usual_pause,
                _ => return outcome,
            };
            if pause > LONGEST_PAUSE {
                return outcome;
            }
            tokio::time::sleep(pause).await;
        }
        self.exchange(request).await
    }

    async fn exchange(&self, request: Request<Bytes>) -> Result<Response<Bytes>, CallError> {
        // A query can hold a credential.
        let line = format!("{} {}{}", request.method(), origin_of(request.uri()), request.uri().path());
        let outcome = self.registries.client.exchange(request, MAX_BYTES, TIMEOUT).await;
        if self.registries.logs_requests {
            let result = outcome.as_ref().map_or_else(ToString::to_string, |answer| answer.status().to_string());
            tracing::info!("registry request {line}: {result}");
        }
        outcome
    }

    /// A registry chooses where its tokens and blobs come from, but cannot point at a cloud's metadata service.
    fn permitted(&self, text: &str) -> Checked<Uri> {
        let url: Uri = text.parse().map_err(|_| format!("{} names a malformed URL", self.image.registry))?;
        let is_link_local = match address_of(&url) {
            Some(IpAddr::V4(address)) => address.is_link_local(),
            Some(IpAddr::V6(address)) => address.is_unicast_link_local(),
            None => false,
        };
        match url.scheme_str() {
            _ if is_link_local => Err("a link-local address is not read as a registry".into()),
            Some("https") => Ok(url),
            Some("http") if self.allows_plain_http() => Ok(url),
            _ => Err(format!("{} names a URL without TLS", self.image.registry).into()),
        }
    }
}

fn get_request(url: &Uri, authorization: Option<&str>) -> Checked<Request<Bytes>> {
    let mut request = Request::get(url).header(ACCEPT, MANIFEST_TYPES);
    if let Some(authorization) = authorization {
        request = request.header(AUTHORIZATION, authorization);
    }
    Ok(request.body(Bytes::new()).map_err(|_| "a credential cannot be sent as a header")?)
}

fn unreachable(url: &Uri, error: &CallError) -> Failure {
    Failure::Unreachable(format!("{}: {error}", origin_of(url)))
}

fn origin_of(url: &Uri) -> String {
    format!("{}://{}", url.scheme_str().unwrap_or_default(), url.authority().map_or("", |it| it.as_str()))
}

fn address_of(url: &Uri) -> Option<IpAddr> {
    Some(url.host()?.trim_matches(['[', ']']).parse::<IpAddr>().ok()?.to_canonical())
}
