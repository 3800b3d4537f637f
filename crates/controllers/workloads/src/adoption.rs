//! A workload controls what its selector matches: it adopts orphans, and releases what has lost its labels.

use std::sync::Arc;

use wherry_cluster::owners::controller_reference;
use wherry_object::{Status, Value, value};

use crate::index::{Dependent, Dependents, Facts, selector_of};
use crate::pass::Pass;
use crate::pod_control::in_batches;

pub(crate) struct Claim<'a, T> {
    pub among: &'a Dependents<T>,
    /// What a dependent must meet beside the selector.
    pub fits: &'a (dyn Fn(&Dependent<T>) -> bool + Sync),
    /// Comes and goes with the reference.
    pub finalizer: Option<&'a str>,
}

impl<'a, T: Facts> Claim<'a, T> {
    pub fn among(among: &'a Dependents<T>) -> Claim<'a, T> {
        Claim { among, fits: &|_| true, finalizer: None }
    }

    /// Returns what the owner then controls.
    pub async fn settle(&self, pass: &Pass<'_>, owner: &Value) -> Result<Vec<Arc<Dependent<T>>>, Status> {
        let selector = selector_of(owner);
        let belongs = |it: &Arc<Dependent<T>>| selector.matches(&it.labels) && (self.fits)(it);
        let controlled = || self.among.controlled_by(owner.namespace(), owner.uid()).into_iter();
        let (kept, strays): (Vec<_>, Vec<_>) = controlled().partition(belongs);
        let mut orphans = self.among.orphans(owner.namespace(), &selector);
        let is_of_use = |orphan: &Dependent<T>| self.finalizer.is_some() || !orphan.is_spent(owner.kind());
        orphans.retain(|orphan| !orphan.is_deleting && is_of_use(orphan) && (self.fits)(orphan));
        if owner.is_deleting() || strays.is_empty() && orphans.is_empty() {
            return Ok(kept);
        }
        if !orphans.is_empty() {
            confirm_alive(pass, owner).await?;
        }
        let mut adoption = value!({"ownerReferences": [controller_reference(owner)]});
        let mut release = value!({"ownerReferences": [{"$patch": "delete", "uid": owner.uid()}]});
        if let Some(finalizer) = self.finalizer {
            adoption.set("finalizers", value!([finalizer]));
            release.set("$deleteFromPrimitiveList/finalizers", value!([finalizer]));
        }
        for (dependents, patch) in [(&strays, &release), (&orphans, &adoption)] {
            in_batches(dependents, |it| pass.patch_metadata(self.among.resource, it.key(), &it.uid, patch.clone()))
                .await?;
        }
        Ok(controlled().filter(belongs).collect())
    }
}

/// The orphans may be the owner's own, let go because it has been deleted since the pass began.
async fn confirm_alive(pass: &Pass<'_>, owner: &Value) -> Result<(), Status> {
    let present = pass.client.get(pass.resource, owner.namespace(), owner.name()).await?;
    if present.uid() != owner.uid() || present.is_deleting() {
        return Err(Status::conflict(&pass.resource.id(), owner.name(), "it has just been deleted"));
    }
    Ok(())
}
