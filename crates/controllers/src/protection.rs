use async_trait::async_trait;
use wherry_object::{Status, Value};
use wherry_registry::{Client, Registry};
use wherry_store::Key;

use crate::queue::{Controller, Progress, Source};

/// Lets a deleted claim or volume go once nothing uses it.
pub(crate) struct Protection {
    name: &'static str,
    resource: &'static str,
    finalizer: &'static str,
    is_in_use: fn(&Registry, &Value) -> bool,
}

impl Protection {
    pub const CLAIMS: Protection = Protection {
        name: "pvc-protection-controller",
        resource: "persistentvolumeclaims",
        finalizer: "kubernetes.io/pvc-protection",
        is_in_use: is_mounted,
    };
    pub const VOLUMES: Protection = Protection {
        name: "pv-protection-controller",
        resource: "persistentvolumes",
        finalizer: "kubernetes.io/pv-protection",
        is_in_use: |_, volume| volume["status"]["phase"] == "Bound",
    };
}

/// Only a pod that has a node counts, since no pod is scheduled with a claim that is being deleted.
fn is_mounted(registry: &Registry, claim: &Value) -> bool {
    let pods = registry.store.collection("pods").snapshot();
    let scheduled = pods
        .range(Some(claim.namespace()), None)
        .filter(|pod| pod.field("spec.nodeName").is_some_and(|node| !node.is_empty()));
    scheduled.map(|pod| pod.parse()).any(|pod| {
        let names_claim = |volume: &Value| {
            let is_own = volume.get("ephemeral").is_some()
                && claim.name() == format!("{}-{}", pod.name(), volume["name"].text());
            is_own || volume["persistentVolumeClaim"]["claimName"] == claim.name()
        };
        pod["spec"]["volumes"].items().iter().any(names_claim)
    })
}

#[async_trait]
impl Controller for Protection {
    fn name(&self) -> &'static str {
        self.name
    }

    fn sources(&self) -> Vec<Source> {
        vec![(self.resource, |object| Some(object.key().clone()))]
    }

    async fn reconcile(&self, registry: &Registry, client: &Client<'_>, key: &Key) -> Result<Progress, Status> {
        let object =
            registry.store.collection(self.resource).get(&key.namespace, &key.name).map(|stored| stored.parse());
        let is_held =
            |object: &Value| object.is_deleting() && object.finalizers().iter().any(|it| *it == self.finalizer);
        let Some(mut object) = object.filter(is_held) else { return Ok(Progress::Done) };
        if (self.is_in_use)(registry, &object) {
            return Ok(Progress::Waiting);
        }
        let others: Value = object.finalizers().iter().filter(|finalizer| **finalizer != self.finalizer).collect();
        object.metadata_mut().insert("finalizers", others);
        client.update(("v1", self.resource), object).await.map(|_| Progress::Done)
    }
}
