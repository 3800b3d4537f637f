//! Whether a pod fits a node, and the message for one that fits none.

use std::borrow::Cow;
use std::collections::BTreeMap;

use wherry_cluster::placement::{repels, tolerates};
use wherry_object::{Value, value};

use crate::layout::{Host, Layout, NodeInfo};
use crate::pod::{PodInfo, Request};
use crate::resources::Usage;
use crate::storage::Storage;
use crate::topology::Topology;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Obstacle {
    Cordon,
    Taint,
    NodeAffinity,
    Ports,
    Resources,
    ExclusiveClaim,
    MissingVolume,
    VolumeAffinity,
    NoVolume,
    VolumeZone,
    SpreadLabel,
    Spread,
    PodAffinity,
    PodAntiAffinity,
    OthersAntiAffinity,
}

impl Obstacle {
    fn reason(self) -> &'static str {
        match self {
            Obstacle::Cordon => "node(s) were unschedulable",
            Obstacle::Taint => "node(s) had untolerated taint(s)",
            Obstacle::NodeAffinity => "node(s) didn't match Pod's node affinity/selector",
            Obstacle::Ports => "node(s) didn't have free ports for the requested pod ports",
            Obstacle::Resources => "Too many pods",
            Obstacle::ExclusiveClaim => {
                "node(s) unavailable due to PersistentVolumeClaim with ReadWriteOncePod access mode already in-use by another pod"
            }
            Obstacle::MissingVolume => "node(s) unavailable due to one or more pvc(s) bound to non-existent pv(s)",
            Obstacle::VolumeAffinity => "node(s) didn't match PersistentVolume's node affinity",
            Obstacle::NoVolume => "node(s) didn't find available persistent volumes to bind",
            Obstacle::VolumeZone => "node(s) had no available volume zone",
            Obstacle::SpreadLabel => "node(s) didn't match pod topology spread constraints (missing required label)",
            Obstacle::Spread => "node(s) didn't match pod topology spread constraints",
            Obstacle::PodAffinity => "node(s) didn't match pod affinity rules",
            Obstacle::PodAntiAffinity => "node(s) didn't match pod anti-affinity rules",
            Obstacle::OthersAntiAffinity => "node(s) didn't satisfy existing pods anti-affinity rules",
        }
    }
}

pub(crate) struct Fit<'a> {
    pub request: &'a Request,
    pub topology: Topology<'a>,
    tolerations: &'a [Value],
    storage: Storage,
    /// How many other pods use a claim that this one needs for itself.
    rivals: i64,
}

impl<'a> Fit<'a> {
    pub fn new(request: &'a Request, layout: &'a Layout, storage: Storage) -> Fit<'a> {
        let rivals = storage.exclusive.iter().filter_map(|claim| layout.claims.get(claim)).sum();
        Fit { request, topology: Topology::new(request, layout), tolerations: request.tolerations(), storage, rivals }
    }

    /// What is taken of the node, with the room that is kept for nominated pods which are at least as important.
    pub fn usage<'h>(&self, host: &'h Host) -> Cow<'h, Usage> {
        let pod = &self.request.info;
        let mut usage = Cow::Borrowed(&host.usage);
        for nominee in host.nominees.values().filter(|other| other.priority >= pod.priority && other.key != pod.key) {
            usage.to_mut().add(nominee, 1);
        }
        usage
    }

    /// Supposes that another pod has come to the node, with a `sign` of 1, or has left it.
    pub fn suppose(&mut self, other: &'a PodInfo, node: &'a NodeInfo, usage: &mut Usage, sign: i64) {
        usage.add(other, sign);
        self.topology.suppose(other, node, sign);
        let claims = self.storage.exclusive.iter().filter(|claim| claim.namespace == other.key.namespace);
        self.rivals +=
            sign * claims.map(|it| other.claims.iter().filter(|own| **own == it.name).count() as i64).sum::<i64>();
    }

    /// The first obstacle, in upstream's order.
    pub fn check(&self, node: &NodeInfo, usage: &Usage) -> Result<(), Obstacle> {
        let pod = &self.request.info;
        let cordon = || value!({"key": "node.kubernetes.io/unschedulable", "effect": "NoSchedule"});
        if node.is_unschedulable && !self.tolerations.iter().any(|toleration| tolerates(toleration, &cordon())) {
            Err(Obstacle::Cordon)
        } else if repels(&node.taints, self.tolerations) {
            Err(Obstacle::Taint)
        } else if !self.request.nodes.matches(&node.name, &node.labels) {
            Err(Obstacle::NodeAffinity)
        } else if pod.ports.iter().any(|port| usage.has_taken(port)) {
            Err(Obstacle::Ports)
        } else if pod.requests.lacking(&usage.requested, &node.allocatable).next().is_some() {
            Err(Obstacle::Resources)
        } else if self.rivals > 0 {
            Err(Obstacle::ExclusiveClaim)
        } else {
            self.storage.check(&node.name, &node.labels)?;
            self.topology.check(node)
        }
    }

    /// Counts the obstacle's reasons, and returns whether the removal of pods could remove it.
    pub fn explain(&self, obstacle: Obstacle, node: &NodeInfo, usage: &Usage, reasons: &mut Reasons<'a>) -> bool {
        use Obstacle::*;
        if obstacle != Resources {
            reasons.add(obstacle.reason(), 1);
            return matches!(obstacle, Ports | ExclusiveClaim | Spread | PodAntiAffinity | OthersAntiAffinity);
        }
        let mut is_curable = true;
        for lack in self.request.info.requests.lacking(&usage.requested, &node.allocatable) {
            if lack.name == "pods" {
                reasons.add(obstacle.reason(), 1);
            } else {
                reasons.add(format!("Insufficient {}", lack.name), 1);
                is_curable &= !lack.exceeds_node;
            }
        }
        is_curable
    }
}

/// For how many nodes each reason holds.
#[derive(Default)]
pub(crate) struct Reasons<'a>(BTreeMap<Cow<'a, str>, usize>);

impl<'a> Reasons<'a> {
    pub fn add(&mut self, reason: impl Into<Cow<'a, str>>, nodes: usize) {
        if nodes > 0 {
            *self.0.entry(reason.into()).or_default() += nodes;
        }
    }

    pub fn message(&self, all_nodes: usize) -> String {
        let mut counted = Vec::from_iter(self.0.iter().map(|(reason, nodes)| format!("{nodes} {reason}")));
        counted.sort_unstable();
        unavailable(all_nodes, &counted.join(", "))
    }
}

pub(crate) fn unavailable(all_nodes: usize, cause: &str) -> String {
    format!("0/{all_nodes} nodes are available: {cause}.")
}
