//! What is refused when one of the engine's own kinds is written, or an object that it manages.

use std::sync::Arc;

use wherry_object::cron::Schedule;
use wherry_object::{FieldErrors, FieldPath, Status, Value};
use wherry_policy_cel::Sort;
use wherry_policy_engine::{Checked, KindSelector};

use super::{AdmissionRequest, denial, permissions};
use crate::identity::{BOOKKEEPER, Identity};
use crate::{Engine, lookups, resources};

pub(super) async fn check(engine: &Arc<Engine>, call: &AdmissionRequest<'_>, object: &Value) -> Result<(), Status> {
    if engine.settings.protects_managed_resources {
        protect_managed(call, object)?;
    }
    // What was valid once may always have its labels or finalizers changed.
    let is_unchanged = call.old.is_some_and(|old| old["spec"] == object["spec"]);
    if !call.is_own_kind() || object.is_null() || !call.subresource.is_empty() || is_unchanged {
        return Ok(());
    }
    let is_classic = call.resource.group() == "kyverno.io";
    let (webhook, outcome) = match object.kind() {
        "PolicyException" => ("kyverno-svc.kyverno.svc", check_exception(engine, call, object, is_classic)),
        "GlobalContextEntry" => ("kyverno-svc.kyverno.svc", refuse(lookups::check_global_entry(object))),
        "CleanupPolicy" | "ClusterCleanupPolicy" => {
            ("kyverno-cleanup-controller.kyverno.svc", check_cleanup(call, object).await)
        }
        _ if is_classic => ("validate-policy.kyverno.svc", check_classic(call, object).await),
        _ => ("validate-policy.kyverno.svc", check_cel(engine, call, object)),
    };
    wherry_budget::checkpoint()?;
    outcome.map_err(|cause| denial(webhook, cause))?;
    permissions::warn_of_reach(engine, call, object).await;
    Ok(wherry_budget::checkpoint()?)
}

fn refuse(errs: FieldErrors) -> Result<(), String> {
    if errs.is_empty() { Ok(()) } else { Err(errs.to_string()) }
}

fn conclude(call: &AdmissionRequest<'_>, checked: Checked) -> Result<(), String> {
    checked.warnings.iter().for_each(|warning| call.warn(warning));
    checked.refusal().map_or(Ok(()), Err)
}

fn is_namespaced(call: &AdmissionRequest<'_>, kind: &KindSelector) -> Option<bool> {
    wherry_budget::checkpoint().ok()?;
    let found = resources::selected_by(call.cluster, kind);
    (!found.is_empty()).then(|| found.iter().any(|resource| resource.namespaced))
}

fn check_schedule(policy: &Value) -> FieldErrors {
    let (mut errs, schedule) = (FieldErrors::new(), policy["spec"]["schedule"].text());
    let noun = if policy.kind().ends_with("DeletingPolicy") { "deletingPolicy" } else { "policy" };
    let problem = Schedule::parse(schedule)
        .err()
        .map(|cause| format!("schedule spec in the {noun} is not in proper cron format: {cause}"));
    errs.invalid_each((FieldPath::new("spec.schedule"), schedule), problem);
    errs
}

fn check_exception(
    engine: &Engine,
    call: &AdmissionRequest<'_>,
    exception: &Value,
    is_classic: bool,
) -> Result<(), String> {
    if !engine.settings.enables_exceptions {
        call.warn("PolicyException resources would not be processed until it is enabled: see --enablePolicyException");
    } else if !engine.settings.honours_exceptions_in(exception.namespace()) {
        call.warn("PolicyException resource namespace must match the defined namespace: see --exceptionNamespace");
    }
    match is_classic {
        true => conclude(call, wherry_policy_engine::check_exception(exception)),
        false => refuse(wherry_policy_cel::check_exception(exception)),
    }
}

async fn check_cleanup(call: &AdmissionRequest<'_>, policy: &Value) -> Result<(), String> {
    refuse(check_schedule(policy))?;
    let checked = wherry_policy_engine::check_cleanup_policy(policy, Some(&|kind| is_namespaced(call, kind)));
    conclude(call, checked)?;
    permissions::check_cleanup(call.cluster, policy).await
}

fn check_cel(engine: &Engine, call: &AdmissionRequest<'_>, policy: &Value) -> Result<(), String> {
    match Sort::of_kind(policy.kind()) {
        None => return Err(format!("wherry cannot enforce the kind {}", policy.kind())),
        Some(Sort::Deleting) => refuse(check_schedule(policy))?,
        Some(_) => {}
    }
    wherry_policy_cel::warnings(policy).iter().for_each(|warning| call.warn(warning));
    let mut errs = wherry_policy_cel::check_policy(policy);
    if call.resource.namespaced
        && !engine.settings.allows_namespaced_http
        && wherry_policy_cel::calls_servers(&policy["spec"])
    {
        let cause = "http.* is not allowed in namespaced policies; set --allowHTTPInNamespacedPolicies to enable";
        errs.forbidden(FieldPath::new("spec"), cause);
    }
    refuse(errs)
}

async fn check_classic(call: &AdmissionRequest<'_>, policy: &Value) -> Result<(), String> {
    let old = call.old.unwrap_or(Value::null());
    let checked = wherry_policy_engine::check_policy(policy, old, Some(&|kind| is_namespaced(call, kind)));
    conclude(call, checked)?;
    permissions::check_classic(call, policy).await
}

/// The server's own controllers are let through, so that namespaces can go and owned objects be collected.
pub(super) fn protect_managed(call: &AdmissionRequest<'_>, object: &Value) -> Result<(), Status> {
    let user = &call.user.name;
    let is_managed = |it: &Value| it.metadata()["labels"]["app.kubernetes.io/managed-by"] == "kyverno";
    let is_engine = || *user == BOOKKEEPER.name || Identity::ALL.iter().any(|it| it.user().name == *user);
    let is_housekeeping =
        ["system:controller:", "system:serviceaccount:kube-system:"].iter().any(|it| user.starts_with(it));
    let is_policys = call.origin.author.is_some();
    if [object].into_iter().chain(call.old).any(is_managed) && !is_engine() && !is_policys && !is_housekeeping {
        return Err(denial("validate.kyverno.svc-fail", "A kyverno managed resource can only be modified by kyverno"));
    }
    Ok(())
}
