//! `--openshift-config`, through which OpenShift passes most of its flags.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Context, Result};
use serde::Deserialize;
use wherry_config::{Document, Tree};
use wherry_object::FieldErrors;

const GUARDS: [&str; 9] = [
    "aggregatorConfig",
    "auditConfig",
    "authConfig",
    "kubeletClientInfo",
    "oauthConfig",
    "serviceAccountPublicKeyFiles",
    "servingInfo",
    "storageConfig",
    "userAgentMatchingConfig",
];

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct KubeApiServerConfig {
    api_server_arguments: BTreeMap<String, Vec<String>>,
    #[serde(flatten)]
    others: BTreeMap<String, Tree>,
}

impl Document for KubeApiServerConfig {
    const KIND: &'static str = "KubeAPIServerConfig";
    const API_VERSIONS: &'static [&'static str] = &["kubecontrolplane.config.openshift.io/v1"];

    fn validate(&self, errs: &mut FieldErrors) {
        for field in GUARDS.iter().filter(|field| self.others.get(**field).is_some_and(|Tree(value)| !value.is_zero()))
        {
            errs.forbidden(*field, "it affects security and cannot be honoured; give this setting as a flag");
        }
    }
}

/// Each flag's name and values.
pub(super) fn arguments(path: &Path) -> Result<BTreeMap<String, Vec<String>>> {
    Ok(wherry_config::load::<KubeApiServerConfig>(path).context("--openshift-config")?.api_server_arguments)
}
