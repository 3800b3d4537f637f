//! Tells each PodDisruptionBudget how many evictions it allows.

mod expected;
mod stale;

use std::sync::Arc;

use async_trait::async_trait;
use expected::expected_pods;
use wherry_cluster::resources::POD_DISRUPTION_BUDGETS;
use wherry_cluster::{Runner, rest_after_reading};
use wherry_object::{Map, Status, Value, value};
use wherry_views::View;
use wherry_views::policy_v1::PodDisruptionBudget;

use crate::conditions::{Conditions, condition};
use crate::driver::{self, Identity, Workload};
use crate::index::{Selectors, enqueue, selector_of};
use crate::pass::{Pass, seconds_after};
use crate::pod::Pod;
use crate::{Shared, share};

const ACCOUNT: &str = "disruption-controller";
/// A pod whose eviction was granted has this long to be deleted.
const DELETION_SECONDS: i64 = 120;

struct Budgets;

pub(crate) fn start(runner: &Runner, shared: &Arc<Shared>) {
    let identity = Identity { resource: &POD_DISRUPTION_BUDGETS, account: ACCOUNT, component: "controllermanager" };
    let queue = driver::start(runner, shared, identity, Budgets);
    let selectors = Selectors::new(&*runner.cluster, &POD_DISRUPTION_BUDGETS);
    shared.pods.subscribe(move |change| {
        for pod in change.states() {
            for budget in selectors.matching(&pod.key().namespace, &pod.labels) {
                enqueue(&queue, budget, change.window);
            }
        }
    });
    stale::start(runner, shared);
}

#[async_trait]
impl Workload for Budgets {
    type Memory = ();

    async fn reconcile(&self, pass: &Pass<'_>, mut budget: Value, (): &mut ()) -> Result<(), Status> {
        let pods = pass.shared.pods.selected(budget.namespace(), &selector_of(&budget));
        if pods.is_empty() {
            pass.report("NoPods", "No matching pods found");
        }
        let mut conditions = Conditions::of(&budget);
        let (mut status, reason, message) = match status(pass, PodDisruptionBudget::of(&budget), &pods).await {
            Ok(status) if status["disruptionsAllowed"].is_zero() => (status, "InsufficientPods", String::new()),
            Ok(status) => (status, "SufficientPods", String::new()),
            Err(cause) => {
                let message = format!("Failed to calculate the number of expected pods: {cause}");
                pass.warn("CalculateExpectedPodCountFailed", message);
                let mut status = budget["status"].clone();
                status.set("disruptionsAllowed", 0);
                (status, "SyncFailed", cause)
            }
        };
        let is_allowed = if reason == "SufficientPods" { "True" } else { "False" };
        let mut allowed = condition("DisruptionAllowed", is_allowed, reason, &message, pass.now);
        allowed.copy_from(&status, "observedGeneration");
        conditions.put(allowed);
        status.set("conditions", conditions.to_value());
        pass.write_status(&mut budget, status).await?;
        rest_after_reading(pods.len()).await;
        Ok(())
    }
}

async fn status(pass: &Pass<'_>, budget: PodDisruptionBudget<'_>, pods: &[Pod]) -> Result<Value, String> {
    let least = budget.spec().min_available();
    let most_unavailable = budget.spec().max_unavailable();
    let mut expected = if least.is_set() { pods.len() as i64 } else { 0 };
    if most_unavailable.is_set() || least.as_str().is_some() {
        expected = expected_pods(pass, pods).await?;
        if pods.iter().any(|pod| pod.controller.is_none()) {
            let selector = selector_of(budget.raw());
            let message = format!(
                "The pods that \"{selector}\" selects include some without a controller, which cannot be counted. \
                 Set spec.minAvailable to a whole number to count them."
            );
            pass.warn("UnmanagedPods", message);
        }
    }
    let desired = match most_unavailable.if_set() {
        Some(most) => (expected - share::rounded_up(most, expected)).max(0),
        None => share::rounded_up(least, expected),
    };

    let evicted = budget.status().disrupted_pods();
    let mut disrupted = Map::new();
    let mut healthy = 0;
    for pod in pods.iter().filter(|pod| !pod.is_deleting) {
        let eviction = evicted.get(pod.name());
        match eviction.filter(|it| it.opt().is_some_and(|time| !pass.has_come(seconds_after(time, DELETION_SECONDS)))) {
            Some(time) => _ = disrupted.insert(pod.name().clone(), time.raw()),
            None => healthy += i64::from(pod.is_ready()),
        }
    }
    Ok(value!({
        "observedGeneration": budget.raw().generation(),
        "expectedPods": expected,
        "desiredHealthy": desired,
        "currentHealthy": healthy,
        "disruptionsAllowed": if expected > 0 { (healthy - desired).max(0) } else { 0 },
        "disruptedPods": disrupted,
    }))
}
