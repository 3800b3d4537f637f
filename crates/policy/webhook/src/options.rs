use std::path::PathBuf;
use std::time::Duration;

use wherry_policy::NAMESPACE;

/// The flags' table holds the defaults.
#[derive(Clone, Debug, Default)]
pub struct Options {
    pub kubeconfig: Option<PathBuf>,
    pub is_shadow: bool,

    /// Empty for all addresses.
    pub host: String,
    pub port: u16,
    /// `HOST:PORT` under which the API server reaches a replica outside the cluster. Empty if it uses the Service.
    pub address: String,
    pub service: String,
    pub service_port: u16,
    pub timeout_seconds: u8,
    /// How long a replica still answers after it is told to stop.
    pub shutdown_delay: Duration,

    pub authority_secret: String,
    pub certificate_secret: String,
    pub renew_before: Duration,
    pub leaves_certificates: bool,

    pub metrics_host: String,
    pub metrics_port: u16,
    pub has_no_metrics: bool,
}

impl Options {
    /// The names that the certificate must have.
    pub(crate) fn hosts(&self) -> Vec<String> {
        let service = &self.service;
        let mut hosts = vec![format!("{service}.{NAMESPACE}.svc"), format!("{service}.{NAMESPACE}"), service.clone()];
        if let Ok(authority) = self.address.parse::<http::uri::Authority>() {
            hosts.push(authority.host().trim_matches(['[', ']']).into());
        }
        hosts
    }
}
