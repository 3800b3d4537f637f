//! `wgpolicyk8s.io` and `reports.kyverno.io`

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
