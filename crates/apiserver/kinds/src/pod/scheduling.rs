//! Tolerations, scheduling gates and topology spread.

use std::collections::HashMap;

use wherry_object::{FieldErrors, names};
use wherry_release::Gate;
use wherry_release::{Release, Version};
use wherry_validation::{SelectorLeniency, validate_label_selector};
use wherry_views::core_v1::{PodSchedulingGate, Toleration, TopologySpreadConstraint};
use wherry_views::{ListOf, View};

use super::allowances::Allowances;
use super::label_keys::validate_label_keys;
use crate::checks::{Seen, empty_or_well_formed, one_of, under, unset_or_one_of};

pub(crate) fn validate_tolerations<'a>(
    errs: &mut FieldErrors,
    release: Release,
    tolerations: ListOf<'a, Toleration<'a>>,
) {
    for toleration in tolerations.iter() {
        let (operator, value, effect) = (toleration.operator(), toleration.value().get(), toleration.effect());
        empty_or_well_formed(errs, toleration.key(), names::qualified_name);
        if toleration.key().is_empty() && operator != "Exists" {
            errs.invalid(
                operator,
                "operator must be Exists when `key` is empty, which means \"match all values and all keys\"",
            );
        }
        if toleration.toleration_seconds().is_set() && effect != "NoExecute" {
            errs.invalid(effect, "effect must be 'NoExecute' when `tolerationSeconds` is set");
        }
        match operator.get() {
            "" | "Equal" => {
                let problems = names::label_value(value);
                if !problems.is_empty() {
                    errs.invalid((operator, value), problems.join(";"));
                }
            }
            "Exists" if value.is_empty() => {}
            "Exists" => errs.invalid((operator, value), "value must be empty when `operator` is 'Exists'"),
            "Lt" | "Gt" if release.is_at_least(Version::V1_35) => {
                errs.not_supported(operator, &["Equal", "Exists", "Lt", "Gt"]);
            }
            _ => errs.not_supported(operator, &["Equal", "Exists"]),
        }
        unset_or_one_of(errs, effect, &["NoSchedule", "PreferNoSchedule", "NoExecute"]);
    }
}

pub(super) fn validate_scheduling_gates<'a>(errs: &mut FieldErrors, gates: ListOf<'a, PodSchedulingGate<'a>>) {
    let mut known = Seen::new();
    for gate in gates.iter() {
        let name = gate.name().get();
        errs.invalid_each((gate, name), names::qualified_name(name));
        if !known.insert(name) {
            errs.duplicate((gate, name));
        }
    }
}

pub(super) fn validate_spread_constraints<'a>(
    errs: &mut FieldErrors,
    constraints: ListOf<'a, TopologySpreadConstraint<'a>>,
    allow: Allowances,
) {
    const POSITIVE: &str = "must be greater than zero";
    if constraints.is_empty() {
        return;
    }
    let identity = |constraint: TopologySpreadConstraint<'a>| {
        (constraint.topology_key().get(), constraint.when_unsatisfiable().get())
    };
    let last: HashMap<_, usize> = constraints.iter().map(identity).zip(0..).collect();
    for (index, constraint) in constraints.iter().enumerate() {
        let (key, action) = identity(constraint);
        if constraint.max_skew().get() <= 0 {
            errs.invalid(constraint.max_skew(), POSITIVE);
        }
        if key.is_empty() {
            errs.required(constraint.topology_key(), "can not be empty");
        }
        one_of(errs, constraint.when_unsatisfiable(), &["DoNotSchedule", "ScheduleAnyway"]);
        if last.get(&(key, action)) != Some(&index) {
            errs.duplicate((under(constraint, "{topologyKey, whenUnsatisfiable}"), format!("{{{key}, {action}}}")));
        }
        if let Some(domains) = constraint.min_domains().if_set() {
            if domains.get() <= 0 {
                errs.invalid(domains, POSITIVE);
            }
            if action != "DoNotSchedule" {
                errs.invalid(
                    domains,
                    format_args!("can only use minDomains if whenUnsatisfiable=DoNotSchedule, not {action}"),
                );
            }
        }
        unset_or_one_of(errs, constraint.node_affinity_policy(), &["Honor", "Ignore"]);
        unset_or_one_of(errs, constraint.node_taints_policy(), &["Honor", "Ignore"]);
        let merges = allow.release.has(Gate::MatchLabelKeysInPodTopologySpreadSelectorMerge);
        validate_label_keys(errs, constraint.cast(), merges && !allow.repeated_spread_keys);
        if !merges && !allow.unmerged_spread_keys {
            super::label_keys::validate_unmerged_keys(errs, constraint.match_label_keys(), constraint.label_selector());
        }
        if !allow.invalid_spread_selectors {
            validate_label_selector(errs, constraint.label_selector(), SelectorLeniency::default());
        }
    }
}
