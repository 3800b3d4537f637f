//! Kyverno's own resources.

use wherry_cluster::ApiResource;

pub static CLEANUP_POLICIES: ApiResource =
    ApiResource::in_namespaces("cleanuppolicies.kyverno.io", "kyverno.io/v2", "CleanupPolicy");
pub static CLUSTER_CLEANUP_POLICIES: ApiResource =
    ApiResource::cluster_scoped("clustercleanuppolicies.kyverno.io", "kyverno.io/v2", "ClusterCleanupPolicy");
pub static CLUSTER_POLICIES: ApiResource =
    ApiResource::cluster_scoped("clusterpolicies.kyverno.io", "kyverno.io/v1", "ClusterPolicy");
pub static GLOBAL_CONTEXT_ENTRIES: ApiResource =
    ApiResource::cluster_scoped("globalcontextentries.kyverno.io", "kyverno.io/v2", "GlobalContextEntry");
pub static POLICIES: ApiResource = ApiResource::in_namespaces("policies.kyverno.io", "kyverno.io/v1", "Policy");
pub static POLICY_EXCEPTIONS: ApiResource =
    ApiResource::in_namespaces("policyexceptions.kyverno.io", "kyverno.io/v2", "PolicyException");
pub static UPDATE_REQUESTS: ApiResource =
    ApiResource::in_namespaces("updaterequests.kyverno.io", "kyverno.io/v2", "UpdateRequest");
pub static CEL_POLICY_EXCEPTIONS: ApiResource =
    ApiResource::in_namespaces("policyexceptions.policies.kyverno.io", "policies.kyverno.io/v1", "PolicyException");
pub static DELETING_POLICIES: ApiResource =
    ApiResource::cluster_scoped("deletingpolicies.policies.kyverno.io", "policies.kyverno.io/v1", "DeletingPolicy");
pub static GENERATING_POLICIES: ApiResource =
    ApiResource::cluster_scoped("generatingpolicies.policies.kyverno.io", "policies.kyverno.io/v1", "GeneratingPolicy");
pub static IMAGE_VALIDATING_POLICIES: ApiResource = ApiResource::cluster_scoped(
    "imagevalidatingpolicies.policies.kyverno.io",
    "policies.kyverno.io/v1",
    "ImageValidatingPolicy",
);
pub static MUTATING_POLICIES: ApiResource =
    ApiResource::cluster_scoped("mutatingpolicies.policies.kyverno.io", "policies.kyverno.io/v1", "MutatingPolicy");
pub static VALIDATING_POLICIES: ApiResource =
    ApiResource::cluster_scoped("validatingpolicies.policies.kyverno.io", "policies.kyverno.io/v1", "ValidatingPolicy");
pub static NAMESPACED_DELETING_POLICIES: ApiResource = ApiResource::in_namespaces(
    "namespaceddeletingpolicies.policies.kyverno.io",
    "policies.kyverno.io/v1",
    "NamespacedDeletingPolicy",
);
pub static NAMESPACED_GENERATING_POLICIES: ApiResource = ApiResource::in_namespaces(
    "namespacedgeneratingpolicies.policies.kyverno.io",
    "policies.kyverno.io/v1",
    "NamespacedGeneratingPolicy",
);
pub static NAMESPACED_IMAGE_VALIDATING_POLICIES: ApiResource = ApiResource::in_namespaces(
    "namespacedimagevalidatingpolicies.policies.kyverno.io",
    "policies.kyverno.io/v1",
    "NamespacedImageValidatingPolicy",
);
pub static NAMESPACED_MUTATING_POLICIES: ApiResource = ApiResource::in_namespaces(
    "namespacedmutatingpolicies.policies.kyverno.io",
    "policies.kyverno.io/v1",
    "NamespacedMutatingPolicy",
);
pub static NAMESPACED_VALIDATING_POLICIES: ApiResource = ApiResource::in_namespaces(
    "namespacedvalidatingpolicies.policies.kyverno.io",
    "policies.kyverno.io/v1",
    "NamespacedValidatingPolicy",
);
pub static POLICY_REPORTS: [ApiResource; 2] = [
    ApiResource::cluster_scoped(
        "clusterpolicyreports.wgpolicyk8s.io",
        "wgpolicyk8s.io/v1alpha2",
        "ClusterPolicyReport",
    ),
    ApiResource::in_namespaces("policyreports.wgpolicyk8s.io", "wgpolicyk8s.io/v1alpha2", "PolicyReport"),
];
pub static OPEN_REPORTS: [ApiResource; 2] = [
    ApiResource::cluster_scoped("clusterreports.openreports.io", "openreports.io/v1alpha1", "ClusterReport"),
    ApiResource::in_namespaces("reports.openreports.io", "openreports.io/v1alpha1", "Report"),
];
pub static EPHEMERAL_REPORTS: [ApiResource; 2] = [
    ApiResource::cluster_scoped(
        "clusterephemeralreports.reports.kyverno.io",
        "reports.kyverno.io/v1",
        "ClusterEphemeralReport",
    ),
    ApiResource::in_namespaces("ephemeralreports.reports.kyverno.io", "reports.kyverno.io/v1", "EphemeralReport"),
];

pub fn is_report_group(group: &str) -> bool {
    matches!(group, "wgpolicyk8s.io" | "reports.kyverno.io")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_resource_has_the_name_under_which_its_kind_is_served() {
        let others = [&CLEANUP_POLICIES, &CLUSTER_CLEANUP_POLICIES, &DELETING_POLICIES, &NAMESPACED_DELETING_POLICIES];
        let reports = [&POLICY_REPORTS, &OPEN_REPORTS, &EPHEMERAL_REPORTS].into_iter().flatten();
        let all =
            crate::policies::RESOURCES.into_iter().chain(others).chain([&GLOBAL_CONTEXT_ENTRIES, &UPDATE_REQUESTS]);
        for resource in all.chain(reports) {
            let mut kinds = wherry_policy_kinds::kinds().chain(wherry_policy_kinds::OPEN_REPORTS);
            let kind = kinds.find(|it| it.group == resource.group() && it.kind == resource.kind).unwrap();
            assert_eq!(resource.name, format!("{}.{}", kind.plural, kind.group).as_str());
        }
    }
}
