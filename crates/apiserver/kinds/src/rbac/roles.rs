use wherry_object::selector::LabelSelector;
use wherry_views::rbac_v1::{AggregationRule, ClusterRole, ClusterRoleMut, PolicyRule, Role, RoleMut};

use crate::prelude::*;

pub(super) struct Roles;

impl Strategy for Roles {
    type View<'a> = Role<'a>;
    type Edit<'a> = RoleMut<'a>;

    const TRAITS: Traits = super::TRAITS;

    fn validate(&self, errs: &mut FieldErrors, role: Role<'_>, _: Option<Role<'_>>) {
        role.rules().iter().for_each(|rule| validate_rule(errs, rule, true));
    }
}

pub(super) struct ClusterRoles;

impl Strategy for ClusterRoles {
    type View<'a> = ClusterRole<'a>;
    type Edit<'a> = ClusterRoleMut<'a>;

    const TRAITS: Traits = super::TRAITS;

    fn validate(&self, errs: &mut FieldErrors, role: ClusterRole<'_>, _: Option<ClusterRole<'_>>) {
        role.rules().iter().for_each(|rule| validate_rule(errs, rule, false));
        if let Some(aggregation) = role.aggregation_rule().if_set() {
            validate_aggregation(errs, aggregation);
        }
    }
}

fn validate_rule(errs: &mut FieldErrors, rule: PolicyRule<'_>, is_namespaced: bool) {
    if rule.verbs().is_empty() {
        errs.required(rule.verbs(), "verbs must contain at least one value");
    }
    let urls = rule.non_resource_urls();
    if urls.is_empty() {
        if rule.api_groups().is_empty() {
            errs.required(rule.api_groups(), "resource rules must supply at least one api group");
        }
        if rule.resources().is_empty() {
            errs.required(rule.resources(), "resource rules must supply at least one resource");
        }
        return;
    }
    if is_namespaced {
        errs.invalid(urls, "namespaced rules cannot apply to non-resource URLs");
    }
    if [rule.api_groups(), rule.resources(), rule.resource_names()].iter().any(|list| !list.is_empty()) {
        errs.invalid(urls, "rules cannot apply to both regular resources and non-resource URLs");
    }
}

fn validate_aggregation(errs: &mut FieldErrors, aggregation: AggregationRule<'_>) {
    let selectors = aggregation.cluster_role_selectors();
    if selectors.is_empty() {
        errs.required(selectors, "at least one clusterRoleSelector required if aggregationRule is non-nil");
    }
    for selector in selectors.iter() {
        validate_label_selector(errs, selector, SelectorLeniency::default());
        if LabelSelector::from_value(selector.raw()).is_err() {
            errs.invalid((selector, Value::Null), "invalid label selector.");
        }
    }
}
