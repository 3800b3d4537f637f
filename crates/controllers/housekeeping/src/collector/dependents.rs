//! The collector's work on an object that has owners.

use wherry_object::{Status, Value, value};
use wherry_reconcile::Progress;
use wherry_registry::options::DeleteOptions;
use wherry_registry::{Client, Resources};

use super::{FOREGROUND, Found, GarbageCollector, awaits, owners_of};
use crate::done;

#[derive(Clone, Copy, PartialEq)]
enum Owner {
    Present,
    /// It is being deleted in the foreground.
    Waiting,
    Gone,
    /// Its kind is not served, or not yet, so nothing can be said.
    Unknown,
}

impl GarbageCollector {
    fn look_up(&self, catalog: &Resources, dependent: &Value, reference: &Value) -> Owner {
        wherry_budget::pace();
        let uid = reference["uid"].text();
        let Some(resource) = catalog.by_reference(reference.api_version(), reference.kind()) else {
            let group = reference.api_version().rsplit_once('/').map_or("", |(group, _)| group);
            let has_other_versions = catalog.of_kind(reference.kind()).any(|other| other.id.group == group);
            return if !has_other_versions && self.index.lock().is_deleted(uid) { Owner::Gone } else { Owner::Unknown };
        };
        let Ok(storage) = resource.storage() else { return Owner::Unknown };
        if resource.namespaced && dependent.namespace().is_empty() {
            // No such reference can ever be resolved, and upstream leaves the object alone.
            return Owner::Present;
        }
        let namespace = if resource.namespaced { dependent.namespace() } else { "" };
        match self.owners.facts(&storage.collection, namespace, reference["name"].text()) {
            Some(owner) if owner.uid != uid => Owner::Gone,
            Some(owner) if owner.is_waiting => Owner::Waiting,
            Some(_) => Owner::Present,
            None => Owner::Gone,
        }
    }

    pub(super) async fn collect_if_abandoned(&self, client: &Client<'_>, found: &Found) -> Result<Progress, Status> {
        let object = &found.object;
        let references = owners_of(object);
        let catalog = client.registry().catalog.snapshot();
        let owners = Vec::from_iter(references.iter().map(|reference| self.look_up(&catalog, object, reference)));
        if object.is_deleting() || owners.iter().all(|owner| *owner == Owner::Present) {
            return Ok(Progress::Done);
        } else if owners.contains(&Owner::Unknown) {
            return Ok(Progress::Waiting);
        } else if owners.contains(&Owner::Present) {
            let kept = references.iter().zip(&owners).filter(|(_, owner)| **owner == Owner::Present);
            return found.set_metadata(client, "ownerReferences", kept.map(|(reference, _)| reference).collect()).await;
        }
        let mut options =
            value!({"preconditions": {"uid": object.uid(), "resourceVersion": object.resource_version()}});
        let dependents = match owners.contains(&Owner::Waiting) {
            true => self.dependents_of(client.registry(), object, false).await?,
            false => Vec::new(),
        };
        if !dependents.is_empty() {
            let is_waiting =
                |place| Found::at(client.registry(), place).is_some_and(|it| awaits(&it.object, FOREGROUND));
            // The owners may form a cycle, in which each would wait for the next for ever.
            if references.iter().any(|it| !it["blockOwnerDeletion"].is_zero()) && dependents.iter().any(is_waiting) {
                let unblocked = references.iter().cloned().map(|mut reference| {
                    reference.set("blockOwnerDeletion", false);
                    reference
                });
                return found.set_metadata(client, "ownerReferences", unblocked.collect()).await;
            }
            options.set("propagationPolicy", "Foreground");
        } else if !object.finalizers().iter().any(|it| matches!(it.text(), FOREGROUND | super::ORPHAN)) {
            options.set("propagationPolicy", "Background");
        }
        done(client.delete(found.path(), object.namespace(), object.name(), &DeleteOptions::new(options)?).await)
    }
}
