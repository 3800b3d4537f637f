//! A server that a kubeconfig file describes, such as a webhook for tokens, decisions or audit events.

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use bytes::Bytes;
use http::header::{ACCEPT, AUTHORIZATION, CONTENT_TYPE, USER_AGENT};
use http::{Method, Request, Response, StatusCode, Uri};
use hyper::body::Incoming;
use wherry_config::{FileError, Problem};
use wherry_object::Value;

use crate::{CallError, Client, ClientIdentity, ClientTls, Identity, Trust, pem, retry_after, whole_body};

const MOST_ANSWER_BYTES: usize = 1 << 20;
const ATTEMPTS: u32 = 5;
const FIRST_PAUSE: Duration = Duration::from_millis(500);

enum Credential {
    None,
    Header(String),
    /// Read for each call, since such tokens are rotated.
    TokenFile(PathBuf),
}

pub struct Remote {
    url: Uri,
    client: Client,
    credential: Credential,
}

impl Remote {
    pub fn from_kubeconfig(path: &Path) -> Result<Remote, FileError> {
        let contents = std::fs::read(path).map_err(|error| Problem(error.to_string()));
        let folder = path.parent().unwrap_or(path);
        let remote = contents.and_then(|contents| Remote::new(&wherry_config::tree(&contents)?, folder));
        remote.map_err(|problem| FileError { path: path.into(), problem })
    }

    /// The server of a kubeconfig's current context. Paths in it are relative to `folder`.
    pub fn new(config: &Value, folder: &Path) -> Result<Remote, Problem> {
        let entry = |kind: &str, name: &Value| {
            let found = config[&*format!("{kind}s")].items().iter().find(|it| it["name"].text() == name.text());
            found.map_or(Value::null(), |entry| &entry[kind])
        };
        let context = entry("context", &config["current-context"]);
        let (cluster, user) = (entry("cluster", &context["cluster"]), entry("user", &context["user"]));
        let unsupported = ["proxy-url", "exec", "auth-provider", "as"];
        if let Some(field) = unsupported.iter().find(|field| !cluster[**field].is_zero() || !user[**field].is_zero()) {
            return Err(Problem::at(field, "is not supported"));
        }
        let url = cluster["server"]
            .text()
            .parse::<Uri>()
            .ok()
            .filter(|url| matches!(url.scheme_str(), Some("http" | "https")));
        let url =
            url.ok_or_else(|| Problem::at("server", "the current context's cluster needs an http or https URL"))?;

        let contents = |owner: &Value, field: &str| match (owner[&*format!("{field}-data")].text(), owner[field].text())
        {
            ("", "") => Ok(Vec::new()),
            ("", path) => std::fs::read(folder.join(path)).map_err(|error| Problem::at(field, error)),
            (data, _) => {
                BASE64_STANDARD.decode(data).map_err(|_| Problem::at(format!("{field}-data"), "is not base64"))
            }
        };
        let bundle = contents(cluster, "certificate-authority")?;
        if !bundle.is_empty() {
            pem::certificates(&bundle).map_err(|error| Problem::at("certificate-authority", error))?;
        }
        let certificate = contents(user, "client-certificate")?;
        let identity = match certificate.is_empty() {
            true => None,
            false => Some(Identity::from_pem(&certificate, &contents(user, "client-key")?)),
        };
        let skips_checks = cluster["insecure-skip-tls-verify"].as_bool() == Some(true);
        let tls = ClientTls {
            trust: if skips_checks { Trust::Anyone } else { Trust::of_bundle(bundle) },
            identity: identity
                .transpose()
                .map_err(|error| Problem::at("client-certificate", error))?
                .map(ClientIdentity::new),
            server_name: cluster["tls-server-name"].as_str().map(String::from),
        };
        let credential = match ["tokenFile", "token", "username"].map(|field| user[field].text()) {
            ["", "", ""] => Credential::None,
            ["", "", name] => Credential::Header(format!(
                "Basic {}",
                BASE64_STANDARD.encode(format!("{name}:{}", user["password"].text()))
            )),
            ["", token, _] => Credential::Header(format!("Bearer {token}")),
            [path, ..] => Credential::TokenFile(folder.join(path)),
        };
        Ok(Remote { url, client: Client::new(tls), credential })
    }

    pub fn url(&self) -> &Uri {
        &self.url
    }

    /// One request for a path of an API server. The caller bounds the wait.
    pub async fn send(&self, method: Method, path: &str, json: Bytes) -> Result<Response<Incoming>, String> {
        let (mut request, url) = (self.request(json)?, self.url.to_string());
        *request.uri_mut() =
            format!("{}{path}", url.trim_end_matches('/')).parse().map_err(|_| format!("{path:?} is no path"))?;
        *request.method_mut() = method;
        request.headers_mut().insert(USER_AGENT, http::HeaderValue::from_static("wherry"));
        self.client.send(request.map(whole_body)).await
    }

    /// Posts JSON. While the server says that it is busy or broken, or drops the connection, this tries again within
    /// the `timeout`.
    pub async fn post(&self, json: Bytes, timeout: Duration) -> Result<Bytes, String> {
        let began = Instant::now();
        let attempts = async {
            let mut attempt = 1;
            loop {
                let request = self.request(json.clone())?;
                let time_left = timeout.saturating_sub(began.elapsed());
                let outcome = self.client.exchange_with_retries(request, MOST_ANSWER_BYTES, time_left).await;
                let (may_pass, problem) = match outcome {
                    Ok(answer) if answer.status().is_success() => return Ok(answer.into_body()),
                    Ok(answer) => {
                        let status = answer.status();
                        let is_busy = status.is_server_error() || status == StatusCode::TOO_MANY_REQUESTS;
                        // Its body is left out, since it may repeat the token that was asked about.
                        (is_busy && retry_after(&answer).is_none(), format!("the server answered {status}"))
                    }
                    Err(error) => (matches!(error, CallError::Broken(_)), error.to_string()),
                };
                if attempt == ATTEMPTS || !may_pass {
                    return Err(problem);
                }
                tokio::time::sleep(FIRST_PAUSE * attempt).await;
                attempt += 1;
            }
        };
        let outcome = tokio::time::timeout(timeout, attempts).await.unwrap_or(Err("context deadline exceeded".into()));
        let (scheme, host) = (self.url.scheme_str().unwrap_or_default(), self.url.host().unwrap_or_default());
        outcome.map_err(|cause| format!("calling {scheme}://{host}{}: {cause}", self.url.path()))
    }

    fn request(&self, json: Bytes) -> Result<Request<Bytes>, String> {
        let request = Request::post(&self.url).header(USER_AGENT, "kube-apiserver");
        let request = request.header(CONTENT_TYPE, "application/json").header(ACCEPT, "application/json, */*");
        let request = match &self.credential {
            Credential::None => request,
            Credential::Header(value) => request.header(AUTHORIZATION, value),
            Credential::TokenFile(path) => {
                let token = std::fs::read_to_string(path).map_err(|error| format!("{}: {error}", path.display()))?;
                request.header(AUTHORIZATION, format!("Bearer {}", token.trim()))
            }
        };
        request.body(json).map_err(|error| error.to_string())
    }
}
