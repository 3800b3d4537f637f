//! The collector's work on an object that has owners.

use std::collections::HashMap;

use wherry_cache::Key;
use wherry_cluster::owners::{FOREGROUND, ORPHAN, awaits, owners_of};
use wherry_cluster::{Client, Cluster, ObjectRef, Progress};
use wherry_object::{Status, Value, value};

use super::facts::Facts;
use super::{Found, GarbageCollector};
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
    /// `confirmed` has what the cluster itself has said, since many references may name one object.
    async fn look_up(
        &self,
        cluster: &dyn Cluster,
        dependent: &Value,
        reference: &Value,
        confirmed: &mut HashMap<ObjectRef, Option<Facts>>,
    ) -> Result<Owner, Status> {
        wherry_budget::pace();
        let uid = reference["uid"].text();
        let name = reference["name"].text();
        let discovery = cluster.discovery();
        let Some(resource) = discovery.by_reference(reference.api_version(), reference.kind()) else {
            let group = reference.api_version().rsplit_once('/').map_or("", |(group, _)| group);
            let has_other_versions = discovery.of_kind(reference.kind()).any(|other| other.group() == group);
            return Ok(if !has_other_versions && self.index.is_deleted(uid) { Owner::Gone } else { Owner::Unknown });
        };
        if !resource.is_stored() {
            return Ok(Owner::Unknown);
        }
        if resource.namespaced && dependent.namespace().is_empty() {
            // No such reference can ever be resolved, and upstream leaves the object alone.
            return Ok(Owner::Present);
        }
        let namespace = if resource.namespaced { dependent.namespace() } else { "" };
        let cached = self.owners.facts(&cluster.metadata_cache(resource), namespace, name);
        let owner = match cached.filter(|owner| owner.uid == uid) {
            None if !self.index.is_deleted(uid) => {
                let place = ObjectRef::new(resource, &Key::new(namespace, name));
                if !confirmed.contains_key(&place) {
                    let latest = cluster.latest(resource, namespace, Some(name)).await?;
                    confirmed.insert(place.clone(), latest.get(namespace, name).map(|owner| Facts::of(owner)));
                }
                confirmed.get(&place).cloned().flatten().filter(|owner| owner.uid == uid)
            }
            cached => cached,
        };
        Ok(match owner {
            Some(owner) if owner.is_waiting => Owner::Waiting,
            Some(_) => Owner::Present,
            None => Owner::Gone,
        })
    }

    pub(super) async fn collect_if_abandoned(&self, client: &Client<'_>, found: &Found) -> Result<Progress, Status> {
        let object = &found.object;
        let references = owners_of(object);
        let mut owners = Vec::new();
        let mut confirmed = HashMap::new();
        for reference in references {
            owners.push(self.look_up(client.cluster, object, reference, &mut confirmed).await?);
        }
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
            true => self.index.dependents(client.cluster, object, false).await?,
            false => Vec::new(),
        };
        if !dependents.is_empty() {
            let is_waiting = |place| Found::at(client.cluster, place).is_some_and(|it| awaits(&it.object, FOREGROUND));
            // The owners may form a cycle, in which each would wait for the next for ever.
            if references.iter().any(|it| !it["blockOwnerDeletion"].is_zero()) && dependents.iter().any(is_waiting) {
                let unblocked = references.iter().cloned().map(|mut reference| {
                    reference.set("blockOwnerDeletion", false);
                    reference
                });
                return found.set_metadata(client, "ownerReferences", unblocked.collect()).await;
            }
            options.set("propagationPolicy", "Foreground");
        } else if !object.finalizers().iter().any(|it| matches!(it.text(), FOREGROUND | ORPHAN)) {
            options.set("propagationPolicy", "Background");
        }
        done(client.delete(&found.resource, Key::of(object), options).await)
    }
}
