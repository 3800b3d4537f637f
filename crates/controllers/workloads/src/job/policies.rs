//! What a Job's policies say of a failed pod, and of the indexes that have succeeded.

use wherry_views::View;
use wherry_views::batch_v1::{JobSpec, PodFailurePolicyRule};
use wherry_views::core_v1::Pod;

use super::indexes::Indexes;

#[derive(Clone, PartialEq)]
pub(super) enum Action {
    Count,
    Ignore,
    FailIndex,
    /// With the message for the Job's condition.
    FailJob(String),
}

/// The first rule that matches decides.
pub(super) fn judge_failure(spec: JobSpec<'_>, pod: Pod<'_>) -> Action {
    for (position, rule) in spec.pod_failure_policy().rules().iter().enumerate() {
        let Some(finding) = finding(rule, pod) else { continue };
        return match rule.action().get() {
            "Ignore" => Action::Ignore,
            "FailIndex" => Action::FailIndex,
            "FailJob" => Action::FailJob(format!("{finding} matching FailJob rule at index {position}")),
            _ => Action::Count,
        };
    }
    Action::Count
}

fn finding(rule: PodFailurePolicyRule<'_>, pod: Pod<'_>) -> Option<String> {
    let key = || format!("{}/{}", pod.raw().namespace(), pod.raw().name());
    let status = pod.status();
    let Some(codes) = rule.on_exit_codes().if_set() else {
        let patterns = rule.on_pod_conditions();
        let condition = status.conditions().iter().find(|condition| {
            patterns.iter().any(|it| it.type_() == condition.type_().get() && it.status() == condition.status().get())
        })?;
        return Some(format!("Pod {} has condition {}", key(), condition.type_()));
    };
    status.container_statuses().iter().chain(status.init_container_statuses().iter()).find_map(|container| {
        let code = container.state().terminated().exit_code().get();
        let is_meant = codes.container_name().opt().is_none_or(|name| container.name() == name);
        let is_listed = codes.values().iter().any(|listed| listed.get() == code);
        let matches = code != 0 && is_meant && is_listed == (codes.operator() == "In");
        matches.then(|| format!("Container {} for pod {} failed with exit code {code}", container.name(), key()))
    })
}

/// The position of the first rule of the success policy that is met.
pub(super) fn rule_met(spec: JobSpec<'_>, succeeded: &Indexes) -> Option<usize> {
    spec.success_policy().rules().iter().position(|rule| {
        let needed = rule.succeeded_count().opt();
        let Some(listed) = rule.succeeded_indexes().opt() else {
            return needed.is_some_and(|needed| succeeded.count() >= needed);
        };
        let listed = Indexes::parse(listed, spec.completions().get());
        let shared = listed.count() + succeeded.count() - listed.union(succeeded).count();
        shared > 0 && shared >= needed.unwrap_or(i64::MAX).min(listed.count())
    })
}
