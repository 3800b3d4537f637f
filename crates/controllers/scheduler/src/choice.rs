//! One attempt to find a pod a node.

use std::ops::Bound::{Excluded, Unbounded};
use std::sync::Arc;

use wherry_cluster::Cluster;
use wherry_object::Str;
use wherry_volumes::Pool;

use crate::fit::{Fit, Reasons, unavailable};
use crate::layout::{Host, Layout, NodeInfo};
use crate::pod::{PodInfo, Request};
use crate::storage::Storage;
use crate::{preemption, score};

/// A pod without preferences gets the best of the next so many nodes that it fits.
const SAMPLE: usize = 100;

pub(crate) enum Choice {
    Node(Str),
    Nowhere { message: String, nominated: Option<Str>, victims: Vec<Arc<PodInfo>> },
}

pub(crate) struct Chooser<'a> {
    pub layout: &'a Layout,
    pub cluster: &'a dyn Cluster,
    pub pool: &'a Pool,
    /// The node that was looked at last.
    pub cursor: &'a mut Str,
}

type Nodes<'a> = Vec<(&'a NodeInfo, &'a Host)>;

fn nowhere(message: String) -> Choice {
    Choice::Nowhere { message, nominated: None, victims: Vec::new() }
}

impl<'a> Chooser<'a> {
    pub fn choose(mut self, request: &'a Request) -> Choice {
        let layout = self.layout;
        if layout.node_count == 0 {
            return nowhere("no nodes available to schedule pods".into());
        }
        if !request.pod().spec().resource_claims().is_empty() {
            return nowhere(unavailable(layout.node_count, "resource claims are not simulated"));
        }
        let named = request.nodes.named_nodes();
        let storage = match &named {
            Some(names) if names.is_empty() => Err("pod affinity terms conflict".into()),
            _ => Storage::of(request.pod(), self.cluster, self.pool),
        };
        let fit = match storage {
            Ok(storage) => Fit::new(request, layout, storage),
            // Upstream ends these messages so.
            Err(cause) => return nowhere(unavailable(layout.node_count, &cause) + " not found"),
        };
        let named = named.map(|names| Nodes::from_iter(names.into_iter().filter_map(|name| layout.node(name))));
        if let Some(node) = self.best(&fit, named.as_ref()) {
            return Choice::Node(node.name.clone());
        }
        let (mut reasons, mut hopeful) = (Reasons::default(), Nodes::new());
        let tried = named.unwrap_or_else(|| layout.nodes().collect());
        reasons.add("node(s) didn't satisfy plugin(s) [NodeAffinity]", layout.node_count - tried.len());
        for (node, host) in tried {
            let usage = fit.usage(host);
            if fit.check(node, &usage).is_err_and(|obstacle| fit.explain(obstacle, node, &usage, &mut reasons)) {
                hopeful.push((node, host));
            }
        }
        self.preempt(fit, reasons.message(layout.node_count), &hopeful)
    }

    fn best(&mut self, fit: &Fit<'a>, named: Option<&Nodes<'a>>) -> Option<&'a NodeInfo> {
        let layout = self.layout;
        let fits = |(node, host): &(&NodeInfo, &Host)| fit.check(node, &fit.usage(host)).is_ok();
        let nominated = layout.nomination(&fit.request.info.key).and_then(|name| layout.node(name));
        if let Some((node, _)) = nominated.filter(fits) {
            return Some(node);
        }
        if let Some(named) = named {
            return score::best(fit, &Nodes::from_iter(named.iter().copied().filter(fits)));
        }
        let is_choosy = !fit.request.preferred_nodes.is_empty() || fit.topology.has_preferences();
        let later = layout.hosts.range::<Str, _>((Excluded(&*self.cursor), Unbounded));
        let hosts = later.chain(layout.hosts.range::<Str, _>(..=&*self.cursor));
        let feasible = hosts.filter_map(|(_, host)| host.with_node()).filter(fits);
        let feasible = Nodes::from_iter(feasible.take(if is_choosy { usize::MAX } else { SAMPLE }));
        *self.cursor = feasible.last()?.0.name.clone();
        score::best(fit, &feasible)
    }

    fn preempt(&self, mut fit: Fit<'a>, message: String, hopeful: &[(&'a NodeInfo, &'a Host)]) -> Choice {
        let (request, pod) = (fit.request, &fit.request.info);
        let refusal = |cause: &str| format!("{message} no new claims to deallocate, preemption: {cause}");
        if request.pod().spec().preemption_policy() == "Never" {
            return nowhere(refusal("not eligible due to preemptionPolicy=Never."));
        }
        let nominated = self.layout.nomination(&pod.key);
        let is_leaving = |other: &Arc<PodInfo>| other.is_preempted && other.priority < pod.priority;
        if hopeful.iter().any(|(node, host)| Some(&node.name) == nominated && host.pods.values().any(is_leaving)) {
            let message = refusal("not eligible due to a terminating pod on the nominated node.");
            return Choice::Nowhere { message, nominated: nominated.cloned(), victims: Vec::new() };
        }
        match preemption::plan(&mut fit, hopeful, self.layout, self.cluster) {
            Ok(plan) => Choice::Nowhere { message, nominated: Some(plan.node), victims: plan.victims },
            Err(cause) => nowhere(refusal(&cause)),
        }
    }
}
