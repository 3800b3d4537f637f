//! `kyverno.io`

use wherry_structural::{Bundled, Column, Served};

const GROUP: Bundled = Bundled { has_status: true, ..crate::in_category("kyverno.io") };
pub(crate) const AGE: Column = Column::new("AGE", "date", ".metadata.creationTimestamp");

const POLICY: Bundled = Bundled {
    versions: &[Served::new("v1", "Policy"), Served::new("v2beta1", "PolicyV2")],
    columns: &[
        Column::new("ADMISSION", "boolean", ".spec.admission"),
        Column::new("BACKGROUND", "boolean", ".spec.background"),
        Column::text("READY", r#".status.conditions[?(@.type == "Ready")].status"#),
        AGE,
        Column::text("FAILURE POLICY", ".spec.failurePolicy").wide(),
        Column::new("VALIDATE", "integer", ".status.rulecount.validate").wide(),
        Column::new("MUTATE", "integer", ".status.rulecount.mutate").wide(),
        Column::new("GENERATE", "integer", ".status.rulecount.generate").wide(),
        Column::new("VERIFY IMAGES", "integer", ".status.rulecount.verifyimages").wide(),
        Column::text("MESSAGE", r#".status.conditions[?(@.type == "Ready")].message"#),
    ],
    ..GROUP
};

const CLEANUP: Bundled = Bundled {
    versions: &[Served::new("v2", "CleanupPolicy"), Served::new("v2beta1", "CleanupPolicy").deprecated()],
    columns: &[Column::text("Schedule", ".spec.schedule"), Column::AGE],
    ..GROUP
};

pub(crate) static KINDS: &[Bundled] = &[
    POLICY.named("ClusterPolicy", "clusterpolicies", &["cpol"]),
    POLICY.named("Policy", "policies", &["pol"]).in_namespaces(),
    CLEANUP.named("ClusterCleanupPolicy", "clustercleanuppolicies", &["ccleanpol"]),
    CLEANUP.named("CleanupPolicy", "cleanuppolicies", &["cleanpol"]).in_namespaces(),
    Bundled {
        has_status: false,
        versions: &[Served::new("v2", "Exception"), Served::new("v2beta1", "Exception").deprecated()],
        ..GROUP.named("PolicyException", "policyexceptions", &["polex"]).in_namespaces()
    },
    Bundled {
        versions: &[
            Served::new("v2beta1", "OlderEntry"),
            Served::new("v2", "Entry"),
            Served::new("v2alpha1", "OlderEntry").deprecated(),
        ],
        columns: &[
            AGE,
            Column::text("REFRESH INTERVAL", ".spec.apiCall.refreshInterval"),
            Column::new("LAST REFRESH", "date", ".status.lastRefreshTime"),
        ],
        ..GROUP.named("GlobalContextEntry", "globalcontextentries", &["gctxentry"])
    },
    Bundled {
        versions: &[Served::new("v2", "UpdateRequest")],
        columns: &[
            Column::text("Policy", ".spec.policy"),
            Column::text("RuleType", ".spec.requestType"),
            Column::text("ResourceKind", ".spec.resource.kind"),
            Column::text("ResourceName", ".spec.resource.name"),
            Column::text("ResourceNamespace", ".spec.resource.namespace"),
            Column::text("status", ".status.state"),
            Column::AGE,
        ],
        ..GROUP.named("UpdateRequest", "updaterequests", &["ur"]).in_namespaces()
    },
];
