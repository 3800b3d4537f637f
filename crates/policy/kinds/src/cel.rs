//! `policies.kyverno.io`

use wherry_structural::{Bundled, Column, Served};

use crate::classic::AGE;

const GROUP: Bundled = Bundled {
    has_status: true,
    columns: &[AGE, Column::text("READY", ".status.conditionStatus.ready")],
    ..crate::in_category("policies.kyverno.io")
};
const MODE: &[&str] = &[".spec.evaluation.mode"];

const fn versions(root: &'static str) -> [Served; 3] {
    [Served::new("v1beta1", root), Served::new("v1", root), Served::new("v1alpha1", root).deprecated()]
}

/// The namespaced forms came after `v1alpha1`.
const fn namespaced(kind: Bundled) -> Bundled {
    Bundled { versions: kind.versions.split_at(2).0, ..kind.in_namespaces() }
}

const VALIDATING: Bundled = Bundled { versions: &versions("Validating"), selectable_fields: MODE, ..GROUP };
const MUTATING: Bundled = Bundled { versions: &versions("Mutating"), selectable_fields: MODE, ..GROUP };
const GENERATING: Bundled = Bundled { versions: &versions("Generating"), columns: &[AGE], ..GROUP };
const DELETING: Bundled = Bundled { versions: &versions("Deleting"), ..GROUP };
const IMAGES: Bundled = Bundled { versions: &versions("ImageValidating"), ..GROUP };

pub(crate) static KINDS: &[Bundled] = &[
    VALIDATING.named("ValidatingPolicy", "validatingpolicies", &["vpol"]),
    MUTATING.named("MutatingPolicy", "mutatingpolicies", &["mpol"]),
    GENERATING.named("GeneratingPolicy", "generatingpolicies", &["gpol"]),
    DELETING.named("DeletingPolicy", "deletingpolicies", &["dpol"]),
    IMAGES.named("ImageValidatingPolicy", "imagevalidatingpolicies", &["ivpol"]),
    namespaced(VALIDATING).named("NamespacedValidatingPolicy", "namespacedvalidatingpolicies", &["nvpol"]),
    namespaced(MUTATING).named("NamespacedMutatingPolicy", "namespacedmutatingpolicies", &["nmpol"]),
    namespaced(GENERATING).named("NamespacedGeneratingPolicy", "namespacedgeneratingpolicies", &["ngpol"]),
    namespaced(DELETING).named("NamespacedDeletingPolicy", "namespaceddeletingpolicies", &["ndpol"]),
    namespaced(IMAGES).named("NamespacedImageValidatingPolicy", "namespacedimagevalidatingpolicies", &["nivpol"]),
    Bundled {
        versions: &versions("CelException"),
        ..Bundled::of(GROUP.group, GROUP.outline).named("PolicyException", "policyexceptions", &[]).in_namespaces()
    },
];
