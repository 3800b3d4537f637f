//! The policies that end a job early, in failure or in success.

use wherry_views::batch_v1::{JobSpec, PodFailurePolicyOnExitCodesRequirement, PodFailurePolicyRule};

use super::indexes::parse_indexes;
use crate::checks::{Seen, invalid_as_a_whole, limit_bytes, limit_items, one_of, well_formed};
use crate::prelude::*;

const MAX_RULES: usize = 20;
const MAX_PATTERNS: usize = 20;
const MAX_EXIT_CODES: usize = 255;
const MAX_INDEXES_BYTES: usize = 64 * 1024;

fn require_choice(errs: &mut FieldErrors, text: Text<'_>, choices: &[&str]) {
    match text.is_empty() {
        true => errs.required(
            text,
            format_args!("valid values: {}", gofmt::slice(choices.iter().map(|choice| Quoted(choice)))),
        ),
        false => one_of(errs, text, choices),
    }
}

pub(super) fn validate_failure_policy(errs: &mut FieldErrors, spec: JobSpec<'_>) {
    let (rules, pod) = (spec.pod_failure_policy().rules(), spec.template().spec());
    limit_items(errs, rules, MAX_RULES);
    let containers =
        pod.containers().iter().chain(pod.init_containers().iter()).map(|container| container.name().get()).collect();
    rules.iter().for_each(|rule| validate_failure_rule(errs, rule, spec, &containers));
}

fn validate_failure_rule(
    errs: &mut FieldErrors,
    rule: PodFailurePolicyRule<'_>,
    spec: JobSpec<'_>,
    containers: &Seen<&str>,
) {
    require_choice(errs, rule.action(), &["Count", "FailIndex", "FailJob", "Ignore"]);
    if rule.action() == "FailIndex" && !spec.backoff_limit_per_index().is_set() {
        errs.invalid(rule.action(), "requires the backoffLimitPerIndex to be set");
    }
    let (codes, patterns) = (rule.on_exit_codes(), rule.on_pod_conditions());
    if codes.is_set() {
        validate_exit_codes(errs, codes, containers);
    }
    limit_items(errs, patterns, MAX_PATTERNS);
    for pattern in patterns.iter() {
        well_formed(errs, pattern.type_(), names::qualified_name);
        require_choice(errs, pattern.status(), &["False", "True", "Unknown"]);
    }
    match (codes.is_set(), !patterns.is_empty()) {
        (true, true) => {
            invalid_as_a_whole(errs, rule, "specifying both OnExitCodes and OnPodConditions is not supported")
        }
        (false, false) => {
            invalid_as_a_whole(errs, rule, "specifying one of OnExitCodes and OnPodConditions is required")
        }
        _ => {}
    }
}

fn validate_exit_codes(
    errs: &mut FieldErrors,
    codes: PodFailurePolicyOnExitCodesRequirement<'_>,
    containers: &Seen<&str>,
) {
    let values = codes.values();
    require_choice(errs, codes.operator(), &["In", "NotIn"]);
    if codes.container_name().opt().is_some_and(|name| !containers.contains(name)) {
        errs.invalid(codes.container_name(), "must be one of the container or initContainer names in the pod template");
    }
    if values.is_empty() {
        errs.invalid(values, "at least one value is required");
    }
    limit_items(errs, values, MAX_EXIT_CODES);
    let mut known = Seen::new();
    for code in values.iter() {
        if codes.operator() == "In" && code.get() == 0 {
            errs.invalid(code, "must not be 0 for the In operator");
        }
        if !known.insert(code.get()) {
            errs.duplicate(code);
        }
    }
    if !values.iter().map(|code| code.get()).is_sorted() {
        errs.invalid(values, "must be ordered");
    }
}

pub(super) fn validate_success_policy(errs: &mut FieldErrors, spec: JobSpec<'_>) {
    let rules = spec.success_policy().rules();
    if rules.is_empty() {
        errs.required(rules, "at least one rules must be specified when the successPolicy is specified");
    }
    limit_items(errs, rules, MAX_RULES);
    // A missing number of completions is reported already.
    let completions = spec.completions().opt().unwrap_or(i32::MAX.into());
    for rule in rules.iter() {
        let (indexes, count) = (rule.succeeded_indexes(), rule.succeeded_count());
        if !indexes.is_set() && !count.is_set() {
            errs.required(rule, "at least one of succeededCount or succeededIndexes must be specified");
        }
        limit_bytes(errs, indexes, MAX_INDEXES_BYTES);
        let intervals = parse_indexes(indexes.get(), completions).unwrap_or_else(|problem| {
            errs.invalid(indexes, format_args!("error parsing succeededIndexes: {problem}"));
            Vec::new()
        });
        let listed: i64 = intervals.iter().map(|interval| interval.end() - interval.start() + 1).sum();
        validate_not_negative(errs, count);
        if count.is_set() && count.get() > completions {
            errs.invalid(
                count,
                format_args!("must be less than or equal to {completions} (the number of specified completions)"),
            );
        }
        if indexes.is_set() && count.get() > listed {
            errs.invalid(count, format_args!("must be less than or equal to {listed} (the number of indexes in the specified succeededIndexes field)"));
        }
    }
}
