//! What each release says of each gate. `gates.txt` has the facts.

use std::fmt;

use crate::Version;

include!(concat!(env!("OUT_DIR"), "/gates.rs"));

/// Sorted by name, as the variants are.
struct Row {
    gate: Gate,
    name: &'static str,
    specs: [Option<Spec>; Version::ALL.len()],
    needs: &'static [Gate],
}

/// A gate in one release.
#[derive(Clone, Copy, Debug)]
pub struct Spec {
    pub stage: Stage,
    pub default: bool,
    pub support: Support,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stage {
    Alpha,
    Beta,
    Stable,
    Deprecated,
}

/// What becomes of a value other than the default.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Support {
    Built,
    /// It concerns another component, or a mechanism that wherry does not have.
    Elsewhere,
    /// wherry refuses it.
    Fixed,
    /// kube-apiserver refuses it too.
    Locked,
}

impl Gate {
    pub fn all() -> impl Iterator<Item = Gate> + Clone {
        ROWS.iter().map(|row| row.gate)
    }

    pub fn named(name: &str) -> Option<Gate> {
        ROWS.binary_search_by(|row| row.name.cmp(name)).ok().map(|at| ROWS[at].gate)
    }

    pub fn name(self) -> &'static str {
        ROWS[self as usize].name
    }

    /// `None` if the release has no such gate.
    pub fn spec(self, version: Version) -> Option<Spec> {
        ROWS[self as usize].specs[version as usize]
    }

    pub fn default_in(self, version: Version) -> bool {
        let mut so_far = ROWS[self as usize].specs[..=version as usize].iter().flatten();
        so_far.next_back().is_some_and(|spec| spec.default)
    }

    /// The gates that must be on with this one.
    pub(crate) fn needs(self) -> &'static [Gate] {
        ROWS[self as usize].needs
    }
}

impl fmt::Display for Gate {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_gate_is_found_by_its_name() {
        assert!(Gate::all().all(|gate| Gate::named(gate.name()) == Some(gate)));
    }
}
