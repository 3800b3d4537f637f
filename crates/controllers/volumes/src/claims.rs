//! Finds a claim its volume, or asks for one.

use wherry_cache::Key;
use wherry_cluster::Client;
use wherry_cluster::resources::{PERSISTENT_VOLUME_CLAIMS, PERSISTENT_VOLUMES, STORAGE_CLASSES};
use wherry_object::{Status, Value};
use wherry_views::core_v1::PersistentVolumeClaim;
use wherry_views::{STORAGE_CLASS_ANNOTATION, View};

use crate::Severity::{Normal, Warning};
use crate::binder::{Binder, set_phase};
use crate::pool::{is_promised, mismatch, promise};
use crate::{
    BIND_COMPLETED, BOUND_BY_CONTROLLER, NO_PROVISIONER, SELECTED_NODE, STORAGE_PROVISIONER, annotate, annotation,
    tell, waits_for_consumer,
};

const DEFAULT_CLASS: &str = "storageclass.kubernetes.io/is-default-class";

impl Binder {
    pub(crate) async fn settle_claim(&self, client: &Client<'_>, key: &Key) -> Result<(), Status> {
        self.unbound.lock().remove(key);
        let Some(claim) = client.cached(&PERSISTENT_VOLUME_CLAIMS, key) else { return Ok(()) };
        if annotation(&claim, BIND_COMPLETED).is_some() {
            return self.confirm(client, claim).await;
        }
        self.unbound.lock().insert(key.clone());
        let name = PersistentVolumeClaim::of(&claim).spec().volume_name().get();
        if name.is_empty() {
            return self.find_volume(client, claim).await;
        }
        let Some(volume) = self.pool.get(name) else { return Ok(()) };
        let is_free = volume["spec"]["claimRef"].is_null();
        if let Some(cause) = mismatch(&volume, &claim).filter(|_| is_free) {
            let note = format!("Cannot bind to requested volume {name:?}: {cause}");
            tell(&self.events, &claim, Warning, "VolumeMismatch", note);
        } else if is_free || is_promised(&volume, &claim) {
            bind(client, volume, claim).await?;
        } else {
            let note = format!("volume {name:?} already bound to a different claim.");
            tell(&self.events, &claim, Warning, "FailedBinding", note);
        }
        Ok(())
    }

    /// For a claim that has been bound.
    async fn confirm(&self, client: &Client<'_>, claim: Value) -> Result<(), Status> {
        let (reason, note) = match self.pool.get(claim["spec"]["volumeName"].text()) {
            None => ("ClaimLost", "Bound claim has lost its PersistentVolume. Data on the volume is lost!"),
            Some(volume) if volume["spec"]["claimRef"].is_null() || is_promised(&volume, &claim) => {
                return bind(client, volume, claim).await;
            }
            Some(_) => ("ClaimMisbound", "Two claims are bound to the same volume, this one is bound incorrectly"),
        };
        self.unbound.lock().insert(Key::of(&claim));
        if claim["status"]["phase"] != "Lost" {
            tell(&self.events, &claim, Warning, reason, note);
        }
        set_phase(client, &PERSISTENT_VOLUME_CLAIMS, claim, "Lost").await.map(drop)
    }

    async fn find_volume(&self, client: &Client<'_>, mut claim: Value) -> Result<(), Status> {
        let class_name = PersistentVolumeClaim::of(&claim).storage_class().unwrap_or_default().to_owned();
        let class = client.cached(&STORAGE_CLASSES, &Key::new("", &class_name));
        let waits = class.as_ref().is_some_and(waits_for_consumer);
        let volume =
            if waits { self.pool.promised_to(&claim) } else { self.pool.reserve(client, &claim, None).await? };
        if let Some(volume) = volume {
            return bind(client, volume, claim).await;
        }
        let names_no_class =
            claim["spec"]["storageClassName"].is_null() && annotation(&claim, STORAGE_CLASS_ANNOTATION).is_none();
        if names_no_class && let Some(default) = default_class(client) {
            claim.entry("spec").set("storageClassName", default.name());
            return client.update(&PERSISTENT_VOLUME_CLAIMS, claim).await.map(drop);
        }
        let provisioner = class.as_ref().map(|class| class["provisioner"].text());
        let (severity, reason, note) = match provisioner {
            None if class_name.is_empty() => (
                Normal,
                "FailedBinding",
                "no persistent volumes available for this claim and no storage class is set".into(),
            ),
            None => (Warning, "ProvisioningFailed", format!("storageclass.storage.k8s.io {class_name:?} not found")),
            Some(_) if waits && annotation(&claim, SELECTED_NODE).is_none() => {
                (Normal, "WaitForFirstConsumer", "waiting for first consumer to be created before binding".into())
            }
            Some(NO_PROVISIONER) => {
                (Warning, "ProvisioningFailed", format!("no volume plugin matched name: {NO_PROVISIONER}"))
            }
            Some(provisioner) if annotation(&claim, STORAGE_PROVISIONER) == Some(provisioner) => return Ok(()),
            Some(provisioner) => {
                annotate(&mut claim, STORAGE_PROVISIONER, provisioner);
                annotate(&mut claim, "volume.beta.kubernetes.io/storage-provisioner", provisioner);
                claim = client.update(&PERSISTENT_VOLUME_CLAIMS, claim).await?;
                (Normal, "ExternalProvisioning", format!("Waiting for a volume to be created by {provisioner:?}"))
            }
        };
        tell(&self.events, &claim, severity, reason, note);
        Ok(())
    }
}

/// Of several, the newest.
fn default_class(client: &Client<'_>) -> Option<Value> {
    let classes = client.cluster.cache(&STORAGE_CLASSES).snapshot();
    let defaults = classes.range(None, None).map(|class| class.tree());
    let created = |class: &Value| class.metadata()["creationTimestamp"].text().to_owned();
    defaults
        .filter(|class| annotation(class, DEFAULT_CLASS) == Some("true"))
        .min_by_key(|class| std::cmp::Reverse(created(class)))
}

/// Each of its four writes is left out if it has been made.
async fn bind(client: &Client<'_>, volume: Value, mut claim: Value) -> Result<(), Status> {
    let volume = promise(client, volume, &claim).await?;
    let volume = set_phase(client, &PERSISTENT_VOLUMES, volume, "Bound").await?;
    if annotation(&claim, BIND_COMPLETED).is_none() {
        if claim["spec"]["volumeName"].is_zero() {
            claim.entry("spec").set("volumeName", volume.name());
            annotate(&mut claim, BOUND_BY_CONTROLLER, "yes");
        }
        annotate(&mut claim, BIND_COMPLETED, "yes");
        claim = client.update(&PERSISTENT_VOLUME_CLAIMS, claim).await?;
    }
    if claim["status"]["phase"] != "Bound" {
        let status = claim.entry("status");
        status.set("phase", "Bound");
        status.copy_from(&volume["spec"], "accessModes");
        status.copy_from(&volume["spec"], "capacity");
        if let Some(class) = volume["spec"].get("volumeAttributesClassName") {
            status.set("currentVolumeAttributesClassName", class);
        }
        client.update_status(&PERSISTENT_VOLUME_CLAIMS, claim).await?;
    }
    Ok(())
}
