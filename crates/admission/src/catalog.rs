//! Which plugins there are, and which of them run.

use std::sync::Arc;

use wherry_registry::admission::{Chain, Plugin};
use wherry_store::Store;

use crate::*;

type Build = fn(&Store) -> Arc<dyn Plugin>;

enum Standing {
    On(Build),
    /// Runs only if it is enabled.
    Off(Build),
    /// On by default upstream, but not built here.
    Missing,
    /// Off by default upstream, and not built here.
    Unavailable,
}

use Standing::{Missing, Off, On, Unavailable};

/// In upstream's order, in which they run whatever the order of the flags.
const PLUGINS: &[(&str, Standing)] = &[
    ("AlwaysAdmit", Unavailable),
    ("NamespaceAutoProvision", Unavailable),
    ("NamespaceLifecycle", On(|store| Arc::new(namespace_lifecycle::NamespaceLifecycle::new(store)))),
    ("NamespaceExists", Unavailable),
    ("LimitPodHardAntiAffinityTopology", Unavailable),
    ("LimitRanger", Missing),
    ("ServiceAccount", On(|store| Arc::new(service_account::ServiceAccount::new(store)))),
    ("NodeRestriction", Unavailable),
    ("TaintNodesByCondition", On(|_| Arc::new(taint_nodes_by_condition::TaintNodesByCondition))),
    ("AlwaysPullImages", Off(|_| Arc::new(always_pull_images::AlwaysPullImages))),
    ("ImagePolicyWebhook", Unavailable),
    ("PodSecurity", Missing),
    ("PodNodeSelector", Off(|store| Arc::new(pod_node_selector::PodNodeSelector::new(store)))),
    ("Priority", On(|store| Arc::new(priority::Priority::new(store)))),
    ("DefaultTolerationSeconds", On(|_| Arc::new(default_toleration_seconds::DefaultTolerationSeconds::new()))),
    (
        "PodTolerationRestriction",
        Off(|store| Arc::new(pod_toleration_restriction::PodTolerationRestriction::new(store))),
    ),
    ("EventRateLimit", Unavailable),
    ("ExtendedResourceToleration", Unavailable),
    ("DefaultStorageClass", Missing),
    ("StorageObjectInUseProtection", On(|_| Arc::new(storage_protection::StorageObjectInUseProtection))),
    ("OwnerReferencesPermissionEnforcement", Off(|_| Arc::new(owner_references::OwnerReferencesPermissionEnforcement))),
    ("PersistentVolumeClaimResize", Missing),
    ("RuntimeClass", On(|store| Arc::new(runtime_class::RuntimeClass::new(store)))),
    ("CertificateApproval", On(|_| Arc::new(certificates::SignerPermission::APPROVAL))),
    ("CertificateSigning", On(|_| Arc::new(certificates::SignerPermission::SIGNING))),
    ("ClusterTrustBundleAttest", Missing),
    ("CertificateSubjectRestriction", On(|_| Arc::new(certificates::SubjectRestriction))),
    ("DefaultIngressClass", Missing),
    ("DenyServiceExternalIPs", Unavailable),
    ("PodTopologyLabels", Missing),
    ("MutatingAdmissionPolicy", On(|store| Arc::new(dynamic::MutatingPolicies::new(store)))),
    ("MutatingAdmissionWebhook", On(|store| Arc::new(dynamic::MutatingWebhooks::new(store)))),
    ("ValidatingAdmissionPolicy", On(|store| Arc::new(dynamic::ValidatingPolicies::new(store)))),
    ("ValidatingAdmissionWebhook", On(|store| Arc::new(dynamic::ValidatingWebhooks::new(store)))),
    ("ResourceQuota", Missing),
    ("AlwaysDeny", Unavailable),
];

/// The plugins that upstream runs by default, and that are neither built here nor disabled.
pub fn missing_plugins(disable: &[String]) -> Vec<&'static str> {
    let missing = PLUGINS.iter().filter(|(_, standing)| matches!(standing, Missing)).map(|(name, _)| *name);
    missing.filter(|name| disable.iter().all(|given| given != name)).collect()
}

/// The default plugins, changed by `--enable-admission-plugins` and `--disable-admission-plugins`.
pub fn chain(store: &Store, enable: &[String], disable: &[String]) -> Result<Chain, String> {
    for (flag, names) in [("enable", enable), ("disable", disable)] {
        if let Some(unknown) = names.iter().find(|name| PLUGINS.iter().all(|(known, _)| known != name)) {
            return Err(format!("--{flag}-admission-plugins: plugin {unknown:?} is unknown"));
        }
    }
    let mut plugins = Vec::new();
    for (name, standing) in PLUGINS {
        let is_in = |names: &[String]| names.iter().any(|given| given == name);
        match (standing, is_in(enable), is_in(disable)) {
            (_, true, true) => return Err(format!("admission plugin {name} is both enabled and disabled")),
            (Missing | Unavailable, true, _) => {
                return Err(format!("wherry does not have the admission plugin {name}"));
            }
            (On(build), _, false) | (Off(build), true, _) => plugins.push(build(store)),
            _ => {}
        }
    }
    Ok(Chain(plugins))
}
