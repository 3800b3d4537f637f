//! Gives a pod the zone and the region of its node.

use async_trait::async_trait;
use wherry_object::{Status, Value};
use wherry_registry::admission::{Attempt, Operation, Plugin};
use wherry_store::{Collection, Store};

const LABELS: [&str; 2] = ["topology.kubernetes.io/zone", "topology.kubernetes.io/region"];

pub(crate) struct PodTopologyLabels {
    nodes: Collection,
}

impl PodTopologyLabels {
    pub fn new(store: &Store) -> PodTopologyLabels {
        PodTopologyLabels { nodes: store.collection("nodes") }
    }
}

#[async_trait]
impl Plugin for PodTopologyLabels {
    fn mutates(&self, attempt: &Attempt<'_>) -> bool {
        attempt.operation == Operation::Create
            && attempt.concerns("", "pods")
            && matches!(attempt.call.subresource_name(), "" | "binding")
    }

    /// A binding hands its labels on to the pod.
    async fn mutate(&self, _: &Attempt<'_>, object: &mut Value) -> Result<(), Status> {
        let name =
            if object["target"]["kind"] == "Node" { &object["target"]["name"] } else { &object["spec"]["nodeName"] };
        let Some(node) = name.as_str().and_then(|name| self.nodes.get("", name)) else { return Ok(()) };
        for key in LABELS {
            if let Some(value) = node.attributes().label(key) {
                object.entry("metadata").entry("labels").set(key, value);
            }
        }
        Ok(())
    }
}
