//! Builds the auditor.

use std::sync::Arc;

use anyhow::{Context, Result};
use wherry_audit::{Auditor, LogFile, Sink};
use wherry_transport::KubeconfigWebhook;

use super::files::load;
use crate::options::Audit;

/// Opens the log last, so that a bad configuration leaves no file behind.
pub fn auditor(audit: &Audit, release: wherry_release::Release) -> Result<Option<Arc<Auditor>>> {
    let Some(path) = &audit.policy_file else { return Ok(None) };
    let (policy, mut sinks) = (load("audit-policy-file", path, wherry_config::parse)?, Vec::new());
    if let Some(path) = &audit.webhook_file {
        let remote = KubeconfigWebhook::load(path).context("--audit-webhook-config-file")?;
        sinks.push(Sink::webhook(remote, audit.webhook_backoff, audit.webhook.clone()));
    }
    if let Some(path) = &audit.log_path {
        let file = LogFile::open(path, audit.rotation(release))
            .with_context(|| format!("--audit-log-path {}", path.display()))?;
        sinks.push(Sink::log(file, audit.format, audit.log.clone()));
    }
    Ok((!sinks.is_empty()).then(|| Arc::new(Auditor { policy, sinks })))
}
