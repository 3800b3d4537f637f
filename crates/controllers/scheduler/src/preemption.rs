//! Which less important pods should make room for one that fits nowhere.

use std::cmp::Reverse;
use std::sync::Arc;

use wherry_cluster::Cluster;
use wherry_cluster::resources::POD_DISRUPTION_BUDGETS;
use wherry_object::Str;
use wherry_object::selector::LabelSelector;
use wherry_views::View;
use wherry_views::policy_v1::PodDisruptionBudget;

use crate::fit::{Fit, Reasons};
use crate::layout::{Host, Layout, NodeInfo};
use crate::pod::{PodInfo, label_selector};

const MOST_CANDIDATES: usize = 100;

pub(crate) struct Candidate {
    pub node: Str,
    pub victims: Vec<Arc<PodInfo>>,
    /// How many of them a disruption budget does not allow.
    violations: usize,
}

struct Budget {
    namespace: Str,
    pods: LabelSelector,
    allowed: i64,
}

/// `hopeful` are the nodes whose obstacle is other pods. Fails with the end of the pod's message.
pub(crate) fn plan<'a>(
    fit: &mut Fit<'a>,
    hopeful: &[(&'a NodeInfo, &'a Host)],
    layout: &Layout,
    cluster: &dyn Cluster,
) -> Result<Candidate, String> {
    let (mut candidates, mut reasons) = (Vec::new(), Reasons::default());
    let priority = fit.request.info.priority;
    let has_lesser = layout.priorities.keys().any(|other| *other < priority);
    let budgets = if has_lesser { budgets(cluster) } else { Vec::new() };
    for (node, host) in hopeful {
        if !has_lesser || host.pods.values().all(|other| other.priority >= priority) {
            reasons.add("No preemption victims found for incoming pod", 1);
        } else if candidates.len() < MOST_CANDIDATES {
            candidates.extend(victims(fit, node, host, &budgets, &mut reasons));
            wherry_budget::pace();
        }
    }
    reasons.add("Preemption is not helpful for scheduling", layout.node_count - hopeful.len());
    candidates.into_iter().min_by_key(harm).ok_or_else(|| reasons.message(layout.node_count))
}

fn budgets(cluster: &dyn Cluster) -> Vec<Budget> {
    let budgets = cluster.cache(&POD_DISRUPTION_BUDGETS).snapshot();
    let read = |budget: PodDisruptionBudget<'_>| Budget {
        namespace: budget.raw().namespace().into(),
        pods: label_selector(budget.spec().selector().raw()),
        allowed: budget.status().disruptions_allowed().get(),
    };
    budgets.range(None, None).map(|budget| read(PodDisruptionBudget::of(&budget.tree()))).collect()
}

/// Takes all less important pods off the node, and puts back as many as leave room: first those under a budget.
fn victims<'a>(
    fit: &mut Fit<'a>,
    node: &'a NodeInfo,
    host: &'a Host,
    budgets: &[Budget],
    reasons: &mut Reasons<'a>,
) -> Option<Candidate> {
    let mut lesser = Vec::from_iter(host.pods.values().filter(|other| other.priority < fit.request.info.priority));
    lesser.sort_by_key(|pod| (pod.is_deleting, Reverse(pod.priority), &pod.created, &pod.key));
    let mut usage = fit.usage(host).into_owned();
    for pod in &lesser {
        fit.suppose(pod, node, &mut usage, -1);
    }
    let mut candidate = None;
    match fit.check(node, &usage) {
        Err(obstacle) => _ = fit.explain(obstacle, node, &usage, reasons),
        Ok(()) => {
            let mut by_need = protected_first(&lesser, budgets);
            by_need.retain(|(pod, _)| {
                fit.suppose(pod, node, &mut usage, 1);
                let has_to_go = fit.check(node, &usage).is_err();
                if has_to_go {
                    fit.suppose(pod, node, &mut usage, -1);
                }
                has_to_go
            });
            lesser = by_need.iter().map(|(pod, _)| *pod).collect();
            let violations = by_need.iter().filter(|(_, is_protected)| *is_protected).count();
            let victims = lesser.iter().copied().cloned().collect();
            candidate = Some(Candidate { node: node.name.clone(), victims, violations });
        }
    }
    for pod in lesser {
        fit.suppose(pod, node, &mut usage, 1);
    }
    candidate
}

fn protected_first<'a>(pods: &[&'a Arc<PodInfo>], budgets: &[Budget]) -> Vec<(&'a Arc<PodInfo>, bool)> {
    let mut allowed = Vec::from_iter(budgets.iter().map(|budget| budget.allowed));
    let mut marked = Vec::new();
    for pod in pods {
        let mut is_protected = false;
        for (budget, left) in budgets.iter().zip(&mut allowed) {
            if budget.namespace == pod.key.namespace && !budget.pods.is_empty() && budget.pods.matches(&pod.labels) {
                *left -= 1;
                is_protected |= *left < 0;
            }
        }
        marked.push((*pod, is_protected));
    }
    marked.sort_by_key(|(_, is_protected)| !is_protected);
    marked
}

fn harm(Candidate { victims, violations, .. }: &Candidate) -> impl Ord + use<> {
    let highest = victims.iter().map(|pod| pod.priority).max();
    // Above zero, so that each further victim adds to it.
    let total: i64 = victims.iter().map(|pod| pod.priority - i64::from(i32::MIN) + 1).sum();
    let oldest = victims.iter().filter(|pod| Some(pod.priority) == highest).map(|pod| pod.created.clone()).min();
    (*violations, highest, total, victims.len(), Reverse(oldest))
}
