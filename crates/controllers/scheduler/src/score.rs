//! Which of the nodes that a pod fits is best, by upstream's weights.

use wherry_cluster::placement::untolerated;

use crate::fit::Fit;
use crate::layout::{Host, NodeInfo};
use crate::topology::crowding;

/// The skews that upstream's default constraints allow over nodes and zones, taken as one.
const USUAL_SKEW: i64 = 7;

/// Of equals, the first.
pub(crate) fn best<'a>(fit: &Fit<'_>, nodes: &[(&'a NodeInfo, &Host)]) -> Option<&'a NodeInfo> {
    let (request, pod) = (fit.request, &fit.request.info);
    let mut scores = Vec::from_iter(nodes.iter().map(|(node, host)| free_share(node, host, pod.weight())));
    let mut add = |weight: f64, scale: Scale, measure: &dyn Fn(&NodeInfo, &Host) -> Option<f64>| {
        let measures = Vec::from_iter(nodes.iter().map(|(node, host)| measure(node, host)));
        let least = measures.iter().flatten().copied().fold(f64::INFINITY, f64::min);
        let most = measures.iter().flatten().copied().fold(f64::NEG_INFINITY, f64::max);
        for (score, measure) in scores.iter_mut().zip(measures) {
            *score += weight * measure.map_or(0.0, |measure| scale.share(measure, least, most));
        }
    };
    if nodes.iter().any(|(node, _)| !node.taints.is_empty()) {
        add(-3.0, Scale::FromZero, &|node, _| {
            Some(untolerated(&node.taints, request.tolerations(), &["PreferNoSchedule"]).count() as f64)
        });
    }
    if !request.preferred_nodes.is_empty() {
        add(2.0, Scale::FromZero, &|node, _| {
            let matching = request.preferred_nodes.iter().filter(|(term, _)| term.matches(&node.name, &node.labels));
            Some(matching.map(|(_, weight)| *weight as f64).sum())
        });
    }
    if fit.topology.has_preferences() {
        add(2.0, Scale::FromLeast, &|node, _| Some(fit.topology.attraction(node) as f64));
    }
    if !request.pod().spec().topology_spread_constraints().is_empty() {
        add(2.0, Scale::Inverse, &|node, _| fit.topology.crowding(node));
    } else if !pod.owner.is_empty() {
        add(2.0, Scale::Inverse, &|_, host| {
            Some(crowding(host.by_owner.get(&pod.owner).copied().unwrap_or(0), nodes.len(), USUAL_SKEW))
        });
    }
    nodes.iter().zip(scores).min_by(|(_, one), (_, other)| other.total_cmp(one)).map(|((node, _), _)| *node)
}

/// How a measure becomes a share from 0 to 1.
#[derive(Clone, Copy)]
enum Scale {
    FromZero,
    FromLeast,
    Inverse,
}

impl Scale {
    fn share(self, measure: f64, least: f64, most: f64) -> f64 {
        let ratio = |part: f64, whole: f64| if whole > 0.0 { part / whole } else { 0.0 };
        match self {
            Scale::FromZero => ratio(measure, most),
            Scale::FromLeast => ratio(measure - least, most - least),
            Scale::Inverse => 1.0 - ratio(measure - least, most),
        }
    }
}

/// How much of the node's CPU and memory the pod would leave.
fn free_share(node: &NodeInfo, host: &Host, [cpu, memory]: [i128; 2]) -> f64 {
    let free = |used: i128, total: i128| (1.0 - used as i64 as f64 / total.max(1) as i64 as f64).max(0.0);
    let [used_cpu, used_memory] = host.usage.weight;
    (free(used_cpu + cpu, node.allocatable.milli_cpu) + free(used_memory + memory, node.allocatable.memory)) / 2.0
}
