//! The Pod Security Standards, as checks of a pod or a pod template. Knows nothing of namespaces or admission.
//!
//! Invariant: a pod that passes costs no allocation. Messages are worded only when somebody asks for them.

mod baseline;
mod inspection;
mod restricted;
mod standard;
mod wording;

pub use baseline::is_safe_sysctl;
pub use inspection::{Holder, Offence};
pub use restricted::SAFE_VOLUMES;
pub use standard::{Level, Standard, Version};
use wherry_object::{Value, gofmt};

use crate::inspection::Inspection;

/// One rule of a standard.
pub struct Control {
    /// Upstream's name, such as `hostPorts` or `capabilities_restricted`.
    pub id: &'static str,
    pub level: Level,
    /// The minor version of Kubernetes that brought it.
    since: u32,
    /// The baseline control that this one makes needless.
    replaces: &'static str,
    inspect: fn(&mut Inspection<'_>),
    /// The reason in a few words, and the detail.
    describe: fn(&[Offence<'_>]) -> (&'static str, String),
}

/// A control that a pod breaks, with every field that breaks it.
pub struct Violation<'a> {
    pub control: &'static Control,
    pub offences: Vec<Offence<'a>>,
}

/// The controls of a level and of those below it, whatever their version, in the order in which they are reported.
pub fn controls(level: Level) -> impl Iterator<Item = &'static Control> + Clone {
    baseline::CONTROLS.iter().chain(restricted::CONTROLS).filter(move |control| control.level <= level)
}

impl Control {
    /// `pod` is anything with a pod's `metadata` and `spec`. A version before the control's first counts as its first.
    pub fn check<'a>(&'static self, version: Version, pod: &'a Value) -> Option<Violation<'a>> {
        let mut inspection = Inspection::new(pod, version);
        (self.inspect)(&mut inspection);
        let offences = inspection.offences;
        (!offences.is_empty()).then_some(Violation { control: self, offences })
    }
}

impl Standard {
    /// What the kube-apiserver of a minor version holds against `pod`.
    pub fn check(self, minor: u32, pod: &Value) -> Vec<Violation<'_>> {
        let version = self.version.at_most(minor);
        let in_force = controls(self.level).filter(|control| version.is_at_least(control.since));
        let is_replaced = |control: &Control| in_force.clone().any(|other| other.replaces == control.id);
        let mut violations = Vec::from_iter(in_force.clone().filter_map(|control| control.check(version, pod)));
        violations.retain(|violation| !is_replaced(violation.control));
        violations
    }
}

impl Violation<'_> {
    pub fn reason(&self) -> &'static str {
        (self.control.describe)(&self.offences).0
    }

    pub fn detail(&self) -> String {
        (self.control.describe)(&self.offences).1
    }
}

/// Each reason with its detail, as in a refusal.
pub fn explain(violations: &[Violation<'_>]) -> String {
    let described = violations.iter().map(|violation| (violation.control.describe)(&violation.offences));
    gofmt::join(described.map(|(reason, detail)| format!("{reason} ({detail})")), ", ")
}

#[cfg(test)]
mod tests {
    use wherry_object::value;

    use super::*;

    #[test]
    fn an_offence_names_its_field_and_value() {
        let pod = value!({"spec": {
            "initContainers": [{"name": "a"}, {"name": "b", "ports": [{}, {"hostPort": 80}]}],
            "volumes": [{"name": "logs", "hostPath": {"path": "/var/log"}}],
        }});
        let violations = Standard { level: Level::Baseline, version: Version::Latest }.check(34, &pod);
        let offences = violations.iter().flat_map(|violation| &violation.offences);
        assert_eq!(
            Vec::from_iter(offences.map(|offence| format!("{} {}", offence.path(), offence.value))),
            ["spec.volumes[0].hostPath \"/var/log\"", "spec.initContainers[1].ports[1].hostPort 80"]
        );
    }
}
