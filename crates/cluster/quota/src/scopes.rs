//! Which objects a quota with scopes is about.

use wherry_object::{Value, value};
use wherry_views::View;
use wherry_views::core_v1::Pod;

use crate::evaluator::{Evaluator, PODS, VOLUME_CLAIMS};

/// A quota's `scopes` and `scopeSelector` as one list of requirements.
pub(crate) fn requirements(spec: &Value) -> Vec<Value> {
    let plain = spec["scopes"].items().iter().map(|scope| value!({"scopeName": scope, "operator": "Exists"}));
    plain.chain(spec["scopeSelector"]["matchExpressions"].items().iter().cloned()).collect()
}

pub(crate) fn is_terminating(pod: &Value) -> bool {
    Pod::of(pod).spec().active_deadline_seconds().opt().is_some_and(|seconds| seconds >= 0)
}

impl Evaluator<'_> {
    pub fn meets_all(self, object: &Value, requirements: &[Value]) -> bool {
        requirements.iter().all(|requirement| self.meets(object, requirement))
    }

    pub fn meets(self, object: &Value, requirement: &Value) -> bool {
        let (spec, status) = (&object["spec"], &object["status"]);
        let is_best_effort = || wherry_views::qos_class(View::of(spec)) == "BestEffort";
        match (self.0, requirement["scopeName"].text()) {
            (PODS, "Terminating") => is_terminating(object),
            (PODS, "NotTerminating") => !is_terminating(object),
            (PODS, "BestEffort") => is_best_effort(),
            (PODS, "NotBestEffort") => !is_best_effort(),
            (PODS, "PriorityClass") => selects(requirement, &[&spec["priorityClassName"]]),
            (PODS, "CrossNamespacePodAffinity") => looks_across_namespaces(&spec["affinity"]),
            (VOLUME_CLAIMS, "VolumeAttributesClass") => selects(
                requirement,
                &[
                    &spec["volumeAttributesClassName"],
                    &status["currentVolumeAttributesClassName"],
                    &status["modifyVolumeStatus"]["targetVolumeAttributesClassName"],
                ],
            ),
            _ => false,
        }
    }
}

fn selects(requirement: &Value, classes: &[&Value]) -> bool {
    let classes = Vec::from_iter(classes.iter().filter(|class| !class.is_zero()));
    let is_listed = |class: &&&Value| requirement["values"].items().contains(class);
    match requirement["operator"].text() {
        "In" => classes.iter().any(is_listed),
        "NotIn" => classes.is_empty() || !classes.iter().all(is_listed),
        "Exists" => !classes.is_empty(),
        _ => classes.is_empty(),
    }
}

fn looks_across_namespaces(affinity: &Value) -> bool {
    [&affinity["podAffinity"], &affinity["podAntiAffinity"]].into_iter().any(|terms| {
        let preferred = terms["preferredDuringSchedulingIgnoredDuringExecution"].items().iter();
        let required = terms["requiredDuringSchedulingIgnoredDuringExecution"].items().iter();
        let mut all = required.chain(preferred.map(|weighted| &weighted["podAffinityTerm"]));
        all.any(|term| !term["namespaces"].is_zero() || !term["namespaceSelector"].is_null())
    })
}
