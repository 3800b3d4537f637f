//! The little that may change in the spec of a pod that exists.

use std::collections::{BTreeSet, HashSet};

use wherry_object::{FieldErrors, Value, gofmt, names};
use wherry_schema::same_meaning;
use wherry_views::core_v1::{Container, PodSpec, PodSpecMut, Toleration};
use wherry_views::{Edit, ListOf, View};

use crate::checks::Seen;

const ONLY_THESE: &str = "pod updates may not change fields other than `spec.containers[*].image`,`spec.initContainers[*].image`,`spec.activeDeadlineSeconds`,`spec.tolerations` (only additions to existing tolerations),`spec.terminationGracePeriodSeconds` (allow it to be set to 1 if it was previously negative)";

pub(super) fn validate_spec_update(errs: &mut FieldErrors, spec: PodSpec<'_>, old: PodSpec<'_>) {
    let is_comparable = validate_same_number(errs, spec.containers(), old.containers())
        && validate_same_number(errs, spec.init_containers(), old.init_containers())
        && validate_deadline(errs, spec, old);
    if !is_comparable || spec.same_as(old) {
        return;
    }
    validate_tolerations_only_grow(errs, spec.tolerations(), old.tolerations());
    let old_gates: Seen<&str> = old.scheduling_gates().iter().map(|gate| gate.name().get()).collect();
    for name in spec.scheduling_gates().iter().map(|gate| gate.name()).filter(|name| !old_gates.contains(name.get())) {
        errs.forbidden(name, format_args!("only deletion is allowed, but found new scheduling gate '{name}'"));
    }
    let mut rest = spec.raw().clone();
    let mut rest = PodSpecMut::of(&mut rest);
    for (mut container, old) in rest.containers().iter_mut().zip(old.containers().iter()) {
        container.image().copy_from(old.image());
    }
    for (mut container, old) in rest.init_containers().iter_mut().zip(old.init_containers().iter()) {
        container.image().copy_from(old.image());
    }
    rest.active_deadline_seconds().copy_from(old.active_deadline_seconds());
    rest.scheduling_gates().copy_from(old.scheduling_gates());
    rest.tolerations().copy_from(old.tolerations());
    if old.termination_grace_period_seconds().get() < 0 && spec.termination_grace_period_seconds().get() == 1 {
        rest.termination_grace_period_seconds().copy_from(old.termination_grace_period_seconds());
    }
    if !old.scheduling_gates().is_empty() {
        validate_placement_only_narrows(errs, spec, old);
        rest.node_selector().copy_from(old.node_selector());
        rest.affinity().ensure().node_affinity().copy_from(old.affinity().node_affinity());
        if !old.affinity().is_set() && rest.view().affinity().raw().entries().is_empty() {
            rest.affinity().clear();
        }
    }
    if !rest.view().same_as(old) {
        errs.forbidden(spec, format_args!("{ONLY_THESE}\nchanged: {}", changed_fields(rest.view().raw(), old.raw())));
    }
}

/// Upstream prints a diff of Go structs here.
fn changed_fields(spec: &Value, old: &Value) -> String {
    let schema = PodSpec::schema();
    let keys: BTreeSet<_> = spec.entries().keys().chain(old.entries().keys()).collect();
    let differs = |key: &str| {
        schema.member(key).is_some_and(|member| {
            spec[key].is_null() != old[key].is_null() || !same_meaning(member, &spec[key], &old[key])
        })
    };
    gofmt::join(keys.into_iter().filter(|key| differs(key)).map(|key| format!("spec.{key}")), ", ")
}

/// Returns whether the containers still pair up.
fn validate_same_number<'a, 'b>(
    errs: &mut FieldErrors,
    containers: ListOf<'a, Container<'a>>,
    old: ListOf<'b, Container<'b>>,
) -> bool {
    if containers.len() != old.len() {
        errs.forbidden(containers, "pod updates may not add or remove containers");
    }
    containers.len() == old.len()
}

/// Returns whether further checks make sense.
fn validate_deadline(errs: &mut FieldErrors, spec: PodSpec<'_>, old: PodSpec<'_>) -> bool {
    let field = spec.active_deadline_seconds();
    let problems = match (field.opt(), old.active_deadline_seconds().opt()) {
        (None, Some(_)) => {
            errs.invalid((field, Value::Null), "must not update from a positive integer to nil value");
            return true;
        }
        (Some(seconds), Some(before)) if before < seconds && seconds <= i32::MAX.into() => {
            vec!["must be less than or equal to previous value".into()]
        }
        _ => names::in_range(field.get(), 0, i32::MAX.into()),
    };
    errs.invalid_each(field, &problems);
    problems.is_empty()
}

fn validate_tolerations_only_grow<'a>(
    errs: &mut FieldErrors,
    tolerations: ListOf<'a, Toleration<'a>>,
    old: ListOf<'a, Toleration<'a>>,
) {
    let identity = |it: Toleration<'a>| [it.key(), it.operator(), it.value(), it.effect()].map(|text| text.get());
    let present: HashSet<_> = tolerations.iter().map(identity).collect();
    if !old.iter().all(|toleration| present.contains(&identity(toleration))) {
        errs.forbidden(tolerations, "existing toleration can not be modified except its tolerationSeconds");
    }
}

/// While a pod is gated, its choice of nodes may become narrower.
fn validate_placement_only_narrows(errs: &mut FieldErrors, spec: PodSpec<'_>, old: PodSpec<'_>) {
    let selector = spec.node_selector();
    if !old.node_selector().iter().all(|(key, value)| selector.get(key).is_some_and(|kept| kept == value.get())) {
        errs.invalid(selector, "only additions to spec.nodeSelector are allowed (no mutations or deletions)");
    }
    let terms =
        spec.affinity().node_affinity().required_during_scheduling_ignored_during_execution().node_selector_terms();
    let old_terms =
        old.affinity().node_affinity().required_during_scheduling_ignored_during_execution().node_selector_terms();
    if !old_terms.is_empty() && terms.len() != old_terms.len() {
        return errs.invalid(terms, "no additions/deletions to non-empty NodeSelectorTerms list are allowed");
    }
    for (term, old) in terms.iter().zip(old_terms.iter()) {
        let extends = |list: &str| term.raw()[list].items().starts_with(old.raw()[list].items());
        let was_empty = old.match_expressions().is_empty() && old.match_fields().is_empty();
        if !extends("matchExpressions") || !extends("matchFields") || was_empty && !term.same_as(old) {
            errs.invalid(term, "only additions are allowed (no mutations or deletions)");
        }
    }
}
