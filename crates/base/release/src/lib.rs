//! The releases of Kubernetes that are served, and their feature gates. Knows nothing of kinds.
//!
//! Invariant: every gate of a [`Release`] has a value that wherry honours.
//! Invariant: a gate is off before the release that brings it, and keeps its last value after the one that removes it.

mod gate;
mod settings;
mod version;

pub use gate::{Gate, Spec, Stage, Support};
pub use settings::{GateError, GateSettings};
pub use version::{UnknownVersion, Version};

/// A version, and the value of each gate.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Release {
    version: Version,
    gates: [u64; gate::COUNT.div_ceil(64)],
}

impl Release {
    /// With every gate at its default.
    pub fn new(version: Version) -> Release {
        let mut release = Release { version, gates: Default::default() };
        for gate in Gate::all() {
            release.set(gate, gate.default_in(version));
        }
        release
    }

    #[inline]
    pub fn version(self) -> Version {
        self.version
    }

    #[inline]
    pub fn is_at_least(self, version: Version) -> bool {
        self.version >= version
    }

    #[inline]
    pub fn has(self, gate: Gate) -> bool {
        self.gates[gate as usize / 64] & (1 << (gate as usize % 64)) != 0
    }

    fn set(&mut self, gate: Gate, is_on: bool) {
        let (word, bit) = (&mut self.gates[gate as usize / 64], 1 << (gate as usize % 64));
        *word = if is_on { *word | bit } else { *word & !bit };
    }

    /// Whether a condition in a table holds: a gate's name, `1.35+` for that release and later ones, or `-1.35` for
    /// that release and earlier ones.
    pub fn meets(self, condition: &str) -> bool {
        let version = condition.trim_matches(['+', '-']).parse::<Version>();
        match version {
            Ok(version) if condition.ends_with('+') => self.version >= version,
            Ok(version) => self.version <= version,
            Err(_) => Gate::named(condition).is_some_and(|gate| self.has(gate)),
        }
    }
}

impl Default for Release {
    fn default() -> Release {
        Release::new(Version::DEFAULT)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_gate_has_a_value_before_and_after_its_life() {
        let values = |gate| Version::ALL.map(|version| Release::new(version).has(gate));
        assert_eq!(values(Gate::ResourceHealthStatusMessage), [false, false, true, true]);
        assert_eq!(values(Gate::LoadBalancerIPMode), [true; 4]);
        assert_eq!(values(Gate::AllowServiceLBStatusOnNonLB), [false; 4]);
    }

    #[test]
    fn conditions_name_gates_and_ranges_of_releases() {
        let release = Release::new(Version::V1_35);
        let conditions = ["1.35+", "1.36+", "-1.35", "-1.34", "ImageVolume", "ClusterTrustBundle"];
        assert_eq!(conditions.map(|condition| release.meets(condition)), [true, false, true, false, true, false]);
    }
}
