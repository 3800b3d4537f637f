//! A webhook that a kubeconfig file describes: for tokens, decisions or audit events.

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use bytes::Bytes;
use http::header::{ACCEPT, AUTHORIZATION, CONTENT_TYPE, USER_AGENT};
use http::{Request, StatusCode, Uri};
use wherry_config::{FileError, Problem};
use wherry_object::Value;

use crate::{CallError, Client, ClientIdentity, ClientTls, Identity, Trust, pem, retry_after};

const UNSUPPORTED_FIELDS: [&str; 4] = ["proxy-url", "exec", "auth-provider", "as"];
const MOST_ANSWER_BYTES: usize = 1 << 20;
const ATTEMPTS: u32 = 5;
const FIRST_PAUSE: Duration = Duration::from_millis(500);

enum Credential {
    None,
    Header(String),
    /// Read for each call, since such tokens are rotated.
    TokenFile(PathBuf),
}

pub struct KubeconfigWebhook {
    url: Uri,
    client: Client,
    credential: Credential,
}

impl KubeconfigWebhook {
    /// The server of the file's current context.
    pub fn load(path: &Path) -> Result<KubeconfigWebhook, FileError> {
        KubeconfigWebhook::read(path).map_err(|problem| FileError { path: path.into(), problem })
    }

    fn read(path: &Path) -> Result<KubeconfigWebhook, Problem> {
        let contents = std::fs::read(path).map_err(|error| Problem(error.to_string()))?;
        let config = wherry_config::tree(&contents)?;
        let context = entry(&config, "context", &config["current-context"]);
        let cluster = entry(&config, "cluster", &context["cluster"]);
        let user = entry(&config, "user", &context["user"]);
        for field in UNSUPPORTED_FIELDS {
            if !cluster[field].is_zero() || !user[field].is_zero() {
                return Err(Problem::at(field, "is not supported"));
            }
        }
        let url = match cluster["server"].text().parse::<Uri>() {
            Ok(url) if matches!(url.scheme_str(), Some("http" | "https")) => url,
            _ => return Err(Problem::at("server", "the current context's cluster needs an http or https URL")),
        };
        let folder = path.parent().unwrap_or(path);
        let client = Client::new(ClientTls {
            trust: trust(cluster, folder)?,
            identity: identity(user, folder)?,
            server_name: cluster["tls-server-name"].as_str().map(String::from),
        });
        Ok(KubeconfigWebhook { url, client, credential: credential(user, folder) })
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
        let scheme = self.url.scheme_str().unwrap_or_default();
        let host = self.url.host().unwrap_or_default();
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

fn entry<'a>(config: &'a Value, kind: &str, name: &Value) -> &'a Value {
    let found = config[&*format!("{kind}s")].items().iter().find(|it| it["name"].text() == name.text());
    found.map_or(Value::null(), |entry| &entry[kind])
}

/// What a field such as `client-key` holds, either in its `-data` form or in a file.
fn contents(owner: &Value, field: &str, folder: &Path) -> Result<Vec<u8>, Problem> {
    let data_field = format!("{field}-data");
    match (owner[&*data_field].text(), owner[field].text()) {
        ("", "") => Ok(Vec::new()),
        ("", path) => std::fs::read(folder.join(path)).map_err(|error| Problem::at(field, error)),
        (data, _) => BASE64_STANDARD.decode(data).map_err(|_| Problem::at(data_field, "is not base64")),
    }
}

fn trust(cluster: &Value, folder: &Path) -> Result<Trust, Problem> {
    let bundle = contents(cluster, "certificate-authority", folder)?;
    if !bundle.is_empty() {
        pem::certificates(&bundle).map_err(|error| Problem::at("certificate-authority", error))?;
    }
    let skips_checks = cluster["insecure-skip-tls-verify"].as_bool() == Some(true);
    Ok(if skips_checks { Trust::Anyone } else { Trust::of_bundle(bundle) })
}

fn identity(user: &Value, folder: &Path) -> Result<Option<ClientIdentity>, Problem> {
    let certificate = contents(user, "client-certificate", folder)?;
    if certificate.is_empty() {
        return Ok(None);
    }
    let key = contents(user, "client-key", folder)?;
    let identity = Identity::from_pem(&certificate, &key).map_err(|error| Problem::at("client-certificate", error))?;
    Ok(Some(ClientIdentity::new(identity)))
}

fn credential(user: &Value, folder: &Path) -> Credential {
    if !user["tokenFile"].text().is_empty() {
        Credential::TokenFile(folder.join(user["tokenFile"].text()))
    } else if !user["token"].text().is_empty() {
        Credential::Header(format!("Bearer {}", user["token"].text()))
    } else if !user["username"].text().is_empty() {
        let login = format!("{}:{}", user["username"].text(), user["password"].text());
        Credential::Header(format!("Basic {}", BASE64_STANDARD.encode(login)))
    } else {
        Credential::None
    }
}
