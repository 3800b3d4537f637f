//! Selecting nodes, as pods, volumes and devices do.

use wherry_object::{Field, FieldErrors, names};
use wherry_registry::Call;
use wherry_views::Text;
use wherry_views::core_v1::{NodeSelector, NodeSelectorRequirement, NodeSelectorTerm};

use crate::checks::well_formed;

pub(crate) fn validate_node_selector(errs: &mut FieldErrors, selector: NodeSelector<'_>) {
    validate_node_selector_with(errs, selector, false);
}

/// `any_values` lets values pass that no label can have.
pub(crate) fn validate_node_selector_with(errs: &mut FieldErrors, selector: NodeSelector<'_>, any_values: bool) {
    let terms = selector.node_selector_terms();
    if terms.is_empty() {
        errs.required(terms, "must have at least one node selector term");
    }
    terms.iter().for_each(|term| validate_node_selector_term(errs, term, any_values));
}

pub(crate) fn validate_node_selector_term(errs: &mut FieldErrors, term: NodeSelectorTerm<'_>, any_values: bool) {
    term.match_expressions().iter().for_each(|rule| validate_node_selector_requirement(errs, rule, any_values));
    for rule in term.match_fields().iter() {
        if !matches!(rule.operator().get(), "In" | "NotIn") {
            errs.invalid(rule.operator(), "not a valid selector operator");
        } else if rule.values().len() != 1 {
            errs.required(
                rule.values(),
                "must be only one value when `operator` is 'In' or 'NotIn' for node field selector",
            );
        }
        if rule.key() == "metadata.name" {
            rule.values().iter().for_each(|name| well_formed(errs, name, names::dns1123_subdomain));
        } else {
            errs.invalid(rule.key(), "not a valid field selector key");
        }
    }
}

pub(crate) fn validate_node_selector_requirement(
    errs: &mut FieldErrors,
    rule: NodeSelectorRequirement<'_>,
    any_values: bool,
) {
    let values = rule.values();
    match (rule.operator().get(), values.len()) {
        ("In" | "NotIn", 1..) | ("Exists" | "DoesNotExist", 0) | ("Gt" | "Lt", 1) => {}
        ("In" | "NotIn", _) => errs.required(values, "must be specified when `operator` is 'In' or 'NotIn'"),
        ("Exists" | "DoesNotExist", _) => {
            errs.forbidden(values, "may not be specified when `operator` is 'Exists' or 'DoesNotExist'")
        }
        ("Gt" | "Lt", _) => errs.required(values, "must be specified single value when `operator` is 'Lt' or 'Gt'"),
        _ => errs.invalid(rule.operator(), "not a valid selector operator"),
    }
    well_formed(errs, rule.key(), names::qualified_name);
    if !any_values {
        values.iter().for_each(|value| well_formed(errs, value, names::label_value));
    }
}

/// Each beta label of nodes, with the release that deprecated it and its successor.
fn deprecation(label: &str) -> Option<(&'static str, &'static str)> {
    Some(match label {
        "beta.kubernetes.io/arch" => ("v1.14", "kubernetes.io/arch"),
        "beta.kubernetes.io/os" => ("v1.14", "kubernetes.io/os"),
        "failure-domain.beta.kubernetes.io/region" => ("v1.17", "topology.kubernetes.io/region"),
        "failure-domain.beta.kubernetes.io/zone" => ("v1.17", "topology.kubernetes.io/zone"),
        "beta.kubernetes.io/instance-type" => ("v1.17", "node.kubernetes.io/instance-type"),
        _ => return None,
    })
}

pub(crate) fn successor_of_node_label(label: &str) -> Option<&'static str> {
    deprecation(label).map(|(_, successor)| successor)
}

/// What to tell the user of a deprecated node label.
pub(crate) fn node_label_advice(label: &str) -> Option<String> {
    match label {
        "node-role.kubernetes.io/master" => Some("use \"node-role.kubernetes.io/control-plane\" instead".into()),
        _ => deprecation(label)
            .map(|(release, successor)| format!("deprecated since {release}; use \"{successor}\" instead")),
    }
}

pub(crate) fn warn_about_node_label(call: &Call<'_>, label: Text<'_>) {
    if let Some(advice) = node_label_advice(label.get()) {
        call.warn(format!("{}: {label} is {advice}", label.field_path()));
    }
}

pub(crate) fn warn_about_node_selector_term(call: &Call<'_>, term: NodeSelectorTerm<'_>) {
    term.match_expressions().iter().for_each(|rule| warn_about_node_label(call, rule.key()));
}
