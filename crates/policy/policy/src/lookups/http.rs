//! Calls that policies make to other servers. The address that is checked is the one that is dialled, no redirect is
//! followed, no credential of the server is sent, and no error quotes an answer. A proxy is asked for the name, and
//! resolves it itself.

use std::net::{IpAddr, SocketAddr};
use std::str::FromStr;
use std::sync::Arc;
use std::time::Duration;

use foldhash::HashMap;
use http::Uri;
use http::header::{CONTENT_TYPE, HOST};
use ipnet::IpNet;
use parking_lot::Mutex;
use wherry_cluster::resources::{NODES, SERVICES};
use wherry_cluster::simulated::{confirm_real_address, confirm_real_service};
use wherry_object::{Str, Value, json};
use wherry_policy_engine::{HttpCall, Method, wildcard};
use wherry_transport::{Client, ClientTls, Proxies, Trust};

use crate::author::Author;
use crate::{Engine, Settings};

const MAX_CLIENTS: usize = 256;

/// An entry of the block list or the allow list.
#[derive(Clone, Debug, PartialEq)]
pub enum HttpRule {
    Network(IpNet),
    /// In lower case, perhaps with wildcards.
    Host(String),
    /// A scheme, a host and the start of a path.
    Prefix(Uri),
}

impl FromStr for HttpRule {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<HttpRule, Self::Err> {
        const FORMS: &str = "use an address, a range in CIDR form, a host name or the start of a URL";
        match text.parse::<IpNet>().or_else(|_| text.parse::<IpAddr>().map(IpNet::from)) {
            Ok(network) => Ok(HttpRule::Network(network)),
            Err(_) if text.contains("://") => text.parse().map(HttpRule::Prefix).map_err(|_| FORMS),
            Err(_) if text.is_empty() || text.contains(['/', ':']) => Err(FORMS),
            Err(_) => Ok(HttpRule::Host(text.to_ascii_lowercase())),
        }
    }
}

/// Without one of its own, a call ends with the budget of whoever makes it.
fn timeout(engine: &Engine) -> Duration {
    match engine.settings.call_timeout {
        Duration::ZERO => Duration::MAX,
        given => given,
    }
}

fn host_of(url: &Uri) -> String {
    url.host().unwrap_or_default().trim_matches(['[', ']']).trim_end_matches('.').to_ascii_lowercase()
}

fn port_of(url: &Uri) -> u16 {
    url.port_u16().unwrap_or(if url.scheme_str() == Some("https") { 443 } else { 80 })
}

impl HttpRule {
    fn covers(&self, url: &Uri, address: Option<IpAddr>) -> bool {
        match self {
            HttpRule::Network(network) => address.is_some_and(|it| network.contains(&it.to_canonical())),
            HttpRule::Host(pattern) => wildcard::matches(pattern, &host_of(url)),
            HttpRule::Prefix(prefix) => {
                let rest = url.path().strip_prefix(prefix.path().trim_end_matches('/'));
                (prefix.scheme(), host_of(prefix), port_of(prefix)) == (url.scheme(), host_of(url), port_of(url))
                    && rest.is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
            }
        }
    }
}

fn check(settings: &Settings, url: &Uri, address: Option<IpAddr>) -> Result<(), String> {
    let is_in = |rules: &[HttpRule]| rules.iter().any(|rule| rule.covers(url, address));
    let climbs =
        percent_encoding::percent_decode_str(url.path()).decode_utf8_lossy().split(['/', '\\']).any(|it| it == "..");
    match host_of(url) {
        host if is_in(&settings.http_blocklist) => Err(format!("{host} is blocked: see --httpBlocklist")),
        host if !settings.http_allowlist.is_empty() && (climbs || !is_in(&settings.http_allowlist)) => {
            Err(format!("this URL on {host} is not allowed: see --httpAllowlist"))
        }
        _ => Ok(()),
    }
}

/// The name of a Service leads to its cluster IP, as it does for webhooks, unless `home` is another namespace.
async fn resolve(engine: &Engine, host: &str, port: u16, home: Option<&str>) -> Result<Vec<SocketAddr>, String> {
    let in_cluster = host.trim_end_matches(".cluster.local").trim_end_matches(".svc").split_once('.');
    let in_cluster = in_cluster.filter(|(_, namespace)| home.is_none_or(|home| home == *namespace));
    // A pod has the cluster's own names.
    let in_cluster = in_cluster.filter(|_| engine.remote().is_none());
    let service = in_cluster.and_then(|(name, namespace)| engine.cluster.cache(&SERVICES).get(namespace, name));
    let is_service = host.ends_with(".svc") || host.ends_with(".svc.cluster.local");
    if let Some(service) = service.filter(|_| is_service).map(|it| it.parse()) {
        confirm_real_service(&engine.cluster.cache(&NODES), &service)?;
        if let Ok(address) = service["spec"]["clusterIP"].text().parse() {
            return Ok(vec![SocketAddr::new(address, port)]);
        }
    }
    if engine.remote().is_none() {
        confirm_real_address(&engine.cluster.cache(&NODES), host)?;
    }
    Ok(tokio::net::lookup_host((host, port))
        .await
        .map_err(|cause| format!("cannot resolve {host}: {cause}"))?
        .collect())
}

pub(super) async fn addresses(engine: &Engine, host: &str, author: Option<&Author>) -> Result<Value, String> {
    let home = author.map(|author| author.namespace.as_str());
    let found = tokio::time::timeout(timeout(engine), resolve(engine, host, 0, home))
        .await
        .map_err(|_| "context deadline exceeded")?;
    Ok(found?.iter().map(|address| address.ip().to_string()).collect())
}

/// By host name and authorities, so that connections are kept alive.
#[derive(Default)]
pub(super) struct Clients(Mutex<HashMap<(String, Str), Arc<Client>>>);

impl Clients {
    fn of(&self, server_name: Option<&str>, ca_bundle: &Str) -> Arc<Client> {
        let mut clients = self.0.lock();
        if clients.len() >= MAX_CLIENTS {
            clients.clear();
        }
        let tls = || ClientTls {
            trust: Trust::of_bundle(ca_bundle.as_bytes().into()),
            identity: None,
            server_name: server_name.map(String::from),
        };
        clients
            .entry((server_name.unwrap_or_default().into(), ca_bundle.clone()))
            .or_insert_with(|| Arc::new(Client::new(tls())))
            .clone()
    }

    pub async fn call(&self, engine: &Engine, call: &HttpCall) -> Result<Value, String> {
        tokio::time::timeout(timeout(engine), self.exchange(engine, call))
            .await
            .map_err(|_| "context deadline exceeded")?
    }

    async fn exchange(&self, engine: &Engine, call: &HttpCall) -> Result<Value, String> {
        let limit = match engine.settings.max_response_bytes {
            0 => usize::MAX,
            given => given,
        };
        let answer = self.send(engine, call, limit).await?;
        call.answer(answer.status().as_u16(), json::parse(answer.body()).ok())
    }

    pub async fn send(
        &self,
        engine: &Engine,
        call: &HttpCall,
        limit: usize,
    ) -> Result<http::Response<bytes::Bytes>, String> {
        let url: Uri = call.url.trim().parse().map_err(|cause| format!("the URL is malformed: {cause}"))?;
        let (Some(scheme @ ("http" | "https")), Some(authority)) = (url.scheme_str(), url.authority()) else {
            return Err("the URL must start with http:// or https://".into());
        };
        let (host, settings) = (host_of(&url), &engine.settings);
        let addresses = match resolve(engine, &host, port_of(&url), None).await {
            Ok(addresses) => {
                addresses.iter().try_for_each(|address| check(settings, &url, Some(address.ip())))?;
                Vec::from_iter(addresses.iter().map(SocketAddr::to_string))
            }
            Err(_) if Proxies::of_environment().is_some_and(|proxies| proxies.covers(&url)) => {
                check(settings, &url, None)?;
                vec![format!("{host}:{}", port_of(&url))]
            }
            Err(cause) => return Err(cause),
        };
        let mut answer = Err(format!("{host} has no address"));
        for address in addresses {
            let mut request = http::Request::get(format!(
                "{scheme}://{address}{}",
                url.path_and_query().map_or("/", |it| it.as_str())
            ));
            let mut body = Vec::new();
            if call.method == Method::Post {
                (request, body) =
                    (request.method("POST").header(CONTENT_TYPE, "application/json"), json::to_vec(&call.body));
            }
            let headers = call.headers.iter().filter(|(name, _)| !name.eq_ignore_ascii_case("host"));
            let request = headers.fold(request, |request, (name, value)| request.header(name.as_str(), value.as_str()));
            let request = request.header(HOST, authority.as_str().rsplit('@').next().unwrap_or_default());
            let request = request.body(bytes::Bytes::from(body)).map_err(|cause| cause.to_string())?;
            answer = self
                .of((scheme == "https").then_some(&host), &call.ca_bundle)
                .fetch(request, limit, timeout(engine))
                .await;
            if !answer.as_ref().is_err_and(|cause| cause.contains("refused") || cause.contains("unreachable")) {
                break;
            }
        }
        answer
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn is_allowed(blocked: &str, allowed: &str, url: &str, address: &str) -> bool {
        let rules = |list: &str| list.split_whitespace().map(|rule| rule.parse().unwrap()).collect();
        let settings =
            Settings { http_blocklist: rules(blocked), http_allowlist: rules(allowed), ..Settings::default() };
        check(&settings, &url.parse().unwrap(), address.parse().ok()).is_ok()
    }

    #[test]
    fn a_blocked_address_stays_blocked_under_any_name() {
        assert!(!is_allowed("127.0.0.0/8", "", "http://harmless.test/", "127.0.0.2"));
        assert!(!is_allowed("127.0.0.0/8", "*.test", "http://harmless.test/", "::ffff:127.0.0.1"));
        assert!(!is_allowed("*.internal", "", "http://Secret.INTERNAL./", "192.0.2.1"));
        assert!(is_allowed("127.0.0.0/8 *.internal", "", "http://harmless.test/", "192.0.2.1"));
    }

    #[test]
    fn an_allowed_prefix_covers_only_what_is_below_it() {
        let is_below = |url| is_allowed("", "https://api.test/v1", url, "192.0.2.1");
        assert!(is_below("https://api.test:443/v1/a?b") && is_below("https://api.test/v1"));
        for url in [
            "https://api.test/v10",
            "http://api.test/v1",
            "https://api.test.other.test/v1",
            "https://api.test/v1/%2e%2e/a",
        ] {
            assert!(!is_below(url), "{url}");
        }
    }
}
