//! Finds the allowances that a stored pod or template needs.

use wherry_object::{FieldErrors, names};
use wherry_validation::{SelectorLeniency, validate_label_selector};
use wherry_views::View;
use wherry_views::core_v1::PodTemplateSpec;
use wherry_views::meta_v1::LabelSelector;

use super::Templates;
use super::affinity::affinity_terms;
use super::allowances::Allowances;
use super::annotations::has_valid_deletion_cost;
use super::containers::all_containers;
use super::label_keys::validate_merged_keys;
use super::resources::{is_huge_pages, is_whole_pages};
use super::restarts::{restarting_init_resizes, restarts_all, uses_restart_rules};
use super::security::validate_sysctls;
use super::volumes::validate_file_path;

impl Allowances {
    /// A pod can stand for `old`, as it has the same two fields.
    pub fn new(rules: Templates, old: Option<PodTemplateSpec<'_>>) -> Allowances {
        let new = Allowances::of_new_objects(rules.release, rules.privileged);
        let Some(old) = old else { return new };
        let spec = old.spec();
        let fails = |check: &dyn Fn(&mut FieldErrors)| {
            let mut errs = FieldErrors::new();
            check(&mut errs);
            !errs.is_empty()
        };
        let lists = all_containers(spec)
            .flat_map(|container| [container.resources().limits(), container.resources().requests()]);
        let node_terms =
            spec.affinity().node_affinity().required_during_scheduling_ignored_during_execution().node_selector_terms();
        let spread = spec.topology_spread_constraints();
        Allowances {
            invalid_deletion_cost: new.invalid_deletion_cost || !has_valid_deletion_cost(old.metadata().annotations()),
            partial_huge_pages: lists
                .chain([spec.overhead()])
                .flat_map(|list| list.iter())
                .any(|(name, amount)| is_huge_pages(name) && !is_whole_pages(name, amount.get())),
            invalid_affinity_values: affinity_terms(spec.affinity())
                .any(|term| has_invalid_values(term.label_selector()) || has_invalid_values(term.namespace_selector())),
            invalid_node_affinity_values: node_terms
                .iter()
                .flat_map(|term| term.match_expressions().iter())
                .flat_map(|rule| rule.values().texts())
                .any(is_invalid_value),
            invalid_spread_selectors: spread.iter().any(|rule| {
                fails(&|errs| validate_label_selector(errs, rule.label_selector(), SelectorLeniency::default()))
            }),
            repeated_spread_keys: spread
                .iter()
                .any(|rule| fails(&|errs| validate_merged_keys(errs, rule.match_label_keys(), rule.label_selector()))),
            unmerged_spread_keys: spread.iter().any(|rule| !rule.match_label_keys().is_empty()),
            escaping_token_paths: spec.volumes().iter().flat_map(|volume| volume.projected().sources().iter()).any(
                |source| {
                    let path = source.service_account_token().path();
                    path.is_set() && fails(&|errs| validate_file_path(errs, path, path.get()))
                },
            ),
            host_namespace_sysctls: fails(&|errs| validate_sysctls(errs, spec, false)),
            restart_rules: new.restart_rules || uses_restart_rules(spec),
            restart_all_containers: new.restart_all_containers || restarts_all(spec),
            restarting_init_resize: new.restarting_init_resize || restarting_init_resizes(spec).next().is_some(),
            selinux_mount_option: new.selinux_mount_option || spec.security_context().se_linux_change_policy().is_set(),
            ..new
        }
    }
}

fn is_invalid_value(value: &str) -> bool {
    !names::label_value(value).is_empty()
}

pub(crate) fn has_invalid_values(selector: LabelSelector<'_>) -> bool {
    selector.match_expressions().iter().flat_map(|rule| rule.values().texts()).any(is_invalid_value)
}
