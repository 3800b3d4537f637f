//! Where objects are kept.

use std::path::{Path, PathBuf};
use std::str::FromStr;
use std::time::Duration;

const DEFAULT_DATA_DIR: &str = ".wherry";

#[derive(Clone, Debug, Default)]
pub struct Storage {
    pub data_dir: Option<PathBuf>,
    pub in_memory: bool,
    /// From envtest's stand-in for etcd, as is the next.
    pub skips_sync: bool,
    pub etcd_request_bytes: Option<usize>,
    pub snapshot: Option<PathBuf>,
    pub etcd: Etcd,
    pub event_ttl: Duration,
    pub encryption_file: Option<PathBuf>,
    pub reloads_encryption: bool,
}

#[derive(Clone, Debug, Default)]
pub struct Etcd {
    pub servers: Vec<String>,
    pub overrides: Vec<Override>,
    pub ca_file: Option<PathBuf>,
    pub cert_file: Option<PathBuf>,
    pub key_file: Option<PathBuf>,
    pub prefix: String,
    pub writes_protobuf: bool,
    pub compaction_interval: Duration,
    pub lease_reuse_seconds: u64,
    pub health_timeout: Duration,
}

/// One resource's own etcd, written `group/resource#URL;URL`.
#[derive(Clone, Debug)]
pub struct Override {
    pub collection: String,
    pub servers: Vec<String>,
}

impl FromStr for Override {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Override, Self::Err> {
        let parts = text.split_once('#').and_then(|(id, servers)| Some((id.split_once('/')?, servers)));
        let parts = parts.filter(|((_, resource), servers)| !resource.is_empty() && !servers.is_empty());
        let (id, servers) = parts.ok_or("it must be group/resource#URL;URL")?;
        let collection = match id {
            ("", resource) | ("events.k8s.io", resource) => resource.into(),
            (group, resource) => format!("{resource}.{group}"),
        };
        Ok(Override { collection, servers: servers.split(';').map(String::from).collect() })
    }
}

impl Storage {
    /// Whether the objects are in the data folder, which holds generated keys in any case.
    pub fn is_in_folder(&self) -> bool {
        !self.in_memory && self.snapshot.is_none() && self.etcd.servers.is_empty()
    }

    pub fn folder(&self) -> &Path {
        self.data_dir.as_deref().unwrap_or(Path::new(DEFAULT_DATA_DIR))
    }
}
