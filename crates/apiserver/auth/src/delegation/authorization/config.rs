//! `--authorization-config`.

use std::path::PathBuf;
use std::time::Duration;

use serde::Deserialize;
use wherry_config::{Document, Period};
use wherry_object::{FieldErrors, FieldPath, names};

use crate::delegation::ReviewVersion;

const LONGEST_TIMEOUT: Duration = Duration::from_secs(30);
const MOST_CONDITIONS: usize = 64;

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct AuthorizationConfiguration {
    pub authorizers: Vec<Entry>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct Entry {
    #[serde(rename = "type")]
    pub mode: String,
    pub name: String,
    pub webhook: Option<WebhookSettings>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct WebhookSettings {
    #[serde(rename = "authorizedTTL")]
    authorized_ttl: Period,
    #[serde(rename = "unauthorizedTTL")]
    unauthorized_ttl: Period,
    cache_authorized_requests: Option<bool>,
    cache_unauthorized_requests: Option<bool>,
    pub(super) timeout: Period,
    pub(super) subject_access_review_version: Option<ReviewVersion>,
    match_condition_subject_access_review_version: String,
    pub(super) failure_policy: Option<FailurePolicy>,
    pub(super) connection_info: Connection,
    pub(super) match_conditions: Vec<Condition>,
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
pub(super) enum FailurePolicy {
    NoOpinion,
    Deny,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub(super) struct Connection {
    #[serde(rename = "type")]
    source: String,
    pub kube_config_file: PathBuf,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub(super) struct Condition {
    pub expression: String,
}

impl Document for AuthorizationConfiguration {
    const KIND: &'static str = "AuthorizationConfiguration";
    const API_VERSIONS: &'static [&'static str] =
        &["apiserver.config.k8s.io/v1", "apiserver.config.k8s.io/v1beta1", "apiserver.config.k8s.io/v1alpha1"];

    fn validate(&self, errs: &mut FieldErrors) {
        if self.authorizers.is_empty() {
            errs.required("authorizers", "at least one authorization mode must be defined");
        }
        for (index, entry) in self.authorizers.iter().enumerate() {
            let (path, earlier) = (FieldPath::new("authorizers").index(index), &self.authorizers[..index]);
            errs.invalid_each((path.child("name"), entry.name.as_str()), names::dns1123_subdomain(&entry.name));
            if earlier.iter().any(|other| other.name == entry.name) {
                errs.duplicate((path.child("name"), entry.name.as_str()));
            }
            match (entry.mode.as_str(), &entry.webhook) {
                ("Webhook", Some(webhook)) => webhook.validate(errs, &path.child("webhook")),
                ("Webhook", None) => errs.required(path.child("webhook"), "required when type=Webhook"),
                (_, Some(_)) => errs.forbidden(path.child("webhook"), "may only be specified when type=Webhook"),
                (mode, None) if earlier.iter().any(|other| other.mode == mode) => {
                    errs.duplicate((path.child("type"), mode))
                }
                _ => {}
            }
        }
    }
}

impl WebhookSettings {
    /// What the `--authorization-webhook-*` flags say. The two periods are for allowed and for other requests.
    pub fn from_flags(kubeconfig: PathBuf, version: ReviewVersion, [allowed, other]: [Duration; 2]) -> WebhookSettings {
        WebhookSettings {
            authorized_ttl: Period(allowed),
            unauthorized_ttl: Period(other),
            cache_authorized_requests: Some(!allowed.is_zero()),
            cache_unauthorized_requests: Some(!other.is_zero()),
            timeout: Period(LONGEST_TIMEOUT),
            subject_access_review_version: Some(version),
            connection_info: Connection { kube_config_file: kubeconfig, ..Connection::default() },
            ..WebhookSettings::default()
        }
    }

    /// How long an answer is remembered.
    pub(super) fn memory(&self, is_allowed: bool) -> Duration {
        let (is_cached, Period(given), usual) = match is_allowed {
            true => (self.cache_authorized_requests, self.authorized_ttl, Duration::from_secs(5 * 60)),
            false => (self.cache_unauthorized_requests, self.unauthorized_ttl, Duration::from_secs(30)),
        };
        match (is_cached, given.is_zero()) {
            (Some(false), _) => Duration::ZERO,
            (_, true) => usual,
            (_, false) => given,
        }
    }

    fn validate(&self, errs: &mut FieldErrors, path: &FieldPath) {
        let has_version = self.match_condition_subject_access_review_version == "v1";
        let required = [
            ("timeout", !self.timeout.0.is_zero() && self.timeout.0 <= LONGEST_TIMEOUT, "above 0s and at most 30s"),
            ("subjectAccessReviewVersion", self.subject_access_review_version.is_some(), "v1 or v1beta1"),
            ("failurePolicy", self.failure_policy.is_some(), "NoOpinion or Deny"),
            ("matchConditionSubjectAccessReviewVersion", has_version || self.match_conditions.is_empty(), "v1"),
            ("connectionInfo.type", self.connection_info.source == "KubeConfigFile", "KubeConfigFile"),
            ("connectionInfo.kubeConfigFile", self.connection_info.kube_config_file.is_absolute(), "an absolute path"),
        ];
        for (field, _, wanted) in required.iter().filter(|(_, is_right, _)| !is_right) {
            errs.required(path.child(field), format_args!("must be {wanted}"));
        }
        if self.match_conditions.len() > MOST_CONDITIONS {
            errs.too_many(path.child("matchConditions"), self.match_conditions.len(), MOST_CONDITIONS);
        }
    }
}
