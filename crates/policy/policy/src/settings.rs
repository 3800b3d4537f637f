//! What flags change about the engine.

use std::str::FromStr;
use std::time::Duration;

use wherry_policy_engine::{Outcome, RuleKind};

use crate::HttpRule;

pub const OFFLINE: &str = "calls to other servers are switched off";

/// The flags' table holds the defaults.
#[derive(Clone, Debug, Default)]
pub struct Settings {
    pub enables_exceptions: bool,
    /// Where exceptions count. `*` is anywhere.
    pub exception_namespace: String,
    pub ignores_all_errors: bool,
    pub protects_managed_resources: bool,
    pub generates_validating_policies: bool,
    pub generates_mutating_policies: bool,
    pub workers: usize,

    pub reported_work: Vec<ReportedWork>,
    pub reported_results: Vec<String>,
    pub keeps_reports: bool,
    pub reports_admission: bool,
    pub reports_validating_policies: bool,
    pub reports_mutating_policies: bool,
    pub scans: bool,
    pub scan_interval: Duration,
    pub scan_skips_filters: bool,

    pub omitted_events: Vec<String>,
    pub max_queued_events: usize,
    pub events_per_second: u32,

    /// No rule reaches another server or a registry. One that tries fails with [`OFFLINE`].
    pub is_offline: bool,
    /// Zero is no limit.
    pub max_response_bytes: usize,
    pub allows_namespaced_http: bool,
    pub http_blocklist: Vec<HttpRule>,
    /// If it is not empty, nothing else may be called.
    pub http_allowlist: Vec<HttpRule>,

    pub images: wherry_images::Settings,
    pub caches_images: bool,
}

/// A type of rule whose results reach reports.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct ReportedWork(RuleKind);

impl FromStr for ReportedWork {
    type Err = &'static str;

    fn from_str(name: &str) -> Result<ReportedWork, Self::Err> {
        Ok(ReportedWork(match name {
            "validate" => RuleKind::Validate,
            "mutate" => RuleKind::Mutate,
            "mutateExisting" => RuleKind::MutateExisting,
            "imageVerify" => RuleKind::VerifyImages,
            "generate" => RuleKind::Generate,
            _ => return Err("use validate, mutate, mutateExisting, imageVerify or generate"),
        }))
    }
}

impl Settings {
    pub(crate) fn reports(&self, kind: RuleKind, outcome: Outcome) -> bool {
        self.reported_work.contains(&ReportedWork(kind))
            && self.reported_results.iter().any(|it| it == outcome.as_str())
    }

    pub(crate) fn honours_exceptions_in(&self, namespace: &str) -> bool {
        self.enables_exceptions && (self.exception_namespace == "*" || self.exception_namespace == namespace)
    }
}
