//! `wgpolicyk8s.io`, `openreports.io` and `reports.kyverno.io`

use wherry_structural::{Bundled, Column, Served};

const fn count(name: &'static str, path: &'static str) -> Column {
    Column::new(name, "integer", path)
}

const REPORT: Bundled = Bundled {
    versions: &[Served::new("v1alpha2", "Report")],
    columns: &[
        Column::text("Kind", ".scope.kind"),
        Column::text("Name", ".scope.name"),
        count("Pass", ".summary.pass"),
        count("Fail", ".summary.fail"),
        count("Warn", ".summary.warn"),
        count("Error", ".summary.error"),
        count("Skip", ".summary.skip"),
        Column::AGE,
    ],
    ..Bundled::of("wgpolicyk8s.io", crate::OUTLINE)
};

const OPEN: Bundled = Bundled { group: "openreports.io", versions: &[Served::new("v1alpha1", "OpenReport")], ..REPORT };

const EPHEMERAL: Bundled = Bundled {
    versions: &[Served::new("v1", "EphemeralReport")],
    columns: &[
        Column::text("Source", r".metadata.labels['audit\.kyverno\.io/source']"),
        Column::text("Group", r".metadata.labels['audit\.kyverno\.io/resource\.group']"),
        Column::text("Kind", r".metadata.labels['audit\.kyverno\.io/resource\.kind']"),
        Column::text("Owner", r".metadata.annotations['audit\.kyverno\.io/resource\.name']"),
        count("Pass", ".spec.summary.pass"),
        count("Fail", ".spec.summary.fail"),
        count("Warn", ".spec.summary.warn"),
        count("Error", ".spec.summary.error"),
        count("Skip", ".spec.summary.skip"),
        Column::AGE,
        Column::text("Uid", r".metadata.labels['audit\.kyverno\.io/resource\.uid']").wide(),
        Column::text("Hash", r".metadata.labels['audit\.kyverno\.io/resource\.hash']").wide(),
    ],
    ..crate::in_category("reports.kyverno.io")
};

pub(crate) static KINDS: &[Bundled] = &[
    REPORT.named("ClusterPolicyReport", "clusterpolicyreports", &["cpolr"]),
    REPORT.named("PolicyReport", "policyreports", &["polr"]).in_namespaces(),
    EPHEMERAL.named("ClusterEphemeralReport", "clusterephemeralreports", &["cephr"]),
    EPHEMERAL.named("EphemeralReport", "ephemeralreports", &["ephr"]).in_namespaces(),
];

/// Served only on request, since a cluster may have definitions of its own for them.
pub static OPEN_REPORTS: &[Bundled] = &[
    OPEN.named("ClusterReport", "clusterreports", &["creps"]),
    OPEN.named("Report", "reports", &["reps"]).in_namespaces(),
];
