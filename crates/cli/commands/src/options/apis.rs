//! `--runtime-config`: which of the built-in APIs are served.

use std::collections::BTreeMap;
use std::str::FromStr;

use anyhow::{Result, bail};
use wherry_kinds::GROUP_ORDER;
use wherry_release::Version;
use wherry_schema::builtin;

use crate::flags::values::boolean;

/// Groups that a command line may name, and of which nothing is served.
const OTHER_GROUPS: [&str; 2] = ["extensions", "lifecycle.k8s.io"];

/// `KEY=BOOL`, or `KEY` for true. A core version is kept as `/v1`.
#[derive(Debug)]
pub struct ApiSetting(String, bool);

impl FromStr for ApiSetting {
    type Err = String;

    fn from_str(text: &str) -> Result<ApiSetting, String> {
        let (key, value) = text.split_once('=').unwrap_or((text, ""));
        let value = value.is_empty() || boolean(value.trim()).map_err(|cause| format!("{key}: {cause}"))?;
        let key = match key.trim() {
            core @ ("v1" | "api/v1") => format!("/{}", core.trim_start_matches("api/")),
            core if core.starts_with("v1/") => format!("/{core}"),
            other => other.into(),
        };
        match Vec::from_iter(key.split('/'))[..] {
            ["api", "all" | "ga" | "beta" | "alpha" | "legacy"] => {}
            [group, _] | [group, _, _] if GROUP_ORDER.contains(&group) || OTHER_GROUPS.contains(&group) => {}
            [group, _] | [group, _, _] => return Err(format!("{group:?} is not a built-in API group")),
            _ => return Err(format!("{key:?} is not GROUP/VERSION or GROUP/VERSION/RESOURCE")),
        }
        Ok(ApiSetting(key, value))
    }
}

#[derive(Clone, Debug, Default)]
pub struct Apis(BTreeMap<String, bool>);

impl Extend<ApiSetting> for Apis {
    fn extend<I: IntoIterator<Item = ApiSetting>>(&mut self, settings: I) {
        self.0.extend(settings.into_iter().map(|ApiSetting(key, value)| (key, value)));
    }
}

fn maturity(version: &str) -> &'static str {
    ["alpha", "beta"].into_iter().find(|level| version.contains(level)).unwrap_or("ga")
}

impl Apis {
    /// The most specific setting decides. Without one, only generally available versions are on.
    pub fn is_enabled(&self, group: &str, version: &str, resource: &str) -> bool {
        let level = maturity(version);
        if self.0.is_empty() {
            return level == "ga";
        }
        let keys = [
            format!("{group}/{version}/{resource}"),
            format!("{group}/{version}"),
            format!("api/{level}"),
            "api/all".into(),
        ];
        keys.iter().find_map(|key| self.0.get(key)).copied().unwrap_or(level == "ga")
    }

    pub(crate) fn check(&self, version: Version, warnings: &mut Vec<String>) -> Result<()> {
        if let Some(needed) = ["namespaces", "services"].iter().find(|needed| !self.is_enabled("", "v1", needed)) {
            bail!("--runtime-config cannot be honoured: the server does not run without v1/{needed}");
        }
        // As on kube-apiserver, a version whose kinds are gone, or are all behind a gate that is off, serves nothing.
        for (key, _) in
            self.0.iter().filter(|(key, is_on)| **is_on && !key.starts_with("api/") && !key.starts_with('/'))
        {
            let api_version = Vec::from_iter(key.split('/').take(2)).join("/");
            if builtin::of(version).kinds.iter().all(|kind| kind.api_version != api_version) {
                warnings
                    .push(format!("--runtime-config: {key} has no effect: Kubernetes {version} serves nothing there"));
            }
        }
        Ok(())
    }
}
