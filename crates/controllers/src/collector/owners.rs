//! The collector's work on an owner that is being deleted.

use std::collections::BTreeSet;

use futures_util::future::join_all;
use wherry_object::{Status, Value};
use wherry_reconcile::Progress;
use wherry_registry::{Client, Registry};

use super::{FOREGROUND, Found, GarbageCollector, ORPHAN, Place, owners_of};
use crate::{mentions, without_finalizer};

/// Searches the store, since the index may lag behind a dependent that has just been made.
fn dependents_of(registry: &Registry, owner: &Value) -> Vec<Found> {
    let (catalog, mut found) = (registry.catalog.snapshot(), Vec::new());
    let namespace = Some(owner.namespace()).filter(|namespace| !namespace.is_empty());
    let served = catalog.iter().filter_map(|resource| resource.storage().ok());
    for collection in BTreeSet::from_iter(served.map(|stored| stored.collection.name())) {
        let objects = registry.store.collection(collection).snapshot();
        let places = objects.range(namespace, None).filter(|object| mentions(object, owner.uid()));
        let places = places.map(|object| Place { collection: collection.clone(), key: object.key().clone() });
        found.extend(places.filter_map(|place| Found::at(registry, &place)));
    }
    found.retain(|it| owners_of(&it.object).iter().any(|reference| reference["uid"] == owner.uid()));
    found
}

fn is_blocked_by(dependent: &Found, owner: &Value) -> bool {
    owners_of(&dependent.object).iter().any(|it| it["uid"] == owner.uid() && !it["blockOwnerDeletion"].is_zero())
}

async fn release(client: &Client<'_>, owner: &Found, finalizer: &str) -> Result<Progress, Status> {
    let released = without_finalizer(owner.object.clone(), finalizer);
    owner.set_metadata(client, "finalizers", released.metadata()["finalizers"].clone()).await
}

impl GarbageCollector {
    pub(super) async fn orphan_dependents(&self, client: &Client<'_>, owner: &Found) -> Result<Progress, Status> {
        for batch in dependents_of(client.registry(), &owner.object).chunks(256) {
            let patches = batch.iter().map(|dependent| {
                let others = owners_of(&dependent.object).iter().filter(|other| other["uid"] != owner.object.uid());
                dependent.set_metadata(client, "ownerReferences", others.collect())
            });
            join_all(patches).await.into_iter().try_for_each(|outcome| outcome.map(drop))?;
        }
        release(client, owner, ORPHAN).await
    }

    /// The going of a dependent brings its owner back here.
    pub(super) async fn release_if_unblocked(&self, client: &Client<'_>, owner: &Found) -> Result<Progress, Status> {
        let (registry, blocks) = (client.registry(), |dependent: Found| is_blocked_by(&dependent, &owner.object));
        let known = self.known_dependents(owner.object.uid(), true).into_iter();
        let is_near = |place: &Place| ["", &place.key.namespace].contains(&owner.object.namespace());
        if known.filter(is_near).filter_map(|place| Found::at(registry, &place)).any(blocks)
            || dependents_of(registry, &owner.object).into_iter().any(blocks)
        {
            return Ok(Progress::Done);
        }
        release(client, owner, FOREGROUND).await
    }
}
