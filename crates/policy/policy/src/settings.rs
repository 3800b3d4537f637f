//! What flags change about the engine.

use std::str::FromStr;
use std::time::Duration;

use wherry_cluster::ApiResource;
use wherry_object::{Status, Value};
use wherry_policy_engine::{Outcome, RuleKind};

use crate::{HttpRule, kinds};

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
    /// Reports are those of `openreports.io`, in place of `wgpolicyk8s.io`.
    pub uses_open_reports: bool,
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
    /// Zero is no limit.
    pub call_timeout: Duration,
    /// Zero is no limit.
    pub max_global_entries: usize,
    pub allows_namespaced_http: bool,
    pub http_blocklist: Vec<HttpRule>,
    /// If it is not empty, nothing else may be called.
    pub http_allowlist: Vec<HttpRule>,

    pub images: wherry_images::Settings,
    pub caches_images: bool,

    /// For a webhook, whose server cannot be asked for them.
    pub builtin_defaults: Option<ApplyDefaults>,
}

type ApplyDefaults = fn(&mut Value) -> Result<(), Status>;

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
    /// That of the reports on cluster-scoped objects, and that of the others.
    pub fn report_resources(&self) -> &'static [ApiResource; 2] {
        if self.uses_open_reports { &kinds::OPEN_REPORTS } else { &kinds::POLICY_REPORTS }
    }

    /// Those in which the engine writes reports, and those that it serves besides.
    pub fn served_reports(&self) -> impl Iterator<Item = &'static ApiResource> {
        let all = [&kinds::POLICY_REPORTS, &kinds::OPEN_REPORTS, &kinds::EPHEMERAL_REPORTS].into_iter().flatten();
        all.filter(|resource| self.has_reports_in(resource.group()))
    }

    /// Whether the engine serves the reports of this group.
    pub fn has_reports_in(&self, group: &str) -> bool {
        kinds::is_report_group(group) || group == self.report_resources()[0].group()
    }

    pub(crate) fn reports(&self, kind: RuleKind, outcome: Outcome) -> bool {
        self.reported_work.contains(&ReportedWork(kind))
            && self.reported_results.iter().any(|it| it == outcome.as_str())
    }

    pub(crate) fn honours_exceptions_in(&self, namespace: &str) -> bool {
        self.enables_exceptions && (self.exception_namespace == "*" || self.exception_namespace == namespace)
    }
}
