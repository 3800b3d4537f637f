use async_trait::async_trait;
use wherry_cache::{Event, EventKind, Key, Object};
use wherry_cluster::owners::awaits;
use wherry_cluster::resources::{PERSISTENT_VOLUME_CLAIMS, PERSISTENT_VOLUMES, PODS, VOLUME_ATTRIBUTES_CLASSES};
use wherry_cluster::{ApiResource, Client, Cluster, Controller, Progress, Queue, Sources};
use wherry_object::{Status, Str, Value, format_str};

use crate::{done, survey_with, without_finalizer};

/// Lets a deleted claim, volume or attributes class go once nothing uses it.
pub(crate) struct Protection {
    name: &'static str,
    protected: &'static ApiResource,
    users: &'static [&'static ApiResource],
    finalizer: &'static str,
    /// Given what is protected.
    is_in_use: fn(&Value) -> bool,
    /// Given a user, and what is protected.
    uses: fn(&Object, &Value) -> bool,
    /// What a user may have let go of with this change.
    released_by: fn(&Event) -> Vec<Key>,
}

impl Protection {
    pub const CLAIMS: Protection = Protection {
        name: "pvc-protection-controller",
        protected: &PERSISTENT_VOLUME_CLAIMS,
        users: &[&PODS],
        finalizer: "kubernetes.io/pvc-protection",
        is_in_use: |_| false,
        uses: mounts,
        released_by: |Event { kind, object: pod, .. }| {
            let claims = if *kind == EventKind::Deleted { claims_of(pod) } else { Vec::new() };
            claims.into_iter().map(|name| Key::new(pod.key().namespace.clone(), name)).collect()
        },
    };
    pub const VOLUMES: Protection = Protection {
        name: "pv-protection-controller",
        protected: &PERSISTENT_VOLUMES,
        users: &[],
        finalizer: "kubernetes.io/pv-protection",
        is_in_use: |volume| volume["status"]["phase"] == "Bound",
        uses: |_, _| false,
        released_by: |_| Vec::new(),
    };
    pub const ATTRIBUTES_CLASSES: Protection = Protection {
        name: "vac-protection-controller",
        protected: &VOLUME_ATTRIBUTES_CLASSES,
        users: &[&PERSISTENT_VOLUME_CLAIMS, &PERSISTENT_VOLUMES],
        finalizer: "kubernetes.io/vac-protection",
        is_in_use: |_| false,
        uses: |user, class| classes_of(user).iter().any(|name| name == class.name()),
        released_by: |event| event.previous.iter().flat_map(|it| classes_of(it)).map(|it| Key::new("", it)).collect(),
    };

    /// Not from a cache, which could lack a user that has just been made.
    async fn has_users(&self, cluster: &dyn Cluster, protected: &Value) -> Result<bool, Status> {
        let namespace = Some(protected.namespace()).filter(|namespace| !namespace.is_empty());
        for resource in self.users {
            let users = cluster.latest(resource, protected.namespace(), None).await?;
            if users.range(namespace, None).any(|user| (self.uses)(user, protected)) {
                return Ok(true);
            }
        }
        Ok(false)
    }
}

/// The attributes classes that a claim or a volume asks for, has, or is changing to.
fn classes_of(stored: &Object) -> Vec<Str> {
    if !stored.mentions("AttributesClassName\"") {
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

/// Only a pod that has a node counts, since no pod is scheduled with a claim that is being deleted.
fn claims_of(stored: &Object) -> Vec<Str> {
    let may_have_claims = || stored.mentions("\"claimName\"") || stored.mentions("\"ephemeral\"");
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

fn mounts(pod: &Object, claim: &Value) -> bool {
    // The claim of an ephemeral volume is named after its pod.
    let may_mount = claim.name().starts_with(&*pod.key().name) || pod.mentions(claim.name());
    may_mount && claims_of(pod).contains(&claim.name().into())
}

fn key_if_deleting(object: &Object) -> Option<Key> {
    object.mentions("\"deletionTimestamp\"").then(|| object.key().clone())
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
        Sources::Named([&[self.protected], self.users].concat())
    }

    fn survey(&self, cluster: &dyn Cluster, queue: &Queue<Key>) {
        survey_with(&cluster.cache(self.protected), queue, key_if_deleting);
    }

    fn react(&self, resource: &ApiResource, event: &Event, queue: &Queue<Key>) {
        if resource.is(self.protected) {
            queue.extend(key_if_deleting(&event.object));
        } else {
            queue.extend((self.released_by)(event));
        }
    }

    async fn reconcile(&self, client: &Client<'_>, key: &Key) -> Result<Progress, Status> {
        let Some(object) = client.cached(self.protected, key).filter(|object| awaits(object, self.finalizer)) else {
            return Ok(Progress::Done);
        };
        if (self.is_in_use)(&object) || self.has_users(client.cluster, &object).await? {
            return Ok(Progress::Done);
        }
        done(client.update(self.protected, without_finalizer(object, self.finalizer)).await)
    }
}
