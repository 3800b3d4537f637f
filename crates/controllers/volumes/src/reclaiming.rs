//! What becomes of a volume that no claim has.

use wherry_cluster::Client;
use wherry_cluster::resources::{PERSISTENT_VOLUME_CLAIMS, PERSISTENT_VOLUMES};
use wherry_object::{Status, Value, value};
use wherry_views::View;
use wherry_views::core_v1::PersistentVolume;

use crate::binder::{Binder, set_phase};
use crate::pool::claim_of;
use crate::{BOUND_BY_CONTROLLER, PROVISIONED_BY, Severity, annotation, tell};

impl Binder {
    pub(crate) async fn settle_volume(&self, client: &Client<'_>, name: &str) -> Result<(), Status> {
        let Some(volume) = self.pool.get(name) else { return Ok(()) };
        let view = PersistentVolume::of(&volume);
        let uid = view.spec().claim_ref().uid().get();
        let Some(key) = claim_of(view).filter(|_| !uid.is_empty()) else {
            return set_phase(client, &PERSISTENT_VOLUMES, volume, "Available").await.map(drop);
        };
        // Not from a cache, since a volume that is released may be deleted.
        let claims = client.cluster.latest(&PERSISTENT_VOLUME_CLAIMS, &key.namespace, Some(&key.name)).await?;
        let claim = claims.get(&key.namespace, &key.name).map(|claim| claim.parse()).filter(|claim| claim.uid() == uid);
        let is_disposable =
            annotation(&volume, PROVISIONED_BY).is_some() && view.spec().persistent_volume_reclaim_policy() == "Delete";
        match claim.as_ref().map(|claim| claim["spec"]["volumeName"].text()) {
            Some(named) if named.is_empty() || named == name => Ok(()),
            Some(_) if !is_disposable => unbind(client, volume).await,
            _ => self.release(client, volume).await,
        }
    }

    async fn release(&self, client: &Client<'_>, volume: Value) -> Result<(), Status> {
        if volume["status"]["phase"] == "Failed" {
            return Ok(());
        }
        let mut volume = set_phase(client, &PERSISTENT_VOLUMES, volume, "Released").await?;
        match PersistentVolume::of(&volume).spec().persistent_volume_reclaim_policy().get() {
            "Recycle" => {
                tell(&self.events, &volume, Severity::Normal, "VolumeRecycled", "Volume recycled");
                unbind(client, volume).await
            }
            "Delete" if annotation(&volume, PROVISIONED_BY).is_none() => {
                let message = "the volume has no provisioner that could delete it";
                tell(&self.events, &volume, Severity::Warning, "VolumeFailedDelete", message);
                volume.set("status", value!({"phase": "Failed", "message": message}));
                client.update_status(&PERSISTENT_VOLUMES, volume).await.map(drop)
            }
            _ => Ok(()),
        }
    }
}

/// A volume that a user has set aside for a claim stays set aside for the next of that name.
async fn unbind(client: &Client<'_>, mut volume: Value) -> Result<(), Status> {
    if annotation(&volume, BOUND_BY_CONTROLLER).is_some() {
        volume.entry("metadata").entry("annotations").remove(BOUND_BY_CONTROLLER);
        volume.entry("spec").remove("claimRef");
    } else {
        volume.entry("spec").entry("claimRef").remove("uid");
    }
    client.update(&PERSISTENT_VOLUMES, volume).await.map(drop)
}
