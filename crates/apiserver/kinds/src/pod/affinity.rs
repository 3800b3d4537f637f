use wherry_object::{FieldErrors, names};
use wherry_validation::{SelectorLeniency, validate_label_selector};
use wherry_views::core_v1::{Affinity, PodAffinity, PodAffinityTerm};
use wherry_views::{Int, View};

use super::allowances::Allowances;
use super::label_keys::validate_label_keys;
use super::node_selector::{validate_node_selector_term, validate_node_selector_with};
use crate::checks::{under, well_formed};

/// Affinity and anti-affinity, which have the same fields.
fn both_directions(affinity: Affinity<'_>) -> [PodAffinity<'_>; 2] {
    [affinity.pod_affinity(), affinity.pod_anti_affinity().cast()]
}

/// Every term about other pods.
pub(super) fn affinity_terms(affinity: Affinity<'_>) -> impl Iterator<Item = PodAffinityTerm<'_>> {
    both_directions(affinity).into_iter().flat_map(|rules| {
        let preferred = rules
            .preferred_during_scheduling_ignored_during_execution()
            .iter()
            .map(|weighted| weighted.pod_affinity_term());
        rules.required_during_scheduling_ignored_during_execution().iter().chain(preferred)
    })
}

pub(super) fn validate_affinity(errs: &mut FieldErrors, affinity: Affinity<'_>, allow: Allowances) {
    if !affinity.is_set() {
        return;
    }
    let nodes = affinity.node_affinity();
    if let Some(selector) = nodes.required_during_scheduling_ignored_during_execution().if_set() {
        validate_node_selector_with(errs, selector, allow.invalid_node_affinity_values);
    }
    for preferred in nodes.preferred_during_scheduling_ignored_during_execution().iter() {
        validate_weight(errs, preferred.weight());
        validate_node_selector_term(errs, preferred.preference(), true);
    }
    for rules in both_directions(affinity) {
        rules
            .required_during_scheduling_ignored_during_execution()
            .iter()
            .for_each(|term| validate_term(errs, term, allow));
        for preferred in rules.preferred_during_scheduling_ignored_during_execution().iter() {
            validate_weight(errs, preferred.weight());
            validate_term(errs, preferred.pod_affinity_term(), allow);
        }
    }
}

fn validate_weight(errs: &mut FieldErrors, weight: Int<'_>) {
    if !(1..=100).contains(&weight.get()) {
        errs.invalid(weight, "must be in the range 1-100");
    }
}

fn validate_term(errs: &mut FieldErrors, term: PodAffinityTerm<'_>, allow: Allowances) {
    let leniency = SelectorLeniency { invalid_values: allow.invalid_affinity_values, ..SelectorLeniency::default() };
    validate_label_selector(errs, term.label_selector(), leniency);
    validate_label_selector(errs, term.namespace_selector(), leniency);
    for name in term.namespaces().texts() {
        errs.invalid_each((under(term, "namespace"), name), names::dns1123_label(name));
    }
    validate_label_keys(errs, term, true);
    if term.topology_key().is_empty() {
        errs.required(term.topology_key(), "can not be empty");
    }
    well_formed(errs, term.topology_key(), names::qualified_name);
}
