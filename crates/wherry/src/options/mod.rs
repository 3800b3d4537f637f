//! What the server's flags say, typed. Their names, defaults and help are in [`crate::flags`].

mod apis;
mod gates;

use std::net::{IpAddr, Ipv4Addr};
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};
use std::time::Duration;

pub use apis::{ApiSetting, Apis};
pub use gates::{Features, GateSetting};
use ipnet::IpNet;

const DEFAULT_DATA_DIR: &str = ".wherry";

/// Which parts are wired together.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Profile {
    /// Exactly what kube-apiserver does.
    Bare,
    #[default]
    Standard,
}

#[derive(Debug, Default)]
pub struct Options {
    pub profile: Profile,
    pub verbosity: u8,
    pub storage: Storage,
    pub serving: Serving,
    pub access: Access,
    pub service_accounts: ServiceAccounts,
    pub admission: Admission,
    pub housekeeping: Housekeeping,
    pub cluster: Cluster,
    pub features: Features,
    pub apis: Apis,
}

#[derive(Debug, Default)]
pub struct Storage {
    pub data_dir: Option<PathBuf>,
    pub in_memory: bool,
    pub etcd_servers: Vec<String>,
    pub event_ttl: Duration,
}

impl Storage {
    pub fn folder(&self) -> &Path {
        self.data_dir.as_deref().unwrap_or(Path::new(DEFAULT_DATA_DIR))
    }
}

#[derive(Debug)]
pub struct Serving {
    pub bind_address: IpAddr,
    pub port: u16,
    pub share_port: bool,
    pub cert_dir: Option<PathBuf>,
    pub cert_file: Option<PathBuf>,
    pub key_file: Option<PathBuf>,
    pub tls13_only: bool,
    pub http1_only: bool,
    /// Zero for the listener's own choice.
    pub streams_per_connection: u32,
    pub request_timeout: Duration,
    pub min_watch_seconds: u32,
}

impl Default for Serving {
    fn default() -> Serving {
        Serving {
            bind_address: Ipv4Addr::LOCALHOST.into(),
            port: 0,
            share_port: false,
            cert_dir: None,
            cert_file: None,
            key_file: None,
            tls13_only: false,
            http1_only: false,
            streams_per_connection: 0,
            request_timeout: Duration::ZERO,
            min_watch_seconds: 0,
        }
    }
}

#[derive(Debug, Default)]
pub struct Access {
    pub anonymous: bool,
    pub client_ca_file: Option<PathBuf>,
    pub token_file: Option<PathBuf>,
    pub modes: Vec<String>,
}

#[derive(Debug, Default)]
pub struct ServiceAccounts {
    /// The first one issues; all are accepted.
    pub issuers: Vec<String>,
    pub key_files: Vec<PathBuf>,
    pub signing_key_file: Option<PathBuf>,
}

#[derive(Debug, Default)]
pub struct Admission {
    pub enable: Vec<String>,
    pub disable: Vec<String>,
    pub only: Vec<String>,
    pub config_file: Option<PathBuf>,
    pub not_ready_toleration_seconds: i64,
    pub unreachable_toleration_seconds: i64,
}

#[derive(Debug, Default)]
pub struct Housekeeping {
    /// Unless given, the profile decides.
    pub controllers: Option<wherry_controllers::Selection>,
    pub root_ca_file: Option<PathBuf>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum EndpointReconciler {
    #[default]
    Lease,
    MasterCount,
    None,
}

#[derive(Debug)]
pub struct Cluster {
    pub advertise_address: Option<IpAddr>,
    pub endpoint_reconciler: EndpointReconciler,
    /// One, or one of each family with the primary first.
    pub service_ranges: Vec<IpNet>,
    pub node_ports: RangeInclusive<u16>,
    pub allow_privileged: bool,
}

impl Default for Cluster {
    fn default() -> Cluster {
        Cluster {
            advertise_address: None,
            endpoint_reconciler: EndpointReconciler::default(),
            service_ranges: Vec::new(),
            node_ports: 0..=0,
            allow_privileged: false,
        }
    }
}

impl Options {
    /// It takes both the feature gate and the API version.
    pub fn has_mutating_admission_policies(&self) -> bool {
        let is_served = |resource| self.apis.is_enabled("admissionregistration.k8s.io", "v1beta1", resource);
        self.features.is_enabled("MutatingAdmissionPolicy")
            && is_served("mutatingadmissionpolicies")
            && is_served("mutatingadmissionpolicybindings")
    }
}

impl Cluster {
    /// The address of the `kubernetes` Service: the first of the primary range.
    pub fn api_service_address(&self) -> Option<IpAddr> {
        let range = self.service_ranges.first()?;
        range.hosts().find(|address| *address != range.network())
    }
}
