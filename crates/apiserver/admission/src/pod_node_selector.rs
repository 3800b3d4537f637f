//! Keeps the pods of a namespace on the nodes that its annotation names.

use std::collections::BTreeMap;

use async_trait::async_trait;
use serde::Deserialize;
use wherry_config::Problem;
use wherry_object::gofmt::{self, Quoted};
use wherry_object::{Map, Status, Value, names};
use wherry_registry::admission::{Attempt, Operation, Plugin};
use wherry_store::Collection;

use crate::Setup;
use crate::namespace_lifecycle::find_namespace;

const ANNOTATION: &str = "scheduler.alpha.kubernetes.io/node-selector";

pub(crate) struct PodNodeSelector {
    namespaces: Collection,
    /// By namespace, the only labels that its pods may select. Also the default, under its own key.
    configured: BTreeMap<String, Map>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
struct Configuration {
    pod_node_selector_plugin_config: BTreeMap<String, String>,
}

impl PodNodeSelector {
    pub fn new(setup: &Setup, configuration: Option<&Value>) -> Result<PodNodeSelector, Problem> {
        let read: Configuration = configuration.map_or(Ok(Configuration::default()), wherry_config::fields)?;
        let parse = |(name, selector): (String, String)| match parse_labels(&selector) {
            Ok(labels) => Ok((name, labels)),
            Err(cause) => Err(Problem::at(format_args!("podNodeSelectorPluginConfig.{name}"), cause)),
        };
        let configured = read.pod_node_selector_plugin_config.into_iter().map(parse).collect::<Result<_, _>>()?;
        Ok(PodNodeSelector { namespaces: setup.store.collection("namespaces"), configured })
    }

    /// The labels that the namespace requires, unless the pod asks for other values.
    fn required_labels(&self, attempt: &Attempt<'_>, pod: &Value) -> Result<Map, Status> {
        let namespace = find_namespace(&self.namespaces, attempt.call.namespace)?.tree();
        let required = match namespace.annotations().get(ANNOTATION) {
            Some(selector) => parse_labels(selector.text())?,
            None => self.configured.get("clusterDefaultNodeSelector").cloned().unwrap_or_default(),
        };
        if required.iter().any(|(key, value)| pod["spec"]["nodeSelector"].get(key).is_some_and(|own| own != value)) {
            let cause = "pod node label selector conflicts with its namespace node label selector";
            return Err(Status::forbidden(&attempt.call.resource.id, pod.name(), cause));
        }
        Ok(required)
    }
}

/// Reads `key=value,key=value`.
pub fn parse_labels(text: &str) -> Result<Map, Status> {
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
        self.validate(attempt, pod).await
    }

    async fn validate(&self, attempt: &Attempt<'_>, pod: &Value) -> Result<(), Status> {
        self.required_labels(attempt, pod)?;
        let allowed = self.configured.get(attempt.call.namespace).filter(|allowed| !allowed.is_empty());
        let own = pod["spec"]["nodeSelector"].entries();
        if allowed.is_some_and(|allowed| own.iter().any(|(key, value)| allowed.get(key) != Some(value))) {
            let cause = "pod node label selector labels conflict with its namespace whitelist";
            return Err(Status::forbidden(&attempt.call.resource.id, pod.name(), cause));
        }
        Ok(())
    }
}
