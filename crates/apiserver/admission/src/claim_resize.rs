//! A claim may grow only if it is bound and its class allows that.

use async_trait::async_trait;
use wherry_object::{Quantity, Status, Value};
use wherry_registry::admission::{Attempt, Operation, Plugin};
use wherry_store::{Collection, Store};
use wherry_views::View;
use wherry_views::core_v1::PersistentVolumeClaim;

pub(crate) struct PersistentVolumeClaimResize {
    classes: Collection,
}

impl PersistentVolumeClaimResize {
    pub fn new(store: &Store) -> PersistentVolumeClaimResize {
        PersistentVolumeClaimResize { classes: store.collection("storageclasses.storage.k8s.io") }
    }
}

#[async_trait]
impl Plugin for PersistentVolumeClaimResize {
    fn validates(&self, attempt: &Attempt<'_>) -> bool {
        attempt.operation == Operation::Update && attempt.is_for("", "persistentvolumeclaims")
    }

    async fn validate(&self, attempt: &Attempt<'_>, claim: &Value) -> Result<(), Status> {
        let size = |claim: &Value| {
            Quantity::from_value(&claim["spec"]["resources"]["requests"]["storage"]).unwrap_or_default()
        };
        let Some(old) = attempt.old.filter(|old| size(claim) > size(old)) else { return Ok(()) };
        if old["status"]["phase"] != "Bound" {
            return Err(attempt.forbidden(claim, "Only bound persistent volume claims can be expanded"));
        }
        let class = PersistentVolumeClaim::of(claim)
            .storage_class()
            .filter(|name| Some(*name) == PersistentVolumeClaim::of(old).storage_class());
        match class.and_then(|name| self.classes.get("", name)) {
            Some(class) if class.tree()["allowVolumeExpansion"].as_bool() == Some(true) => Ok(()),
            _ => Err(attempt.forbidden(
                claim,
                "only dynamically provisioned pvc can be resized and the storageclass that provisions the pvc must support resize",
            )),
        }
    }
}
