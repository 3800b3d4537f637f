//! When a container is started again: its own policy, its rules, and what its status may say.

use wherry_views::core_v1::{Container, ContainerRestartRule, ContainerStatus, Pod, PodSpec};

use super::allowances::Allowances;
use super::containers::{all_containers, is_sidecar};
use crate::checks::{Seen, forbid, limit_items, one_of};
use crate::prelude::*;

const MAX_RULES: usize = 20;
const MAX_EXIT_CODES: usize = 255;
const RESTART_ALL: &str = "RestartAllContainers";
const NEEDS_POLICY: &str = "must specify restartPolicy when restart rules are used";

type Statuses<'a> = ListOf<'a, ContainerStatus<'a>>;

pub(super) fn uses_restart_rules(spec: PodSpec<'_>) -> bool {
    let sidecars = spec.init_containers().iter().filter(|container| is_sidecar(*container)).count();
    all_containers(spec).filter(|container| container.restart_policy().is_set()).count() > sidecars
        || all_containers(spec).any(|container| !container.restart_policy_rules().is_empty())
}

pub(super) fn restarts_all(spec: PodSpec<'_>) -> bool {
    all_containers(spec).flat_map(|it| it.restart_policy_rules().iter()).any(|rule| rule.action() == RESTART_ALL)
}

/// The resize policies that would restart an init container which is no sidecar.
pub(super) fn restarting_init_resizes(spec: PodSpec<'_>) -> impl Iterator<Item = Text<'_>> {
    let policies = spec.init_containers().iter().filter(|it| !is_sidecar(*it)).flat_map(|it| it.resize_policy().iter());
    policies.map(|policy| policy.restart_policy()).filter(|policy| *policy == "RestartContainer")
}

pub(super) fn validate_restart_policies(errs: &mut FieldErrors, spec: PodSpec<'_>, allow: Allowances) {
    if !allow.restarting_init_resize {
        for policy in restarting_init_resizes(spec) {
            errs.invalid(policy, "must not be set to 'RestartContainer' for non-sidecar initContainers");
        }
    }
    if !allow.restart_rules {
        return;
    }
    spec.containers().iter().for_each(|container| validate_rules(errs, container, allow));
    for container in spec.init_containers().iter() {
        if is_sidecar(container) && !allow.restart_all_containers {
            let cause = "restartPolicyRules are not allowed for init containers with restart policy Always";
            forbid(errs, container.restart_policy_rules(), cause);
        } else if container.restart_policy().is_set() {
            validate_rules(errs, container, allow);
        } else if !container.restart_policy_rules().is_empty() && allow.release.is_at_least(Version::V1_35) {
            errs.required(container.restart_policy(), NEEDS_POLICY);
        }
    }
    for container in spec.ephemeral_containers().iter() {
        forbid(errs, container.restart_policy(), "cannot be set for an Ephemeral Container");
        forbid(errs, container.restart_policy_rules(), "cannot be set for an Ephemeral Container");
    }
}

fn validate_rules(errs: &mut FieldErrors, container: Container<'_>, allow: Allowances) {
    let (policy, rules) = (container.restart_policy(), container.restart_policy_rules());
    if policy.is_set() {
        one_of(errs, policy, &["Always", "Never", "OnFailure"]);
    } else if !rules.is_empty() {
        errs.required(policy, NEEDS_POLICY);
    }
    limit_items(errs, rules, MAX_RULES);
    let actions: &[&str] = if allow.restart_all_containers { &["Restart", RESTART_ALL] } else { &["Restart"] };
    for rule in rules.iter() {
        if !actions.contains(&rule.action().get()) {
            errs.not_supported(
                rule.action(),
                if allow.release.is_at_least(Version::V1_36) { actions } else { &actions[..1] },
            );
        }
        match rule.exit_codes().if_set() {
            Some(codes) => {
                one_of(errs, codes.operator(), &["In", "NotIn"]);
                limit_items(errs, codes.values(), MAX_EXIT_CODES);
            }
            None => errs.required(rule.exit_codes(), "must be specified"),
        }
    }
}

/// A container that has ended stays so, unless a rule or a policy restarts it.
pub(super) fn validate_restarts(errs: &mut FieldErrors, pod: Pod<'_>, old: Pod<'_>) {
    let (spec, status, before) = (old.spec(), pod.status(), old.status());
    if !restarts_all(spec) {
        let policy = spec.restart_policy().get();
        validate_ended(errs, status.container_statuses(), before.container_statuses(), spec.containers(), policy);
        let (statuses, before) = (status.init_container_statuses(), before.init_container_statuses());
        validate_ended(errs, statuses, before, spec.init_containers(), policy);
    }
    let (statuses, before) = (status.ephemeral_container_statuses(), before.ephemeral_container_statuses());
    validate_ended(errs, statuses, before, spec.ephemeral_containers().cast(), "Never");
}

fn validate_ended<'a, 'b>(
    errs: &mut FieldErrors,
    statuses: Statuses<'a>,
    old: Statuses<'b>,
    containers: ListOf<'b, Container<'b>>,
    pod_policy: &str,
) {
    let running: Seen<&str> =
        statuses.iter().filter(|it| !it.state().terminated().is_set()).map(|it| it.name().get()).collect();
    let own = containers.iter().filter(|container| container.restart_policy().is_set());
    let own = std::collections::HashMap::<_, _>::from_iter(own.map(|container| (container.name().get(), container)));
    for (index, before) in old.iter().enumerate() {
        let Some(end) = before.state().terminated().if_set() else { continue };
        let (container, code) = (own.get(before.name().get()), end.exit_code().get());
        let may_restart = match container.map_or(pod_policy, |container| container.restart_policy().get()) {
            _ if container.is_some_and(|it| it.restart_policy_rules().iter().any(|rule| matches(rule, code))) => true,
            "Always" => true,
            policy => policy == "OnFailure" && code != 0,
        };
        if !may_restart && running.contains(before.name().get()) {
            errs.forbidden(statuses.item(index).state(), "may not be transitioned to non-terminated state");
        }
    }
}

fn matches(rule: ContainerRestartRule<'_>, code: i64) -> bool {
    rule.exit_codes().values().iter().any(|listed| listed.get() == code) == (rule.exit_codes().operator() == "In")
}
