//! `matchLabelKeys` and `mismatchLabelKeys`: selecting other pods by the values of this pod's own labels.

use std::collections::HashMap;

use wherry_object::{FieldErrors, Map, Value, names, value};
use wherry_release::{Gate, Release};
use wherry_views::core_v1::{PodAffinityMut, PodAffinityTerm, PodAffinityTermMut, PodMut};
use wherry_views::meta_v1::LabelSelector;
use wherry_views::{Edit, ListOf, Text, View};

use crate::checks::{Seen, report_under, well_formed};

/// Writes the keys into the selectors of a new pod, so that later changes to its labels move nothing.
pub(super) fn merge_label_keys(release: Release, mut pod: PodMut<'_>) {
    let spec = pod.view().spec();
    if !spec.affinity().is_set() && spec.topology_spread_constraints().is_empty() {
        return;
    }
    let labels = pod.view().raw().labels().clone();
    let mut spec = pod.spec().ensure();
    if release.has(Gate::MatchLabelKeysInPodTopologySpreadSelectorMerge) {
        spec.topology_spread_constraints()
            .for_each(|mut constraint| merge_into(Edit::of(constraint.raw_mut()), &labels));
    }
    let Some(mut affinity) = spec.affinity().if_set() else { return };
    for direction in ["podAffinity", "podAntiAffinity"] {
        let Some(mut rules) = affinity.raw_mut().get_mut(direction).map(PodAffinityMut::of) else { continue };
        rules.required_during_scheduling_ignored_during_execution().for_each(|term| merge_into(term, &labels));
        for mut preferred in rules.preferred_during_scheduling_ignored_during_execution().iter_mut() {
            merge_into(preferred.pod_affinity_term().ensure(), &labels);
        }
    }
}

fn merge_into(mut term: PodAffinityTermMut<'_>, labels: &Map) {
    let matching = term.view().match_label_keys().texts().map(|key| (key, "In"));
    let keys = matching.chain(term.view().mismatch_label_keys().texts().map(|key| (key, "NotIn")));
    let rules: Vec<Value> = keys
        .filter_map(|(key, operator)| Some(value!({"key": key, "operator": operator, "values": [labels.get(key)?]})))
        .collect();
    if let Some(mut selector) = term.label_selector().if_set() {
        rules.into_iter().for_each(|rule| selector.match_expressions().push(rule));
    }
}

/// A spread constraint can stand for `term`.
pub(super) fn validate_label_keys(errs: &mut FieldErrors, term: PodAffinityTerm<'_>, check_repeats: bool) {
    let (matching, mismatching, selector) =
        (term.match_label_keys(), term.mismatch_label_keys(), term.label_selector());
    if matching.is_empty() && mismatching.is_empty() {
        return;
    }
    for keys in [matching, mismatching].into_iter().filter(|keys| !keys.is_empty()) {
        match selector.is_set() {
            true => keys.iter().for_each(|key| well_formed(errs, key, names::qualified_name)),
            false => errs.forbidden(keys, "must not be specified when labelSelector is not set"),
        }
    }
    if check_repeats {
        report_under(errs, matching, term, |errs| validate_merged_keys(errs, matching, selector));
    }
    let mismatched: Seen<&str> = mismatching.texts().collect();
    for key in matching.iter().filter(|key| mismatched.contains(key.get())) {
        errs.invalid(key, "exists in both matchLabelKeys and mismatchLabelKeys");
    }
}

/// Where keys are not merged, the selector may not name them at all.
pub(super) fn validate_unmerged_keys<'a>(
    errs: &mut FieldErrors,
    keys: ListOf<'a, Text<'a>>,
    selector: LabelSelector<'a>,
) {
    let expressions = selector.match_expressions().iter().map(|rule| rule.key().get());
    let named: Seen<&str> = selector.match_labels().iter().map(|(key, _)| key).chain(expressions).collect();
    for key in keys.iter().filter(|key| named.contains(key.get())) {
        errs.invalid(key, "exists in both matchLabelKeys and labelSelector");
    }
}

/// The selector may name a key once, since merging has put it there.
pub(super) fn validate_merged_keys<'a>(
    errs: &mut FieldErrors,
    keys: ListOf<'a, Text<'a>>,
    selector: LabelSelector<'a>,
) {
    let positions: HashMap<&str, Text<'_>> = keys.iter().map(|key| (key.get(), key)).collect();
    let mut named: Seen<&str> = selector.match_labels().iter().map(|(key, _)| key).collect();
    for key in selector.match_expressions().iter().map(|rule| rule.key().get()) {
        if let Some(listed) = positions.get(key).filter(|_| !named.insert(key)) {
            errs.invalid(listed, "exists in both matchLabelKeys and labelSelector");
        }
    }
}
