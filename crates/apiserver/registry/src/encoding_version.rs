use wherry_release::Version;

/// Where kube-apiserver writes a built-in kind to etcd in an earlier API version, which the release before it can read.
pub fn earlier_encoding_version(version: Version, group: &str, kind: &str) -> Option<&'static str> {
    match (version, group, kind) {
        (Version::V1_34 | Version::V1_35, _, "VolumeAttributesClass") => Some("v1beta1"),
        (Version::V1_34, _, "MutatingAdmissionPolicy" | "MutatingAdmissionPolicyBinding") => Some("v1alpha1"),
        (Version::V1_36, _, "MutatingAdmissionPolicy" | "MutatingAdmissionPolicyBinding") => Some("v1beta1"),
        (Version::V1_34 | Version::V1_36, _, "DeviceTaintRule") => Some("v1alpha3"),
        (Version::V1_37, _, "DeviceTaintRule") | (Version::V1_34, "resource.k8s.io", _) => Some("v1beta2"),
        (Version::V1_37, _, "ClusterTrustBundle" | "PodCertificateRequest" | "StorageVersionMigration") => {
            Some("v1beta1")
        }
        _ => None,
    }
}
