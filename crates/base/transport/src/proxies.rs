//! Which calls go through a proxy: `HTTPS_PROXY`, `HTTP_PROXY` and `NO_PROXY`, as Go reads them.

use std::net::IpAddr;
use std::sync::{Arc, LazyLock};

use http::Uri;
use hyper_util::client::proxy::matcher::{Intercept, Matcher};
use ipnet::IpNet;

#[derive(Debug)]
pub struct Proxies {
    by_scheme: Matcher,
    /// hyper-util's own list knows no ports and no `*.`, and its `*` leaves out addresses.
    exemptions: Vec<Exemption>,
    exempts_loopback: bool,
}

#[derive(Debug)]
struct Exemption {
    hosts: Hosts,
    port: Option<u16>,
}

#[derive(Debug)]
enum Hosts {
    All,
    Network(IpNet),
    /// A name, and the names below it.
    Domain(String),
    /// With its leading dot.
    Below(String),
}

impl Proxies {
    pub fn new(https_proxy: &str, http_proxy: &str, no_proxy: &str) -> Proxies {
        let entries = no_proxy.split(',').map(str::trim).filter(|entry| !entry.is_empty());
        Proxies {
            by_scheme: Matcher::builder().https(https_proxy).http(http_proxy).build(),
            exemptions: entries.map(Exemption::parse).collect(),
            exempts_loopback: true,
        }
    }

    /// One proxy for every call, as a kubeconfig's `proxy-url` is.
    pub fn always(url: &str) -> Proxies {
        Proxies { exempts_loopback: false, ..Proxies::new(url, url, "") }
    }

    /// None if the environment names no proxy.
    pub fn of_environment() -> Option<&'static Arc<Proxies>> {
        static FOUND: LazyLock<Option<Arc<Proxies>>> = LazyLock::new(|| {
            let [https_proxy, http_proxy, no_proxy] = ["HTTPS_PROXY", "HTTP_PROXY", "NO_PROXY"].map(variable);
            let names_any = !https_proxy.is_empty() || !http_proxy.is_empty();
            names_any.then(|| Arc::new(Proxies::new(&https_proxy, &http_proxy, &no_proxy)))
        });
        FOUND.as_ref()
    }

    pub fn covers(&self, url: &Uri) -> bool {
        self.find(url).is_some()
    }

    pub(crate) fn find(&self, url: &Uri) -> Option<Intercept> {
        let host = url.host()?.trim_matches(['[', ']']).to_ascii_lowercase();
        let address = host.parse::<IpAddr>().ok().map(|address| address.to_canonical());
        let port = url.port_u16().unwrap_or(if url.scheme_str() == Some("https") { 443 } else { 80 });
        let is_local = host == "localhost" || address.is_some_and(|address| address.is_loopback());
        let is_listed = self.exemptions.iter().any(|exemption| exemption.covers(&host, address, port));
        if is_listed || (is_local && self.exempts_loopback) {
            return None;
        }
        self.by_scheme.intercept(url)
    }
}

fn variable(name: &str) -> String {
    let values = [name.to_owned(), name.to_lowercase()].map(|name| std::env::var(name).unwrap_or_default());
    values.into_iter().find(|value| !value.is_empty()).unwrap_or_default()
}

impl Exemption {
    fn parse(entry: &str) -> Exemption {
        let entry = entry.to_ascii_lowercase();
        let (host, port) = match entry.rsplit_once(':').map(|(host, port)| (host, port.parse())) {
            Some((host, Ok(port))) if !host.contains(':') || host.ends_with(']') => (host, Some(port)),
            _ => (entry.as_str(), None),
        };
        let host = host.trim_matches(['[', ']']);
        let hosts = match host.parse().or_else(|_| host.parse::<IpAddr>().map(IpNet::from)) {
            Ok(network) => Hosts::Network(network),
            Err(_) if host == "*" => Hosts::All,
            Err(_) if host.starts_with('.') || host.starts_with("*.") => {
                Hosts::Below(host.trim_start_matches('*').into())
            }
            Err(_) => Hosts::Domain(host.into()),
        };
        Exemption { hosts, port }
    }

    fn covers(&self, host: &str, address: Option<IpAddr>, port: u16) -> bool {
        let covers_host = match (&self.hosts, address) {
            (Hosts::All, _) => true,
            (Hosts::Network(network), Some(address)) => network.contains(&address),
            (Hosts::Domain(domain), None) => {
                host.strip_suffix(domain).is_some_and(|start| start.is_empty() || start.ends_with('.'))
            }
            (Hosts::Below(domain), None) => host.ends_with(domain),
            _ => false,
        };
        covers_host && self.port.is_none_or(|only| only == port)
    }
}

#[cfg(test)]
mod tests {
    use super::Proxies;

    #[test]
    fn exemptions_are_read_as_go_reads_them() {
        for (no_proxy, url, is_proxied) in [
            ("", "https://example.test", true),
            ("", "http://example.test", false),
            ("", "https://LOCALHOST:8443", false),
            ("", "https://127.8.0.1", false),
            ("", "https://[::1]", false),
            ("*", "https://192.0.2.1", false),
            ("a.test, Example.test", "https://example.test", false),
            ("example.test", "https://a.example.test", false),
            ("example.test", "https://anexample.test", true),
            (".example.test", "https://example.test", true),
            (".svc", "https://hook.default.svc:443", false),
            ("*.example.test", "https://a.example.test", false),
            ("example.test:443", "https://example.test", false),
            ("example.test:443", "https://example.test:8443", true),
            ("192.0.2.0/24", "https://192.0.2.9:10250", false),
            ("192.0.2.0/24", "https://192.0.3.9", true),
            ("192.0.2.9:80", "https://192.0.2.9", true),
            ("2001:db8::1", "https://[2001:db8::1]", false),
            ("[2001:db8::1]:443", "https://[2001:db8::1]", false),
            ("2001:db8::/32", "https://[2001:db8::7]", false),
        ] {
            let proxies = Proxies::new("proxy.test:3128", "", no_proxy);
            assert_eq!(proxies.covers(&url.parse().unwrap()), is_proxied, "{url} with {no_proxy:?}");
        }
    }
}
