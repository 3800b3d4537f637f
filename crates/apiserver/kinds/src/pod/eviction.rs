//! The `eviction` subresource: a delete that disruption budgets can refuse.

use async_trait::async_trait;
use wherry_object::selector::LabelSelector;
use wherry_object::{Cause, GroupResource, Reason, Status, Value, time, value};
use wherry_registry::options::{DeleteOptions, WriteOptions};
use wherry_registry::{Action, Call, Form, Outcome};
use wherry_release::{Release, Version};
use wherry_views::core_v1::{Pod, PodMut};
use wherry_views::policy_v1::{Eviction, PodDisruptionBudget, PodDisruptionBudgetMut};
use wherry_views::{Edit, View};

use super::conditions::{is_true, set_condition};
use super::status::is_finished;

/// Evictions that a budget's controller has not yet seen. More would bloat the budget.
const MAX_DISRUPTED_PODS: usize = 2000;
/// How often to start again because the pod changed under an eviction that relied on its state.
const ATTEMPTS: usize = 20;

pub(super) struct Evict;

/// Some tools that drain nodes still send the beta version.
impl Form for Evict {
    fn also_reads(&self, api_version: &str) -> bool {
        api_version == "policy/v1beta1"
    }
}

#[async_trait]
impl Action for Evict {
    async fn run(&self, call: &Call<'_>, object: Value) -> Result<Outcome, Status> {
        if object.name() != call.name {
            return Err(Status::bad_request("name in URL does not match name in Eviction object"));
        }
        let wanted = Eviction::of(&object).delete_options();
        let mut options = wanted.if_set().map_or(Value::empty_map(), |options| options.raw().clone());
        options.remove("kind");
        let deletion = DeleteOptions::new(options)?;
        let options = WriteOptions { dry_run: call.is_dry_run() || deletion.is_dry_run(), ..call.options.clone() };
        let call = Call { subresource: None, options: &options, admits: false, ..*call };
        let mut attempt = 1;
        while let Err(refusal) = evict(&call, &deletion).await {
            if !refusal.is(Reason::Conflict) || deletion.view().preconditions().is_set() || attempt == ATTEMPTS {
                return Err(refusal);
            }
            attempt += 1;
        }
        Ok(Outcome::success(201, value!({"code": 201})))
    }
}

async fn evict(call: &Call<'_>, deletion: &DeleteOptions) -> Result<(), Status> {
    let object = call.get(None).await?.to_value();
    let pod = Pod::of(&object);
    // A pod that serves nobody costs no budget, but only for as long as it stays that way.
    let mut is_free = is_finished(pod) || pod.status().phase() == "Pending" || object.is_deleting();
    let budgets = call.registry.catalog.find("policy", "v1", "poddisruptionbudgets");
    if let Some(budgets) = budgets.filter(|_| !is_free) {
        let snapshot = budgets.storage()?.collection.snapshot();
        let selects = |budget: &Value| {
            LabelSelector::from_value(&budget["spec"]["selector"])
                .is_ok_and(|selector| selector.matches(object.labels()))
        };
        let matching: Vec<Value> =
            snapshot.range(Some(call.namespace), None).map(|budget| budget.tree()).filter(selects).take(2).collect();
        match matching.as_slice() {
            [] => {}
            [budget] if !is_true(pod.status(), "Ready") && spares_unhealthy_pods(View::of(budget)) => is_free = true,
            [budget] => {
                let budget_call = Call { resource: &budgets, name: budget.name(), ..*call };
                budget_call.modify(&|budget| spend(call.release(), Edit::of(budget), call.name)).await?;
            }
            _ => {
                let message =
                    "This pod has more than one PodDisruptionBudget, which the eviction subresource does not support.";
                return Err(Status::unclassified(message));
            }
        }
    }
    let wanted = deletion.view().preconditions();
    let is_unchanged = |current: &Value| {
        let expected =
            [(wanted.uid().opt(), current.uid()), (wanted.resource_version().opt(), current.resource_version())];
        expected.into_iter().all(|(wanted, actual)| wanted.is_none_or(|wanted| wanted == actual))
    };
    if !is_unchanged(&object) {
        return call.delete(deletion).await.map(drop);
    }
    let mark = |current: &mut Value| {
        if is_free && current.resource_version() != object.resource_version() || !is_unchanged(current) {
            return Err(Status::conflict(&call.resource.id, call.name, "the pod changed while it was being evicted"));
        }
        let condition = value!({"type": "DisruptionTarget", "status": "True", "reason": "EvictionByEvictionAPI", "message": "Eviction API: evicting"});
        set_condition(PodMut::of(current).status().ensure(), condition);
        Ok(())
    };
    let marked = call.modify(&mark).await?.to_value();
    let mut options = deletion.view().raw().clone();
    if is_free || wanted.resource_version().is_set() {
        options.entry("preconditions").set("resourceVersion", marked.resource_version());
    }
    call.delete(&DeleteOptions::new(options)?).await.map(drop)
}

/// Whether a pod that is not ready may go without being counted.
fn spares_unhealthy_pods(budget: PodDisruptionBudget<'_>) -> bool {
    let desired = budget.status().desired_healthy().get();
    budget.spec().unhealthy_pod_eviction_policy() == "AlwaysAllow"
        || desired > 0 && budget.status().current_healthy().get() >= desired
}

/// Why a budget allows no disruption.
fn shortage(release: Release, status: wherry_views::policy_v1::PodDisruptionBudgetStatus<'_>) -> String {
    const REFUSAL: &str = "does not allow evicting pods currently";
    let (desired, current) = (status.desired_healthy().get(), status.current_healthy().get());
    let needs = format!("needs {desired} healthy pods and has {current} currently");
    let mut conditions = status.conditions().iter();
    match conditions.find(|it| it.type_() == "DisruptionAllowed" && it.status() == "False" && !it.message().is_empty())
    {
        _ if !release.is_at_least(Version::V1_35) => needs,
        Some(it) if it.reason() == "SyncFailed" => format!("{REFUSAL} because it failed sync: {}", it.message()),
        _ if current <= desired => needs,
        Some(it) => format!("{REFUSAL} ({}): {}", it.reason(), it.message()),
        None => REFUSAL.into(),
    }
}

fn spend(release: Release, mut budget: PodDisruptionBudgetMut<'_>, pod: &str) -> Result<(), Status> {
    let (name, status) = (budget.view().metadata().name().get(), budget.view().status());
    let forbidden = |why| Status::forbidden(&GroupResource::new("policy", "poddisruptionbudget"), name, why);
    let refused = |why: String| {
        let cause = Cause {
            reason: "DisruptionBudget".into(),
            message: format!("The disruption budget {name} {why}"),
            field: String::new(),
        };
        Status::new(Reason::TooManyRequests, "Cannot evict pod as it would violate the pod's disruption budget.")
            .with_cause(cause)
    };
    let left = match status.disruptions_allowed().get() {
        _ if status.observed_generation().get() < budget.view().raw().generation() => {
            return Err(refused("is still being processed by the server.".into()).retry_after(10));
        }
        ..0 => return Err(forbidden("pdb disruptions allowed is negative")),
        _ if status.disrupted_pods().len() > MAX_DISRUPTED_PODS => {
            return Err(forbidden("DisruptedPods map too big - too many evictions not confirmed by PDB controller"));
        }
        0 => return Err(refused(shortage(release, status))),
        allowed => allowed - 1,
    };
    let mut status = budget.status().ensure();
    status.disruptions_allowed().set(left);
    status.disrupted_pods().insert(pod, time::now());
    if left == 0 {
        let generation = status.view().observed_generation().get();
        status.conditions().retain(|condition| condition["type"] != "DisruptionAllowed");
        status.conditions().push(value!({
            "type": "DisruptionAllowed", "status": "False", "reason": "InsufficientPods", "observedGeneration": generation, "lastTransitionTime": time::now(),
        }));
    }
    Ok(())
}
