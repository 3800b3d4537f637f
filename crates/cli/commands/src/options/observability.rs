use std::path::PathBuf;
use std::time::Duration;

use wherry_audit::{Delivery, Format, Rotation};

#[derive(Debug, Default)]
pub struct Observability {
    pub verbosity: u8,
    pub logs_json: bool,
    pub disabled_metrics: Vec<String>,
    pub tracing_file: Option<PathBuf>,
}

#[derive(Debug, Default)]
pub struct Audit {
    pub policy_file: Option<PathBuf>,
    pub log_path: Option<PathBuf>,
    pub format: Format,
    pub max_megabytes: Option<u64>,
    pub max_backups: Option<usize>,
    pub max_days: Option<u32>,
    pub compresses: bool,
    pub log: Delivery,
    pub webhook_file: Option<PathBuf>,
    pub webhook_backoff: Duration,
    pub webhook: Delivery,
}

impl Audit {
    /// Before 1.36 every file is kept, and there is no way to turn rotation off.
    pub fn rotation(&self, release: wherry_release::Release) -> Rotation {
        let is_recent = release.is_at_least(wherry_release::Version::V1_36);
        Rotation {
            megabytes: self.max_megabytes.filter(|size| is_recent || *size > 0).unwrap_or(100),
            backups: self.max_backups.unwrap_or(if is_recent { 100 } else { 0 }),
            days: self.max_days.unwrap_or(if is_recent { 366 } else { 0 }),
            compresses: self.compresses,
        }
    }
}
