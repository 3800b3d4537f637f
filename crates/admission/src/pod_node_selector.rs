//! Keeps the pods of a namespace on the nodes that its annotation names.

use async_trait::async_trait;
use wherry_object::gofmt::{self, Quoted};
use wherry_object::{Map, Status, Value, names};
use wherry_registry::admission::{Attempt, Operation, Plugin};
use wherry_store::{Collection, Store};

use crate::namespace_lifecycle::find_namespace;

const ANNOTATION: &str = "scheduler.alpha.kubernetes.io/node-selector";

pub(crate) struct PodNodeSelector {
    namespaces: Collection,
}

impl PodNodeSelector {
    pub fn new(store: &Store) -> PodNodeSelector {
        PodNodeSelector { namespaces: store.collection("namespaces") }
    }

    /// The labels that the namespace requires, unless the pod asks for other values.
    fn required_labels(&self, attempt: &Attempt<'_>, pod: &Value) -> Result<Map, Status> {
        let namespace = find_namespace(&self.namespaces, attempt.call.namespace)?.tree();
        let required = parse_labels(namespace.metadata()["annotations"][ANNOTATION].text())?;
        if required.iter().any(|(key, value)| pod["spec"]["nodeSelector"].get(key).is_some_and(|own| own != value)) {
            let cause = "pod node label selector conflicts with its namespace node label selector";
            return Err(Status::forbidden(&attempt.call.resource.id, pod.name(), cause));
        }
        Ok(required)
    }
}

fn parse_labels(text: &str) -> Result<Map, Status> {
    let mut labels = Map::new();
    for pair in text.split(',').filter(|_| !text.is_empty()) {
        let parts = Vec::from_iter(pair.split('='));
        let [key, value] = parts[..] else {
            return Err(Status::unclassified(format_args!("invalid selector: {}", gofmt::slice(parts))));
        };
        let (key, value) = (key.trim(), value.trim());
        let faults = gofmt::join(names::qualified_name(key).into_iter().chain(names::label_value(value)), "; ");
        if !faults.is_empty() {
            return Err(Status::unclassified(format_args!("invalid selector: {}: {faults}", Quoted(pair))));
        }
        labels.insert(key, value);
    }
    Ok(labels)
}

#[async_trait]
impl Plugin for PodNodeSelector {
    fn mutates(&self, attempt: &Attempt<'_>) -> bool {
        attempt.operation == Operation::Create && attempt.is_for("", "pods")
    }

    fn validates(&self, attempt: &Attempt<'_>) -> bool {
        self.mutates(attempt)
    }

    async fn mutate(&self, attempt: &Attempt<'_>, pod: &mut Value) -> Result<(), Status> {
        for (key, value) in &self.required_labels(attempt, pod)? {
            pod.entry("spec").entry("nodeSelector").set(key.clone(), value);
        }
        Ok(())
    }

    async fn validate(&self, attempt: &Attempt<'_>, pod: &Value) -> Result<(), Status> {
        self.required_labels(attempt, pod).map(drop)
    }
}
