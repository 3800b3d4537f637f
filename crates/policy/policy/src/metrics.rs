//! Kyverno's metrics, without the labels that its stock configuration drops.

use std::time::Instant;

use wherry_metrics::{Counter, Gauge, GaugeSeries, Histogram};
use wherry_policy_engine::{FailureAction, Request, RuleKind, RuleResult};

use crate::policies::{Body, Policy, PolicyId};

static RESULTS: Counter<10> = Counter::new(
    "kyverno_policy_results_total",
    "Results of rules.",
    [
        "policy_background_mode",
        "policy_name",
        "policy_type",
        "policy_validation_mode",
        "resource_kind",
        "resource_request_operation",
        "rule_execution_cause",
        "rule_name",
        "rule_result",
        "rule_type",
    ],
);
static EXECUTION: Histogram<3> = Histogram::new(
    "kyverno_policy_execution_duration_seconds",
    "Time that a policy took on one object.",
    ["policy_name", "policy_type", "rule_execution_cause"],
);
const REVIEW_LABELS: [&str; 4] = ["request_allowed", "request_webhook", "resource_kind", "resource_request_operation"];
static REQUESTS: Counter<4> =
    Counter::new("kyverno_admission_requests_total", "Requests put to policies.", REVIEW_LABELS);
static REVIEWS: Histogram<4> = Histogram::new(
    "kyverno_admission_review_duration_seconds",
    "Time that all policies took on one request.",
    REVIEW_LABELS,
);
static CHANGES: Counter<3> = Counter::new(
    "kyverno_policy_changes_total",
    "Changes to policies.",
    ["policy_change_type", "policy_name", "policy_type"],
);
static RULES: Gauge<5> = Gauge::new(
    "kyverno_policy_rule_info_total",
    "The rules of classic policies that are in force.",
    ["policy_name", "policy_type", "rule_name", "rule_type", "status_ready"],
);
pub(crate) static DROPPED_EVENTS: Counter<0> =
    Counter::new("kyverno_events_dropped_total", "Events that found the queue full.", []);
pub(crate) static RECONCILED: Counter<1> =
    Counter::new("kyverno_controller_reconcile_total", "Tries at background work.", ["controller_name"]);
pub(crate) static REQUEUED: Counter<1> =
    Counter::new("kyverno_controller_requeue_total", "Tries at background work that failed.", ["controller_name"]);

pub(crate) static UPDATE_REQUESTS: Gauge<1> =
    Gauge::new("kyverno_updaterequest_total", "UpdateRequests that exist.", ["resource_namespace"]);

/// What is counted apart for one sort of CEL policy.
struct CelResults {
    results: Counter<7>,
    execution: Histogram<3>,
}

impl CelResults {
    const fn new(results: &'static str, execution: &'static str) -> CelResults {
        let labels = [
            "execution_cause",
            "policy_background_mode",
            "policy_name",
            "policy_validation_mode",
            "resource_kind",
            "resource_request_operation",
            "result",
        ];
        CelResults {
            results: Counter::new(results, "Results of these policies.", labels),
            execution: Histogram::new(
                execution,
                "Time that one took on one object.",
                ["execution_cause", "policy_name", "result"],
            ),
        }
    }

    fn of(kind: RuleKind) -> &'static CelResults {
        static VALIDATING: CelResults = CelResults::new(
            "kyverno_validating_policy_results_total",
            "kyverno_validating_policy_execution_duration_seconds",
        );
        static MUTATING: CelResults = CelResults::new(
            "kyverno_mutating_policy_results_total",
            "kyverno_mutating_policy_execution_duration_seconds",
        );
        static GENERATING: CelResults = CelResults::new(
            "kyverno_generating_policy_results_total",
            "kyverno_generating_policy_execution_duration_seconds",
        );
        static IMAGES: CelResults = CelResults::new(
            "kyverno_image_validating_policy_results_total",
            "kyverno_image_validating_policy_execution_duration_seconds",
        );
        match kind {
            RuleKind::Validate => &VALIDATING,
            RuleKind::Mutate | RuleKind::MutateExisting => &MUTATING,
            RuleKind::Generate => &GENERATING,
            RuleKind::VerifyImages => &IMAGES,
        }
    }
}

/// The objects that a sort of clean-up deleted, and those that it failed to.
pub(crate) struct Deletions([Counter<1>; 2]);

impl Deletions {
    const fn new(deleted: &'static str, errors: &'static str) -> Deletions {
        Deletions([
            Counter::new(deleted, "Objects deleted.", ["resource_kind"]),
            Counter::new(errors, "Failed deletes.", ["resource_kind"]),
        ])
    }

    pub fn count(&self, kind: &str, has_failed: bool) {
        self.0[usize::from(has_failed)].with([kind]).inc();
    }
}

pub(crate) static CLEANUP: Deletions =
    Deletions::new("kyverno_cleanup_controller_deletedobjects_total", "kyverno_cleanup_controller_errors_total");
pub(crate) static DELETING: Deletions =
    Deletions::new("kyverno_deleting_controller_deletedobjects_total", "kyverno_deleting_controller_errors_total");
pub(crate) static TIME_TO_LIVE: Deletions =
    Deletions::new("kyverno_ttl_controller_deletedobjects_total", "kyverno_ttl_controller_errors_total");

fn policy_type(id: &PolicyId) -> &'static str {
    if id.namespace.is_empty() { "cluster" } else { "namespaced" }
}

fn rule_type(kind: RuleKind) -> &'static str {
    match kind {
        RuleKind::Validate => "validate",
        RuleKind::Mutate | RuleKind::MutateExisting => "mutate",
        RuleKind::Generate => "generate",
        RuleKind::VerifyImages => "imageVerify",
    }
}

fn flag(value: bool) -> &'static str {
    if value { "true" } else { "false" }
}

fn operation(request: &Request) -> &'static str {
    ["create", "update", "delete", "connect"][request.operation as usize]
}

/// `cause` is `admission_request` or `background_scan`.
pub(crate) fn count_results(policy: &Policy, request: &Request, results: &[RuleResult], cause: &str, started: Instant) {
    let (name, scope) = (policy.id.name.as_str(), policy_type(&policy.id));
    if !results.is_empty() {
        EXECUTION.with([name, scope, cause]).observe(started.elapsed().as_secs_f64());
    }
    for result in results {
        let mode = if result.action == FailureAction::Enforce { "enforce" } else { "audit" };
        let (background, kind) = (flag(policy.runs_in_background()), request.kind.kind.as_str());
        let (outcome, rule_type) = (result.outcome.as_str(), rule_type(result.kind));
        RESULTS
            .with([background, name, scope, mode, kind, operation(request), cause, &result.rule, outcome, rule_type])
            .inc();
        if !policy.id.is_classic() {
            let own = CelResults::of(result.kind);
            own.results.with([cause, background, name, mode, kind, operation(request), outcome]).inc();
            own.execution.with([cause, name, outcome]).observe(started.elapsed().as_secs_f64());
        }
    }
}

pub(crate) fn count_review(request: &Request, webhook: &str, is_allowed: bool, started: Instant) {
    let labels = [flag(is_allowed), webhook, &request.kind.kind, operation(request)];
    REQUESTS.with(labels).inc();
    REVIEWS.with(labels).observe(started.elapsed().as_secs_f64());
}

pub(crate) fn count_change(id: &PolicyId, change: &str) {
    CHANGES.with([change, &id.name, policy_type(id)]).inc();
}

/// Counts a policy's rules as in force, for as long as it lives.
#[derive(Default)]
pub(crate) struct Listed(Vec<&'static GaugeSeries>);

impl Listed {
    pub fn new(policy: &Policy) -> Listed {
        let Body::Classic(classic) = &policy.body else { return Listed::default() };
        let mut listed = Vec::new();
        for rule in classic.rules() {
            let series =
                RULES.with([&policy.id.name, policy_type(&policy.id), rule.name(), rule_type(rule.kind()), "true"]);
            series.inc();
            listed.push(series);
        }
        Listed(listed)
    }
}

impl Drop for Listed {
    fn drop(&mut self) {
        for series in &self.0 {
            series.dec();
        }
    }
}
