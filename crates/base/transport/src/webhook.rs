//! Calls to a webhook over kept-alive connections, bounded in time and in size.

use std::time::Duration;

use http::header::{ACCEPT, CONTENT_TYPE, HOST, USER_AGENT};
use wherry_object::gofmt::Quoted;
use wherry_object::{Value, json};

use crate::{Client, ClientTls, Trust, pem};

/// An answer may be this much larger than its question.
const ANSWER_ALLOWANCE: usize = 16 * 1024 * 1024;

pub struct Webhook {
    client: Client,
    config: Value,
}

impl Webhook {
    /// `config` is a `WebhookClientConfig`. Without a `bundle` of authorities, the system's are trusted.
    pub fn new(config: &Value, bundle: &[u8]) -> Result<Webhook, String> {
        if !bundle.is_empty() {
            pem::certificates(bundle).map_err(|error| format!("unable to load root certificates: {error}"))?;
        }
        let server_name = config.get("service").map(service_host);
        let client = Client::new(ClientTls { trust: Trust::of_bundle(bundle.into()), identity: None, server_name });
        Ok(Webhook { client, config: config.clone() })
    }

    /// Posts `review`, again after a `Retry-After`, and returns the answer. `find_service` looks a Service up by its namespace and name.
    pub async fn call(
        &self,
        review: &Value,
        timeout: Duration,
        find_service: impl FnOnce(&str, &str) -> Option<Value>,
    ) -> Result<Value, String> {
        let Prepared { request, shown, limit } = self.prepare(review, timeout, find_service)?;
        let answer = self.client.exchange_with_retries(request, limit, timeout).await;
        let (head, body) = answer.map_err(|cause| failed(&shown, cause))?.into_parts();
        // An error page may repeat the review, and the error is logged.
        if !head.status.is_success() && review["request"]["kind"]["kind"] == "Secret" {
            return Err(format!("the server answered {}", head.status));
        }
        if !head.status.is_success() {
            let text = String::from_utf8_lossy(&body[..body.len().min(1024)]);
            return Err(format!("the server answered {} ({})", head.status, Quoted(text.trim())));
        }
        json::parse_stored(&body).map_err(|error| format!("couldn't get version/kind; json parse error: {error}"))
    }

    /// Fails only if no answer comes.
    pub async fn post(
        &self,
        review: &Value,
        timeout: Duration,
        find_service: impl FnOnce(&str, &str) -> Option<Value>,
    ) -> Result<http::Response<bytes::Bytes>, String> {
        let Prepared { request, shown, limit } = self.prepare(review, timeout, find_service)?;
        self.client.exchange(request, limit, timeout).await.map_err(|cause| failed(&shown, cause))
    }

    fn prepare(
        &self,
        review: &Value,
        timeout: Duration,
        find_service: impl FnOnce(&str, &str) -> Option<Value>,
    ) -> Result<Prepared, String> {
        let query = format!("?timeout={}s", timeout.as_secs());
        let mut request =
            http::Request::post("/").header(CONTENT_TYPE, "application/json").header(ACCEPT, "application/json, */*");
        let shown = match self.config.get("service") {
            None => {
                let url = format!("{}{query}", clean_url(self.config["url"].text()));
                request = request.uri(&url);
                url
            }
            Some(reference) => {
                let (port, path) = (reference["port"].as_int().unwrap_or(443), clean_path(reference["path"].text()));
                let host = format!("{}:{port}", service_host(reference));
                let shown = format!("https://{host}{path}{query}");
                let address = service_address(reference, port, find_service).map_err(|cause| failed(&shown, cause))?;
                request = request.uri(format!("https://{address}:{port}{path}{query}")).header(HOST, &host);
                shown
            }
        };
        let body = json::to_vec(review);
        let limit = body.len() + ANSWER_ALLOWANCE;
        let request = request
            .header(USER_AGENT, "kube-apiserver-admission")
            .body(body.into())
            .map_err(|error| failed(&shown, error))?;
        Ok(Prepared { request, shown, limit })
    }
}

struct Prepared {
    request: http::Request<bytes::Bytes>,
    /// The URL, with a Service's name in place of its address.
    shown: String,
    limit: usize,
}

fn failed(url: &str, cause: impl std::fmt::Display) -> String {
    format!("Post {}: {cause}", Quoted(url))
}

/// envtest writes `https://host//path`, which a Go server would answer with a redirect.
fn clean_url(url: &str) -> String {
    let host_start = url.find("://").map_or(0, |scheme_end| scheme_end + "://".len());
    let (origin, path) = url.split_at(url[host_start..].find('/').map_or(url.len(), |slash| host_start + slash));
    format!("{origin}{}", clean_path(path))
}

/// Without empty, `.` and `..` segments, as kube-apiserver sends it.
fn clean_path(path: &str) -> String {
    let mut kept = Vec::new();
    for segment in path.split('/') {
        match segment {
            "" | "." => {}
            ".." => _ = kept.pop(),
            _ => kept.push(segment),
        }
    }
    format!("/{}", kept.join("/"))
}

fn service_host(reference: &Value) -> String {
    format!("{}.{}.svc", reference["name"].text(), reference["namespace"].text())
}

fn service_address(
    reference: &Value,
    port: i64,
    find: impl FnOnce(&str, &str) -> Option<Value>,
) -> Result<String, String> {
    let name = reference["name"].text();
    let service =
        find(reference["namespace"].text(), name).ok_or_else(|| format!("service {} not found", Quoted(name)))?;
    let spec = &service["spec"];
    match spec["clusterIP"].text() {
        _ if spec["type"] == "ExternalName" => Ok(spec["externalName"].text().into()),
        "None" => Err("cannot route to service with ClusterIP \"None\"".into()),
        _ if spec["ports"].items().iter().all(|it| it["port"].as_int() != Some(port)) => {
            Err(format!("no service port {port} found for service {}", Quoted(name)))
        }
        address if address.contains(':') => Ok(format!("[{address}]")),
        address => Ok(address.into()),
    }
}

#[cfg(test)]
mod tests {
    use super::clean_url;

    #[test]
    fn paths_are_cleaned() {
        for (written, sent) in [
            ("https://127.0.0.1:9443//mutate", "https://127.0.0.1:9443/mutate"),
            ("https://hook.test", "https://hook.test/"),
            ("https://hook.test/a/./b/../c/", "https://hook.test/a/c"),
            ("https://hook.test/../..", "https://hook.test/"),
        ] {
            assert_eq!(clean_url(written), sent);
        }
    }
}
