//! What the controllers know of a pod without decoding it again.

use std::cmp::Reverse;
use std::sync::Arc;

use wherry_object::time::Timestamp;
use wherry_object::{Str, Value};
use wherry_views::View;
use wherry_views::core_v1::{self, ContainerStatus, PodSpec};

use crate::index::{Dependent, Facts};
use crate::job::{COMPLETION_INDEX, TRACKING_FINALIZER};
use crate::pass::{Pass, seconds_after};

const DELETION_COST: &str = "controller.kubernetes.io/pod-deletion-cost";

pub(crate) type Pod = Arc<Dependent<PodFacts>>;

/// Those that have not ended are in the order in which they are given up.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Phase {
    Pending,
    Unknown,
    Running,
    Succeeded,
    Failed,
}

pub(crate) struct PodFacts {
    pub node: Str,
    /// Its node, or the one that a DaemonSet has made it for.
    pub intended_node: Str,
    pub phase: Phase,
    pub ready_since: Option<Timestamp>,
    /// When someone other than its kubelet marked it for a disruption.
    pub targeted_since: Option<Timestamp>,
    pub deletion_cost: i32,
    /// The most of any container, and of any sidecar.
    pub most_restarts: (i64, i64),
    pub all_restarts: i64,
    /// Whether it has a Job's finalizer.
    pub is_tracked: bool,
    pub completion_index: Option<i64>,
}

impl Facts for PodFacts {
    fn read(object: Value) -> PodFacts {
        let pod = core_v1::Pod::of(&object);
        let status = pod.status();
        let annotation = |key| object.annotations().get(key).map_or("", Value::text);
        let holding = |type_| status.conditions().iter().find(|it| it.type_() == type_ && it.status() == "True");
        let targeted = holding("DisruptionTarget").filter(|it| it.reason() != "TerminationByKubelet");
        let restarts = |container: ContainerStatus<'_>| container.restart_count().get();
        let containers = status.container_statuses().iter();
        PodFacts {
            node: pod.spec().node_name().get().into(),
            intended_node: intended_node(pod.spec()).into(),
            phase: match status.phase().get() {
                "Running" => Phase::Running,
                "Succeeded" => Phase::Succeeded,
                "Failed" => Phase::Failed,
                "Unknown" => Phase::Unknown,
                _ => Phase::Pending,
            },
            targeted_since: targeted.map(|condition| condition.last_transition_time().opt().unwrap_or_default()),
            ready_since: holding("Ready")
                .map(|condition| condition.last_transition_time().opt().unwrap_or(Timestamp::MAX)),
            deletion_cost: annotation(DELETION_COST).parse().unwrap_or(0),
            most_restarts: (
                containers.clone().map(restarts).max().unwrap_or(0),
                sidecar_statuses(pod).map(restarts).max().unwrap_or(0),
            ),
            all_restarts: containers.chain(status.init_container_statuses().iter()).map(restarts).sum(),
            is_tracked: pod.metadata().finalizers().contains(TRACKING_FINALIZER),
            completion_index: annotation(COMPLETION_INDEX).parse().ok().filter(|index| *index >= 0),
        }
    }

    /// These two kinds have to delete a pod that has ended before they can replace it.
    fn is_spent(&self, controller_kind: &str) -> bool {
        self.has_ended() && !self.is_tracked && !matches!(controller_kind, "StatefulSet" | "DaemonSet")
    }

    fn is_waiting(&self) -> bool {
        self.node.is_empty() && !self.has_ended()
    }
}

fn intended_node(spec: PodSpec<'_>) -> &str {
    if !spec.node_name().is_empty() {
        return spec.node_name().get();
    }
    let required = spec.affinity().node_affinity().required_during_scheduling_ignored_during_execution();
    let mut fields = required.node_selector_terms().iter().flat_map(|term| term.match_fields().iter());
    fields.find(|field| field.operator() == "In").map_or("", |field| field.values().item(0).get())
}

pub(crate) fn sidecar_statuses(pod: core_v1::Pod<'_>) -> impl Iterator<Item = ContainerStatus<'_>> {
    let sidecars = pod.spec().init_containers().iter().filter(|container| container.restart_policy() == "Always");
    let names = foldhash::HashSet::from_iter(sidecars.map(|container| container.name().get()));
    pod.status().init_container_statuses().iter().filter(move |status| names.contains(status.name().get()))
}

impl PodFacts {
    pub fn has_ended(&self) -> bool {
        matches!(self.phase, Phase::Succeeded | Phase::Failed)
    }

    pub fn is_ready(&self) -> bool {
        self.ready_since.is_some()
    }

    /// If it only has to stay ready for longer, the pass is repeated then.
    pub fn is_available(&self, min_ready_seconds: i64, pass: &Pass<'_>) -> bool {
        let is_due = |since| min_ready_seconds == 0 || pass.has_come(seconds_after(since, min_ready_seconds));
        self.ready_since.is_some_and(is_due)
    }
}

impl Dependent<PodFacts> {
    pub fn name(&self) -> &Str {
        &self.key().name
    }

    pub fn is_active(&self) -> bool {
        !self.has_ended() && !self.is_deleting
    }

    pub fn is_terminating(&self) -> bool {
        !self.has_ended() && self.is_deleting
    }

    /// How far it has come. The least advanced pod is deleted first.
    pub fn progress(&self) -> impl Ord + use<> {
        (!self.node.is_empty(), self.phase, self.is_ready())
    }

    /// Among equally advanced pods, the one that has been ready for the shortest time goes first.
    pub fn seniority(&self) -> impl Ord + use<> {
        (Reverse(self.ready_since), Reverse(self.most_restarts), Reverse(self.created))
    }
}
