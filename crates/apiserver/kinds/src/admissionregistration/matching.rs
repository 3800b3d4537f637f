//! How webhooks and policies say which requests they are for.

use std::collections::HashSet;

use wherry_cel::{Env, Type};
use wherry_views::admissionregistration_v1::*;

use super::expressions::{admission_scope, validate_expression};
use crate::checks::{distinct, limit_items, one_of, require_well_formed};
use crate::prelude::*;

const MAX_MATCH_CONDITIONS: usize = 64;

pub(super) fn default_match_resources(mut resources: MatchResourcesMut<'_>) {
    resources.match_policy().default("Equivalent");
    resources.namespace_selector().ensure();
    resources.object_selector().ensure();
    resources.resource_rules().for_each(|mut rule| rule.scope().default("*"));
    resources.exclude_resource_rules().for_each(|mut rule| rule.scope().default("*"));
}

pub(super) fn validate_match_resources(errs: &mut FieldErrors, resources: MatchResources<'_>) {
    validate_selection(errs, resources);
    for rule in resources.resource_rules().iter().chain(resources.exclude_resource_rules().iter()) {
        rule.resource_names().iter().for_each(|name| errs.invalid_each(name, names::path_segment_name(name.get())));
        distinct(errs, rule.resource_names().iter());
        validate_rule(errs, rule.cast());
    }
}

/// The fields that a webhook has in common with a policy's constraints.
pub(super) fn validate_selection(errs: &mut FieldErrors, selection: MatchResources<'_>) {
    one_of(errs, selection.match_policy(), &["Equivalent", "Exact"]);
    validate_label_selector(errs, selection.namespace_selector(), SelectorLeniency::default());
    validate_label_selector(errs, selection.object_selector(), SelectorLeniency::default());
}

pub(super) fn validate_rule(errs: &mut FieldErrors, rule: RuleWithOperations<'_>) {
    for (list, things) in
        [(rule.operations(), "operations"), (rule.api_groups(), "API groups"), (rule.api_versions(), "API versions")]
    {
        if list.is_empty() {
            errs.required(list, "");
        } else if list.len() > 1 && list.contains("*") {
            errs.invalid(list, format_args!("if '*' is present, must not specify other {things}"));
        }
    }
    rule.operations()
        .iter()
        .for_each(|operation| one_of(errs, operation, &["*", "CONNECT", "CREATE", "DELETE", "UPDATE"]));
    rule.api_versions().iter().filter(|version| version.is_empty()).for_each(|version| errs.required(version, ""));
    validate_resources(errs, rule.resources());
    one_of(errs, rule.scope(), &["*", "Cluster", "Namespaced"]);
}

/// No entry may repeat what an earlier wildcard covers.
fn validate_resources<'a>(errs: &mut FieldErrors, resources: ListOf<'a, Text<'a>>) {
    if resources.is_empty() {
        errs.required(resources, "");
    }
    let mut earlier = HashSet::new();
    for entry in resources.iter() {
        if entry.is_empty() {
            errs.required(entry, "");
        }
        if let Some((resource, subresource)) = entry.get().split_once('/') {
            for wildcard in
                [(resource, "*"), ("*", subresource)].into_iter().filter(|wildcard| earlier.contains(wildcard))
            {
                errs.invalid(
                    entry,
                    format_args!("if '{}/{}' is present, must not specify {entry}", wildcard.0, wildcard.1),
                );
            }
            earlier.insert((resource, subresource));
        }
    }
    if resources.len() > 1 && resources.contains("*/*") {
        errs.invalid(resources, "if '*/*' is present, must not specify other resources");
    }
    // Upstream looks only at the last entry that has no subresource.
    if resources.contains("*")
        && resources.texts().filter(|entry| !entry.is_empty() && !entry.contains('/')).last() != Some("*")
    {
        errs.invalid(resources, "if '*' is present, must not specify other resources without subresources");
    }
}

pub(super) fn validate_match_conditions<'a>(
    errs: &mut FieldErrors,
    version: Version,
    conditions: ListOf<'a, MatchCondition<'a>>,
    has_params: bool,
) {
    let scope = admission_scope(Env::for_new_expressions(version), has_params, true);
    limit_items(errs, conditions, MAX_MATCH_CONDITIONS);
    for condition in conditions.iter() {
        if condition.expression().get().trim().is_empty() {
            errs.required(condition.expression(), "");
        }
        validate_expression(errs, &scope, condition.expression(), &[Type::Bool]);
        require_well_formed(errs, condition.name(), names::qualified_name);
    }
    distinct(errs, conditions.iter().map(MatchCondition::name));
}
