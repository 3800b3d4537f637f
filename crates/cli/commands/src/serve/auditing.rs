//! Builds the auditor.

use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result};
use wherry_audit::{Auditor, LogFile, Sink};
use wherry_release::Release;
use wherry_transport::KubeconfigWebhook;

use super::files::load;
use crate::options::Audit;

/// All of an auditor that can fail, which is known before the release is.
pub struct Auditing {
    auditor: Auditor,
    log: Option<LogFile>,
}

impl Auditing {
    /// Opens the log last, so that a bad configuration leaves no file behind.
    pub fn read(audit: &Audit) -> Result<Option<Auditing>> {
        let Some(path) = &audit.policy_file else { return Ok(None) };
        let (policy, mut sinks) = (load("audit-policy-file", path, wherry_config::parse)?, Vec::new());
        if let Some(path) = &audit.webhook_file {
            let remote = KubeconfigWebhook::load(path).context("--audit-webhook-config-file")?;
            sinks.push(Sink::webhook(remote, audit.webhook_backoff, audit.webhook.clone()));
        }
        let open = |path: &Path| LogFile::open(path).with_context(|| format!("--audit-log-path {}", path.display()));
        Ok(Some(Auditing { auditor: Auditor { policy, sinks }, log: audit.log_path.as_deref().map(open).transpose()? }))
    }

    pub fn start(self, audit: &Audit, release: Release) -> Option<Arc<Auditor>> {
        let Auditing { mut auditor, log } = self;
        if let Some(log) = log {
            auditor.sinks.push(Sink::log(log.with_rotation(audit.rotation(release)), audit.format, audit.log.clone()));
        }
        (!auditor.sinks.is_empty()).then(|| Arc::new(auditor))
    }
}
