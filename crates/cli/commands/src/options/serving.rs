use std::net::{IpAddr, Ipv4Addr};
use std::path::PathBuf;
use std::str::FromStr;
use std::time::Duration;

use wherry_server::ShutdownPlan;

#[derive(Clone, Debug, Default)]
pub struct Serving {
    pub bind_address: Option<IpAddr>,
    pub port: u16,
    pub share_port: bool,
    pub external_hostname: Option<String>,
    pub cert_dir: Option<PathBuf>,
    pub cert_file: Option<PathBuf>,
    pub key_file: Option<PathBuf>,
    pub named_certificates: Vec<NamedCertificate>,
    pub cipher_suites: Vec<String>,
    pub curves: Vec<u16>,
    pub tls13_only: bool,
    pub http1_only: bool,
    /// Zero for the listener's own choice.
    pub streams_per_connection: u32,
    pub request_timeout: Duration,
    pub min_watch_seconds: u32,
    pub is_fair: bool,
    pub most_reads: u32,
    pub most_writes: u32,
    pub goaway_chance: f64,
    pub cors_origins: Vec<String>,
    pub strict_transport: Vec<String>,
    pub shutdown: ShutdownPlan,
}

impl Serving {
    pub fn ip(&self) -> IpAddr {
        self.bind_address.unwrap_or(Ipv4Addr::LOCALHOST.into())
    }
}

/// `CERTIFICATE,KEY[:NAME,NAME...]`.
#[derive(Clone, Debug)]
pub struct NamedCertificate {
    pub cert_file: PathBuf,
    pub key_file: PathBuf,
    /// With none, the certificate's own.
    pub names: Vec<String>,
}

impl FromStr for NamedCertificate {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<NamedCertificate, Self::Err> {
        let (files, names) = text.split_once(':').unwrap_or((text, ""));
        let (certificate, key) = files.split_once(',').ok_or("it must be CERTIFICATE,KEY or CERTIFICATE,KEY:NAMES")?;
        let names = names.split(',').map(str::trim).filter(|name| !name.is_empty()).map(String::from).collect();
        Ok(NamedCertificate { cert_file: certificate.trim().into(), key_file: key.trim().into(), names })
    }
}

/// Connections to kubelets and aggregated servers.
#[derive(Debug, Default)]
pub struct Outgoing {
    pub kubelet_ca_file: Option<PathBuf>,
    pub kubelet_cert_file: Option<PathBuf>,
    pub kubelet_key_file: Option<PathBuf>,
    pub kubelet_address_types: Vec<String>,
    pub kubelet_port: u16,
    pub kubelet_timeout: Duration,
    pub proxy_cert_file: Option<PathBuf>,
    pub proxy_key_file: Option<PathBuf>,
    pub routes_to_endpoints: bool,
    pub rejects_redirects: bool,
}
