//! Gives pods the default tolerations of their namespace, and refuses those that it does not list as allowed.

use async_trait::async_trait;
use wherry_object::{Status, Value, json, value};
use wherry_registry::admission::{Attempt, Operation, Plugin};
use wherry_schema::Numbers;
use wherry_store::{Collection, Store};
use wherry_views::View;
use wherry_views::core_v1::{Pod, Toleration};

use crate::namespace_lifecycle::find_namespace;
use crate::tolerations::{covers, without_redundant};

const DEFAULTS: &str = "scheduler.alpha.kubernetes.io/defaultTolerations";
const ALLOWED: &str = "scheduler.alpha.kubernetes.io/tolerationsWhitelist";

pub(crate) struct PodTolerationRestriction {
    namespaces: Collection,
}

impl PodTolerationRestriction {
    pub fn new(store: &Store) -> PodTolerationRestriction {
        PodTolerationRestriction { namespaces: store.collection("namespaces") }
    }

    fn listed_in(&self, annotation: &str, attempt: &Attempt<'_>) -> Result<Vec<Value>, Status> {
        let namespace = find_namespace(&self.namespaces, attempt.call.namespace)?.tree();
        parse_tolerations(namespace.metadata()["annotations"][annotation].text())
            .map_err(|cause| Status::unclassified(format_args!("the namespace's annotation {annotation}: {cause}")))
    }
}

fn parse_tolerations(text: &str) -> Result<Vec<Value>, String> {
    if matches!(text, "" | "null") {
        return Ok(Vec::new());
    }
    let parsed = json::parse(text.as_bytes()).map_err(|error| error.to_string())?;
    let mut tolerations = parsed.as_list().ok_or("it is not a list")?.to_vec();
    for toleration in &mut tolerations {
        wherry_schema::normalize(Toleration::schema(), toleration, Numbers::Exact).map_err(|it| it.to_string())?;
    }
    Ok(tolerations)
}

fn is_best_effort(pod: &Value) -> bool {
    let spec = &pod["spec"];
    let holders = spec["containers"].items().iter().chain(spec["initContainers"].items()).chain([spec]);
    let mut amounts = holders.flat_map(|it| [&it["resources"]["requests"], &it["resources"]["limits"]]);
    amounts.all(|amounts| ["cpu", "memory"].iter().all(|name| matches!(amounts[*name].text(), "" | "0")))
}

#[async_trait]
impl Plugin for PodTolerationRestriction {
    fn mutates(&self, attempt: &Attempt<'_>) -> bool {
        attempt.writes("", "pods")
    }

    fn validates(&self, attempt: &Attempt<'_>) -> bool {
        self.mutates(attempt)
    }

    async fn mutate(&self, attempt: &Attempt<'_>, pod: &mut Value) -> Result<(), Status> {
        let is_new = attempt.operation == Operation::Create;
        let mut added = if is_new { self.listed_in(DEFAULTS, attempt)? } else { Vec::new() };
        if !is_best_effort(pod) {
            added.push(
                value!({"key": "node.kubernetes.io/memory-pressure", "operator": "Exists", "effect": "NoSchedule"}),
            );
        }
        if !added.is_empty() {
            let all = without_redundant(
                pod["spec"]["tolerations"].items().iter().chain(&added).map(Toleration::of).collect(),
            );
            pod.entry("spec").set("tolerations", all);
        }
        self.validate(attempt, pod).await
    }

    async fn validate(&self, attempt: &Attempt<'_>, pod: &Value) -> Result<(), Status> {
        let allowed = self.listed_in(ALLOWED, attempt)?;
        let is_allowed = |own| allowed.iter().any(|wide| covers(Toleration::of(wide), own));
        if allowed.is_empty() || Pod::of(pod).spec().tolerations().iter().all(is_allowed) {
            return Ok(());
        }
        Err(Status::unclassified(
            "pod tolerations (possibly merged with namespace default tolerations) conflict with its namespace whitelist",
        ))
    }
}
