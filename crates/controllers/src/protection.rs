use async_trait::async_trait;
use wherry_object::{Status, Str, Value, format_str};
use wherry_reconcile::{Controller, Progress, Queue, Sources};
use wherry_registry::{Client, Registry};
use wherry_store::{Event, EventKind, Key, Object};

use crate::{done, mentions, read, survey_with, without_finalizer};

/// Lets a deleted claim or volume go once nothing uses it.
pub(crate) struct Protection {
    name: &'static str,
    /// What is protected, then what uses it.
    sources: &'static [&'static str],
    finalizer: &'static str,
    is_in_use: fn(&Registry, &Value) -> bool,
}

impl Protection {
    pub const CLAIMS: Protection = Protection {
        name: "pvc-protection-controller",
        sources: &["persistentvolumeclaims", "pods"],
        finalizer: "kubernetes.io/pvc-protection",
        is_in_use: is_mounted,
    };
    pub const VOLUMES: Protection = Protection {
        name: "pv-protection-controller",
        sources: &["persistentvolumes"],
        finalizer: "kubernetes.io/pv-protection",
        is_in_use: |_, volume| volume["status"]["phase"] == "Bound",
    };
}

/// Only a pod that has a node counts, since no pod is scheduled with a claim that is being deleted.
fn claims_of(stored: &Object) -> Vec<Str> {
    let may_have_claims = || mentions(stored, "\"claimName\"") || mentions(stored, "\"ephemeral\"");
    if stored.field("spec.nodeName").is_none_or(str::is_empty) || !may_have_claims() {
        return Vec::new();
    }
    let pod = stored.parse();
    let claim = |volume: &Value| match volume.get("ephemeral") {
        Some(_) => Some(format_str!("{}-{}", pod.name(), volume["name"].text())),
        None => volume["persistentVolumeClaim"]["claimName"].as_str().map(Str::new),
    };
    pod["spec"]["volumes"].items().iter().filter_map(claim).collect()
}

fn is_mounted(registry: &Registry, claim: &Value) -> bool {
    let pods = registry.store.collection("pods").snapshot();
    pods.range(Some(claim.namespace()), None).any(|pod| claims_of(pod).iter().any(|name| name == claim.name()))
}

fn key_if_deleting(object: &Object) -> Option<Key> {
    mentions(object, "\"deletionTimestamp\"").then(|| object.key().clone())
}

#[async_trait]
impl Controller for Protection {
    type Key = Key;

    fn name(&self) -> &'static str {
        self.name
    }

    fn sources(&self) -> Sources {
        Sources::Named(self.sources)
    }

    fn survey(&self, registry: &Registry, queue: &Queue<Key>) {
        survey_with(registry, self.sources[0], queue, key_if_deleting);
    }

    fn react(&self, collection: &str, event: &Event, queue: &Queue<Key>) {
        if collection == self.sources[0] {
            queue.extend(key_if_deleting(&event.object));
        } else if event.kind == EventKind::Deleted {
            let namespace = &event.object.key().namespace;
            queue.extend(claims_of(&event.object).into_iter().map(|name| Key::new(namespace.clone(), name)));
        }
    }

    async fn reconcile(&self, client: &Client<'_>, key: &Key) -> Result<Progress, Status> {
        let is_released = |object: &Value| {
            object.is_deleting()
                && object.finalizers().iter().any(|it| *it == self.finalizer)
                && !(self.is_in_use)(client.registry(), object)
        };
        match read(client.registry(), self.sources[0], key).filter(is_released) {
            Some(object) => {
                done(client.update(("v1", self.sources[0]), without_finalizer(object, self.finalizer)).await)
            }
            None => Ok(Progress::Done),
        }
    }
}
