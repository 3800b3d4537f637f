//! The admission plugins in their order, and what they have in common.

use std::sync::Arc;

use async_trait::async_trait;
use wherry_admission::{Configurations, Entry, Plugins};
use wherry_auth::Attributes;
use wherry_object::{FieldErrors, Status, Value, value};
use wherry_registry::Call;
use wherry_registry::admission::{Attempt, Operation, Plugin};

use crate::{
    OpenShift, autoscaling, bindings, cluster_quota, config, images, inline_volumes, namespace_defaults, network, scc,
    scheduling,
};

const RUN_LEVEL_NAMESPACES: [&str; 6] =
    ["default", "kube-system", "kube-public", "openshift", "openshift-infra", "openshift-node"];

impl OpenShift {
    #[rustfmt::skip]
    pub fn add_plugins(&self, plugins: &mut Plugins, configurations: &mut Configurations) {
        let selector = self.settings.default_node_selector.clone();
        let registry = self.settings.internal_registry().to_owned();
        let admitting = Arc::clone(&self.constraints);
        let connecting = Arc::clone(&self.constraints);
        let quotas = Arc::clone(&self.cluster_quotas);
        plugins.run_by_default(&["NodeRestriction", "OwnerReferencesPermissionEnforcement", "PodNodeSelector", "PodTolerationRestriction"]);
        plugins.project_beside_tokens(namespace_defaults::service_ca_projection());
        plugins.complete_templates(Arc::clone(&self.constraints) as _);
        plugins.insert_before("MutatingAdmissionPolicy", [
            Entry::configured("autoscaling.openshift.io/ClusterResourceOverride", |_, it| autoscaling::ClusterResourceOverride::new(it)),
            Entry::new("authorization.openshift.io/RestrictSubjectBindings", |_| bindings::RestrictSubjectBindings),
            Entry::configured("autoscaling.openshift.io/RunOnceDuration", |_, it| autoscaling::RunOnceDuration::new(it)),
            Entry::configured("scheduling.openshift.io/PodNodeConstraints", |_, it| scheduling::PodNodeConstraints::new(it)),
            Entry::new("scheduling.openshift.io/OriginPodNodeEnvironment", |_| scheduling::OriginPodNodeEnvironment(selector)),
            Entry::configured("network.openshift.io/ExternalIPRanger", |_, it| network::ExternalIPRanger::new(it)),
            Entry::configured("network.openshift.io/RestrictedEndpointsAdmission", |_, it| network::RestrictedEndpointsAdmission::new(it)),
            Entry::configured("image.openshift.io/ImagePolicy", |_, it| images::ImagePolicy::new(it, registry)),
            Entry::new("security.openshift.io/SecurityContextConstraint", |_| scc::SecurityContextConstraint(admitting)),
            Entry::new("security.openshift.io/SCCExecRestrictions", |_| scc::SCCExecRestrictions(connecting)),
            // It is for the Ingresses of `extensions`, which are no longer served.
            Entry::inert("route.openshift.io/IngressAdmission"),
            Entry::new("storage.openshift.io/CSIInlineVolumeSecurity", |_| inline_volumes::CSIInlineVolumeSecurity),
            validator("config.openshift.io/ValidateAPIServer", "apiservers", config::validate_api_server),
            validator("config.openshift.io/ValidateAuthentication", "authentications", config::validate_authentication),
            validator("config.openshift.io/ValidateFeatureGate", "featuregates", config::validate_feature_gate),
            validator("config.openshift.io/ValidateConsole", "consoles", config::validate_name),
            validator("config.openshift.io/ValidateImage", "images", config::validate_name),
            validator("config.openshift.io/ValidateOAuth", "oauths", config::validate_oauth),
            validator("config.openshift.io/ValidateProject", "projects", config::validate_project),
            Entry::new("config.openshift.io/DenyDeleteClusterConfiguration", |_| config::DenyDeleteClusterConfiguration),
            validator("config.openshift.io/ValidateScheduler", "schedulers", config::validate_scheduler),
            validator("quota.openshift.io/ValidateClusterResourceQuota", "clusterresourcequotas", cluster_quota::validate),
            validator("security.openshift.io/ValidateSecurityContextConstraints", "securitycontextconstraints", scc::validate),
            validator("authorization.openshift.io/ValidateRoleBindingRestriction", "rolebindingrestrictions", bindings::validate),
            validator("config.openshift.io/ValidateNetwork", "networks", config::validate_network),
            Entry::new("security.openshift.io/DefaultSecurityContextConstraints", |_| scc::DefaultSecurityContextConstraints),
        ]);
        plugins.insert_before("AlwaysDeny", [
            Entry::new("quota.openshift.io/ClusterResourceQuota", |_| cluster_quota::ClusterResourceQuota(quotas)),
        ]);
        let pod_security = value!({
            "apiVersion": "pod-security.admission.config.k8s.io/v1",
            "kind": "PodSecurityConfiguration",
            "defaults": {"enforce": "privileged", "audit": "restricted", "warn": "restricted"},
        });
        configurations.entry("PodSecurity".into()).or_insert((Default::default(), pod_security));
    }
}

type Check = fn(&mut FieldErrors, &Value, &Attempt<'_>);

/// Checks the objects of one resource in the group that the plugin is named after. A status is not checked.
struct Validator {
    group: &'static str,
    name: &'static str,
    resource: &'static str,
    check: Check,
}

fn validator(full_name: &'static str, resource: &'static str, check: Check) -> Entry {
    let (group, name) = full_name.split_once('/').unwrap_or_default();
    Entry::new(full_name, move |_| Validator { group, name, resource, check })
}

#[async_trait]
impl Plugin for Validator {
    fn name(&self) -> &'static str {
        self.name
    }

    fn validates(&self, attempt: &Attempt<'_>) -> bool {
        attempt.writes(self.group, self.resource)
    }

    async fn validate(&self, attempt: &Attempt<'_>, object: &Value) -> Result<(), Status> {
        let mut errs = FieldErrors::new();
        (self.check)(&mut errs, object, attempt);
        refuse_any(&attempt.call, object, &errs)
    }
}

pub(crate) fn refuse_any(call: &Call<'_>, object: &Value, errs: &FieldErrors) -> Result<(), Status> {
    if errs.is_empty() { Ok(()) } else { Err(Status::invalid(&call.kind().group_kind(), object.name(), errs)) }
}

pub(crate) fn creates_pod(attempt: &Attempt<'_>) -> bool {
    attempt.operation == Operation::Create && attempt.is_for("", "pods")
}

pub(crate) fn namespace_of(call: &Call<'_>) -> Result<Value, Status> {
    Ok(wherry_admission::find_namespace(&call.registry.store.collection("namespaces"), call.namespace)?.tree())
}

/// The namespaces in which a cluster starts are exempt from what needs a running cluster.
pub(crate) fn is_run_level(call: &Call<'_>) -> bool {
    let namespace = || call.registry.store.collection("namespaces").get("", call.namespace);
    RUN_LEVEL_NAMESPACES.contains(&call.namespace)
        || namespace().is_some_and(|it| matches!(it.attributes().label("openshift.io/run-level"), Some("0" | "1")))
}

/// Whether the caller may do this in the request's namespace. `path` is such as `routes/custom-host`.
pub(crate) async fn may(call: &Call<'_>, verb: &str, group: &str, path: &str) -> bool {
    let (resource, subresource) = path.split_once('/').unwrap_or((path, ""));
    let wanted = Attributes {
        namespace: call.namespace,
        subresource,
        name: call.name,
        ..Attributes::for_resource(call.user, verb, group, resource)
    };
    call.authorize(&wanted).await.is_ok()
}

/// OpenShift's own names, which no user's project may take.
pub(crate) fn reserved_prefix(namespace: &str) -> Option<&'static str> {
    let is_under =
        |stem: &&str| namespace.strip_prefix(*stem).is_some_and(|rest| rest.is_empty() || rest.starts_with('-'));
    ["openshift", "kubernetes", "kube"].into_iter().find(is_under)
}
