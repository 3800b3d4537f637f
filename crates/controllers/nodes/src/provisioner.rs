//! The default storage class. Makes, grows and deletes the volumes of each class that names this provisioner.

use async_trait::async_trait;
use wherry_cache::{Event, Key};
use wherry_cluster::resources::{NODES, PERSISTENT_VOLUME_CLAIMS, PERSISTENT_VOLUMES, STORAGE_CLASSES};
use wherry_cluster::{ApiResource, Client, Cluster, Controller, Progress, Queue, Sources, events};
use wherry_object::{Quantity, Reason, Status, Str, Value, value};
use wherry_views::View;
use wherry_views::core_v1::PersistentVolumeClaim;
use wherry_volumes::{PROVISIONED_BY, SELECTED_NODE, STORAGE_PROVISIONER, annotation};

use crate::done;
use crate::registration::ZONE_LABEL;

const PROVISIONER: &str = "simulated.wherry.io";

pub(crate) struct Provisioner;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Work {
    Class,
    Claim(Key),
    Volume(Str),
}

#[async_trait]
impl Controller for Provisioner {
    type Key = Work;

    fn name(&self) -> &'static str {
        "simulated-provisioner"
    }

    fn sources(&self) -> Sources {
        Sources::Named(vec![&PERSISTENT_VOLUME_CLAIMS, &PERSISTENT_VOLUMES])
    }

    fn survey(&self, cluster: &dyn Cluster, queue: &Queue<Work>) {
        let (claims, volumes) = (cluster.cache(&PERSISTENT_VOLUME_CLAIMS), cluster.cache(&PERSISTENT_VOLUMES));
        queue.add(Work::Class);
        queue.extend(claims.snapshot().range(None, None).map(|claim| Work::Claim(claim.key().clone())));
        queue.extend(volumes.snapshot().range(None, None).map(|volume| Work::Volume(volume.key().name.clone())));
    }

    fn react(&self, resource: &ApiResource, event: &Event, queue: &Queue<Work>) {
        let key = event.object.key();
        let work =
            if resource.is(&PERSISTENT_VOLUMES) { Work::Volume(key.name.clone()) } else { Work::Claim(key.clone()) };
        queue.extend(event.object.mentions(PROVISIONER).then_some(work));
    }

    async fn reconcile(&self, client: &Client<'_>, work: &Work) -> Result<Progress, Status> {
        let outcome = match work {
            Work::Class => offer_class(client).await,
            Work::Claim(key) => match client.cached(&PERSISTENT_VOLUME_CLAIMS, key) {
                Some(claim) if annotation(&claim, STORAGE_PROVISIONER) != Some(PROVISIONER) => Ok(()),
                Some(claim) if claim["spec"]["volumeName"].is_zero() => return provision(client, &claim).await,
                Some(claim) => expand(client, claim).await,
                None => Ok(()),
            },
            Work::Volume(name) => dispose(client, Key::new("", name.clone())).await,
        };
        done(outcome)
    }
}

/// Only in a cluster without classes, so that a user's own default stays the default.
async fn offer_class(client: &Client<'_>) -> Result<(), Status> {
    if !client.cluster.cache(&STORAGE_CLASSES).snapshot().is_empty() {
        return Ok(());
    }
    let class = value!({
        "metadata": {"name": "standard", "annotations": {"storageclass.kubernetes.io/is-default-class": "true"}},
        "provisioner": PROVISIONER,
        "allowVolumeExpansion": true,
    });
    client.create(&STORAGE_CLASSES, class).await.map(drop)
}

async fn provision(client: &Client<'_>, claim: &Value) -> Result<Progress, Status> {
    let (view, name) = (PersistentVolumeClaim::of(claim), format!("pvc-{}", claim.uid()));
    if claim.is_deleting() || client.cluster.cache(&PERSISTENT_VOLUMES).get("", &name).is_some() {
        return Ok(Progress::Done);
    }
    let class = client.cached(&STORAGE_CLASSES, &Key::new("", view.storage_class().unwrap_or_default()));
    let Some(class) = class.filter(|class| class["provisioner"] == PROVISIONER) else { return Ok(Progress::Waiting) };
    let node = annotation(claim, SELECTED_NODE).and_then(|node| client.cached(&NODES, &Key::new("", node)));
    if node.is_none() && wherry_volumes::waits_for_consumer(&class) {
        return Ok(Progress::Done);
    }
    let spec = &claim["spec"];
    let volume = value!({
        "metadata": {"name": &name, "annotations": {(PROVISIONED_BY): PROVISIONER}},
        "spec": {
            "accessModes": &spec["accessModes"],
            "capacity": {"storage": &spec["resources"]["requests"]["storage"]},
            "claimRef": events::reference(claim),
            "csi": {"driver": PROVISIONER, "volumeHandle": &name},
            "mountOptions": &class["mountOptions"],
            "nodeAffinity": reach(&class, node.as_ref()),
            "persistentVolumeReclaimPolicy": &class["reclaimPolicy"],
            "storageClassName": class.name(),
            "volumeAttributesClassName": &spec["volumeAttributesClassName"],
            "volumeMode": &spec["volumeMode"],
        },
    });
    match client.create(&PERSISTENT_VOLUMES, volume).await {
        Err(failure) if !failure.is(Reason::AlreadyExists) => Err(failure),
        _ => Ok(Progress::Done),
    }
}

/// The zone of its first consumer, or else wherever the class allows.
fn reach(class: &Value, node: Option<&Value>) -> Option<Value> {
    let within = |key: &str, values: &Value| value!({"key": key, "operator": "In", "values": values});
    let allowed = |term: &Value| {
        Value::from_iter(term["matchLabelExpressions"].items().iter().map(|it| within(it["key"].text(), &it["values"])))
    };
    let terms = match node.and_then(|node| node.labels().get(ZONE_LABEL)) {
        Some(zone) => vec![value!([within(ZONE_LABEL, &value!([zone]))])],
        None => class["allowedTopologies"].items().iter().map(allowed).collect(),
    };
    let terms = Value::from_iter(terms.iter().map(|expressions| value!({"matchExpressions": expressions})));
    (!terms.is_zero()).then(|| value!({"required": {"nodeSelectorTerms": terms}}))
}

async fn expand(client: &Client<'_>, mut claim: Value) -> Result<(), Status> {
    let size = |amounts: &Value| Quantity::from_value(&amounts["storage"]).unwrap_or_default();
    let wanted = size(&claim["spec"]["resources"]["requests"]);
    if claim["status"]["phase"] != "Bound" || wanted <= size(&claim["status"]["capacity"]) {
        return Ok(());
    }
    let volume = client.cached(&PERSISTENT_VOLUMES, &Key::new("", claim["spec"]["volumeName"].text()));
    let Some(mut volume) = volume.filter(|it| annotation(it, PROVISIONED_BY) == Some(PROVISIONER)) else {
        return Ok(());
    };
    volume.entry("spec").entry("capacity").set("storage", wanted);
    client.update(&PERSISTENT_VOLUMES, volume).await?;
    claim.entry("status").entry("capacity").set("storage", wanted);
    client.update_status(&PERSISTENT_VOLUME_CLAIMS, claim).await.map(drop)
}

async fn dispose(client: &Client<'_>, key: Key) -> Result<(), Status> {
    let volume = client.cached(&PERSISTENT_VOLUMES, &key).unwrap_or_default();
    if annotation(&volume, PROVISIONED_BY) != Some(PROVISIONER)
        || volume["status"]["phase"] != "Released"
        || volume["spec"]["persistentVolumeReclaimPolicy"] != "Delete"
        || volume.is_deleting()
    {
        return Ok(());
    }
    let options = value!({"preconditions": {"resourceVersion": volume.resource_version()}});
    client.delete(&PERSISTENT_VOLUMES, key, options).await
}
