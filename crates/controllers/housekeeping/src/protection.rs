use async_trait::async_trait;
use wherry_object::{Status, Str, Value, format_str};
use wherry_reconcile::{Controller, Progress, Queue, Sources};
use wherry_registry::{Client, Registry};
use wherry_store::{Event, EventKind, Key, Object};

use crate::{done, mentions, read, survey_with, without_finalizer};

/// Lets a deleted claim, volume or attributes class go once nothing uses it.
pub(crate) struct Protection {
    name: &'static str,
    path: (&'static str, &'static str),
    /// The collection of what is protected, then those of what uses it.
    sources: &'static [&'static str],
    finalizer: &'static str,
    is_in_use: fn(&Registry, &Value) -> bool,
    /// What a user may have let go of with this change.
    released_by: fn(&Event) -> Vec<Key>,
}

impl Protection {
    pub const CLAIMS: Protection = Protection {
        name: "pvc-protection-controller",
        path: ("v1", "persistentvolumeclaims"),
        sources: &["persistentvolumeclaims", "pods"],
        finalizer: "kubernetes.io/pvc-protection",
        is_in_use: is_mounted,
        released_by: |Event { kind, object: pod, .. }| {
            let claims = if *kind == EventKind::Deleted { claims_of(pod) } else { Vec::new() };
            claims.into_iter().map(|name| Key::new(pod.key().namespace.clone(), name)).collect()
        },
    };
    pub const VOLUMES: Protection = Protection {
        name: "pv-protection-controller",
        path: ("v1", "persistentvolumes"),
        sources: &["persistentvolumes"],
        finalizer: "kubernetes.io/pv-protection",
        is_in_use: |_, volume| volume["status"]["phase"] == "Bound",
        released_by: |_| Vec::new(),
    };
    pub const ATTRIBUTES_CLASSES: Protection = Protection {
        name: "vac-protection-controller",
        path: ("storage.k8s.io/v1", "volumeattributesclasses"),
        sources: &["volumeattributesclasses.storage.k8s.io", "persistentvolumeclaims", "persistentvolumes"],
        finalizer: "kubernetes.io/vac-protection",
        is_in_use: is_named_by_storage,
        released_by: |event| event.previous.iter().flat_map(|it| classes_of(it)).map(|it| Key::new("", it)).collect(),
    };
}

/// The attributes classes that a claim or a volume asks for, has, or is changing to.
fn classes_of(stored: &Object) -> Vec<Str> {
    if !mentions(stored, "AttributesClassName\"") {
        return Vec::new();
    }
    let user = stored.parse();
    let classes = [
        &user["spec"]["volumeAttributesClassName"],
        &user["status"]["currentVolumeAttributesClassName"],
        &user["status"]["modifyVolumeStatus"]["targetVolumeAttributesClassName"],
    ];
    classes.into_iter().filter_map(Value::as_str).map(Str::new).collect()
}

fn is_named_by_storage(registry: &Registry, class: &Value) -> bool {
    ["persistentvolumeclaims", "persistentvolumes"].into_iter().any(|collection| {
        let users = registry.store.collection(collection).snapshot();
        users.range(None, None).any(|user| classes_of(user).iter().any(|name| name == class.name()))
    })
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
    let (pods, quoted) = (registry.store.collection("pods").snapshot(), format!("\"{}\"", claim.name()));
    // The claim of an ephemeral volume is named after its pod.
    let may_mount = |pod: &Object| claim.name().starts_with(&*pod.key().name) || mentions(pod, &quoted);
    pods.range(Some(claim.namespace()), None).any(|pod| may_mount(pod) && claims_of(pod).contains(&claim.name().into()))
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

    fn namespace(key: &Key) -> &str {
        &key.namespace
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
        } else {
            queue.extend((self.released_by)(event));
        }
    }

    async fn reconcile(&self, client: &Client<'_>, key: &Key) -> Result<Progress, Status> {
        let is_released = |object: &Value| {
            object.is_deleting()
                && object.finalizers().iter().any(|it| *it == self.finalizer)
                && !(self.is_in_use)(client.registry(), object)
        };
        match read(client.registry(), self.sources[0], key).filter(is_released) {
            Some(object) => done(client.update(self.path, without_finalizer(object, self.finalizer)).await),
            None => Ok(Progress::Done),
        }
    }
}
