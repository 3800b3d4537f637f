//! From what `--feature-gates` says to a release.

use std::collections::BTreeMap;

use crate::{Gate, Release, Stage, Support, Version};

/// The gates that were set, before the version is known.
#[derive(Clone, Debug, Default)]
pub struct GateSettings {
    pub named: BTreeMap<Gate, bool>,
    pub all_alpha: Option<bool>,
    pub all_beta: Option<bool>,
}

#[derive(Debug, PartialEq, thiserror::Error)]
pub enum GateError {
    #[error("unrecognized feature gate \"{gate}\": Kubernetes {version} lacks it, and it arrives in {arrival}")]
    Later { gate: Gate, version: Version, arrival: Version },
    #[error("cannot set feature gate {gate} to {value}, feature is locked to {} in Kubernetes {version}", !value)]
    Locked { gate: Gate, value: bool, version: Version },
    #[error("{gate}={value} cannot be honoured: only the default is built")]
    NotBuilt { gate: Gate, value: bool },
    #[error("{gate} is enabled, but depends on features that are disabled: [{needed}]")]
    Needs { gate: Gate, needed: Gate },
}

impl GateSettings {
    /// Adds a warning for each named gate that has no effect.
    pub fn release(&self, version: Version, warnings: &mut Vec<String>) -> Result<Release, GateError> {
        let mut release = Release::new(version);
        for gate in Gate::all() {
            let Some(value) = self.value(gate, version) else { continue };
            let is_default = value == release.has(gate);
            let mut warn = |reason: &str| {
                if self.named.contains_key(&gate) {
                    warnings.push(format!("{gate} has no effect: {reason}"));
                }
            };
            match (gate.spec(version).map(|spec| spec.support), arrival(gate)) {
                (None, arrival) if arrival > version => return Err(GateError::Later { gate, version, arrival }),
                (None, _) if is_default => warn(&format!("Kubernetes {version} no longer has it")),
                _ if is_default => {}
                (None | Some(Support::Locked), _) => return Err(GateError::Locked { gate, value, version }),
                (Some(Support::Fixed), _) => return Err(GateError::NotBuilt { gate, value }),
                (Some(Support::Elsewhere), _) => {
                    warn("it concerns another component, or a mechanism that wherry does not have");
                }
                (Some(Support::Built), _) => {}
            }
            release.set(gate, value);
        }
        check_needs(release).map(|()| release)
    }

    fn value(&self, gate: Gate, version: Version) -> Option<bool> {
        let by_stage = gate.spec(version).and_then(|spec| match spec.stage {
            Stage::Alpha => self.all_alpha,
            Stage::Beta => self.all_beta,
            Stage::Stable | Stage::Deprecated => None,
        });
        self.named.get(&gate).copied().or(by_stage)
    }
}

fn arrival(gate: Gate) -> Version {
    Version::ALL.into_iter().find(|version| gate.spec(*version).is_some()).unwrap_or(Version::NEWEST)
}

fn check_needs(release: Release) -> Result<(), GateError> {
    if !release.is_at_least(Version::V1_35) {
        return Ok(());
    }
    for gate in Gate::all().filter(|gate| release.has(*gate)) {
        let is_missing = |needed: &&Gate| needed.spec(release.version()).is_some() && !release.has(**needed);
        if let Some(&needed) = gate.needs().iter().find(is_missing) {
            return Err(GateError::Needs { gate, needed });
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn release(version: Version, gate: Gate, value: bool) -> Result<Release, String> {
        let settings = GateSettings { named: [(gate, value)].into(), ..GateSettings::default() };
        settings.release(version, &mut Vec::new()).map_err(|error| error.to_string())
    }

    #[test]
    fn the_defaults_of_each_release_are_consistent() {
        for version in Version::ALL {
            assert_eq!(GateSettings::default().release(version, &mut Vec::new()), Ok(Release::new(version)));
        }
    }

    #[test]
    fn every_beta_gate_of_the_compared_releases_can_be_switched() {
        for version in [Version::V1_34, Version::V1_35, Version::V1_36] {
            for gate in Gate::all() {
                let is_stuck = |spec: crate::Spec| spec.stage == Stage::Beta && spec.support == Support::Fixed;
                assert!(!gate.spec(version).is_some_and(is_stuck), "{gate} in {version}");
            }
        }
    }

    #[test]
    fn a_named_gate_wins_over_its_stage() {
        let settings =
            GateSettings { named: [(Gate::SELinuxMount, false)].into(), all_beta: Some(true), all_alpha: None };
        let release = settings.release(Version::V1_36, &mut Vec::new()).unwrap();
        assert!(release.has(Gate::ClusterTrustBundle) && !release.has(Gate::SELinuxMount));
    }

    #[test]
    fn what_cannot_be_honoured_is_named() {
        let refusal = |version, gate, value| release(version, gate, value).unwrap_err();
        assert_eq!(
            refusal(Version::V1_34, Gate::NodeDeclaredFeatures, true),
            "unrecognized feature gate \"NodeDeclaredFeatures\": Kubernetes 1.34 lacks it, and it arrives in 1.35"
        );
        assert_eq!(
            refusal(Version::V1_36, Gate::ImageVolume, false),
            "cannot set feature gate ImageVolume to false, feature is locked to true in Kubernetes 1.36"
        );
        assert_eq!(
            refusal(Version::V1_36, Gate::CBORServingAndStorage, true),
            "CBORServingAndStorage=true cannot be honoured: only the default is built"
        );
        assert_eq!(
            refusal(Version::V1_35, Gate::ClusterTrustBundleProjection, true),
            "ClusterTrustBundleProjection is enabled, but depends on features that are disabled: [ClusterTrustBundle]"
        );
        assert!(release(Version::V1_34, Gate::ClusterTrustBundleProjection, true).is_ok());
    }
}
