//! What is refused when one of the engine's own kinds is written, or an object that it manages.

use std::sync::Arc;

use wherry_object::cron::Schedule;
use wherry_object::{FieldErrors, FieldPath, Status, Value};
use wherry_policy_cel::Sort;
use wherry_policy_engine::{Checked, KindSelector};
use wherry_registry::admission::Attempt;

use super::{denial, is_own_kind, permissions};
use crate::author::{Author, ON_BEHALF_OF};
use crate::identity::{BOOKKEEPER, Identity};
use crate::{Engine, lookups, resources};

pub(super) async fn check(engine: &Arc<Engine>, attempt: &Attempt<'_>, object: &Value) -> Result<(), Status> {
    if engine.settings.protects_managed_resources {
        protect_managed(attempt, object)?;
    }
    // What was valid once may always have its labels or finalizers changed.
    let is_unchanged = attempt.old.is_some_and(|old| old["spec"] == object["spec"]);
    if !is_own_kind(attempt) || object.is_null() || attempt.call.subresource.is_some() || is_unchanged {
        return Ok(());
    }
    let is_classic = attempt.call.resource.id.group == "kyverno.io";
    let (webhook, outcome) = match object.kind() {
        "PolicyException" => ("kyverno-svc.kyverno.svc", check_exception(engine, attempt, object, is_classic)),
        "GlobalContextEntry" => ("kyverno-svc.kyverno.svc", refuse(lookups::check_global_entry(object))),
        "CleanupPolicy" | "ClusterCleanupPolicy" => {
            ("kyverno-cleanup-controller.kyverno.svc", check_cleanup(attempt, object).await)
        }
        _ if is_classic => ("validate-policy.kyverno.svc", check_classic(attempt, object).await),
        _ => ("validate-policy.kyverno.svc", check_cel(attempt, object)),
    };
    wherry_budget::checkpoint()?;
    outcome.map_err(|cause| denial(webhook, cause))?;
    permissions::warn_of_reach(engine, &attempt.call, object).await;
    Ok(wherry_budget::checkpoint()?)
}

fn refuse(errs: FieldErrors) -> Result<(), String> {
    if errs.is_empty() { Ok(()) } else { Err(errs.to_string()) }
}

fn conclude(attempt: &Attempt<'_>, checked: Checked) -> Result<(), String> {
    checked.warnings.iter().for_each(|warning| attempt.call.warn(warning));
    checked.refusal().map_or(Ok(()), Err)
}

fn is_namespaced(attempt: &Attempt<'_>, kind: &KindSelector) -> Option<bool> {
    wherry_budget::checkpoint().ok()?;
    let found = resources::selected_by(attempt.call.registry, kind);
    (!found.is_empty()).then(|| found.iter().any(|resource| resource.namespaced))
}

fn check_schedule(policy: &Value) -> FieldErrors {
    let (mut errs, schedule) = (FieldErrors::new(), policy["spec"]["schedule"].text());
    let problem = Schedule::parse(schedule)
        .err()
        .map(|cause| format!("schedule spec in the policy is not in proper cron format: {cause}"));
    errs.invalid_each((FieldPath::new("spec.schedule"), schedule), problem);
    errs
}

fn check_exception(engine: &Engine, attempt: &Attempt<'_>, exception: &Value, is_classic: bool) -> Result<(), String> {
    if !engine.settings.enables_exceptions {
        attempt
            .call
            .warn("PolicyException resources would not be processed until it is enabled: see --enablePolicyException");
    } else if !engine.settings.honours_exceptions_in(exception.namespace()) {
        attempt
            .call
            .warn("PolicyException resource namespace must match the defined namespace: see --exceptionNamespace");
    }
    match is_classic {
        true => conclude(attempt, wherry_policy_engine::check_exception(exception)),
        false => refuse(wherry_policy_cel::check_exception(exception)),
    }
}

async fn check_cleanup(attempt: &Attempt<'_>, policy: &Value) -> Result<(), String> {
    refuse(check_schedule(policy))?;
    let checked = wherry_policy_engine::check_cleanup_policy(policy, Some(&|kind| is_namespaced(attempt, kind)));
    conclude(attempt, checked)?;
    permissions::check_cleanup(attempt.call.registry, policy).await
}

fn check_cel(attempt: &Attempt<'_>, policy: &Value) -> Result<(), String> {
    match Sort::of_kind(policy.kind()) {
        None => return Err(format!("wherry cannot enforce the kind {}", policy.kind())),
        Some(Sort::Deleting) => refuse(check_schedule(policy))?,
        Some(_) => {}
    }
    wherry_policy_cel::warnings(policy).iter().for_each(|warning| attempt.call.warn(warning));
    refuse(wherry_policy_cel::check_policy(policy))
}

async fn check_classic(attempt: &Attempt<'_>, policy: &Value) -> Result<(), String> {
    let old = attempt.old.unwrap_or(Value::null());
    let checked = wherry_policy_engine::check_policy(policy, old, Some(&|kind| is_namespaced(attempt, kind)));
    conclude(attempt, checked)?;
    permissions::check_classic(&attempt.call, policy).await
}

/// The server's own controllers are let through, so that namespaces can go and owned objects be collected.
fn protect_managed(attempt: &Attempt<'_>, object: &Value) -> Result<(), Status> {
    let user = &attempt.call.user.name;
    let is_managed = |it: &Value| it.metadata()["labels"]["app.kubernetes.io/managed-by"] == "kyverno";
    let is_engine = || *user == BOOKKEEPER.name || Identity::ALL.iter().any(|it| it.user().name == *user);
    let is_housekeeping =
        ["system:controller:", "system:serviceaccount:kube-system:"].iter().any(|it| user.starts_with(it));
    let is_policys = || attempt.call.notes.kept::<Arc<Author>>(ON_BEHALF_OF).is_some();
    if [object].into_iter().chain(attempt.old).any(is_managed) && !is_engine() && !is_policys() && !is_housekeeping {
        return Err(denial("validate.kyverno.svc-fail", "A kyverno managed resource can only be modified by kyverno"));
    }
    Ok(())
}
