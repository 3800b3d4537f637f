//! The kinds, and what stands behind each.

mod native;

use std::sync::Arc;

pub(crate) use native::{Native, column};
use wherry_registry::{Action, Computed, Handler, Resource};
use wherry_structural::{Bundled, Column, Outline, Served};

use crate::{
    OpenShift, access_reviews, builds, cluster_quota, deployments, images, projects, routes, scc, templates, users,
};

const OUTLINE: Outline =
    Outline(&[include_str!("../../outlines/platform.txt"), include_str!("../../outlines/config.txt")]);

/// A kind with the one version `v1`, whose fields are those of this type of the outline.
macro_rules! kind {
    ($group:literal, $kind:literal, $plural:literal, $root:literal $(, $field:ident: $value:expr)*) => {
        &const {
            Bundled {
                kind: $kind,
                plural: $plural,
                versions: &const { [Served::new("v1", $root)] },
                $($field: $value,)*
                ..Bundled::of(concat!($group, ".openshift.io"), OUTLINE)
            }
        }
    };
}

macro_rules! condition {
    ($name:literal, $cell:literal, $condition:literal, $field:literal) => {
        Column::new($name, $cell, concat!(".status.conditions[?(@.type==\"", $condition, "\")].", $field))
    };
}

const CONSTRAINT_COLUMNS: &[Column] = &[
    Column::text("Priv", ".allowPrivilegedContainer"),
    Column::text("Caps", ".allowedCapabilities"),
    Column::text("SELinux", ".seLinuxContext.type"),
    Column::text("RunAsUser", ".runAsUser.type"),
    Column::text("FSGroup", ".fsGroup.type"),
    Column::text("SupGroup", ".supplementalGroups.type"),
    Column::text("Priority", ".priority"),
    Column::text("ReadOnlyRootFS", ".readOnlyRootFilesystem"),
    Column::text("Volumes", ".volumes"),
];
const VERSION_COLUMNS: &[Column] = &[
    Column::text("Version", r#".status.history[?(@.state=="Completed")].version"#),
    condition!("Available", "string", "Available", "status"),
    condition!("Progressing", "string", "Progressing", "status"),
    condition!("Since", "date", "Progressing", "lastTransitionTime"),
    condition!("Status", "string", "Progressing", "message"),
];
const OPERATOR_COLUMNS: &[Column] = &[
    Column::text("Version", r#".status.versions[?(@.name=="operator")].version"#),
    condition!("Available", "string", "Available", "status"),
    condition!("Progressing", "string", "Progressing", "status"),
    condition!("Degraded", "string", "Degraded", "status"),
    condition!("Since", "date", "Available", "lastTransitionTime"),
];

#[rustfmt::skip]
static KINDS: &[&Bundled] = &[
    kind!("route", "Route", "routes", "Route", namespaced: true, has_status: true, categories: &["all"], selectable_fields: &[".spec.host", ".spec.path", ".spec.to.name"]),
    kind!("project", "Project", "projects", "Project", selectable_fields: &[".status.phase"]),
    kind!("project", "ProjectRequest", "projectrequests", "ProjectRequest"),
    kind!("security", "SecurityContextConstraints", "securitycontextconstraints", "SecurityContextConstraints", short_names: &["scc"], columns: CONSTRAINT_COLUMNS),
    kind!("security", "PodSecurityPolicyReview", "podsecuritypolicyreviews", "PodSecurityPolicyReview", namespaced: true),
    kind!("security", "PodSecurityPolicySubjectReview", "podsecuritypolicysubjectreviews", "PodSecurityPolicySubjectReview", namespaced: true),
    kind!("security", "PodSecurityPolicySelfSubjectReview", "podsecuritypolicyselfsubjectreviews", "PodSecurityPolicySelfSubjectReview", namespaced: true),
    kind!("quota", "ClusterResourceQuota", "clusterresourcequotas", "ClusterResourceQuota", short_names: &["clusterquota"], has_status: true),
    kind!("quota", "AppliedClusterResourceQuota", "appliedclusterresourcequotas", "ClusterResourceQuota", namespaced: true),
    kind!("authorization", "RoleBindingRestriction", "rolebindingrestrictions", "RoleBindingRestriction", namespaced: true),
    kind!("authorization", "SubjectAccessReview", "subjectaccessreviews", "SubjectAccessReview"),
    kind!("authorization", "LocalSubjectAccessReview", "localsubjectaccessreviews", "SubjectAccessReview", namespaced: true),
    kind!("authorization", "ResourceAccessReview", "resourceaccessreviews", "ResourceAccessReview"),
    kind!("authorization", "LocalResourceAccessReview", "localresourceaccessreviews", "ResourceAccessReview", namespaced: true),
    kind!("authorization", "SubjectRulesReview", "subjectrulesreviews", "SubjectRulesReview", namespaced: true),
    kind!("authorization", "SelfSubjectRulesReview", "selfsubjectrulesreviews", "SelfSubjectRulesReview", namespaced: true),
    kind!("user", "User", "users", "User"),
    kind!("user", "Group", "groups", "Group"),
    kind!("oauth", "OAuthClient", "oauthclients", "OAuthClient"),
    kind!("image", "Image", "images", "Image"),
    kind!("image", "ImageStream", "imagestreams", "ImageStream", namespaced: true, has_status: true, short_names: &["is"], categories: &["all"]),
    kind!("image", "ImageStreamTag", "imagestreamtags", "ImageStreamTag", namespaced: true, short_names: &["istag"]),
    kind!("image", "ImageStreamImage", "imagestreamimages", "ImageStreamImage", namespaced: true, short_names: &["isimage"]),
    kind!("image", "ImageStreamMapping", "imagestreammappings", "ImageStreamMapping", namespaced: true),
    kind!("apps", "DeploymentConfig", "deploymentconfigs", "DeploymentConfig", namespaced: true, has_status: true, short_names: &["dc"], categories: &["all"]),
    kind!("build", "BuildConfig", "buildconfigs", "BuildConfig", namespaced: true, short_names: &["bc"], categories: &["all"]),
    kind!("template", "Template", "templates", "Template", namespaced: true),
    kind!("config", "APIServer", "apiservers", "APIServer", has_status: true),
    kind!("config", "Authentication", "authentications", "Authentication", has_status: true),
    kind!("config", "ClusterOperator", "clusteroperators", "ClusterOperator", has_status: true, short_names: &["co"], columns: OPERATOR_COLUMNS),
    kind!("config", "ClusterVersion", "clusterversions", "ClusterVersion", has_status: true, columns: VERSION_COLUMNS),
    kind!("config", "Console", "consoles", "Console", has_status: true),
    kind!("config", "DNS", "dnses", "DNS", has_status: true),
    kind!("config", "FeatureGate", "featuregates", "FeatureGate", has_status: true),
    kind!("config", "Image", "images", "ImageConfig", has_status: true),
    kind!("config", "Infrastructure", "infrastructures", "Infrastructure", has_status: true),
    kind!("config", "Ingress", "ingresses", "Ingress", has_status: true),
    kind!("config", "Network", "networks", "Network"),
    kind!("config", "OAuth", "oauths", "OAuth", has_status: true),
    kind!("config", "Project", "projects", "ProjectConfig", has_status: true),
    kind!("config", "Proxy", "proxies", "Proxy", has_status: true),
    kind!("config", "Scheduler", "schedulers", "Scheduler", has_status: true),
];

fn action(mut resource: Resource, action: impl Action + 'static) -> Resource {
    resource.handler = Handler::Action(Arc::new(action));
    resource
}

fn computed(mut resource: Resource, computed: impl Computed + 'static) -> Resource {
    resource.handler = Handler::Computed(Arc::new(computed));
    resource
}

pub(crate) fn resources(profile: &OpenShift) -> Vec<Resource> {
    let store = &profile.store;
    let subject_review =
        |is_for_caller| scc::SubjectReview { constraints: Arc::clone(&profile.constraints), is_for_caller };
    let complete = |resource: Resource| match resource.kind.name.as_str() {
        _ if resource.id.group == "config.openshift.io" => resource,
        "Route" => routes::NATIVE.serve(resource).with_hooks(routes::Hosts),
        "Project" => projects::serve(resource, store),
        "ProjectRequest" => computed(resource, projects::Requests),
        "PodSecurityPolicyReview" => action(resource, scc::AccountReview(Arc::clone(&profile.constraints))),
        "PodSecurityPolicySubjectReview" => action(resource, subject_review(false)),
        "PodSecurityPolicySelfSubjectReview" => action(resource, subject_review(true)),
        "AppliedClusterResourceQuota" => {
            computed(resource, cluster_quota::Applied(Arc::clone(&profile.cluster_quotas)))
        }
        "SubjectAccessReview" | "LocalSubjectAccessReview" => action(resource, access_reviews::MayThey),
        "ResourceAccessReview" | "LocalResourceAccessReview" => action(resource, access_reviews::WhoCan),
        "SubjectRulesReview" | "SelfSubjectRulesReview" => action(resource, access_reviews::WhatMayThey),
        "User" => users::USERS.serve(resource).with_storage(|stored| stored.facade = Some(Arc::new(users::Caller))),
        "Group" => users::GROUPS.serve(resource),
        "OAuthClient" => users::CLIENTS.serve(resource),
        "Image" => images::IMAGES.serve(resource),
        "ImageStream" => images::STREAMS.serve(resource),
        "ImageStreamTag" => computed(resource, images::Tags { by_digest: false }),
        "ImageStreamImage" => computed(resource, images::Tags { by_digest: true }),
        "ImageStreamMapping" => action(resource, images::Mappings(Arc::clone(&profile.settings))),
        "DeploymentConfig" => {
            let mut resource = deployments::NATIVE.serve(resource).with_hooks(deployments::Templates);
            resource.deprecation = Some(deployments::DEPRECATION.into());
            resource
        }
        "BuildConfig" => builds::NATIVE.serve(resource).with_hooks(builds::Defaults),
        "Template" => templates::NATIVE.serve(resource),
        _ => resource,
    };
    let mut resources =
        Vec::from_iter(KINDS.iter().flat_map(|kind| wherry_extensions::bundled_resources(kind, store)).map(complete));
    if let Some(templates) = resources.iter().find(|it| it.kind.name == "Template") {
        let handler = Handler::Action(Arc::new(templates::Processing));
        let mut processed = Resource::new("processedtemplates", templates.kind.clone(), handler).namespaced();
        processed.singular = "processedtemplate".into();
        resources.push(processed);
    }
    resources
}

#[cfg(test)]
mod tests {
    #[test]
    fn every_schema_expands() {
        for kind in super::KINDS {
            let schema = kind.schema(&kind.versions[0]).unwrap_or_else(|error| panic!("{}: {error}", kind.kind));
            assert!(schema["properties"].entries().len() > 3, "{}", kind.kind);
        }
    }
}
