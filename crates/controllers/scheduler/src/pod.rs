//! What the scheduler keeps of a pod.

use std::sync::Arc;

use foldhash::HashMap;
use wherry_cache::Key;
use wherry_cluster::placement::{NodeAffinity, NodeTerm};
use wherry_object::selector::LabelSelector;
use wherry_object::{Map, Str, Value};
use wherry_views::View;
use wherry_views::core_v1::{Pod, PodAffinity, PodAffinityTerm};
use wherry_views::pod_totals::{Side, held};

use crate::resources::Resources;

pub(crate) const PREEMPTION: &str = "PreemptionByScheduler";

/// What matters of a pod to others.
#[derive(PartialEq)]
pub(crate) struct PodInfo {
    pub key: Key,
    pub uid: Str,
    pub labels: Map,
    /// The UID of its controller.
    pub owner: Str,
    pub priority: i64,
    pub created: Str,
    pub requests: Resources,
    pub ports: Vec<HostPort>,
    pub terms: Vec<Term>,
    pub claims: Vec<Str>,
    pub is_deleting: bool,
    pub is_preempted: bool,
}

#[derive(PartialEq)]
pub(crate) struct HostPort {
    pub protocol: Str,
    pub port: i64,
    /// Empty for all of the node's.
    pub address: Str,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct Term {
    pub pods: PodSelector,
    pub topology_key: Str,
    pub role: Role,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Role {
    Affinity,
    AntiAffinity,
    /// The weight is negative for anti-affinity.
    Preference(i64),
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct PodSelector {
    namespaces: Vec<Str>,
    namespace_labels: LabelSelector,
    labels: LabelSelector,
}

/// The labels of each namespace.
pub(crate) type Namespaces = HashMap<Str, Map>;

pub(crate) fn label_selector(selector: &Value) -> LabelSelector {
    LabelSelector::from_value(selector).unwrap_or_else(|_| LabelSelector::nothing())
}

impl PodSelector {
    pub fn within(namespace: &Str, labels: LabelSelector) -> PodSelector {
        PodSelector { namespaces: vec![namespace.clone()], namespace_labels: LabelSelector::nothing(), labels }
    }

    pub fn matches(&self, pod: &PodInfo, namespaces: &Namespaces) -> bool {
        let namespace = &pod.key.namespace;
        self.labels.matches(&pod.labels)
            && (self.namespaces.contains(namespace)
                || namespaces.get(namespace).is_some_and(|labels| self.namespace_labels.matches(labels)))
    }
}

impl Term {
    fn new(term: PodAffinityTerm<'_>, own_namespace: &str, role: Role) -> Term {
        let mut namespaces = Vec::from_iter(term.namespaces().texts().map(Str::new));
        if namespaces.is_empty() && !term.namespace_selector().is_set() {
            namespaces.push(own_namespace.into());
        }
        let pods = PodSelector {
            namespaces,
            namespace_labels: label_selector(term.namespace_selector().raw()),
            labels: label_selector(term.label_selector().raw()),
        };
        Term { pods, topology_key: term.topology_key().get().into(), role }
    }
}

fn terms(pod: Pod<'_>) -> Vec<Term> {
    let (affinity, namespace) = (pod.spec().affinity(), pod.raw().namespace());
    let sides: [(PodAffinity<'_>, _, _); 2] =
        [(affinity.pod_affinity(), Role::Affinity, 1), (affinity.pod_anti_affinity().cast(), Role::AntiAffinity, -1)];
    let mut terms = Vec::new();
    for (side, role, sign) in sides {
        for term in side.required_during_scheduling_ignored_during_execution().iter() {
            terms.push(Term::new(term, namespace, role));
        }
        for weighted in side.preferred_during_scheduling_ignored_during_execution().iter() {
            let role = Role::Preference(sign * weighted.weight().get());
            terms.push(Term::new(weighted.pod_affinity_term(), namespace, role));
        }
    }
    terms
}

fn host_ports(pod: Pod<'_>) -> Vec<HostPort> {
    let sidecars = pod.spec().init_containers().iter().filter(|container| container.restart_policy() == "Always");
    let ports = sidecars.chain(pod.spec().containers().iter()).flat_map(|container| container.ports().iter());
    let ports = ports.filter(|port| port.host_port().get() > 0).map(|port| HostPort {
        protocol: port.protocol().get().into(),
        port: port.host_port().get(),
        address: if port.host_ip() == "0.0.0.0" { Str::default() } else { port.host_ip().get().into() },
    });
    ports.collect()
}

impl PodInfo {
    pub fn new(object: &Value) -> PodInfo {
        let pod = Pod::of(object);
        let controller = pod.metadata().owner_references().iter().find(|owner| owner.controller().get());
        let mut conditions = pod.status().conditions().iter();
        PodInfo {
            key: Key::of(object),
            uid: object.uid().into(),
            labels: object.labels().clone(),
            owner: controller.map_or("", |owner| owner.uid().get()).into(),
            priority: pod.spec().priority().get(),
            created: pod.metadata().creation_timestamp().raw().text().into(),
            requests: Resources { pods: 1, ..held(pod, Side::Requests).into_iter().collect() },
            ports: host_ports(pod),
            terms: terms(pod),
            claims: pod.spec().volumes().iter().filter_map(|volume| wherry_volumes::claim_name(pod, volume)).collect(),
            is_deleting: object.is_deleting(),
            is_preempted: conditions.any(|condition| condition.reason() == PREEMPTION && condition.status() == "True"),
        }
    }

    /// Its CPU and memory for scoring, where a pod that asks for nothing still counts.
    pub fn weight(&self) -> [i128; 2] {
        let or = |requested, usual| if requested > 0 { requested } else { usual };
        [or(self.requests.milli_cpu, 100), or(self.requests.memory, 200 << 20)]
    }
}

/// A pod that has no node yet.
pub(crate) struct Request {
    pub info: Arc<PodInfo>,
    pub object: Value,
    pub nodes: NodeAffinity,
    pub preferred_nodes: Vec<(NodeTerm, i64)>,
}

impl Request {
    pub fn new(object: Value) -> Request {
        let spec = Pod::of(&object).spec();
        let preferences = spec.affinity().node_affinity().preferred_during_scheduling_ignored_during_execution();
        Request {
            info: Arc::new(PodInfo::new(&object)),
            nodes: NodeAffinity::of_pod(spec.raw()),
            preferred_nodes: preferences
                .iter()
                .map(|it| (NodeTerm::new(it.preference().raw()), it.weight().get()))
                .collect(),
            object,
        }
    }

    pub fn pod(&self) -> Pod<'_> {
        Pod::of(&self.object)
    }

    pub fn tolerations(&self) -> &[Value] {
        self.pod().spec().tolerations().raw().items()
    }
}
