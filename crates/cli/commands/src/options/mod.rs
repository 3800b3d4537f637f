//! What the server's flags say, typed. Their names, defaults and help are in [`crate::flags`].

mod access;
mod apis;
mod gates;
mod observability;
mod serving;
mod storage;

use std::collections::HashSet;
use std::net::IpAddr;
use std::ops::RangeInclusive;
use std::path::PathBuf;

pub use access::{Access, Oidc, ServiceAccounts};
pub use apis::{ApiSetting, Apis};
pub use gates::{Features, GateSetting, emulated_version};
use ipnet::IpNet;
pub use observability::{Audit, Observability};
pub use serving::{NamedCertificate, Outgoing, Serving};
pub use storage::{Etcd, Override, Storage};
use wherry_release::{Gate, Release, Version};

/// Which parts are wired together.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Profile {
    /// Exactly what kube-apiserver does.
    Bare,
    #[default]
    Standard,
    OpenShift,
}

#[derive(Debug, Default)]
pub struct Options {
    pub profile: Profile,
    /// The flags that were named, as opposed to left at their defaults.
    pub given: HashSet<&'static str>,
    /// The last value of each flag that is honoured.
    pub flag_values: Vec<(&'static str, String)>,
    pub observability: Observability,
    pub audit: Audit,
    pub outgoing: Outgoing,
    pub storage: Storage,
    pub serving: Serving,
    pub access: Access,
    pub service_accounts: ServiceAccounts,
    pub admission: Admission,
    pub housekeeping: Housekeeping,
    pub simulated_nodes: u16,
    pub cluster: Cluster,
    pub policy: wherry_policy::Settings,
    pub webhook: wherry_policy_webhook::Options,
    pub features: Features,
    /// Until [`Options::choose_release`] has run, it is any that the gates fit.
    pub release: Release,
    pub apis: Apis,
}

#[derive(Debug, Default)]
pub struct Admission {
    pub enable: Vec<String>,
    pub disable: Vec<String>,
    pub only: Vec<String>,
    pub config_file: Option<PathBuf>,
    pub openshift_file: Option<PathBuf>,
    pub not_ready_toleration_seconds: i64,
    pub unreachable_toleration_seconds: i64,
}

#[derive(Debug, Default)]
pub struct Housekeeping {
    /// Unless given, the profile decides.
    pub controllers: Option<wherry_housekeeping::Selection>,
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
    pub lease_seconds: u32,
    pub lease_renewal_seconds: u32,
}

impl Default for Cluster {
    fn default() -> Cluster {
        Cluster {
            advertise_address: None,
            endpoint_reconciler: EndpointReconciler::default(),
            service_ranges: Vec::new(),
            node_ports: 0..=0,
            allow_privileged: false,
            lease_seconds: 0,
            lease_renewal_seconds: 0,
        }
    }
}

impl Options {
    /// Whether controllers run without being named by `--controllers`.
    pub fn has_usual_controllers(&self) -> bool {
        self.profile != Profile::Bare || self.simulated_nodes > 0
    }

    /// Settles the release, given that of the stored state. Returns warnings.
    pub fn choose_release(&mut self, stored: Option<Version>) -> anyhow::Result<Vec<String>> {
        let (version, mut warnings) = (self.features.version.or(stored).unwrap_or(Version::DEFAULT), Vec::new());
        self.release = self.features.release(version, &mut warnings)?;
        self.apis.check(version, &mut warnings)?;
        anyhow::ensure!(
            self.access.front_proxy.uid_headers.is_empty() || self.release.has(Gate::RemoteRequestHeaderUID),
            "--requestheader-uid-headers needs the feature gate RemoteRequestHeaderUID"
        );
        Ok(warnings)
    }
}

impl Cluster {
    /// The address of the `kubernetes` Service: the first of the primary range.
    pub fn api_service_address(&self) -> Option<IpAddr> {
        let range = self.service_ranges.first()?;
        range.hosts().find(|address| *address != range.network())
    }
}
