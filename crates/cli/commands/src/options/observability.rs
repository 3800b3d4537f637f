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
    pub rotation: Rotation,
    pub log: Delivery,
    pub webhook_file: Option<PathBuf>,
    pub webhook_backoff: Duration,
    pub webhook: Delivery,
}
