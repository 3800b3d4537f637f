//! Whether a node has room for a pod that no scheduler has placed, or for one that is to grow.

use wherry_cache::Object;
use wherry_cluster::conditions::set_pod_condition;
use wherry_cluster::placement::{NodeAffinity, untolerated};
use wherry_object::time::SignedDuration;
use wherry_object::{Quantity, Str, Value, value};
use wherry_views::View;
use wherry_views::core_v1::{ContainerPort, Node, Pod};
use wherry_views::pod_totals::{Side, Totals, asked, held};

use super::container::Life;
use super::timing::Timing;
use crate::fleet::{Fleet, has_ended};

const RESIZE_PENDING: &str = "PodResizePending";
const RESIZE_RETRY: SignedDuration = SignedDuration::from_secs(1);

pub(super) struct Room<'a> {
    pub fleet: &'a Fleet,
    pub node: &'a Value,
    pub stored: &'a Object,
}

struct Shortage {
    resource: Str,
    /// In the resource's smallest unit.
    requested: i64,
    used: i64,
    capacity: i64,
}

impl std::fmt::Display for Shortage {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let Shortage { resource, requested, used, capacity } = self;
        write!(
            out,
            "Node didn't have enough resource: {resource}, requested: {requested}, used: {used}, capacity: {capacity}"
        )
    }
}

fn host_ports(pod: Pod<'_>) -> impl Iterator<Item = ContainerPort<'_>> {
    pod.spec().containers().iter().flat_map(|it| it.ports().iter()).filter(|port| port.host_port().get() > 0)
}

fn clash(one: ContainerPort<'_>, other: ContainerPort<'_>) -> bool {
    let addresses = [one.host_ip().get(), other.host_ip().get()];
    (one.host_port().get(), one.protocol().get()) == (other.host_port().get(), other.protocol().get())
        && (addresses[0] == addresses[1] || addresses.iter().any(|it| matches!(*it, "" | "0.0.0.0")))
}

impl Room<'_> {
    /// The pods that have started here or that came first, as far as the node can hold them.
    fn neighbours(&self) -> Vec<Value> {
        let pods = self.fleet.pods_on(self.node.name());
        let came_first = |pod: &Object| pod.revision() < self.stored.revision() || pod.mentions("\"startTime\"");
        let others = pods.range(None, None).filter(|pod| pod.key() != self.stored.key() && !has_ended(pod));
        let most = self.capacity("pods").value().try_into().unwrap_or(0);
        others.filter(|pod| came_first(pod)).take(most).map(|pod| pod.parse()).collect()
    }

    fn capacity(&self, resource: &str) -> Quantity {
        Node::of(self.node).status().allocatable().get(resource).map(|amount| amount.get()).unwrap_or_default()
    }

    fn shortage(&self, wanted: Totals, neighbours: &[Value]) -> Option<Shortage> {
        let held = Vec::from_iter(neighbours.iter().map(|pod| held(Pod::of(pod), Side::Requests)));
        wanted.into_iter().filter(|(_, amount)| !amount.is_zero()).find_map(|(resource, amount)| {
            let units = |amount: Quantity| if resource == "cpu" { amount.milli_value() } else { amount.value() };
            let used = match resource.as_str() {
                "pods" => neighbours.len() as i64,
                _ => units(held.iter().filter_map(|totals| totals.get(&resource)).copied().sum()),
            };
            let (requested, capacity) = (units(amount), units(self.capacity(&resource)));
            (requested > capacity.saturating_sub(used)).then_some(Shortage { resource, requested, used, capacity })
        })
    }

    /// The reason and the message, if the node cannot take the pod.
    pub fn rejection(&self, pod: Pod<'_>) -> Option<(String, String)> {
        let neighbours = self.neighbours();
        let mut wanted = held(pod, Side::Requests);
        wanted.insert("pods".into(), 1.into());
        if let Some(shortage) = self.shortage(wanted, &neighbours) {
            return Some((format!("OutOf{}", shortage.resource), shortage.to_string()));
        }
        let taken = || neighbours.iter().flat_map(|other| host_ports(Pod::of(other)));
        let (taints, tolerations) = (self.node["spec"]["taints"].items(), pod.spec().tolerations().raw().items());
        let (reason, cause) = if !NodeAffinity::of_pod(pod.spec().raw()).matches(self.node.name(), self.node.labels()) {
            ("NodeAffinity", "node(s) didn't match Pod's node affinity/selector")
        } else if host_ports(pod).any(|port| taken().any(|other| clash(port, other))) {
            ("NodePorts", "node(s) didn't have free ports for the requested pod ports")
        } else if untolerated(taints, tolerations, &["NoExecute"]).next().is_some() {
            ("TaintToleration", "node(s) had taints that the pod didn't tolerate")
        } else {
            return None;
        };
        Some((reason.into(), format!("Predicate {reason} failed: {cause}")))
    }

    /// Gives the containers the resources that their spec has now, if there is room.
    pub fn resize(&self, pod: Pod<'_>, lives: &mut [Life<'_>], next: &mut Value, timing: &mut Timing) {
        let is_pending = lives.iter().any(|life| changed_resources(life).next().is_some());
        if let Some(shortage) =
            is_pending.then(|| self.shortage(asked(pod.spec(), Side::Requests), &self.neighbours())).flatten()
        {
            let reason = if shortage.requested > shortage.capacity { "Infeasible" } else { "Deferred" };
            if reason == "Deferred" {
                timing.is_due(timing.now.checked_add(RESIZE_RETRY).unwrap_or(timing.now));
            }
            let condition =
                value!({"type": RESIZE_PENDING, "status": "True", "reason": reason, "message": shortage.to_string()});
            return set_pod_condition(next, condition, timing.now);
        }
        if let Some(conditions) = next.entry("status").get_mut("conditions").and_then(Value::as_list_mut) {
            conditions.retain(|condition| condition["type"] != RESIZE_PENDING);
        }
        for life in lives.iter_mut().filter(|life| changed_resources(life).next().is_some()) {
            let mut restarting =
                life.spec.resize_policy().iter().filter(|it| it.restart_policy() == "RestartContainer");
            if restarting.any(|it| changed_resources(life).any(|name| it.resource_name() == name)) && life.is_running()
            {
                life.replace(timing);
            }
            life.take_resources();
        }
    }
}

fn changed_resources(life: &Life<'_>) -> impl Iterator<Item = &'static str> {
    let (wanted, taken) = (life.spec.resources().raw(), &life.status["resources"]);
    let differs =
        move |name: &&str| ["limits", "requests"].iter().any(|side| wanted[*side][*name] != taken[*side][*name]);
    ["cpu", "memory"].into_iter().filter(move |name| !taken.is_null() && differs(name))
}
