//! `--feature-gates` and `--emulated-version`.

use std::str::FromStr;

use anyhow::{Result, anyhow};
use wherry_release::{Gate, GateSettings, Release, Version};

use crate::flags::values::boolean;

/// Gone before 1.34, and still on installers' command lines.
const LONG_GONE: [&str; 15] = [
    "APIPriorityAndFairness",
    "AdmissionWebhookMatchConditions",
    "EphemeralContainers",
    "IPv6DualStack",
    "KMSv2",
    "LegacyNodeRoleBehavior",
    "NodeDisruptionExclusion",
    "PodSecurity",
    "RemoveSelfLink",
    "SCTPSupport",
    "ServerSideApply",
    "ServiceNodeExclusion",
    "SupportPodPidsLimit",
    "TTLAfterFinished",
    "ValidatingAdmissionPolicy",
];

/// `[kube:]Name=true` or `[kube:]Name=false`.
#[derive(Debug)]
pub struct GateSetting(&'static str, bool);

impl FromStr for GateSetting {
    type Err = String;

    fn from_str(text: &str) -> Result<GateSetting, String> {
        let (name, value) = text.split_once('=').ok_or_else(|| format!("{text:?} lacks =true or =false"))?;
        let name = name.trim().trim_start_matches("kube:");
        let names = Gate::all().map(Gate::name).chain(["AllAlpha", "AllBeta"]).chain(LONG_GONE);
        let Some(known) = names.clone().find(|known| *known == name) else {
            let hint = crate::flags::nearest(name, names).map(|name| format!("; did you mean {name}?"));
            return Err(format!("unrecognized feature gate {name:?}{}", hint.unwrap_or_default()));
        };
        Ok(GateSetting(known, boolean(value.trim()).map_err(|cause| format!("{name}: {cause}"))?))
    }
}

/// What the flags say of the release.
#[derive(Clone, Debug, Default)]
pub struct Features {
    /// Without one, the stored state decides.
    pub version: Option<Version>,
    gates: GateSettings,
    long_gone: Vec<&'static str>,
}

impl Extend<GateSetting> for Features {
    fn extend<I: IntoIterator<Item = GateSetting>>(&mut self, settings: I) {
        for GateSetting(name, value) in settings {
            match (Gate::named(name), name) {
                (Some(gate), _) => drop(self.gates.named.insert(gate, value)),
                (None, "AllAlpha") => self.gates.all_alpha = Some(value),
                (None, "AllBeta") => self.gates.all_beta = Some(value),
                (None, _) => self.long_gone.push(name),
            }
        }
    }
}

impl Features {
    pub fn release(&self, version: Version, warnings: &mut Vec<String>) -> Result<Release> {
        let mut own = Vec::from_iter(
            self.long_gone.iter().map(|name| format!("{name} has no effect: Kubernetes {version} no longer has it")),
        );
        let release = self.gates.release(version, &mut own).map_err(|error| anyhow!("--feature-gates: {error}"))?;
        warnings.extend(own.iter().map(|warning| format!("--feature-gates: {warning}")));
        Ok(release)
    }
}

/// `1.35`, or `kube=1.35`.
pub fn emulated_version(text: &str) -> Result<Option<Version>, String> {
    let text = text.trim().trim_start_matches("kube=");
    (!text.is_empty())
        .then(|| text.parse())
        .transpose()
        .map_err(|error: wherry_release::UnknownVersion| error.to_string())
}
