//! Which objects name which owners, and which owners wait for them.

use std::collections::{HashMap, HashSet};

use wherry_cache::Object;
use wherry_object::Str;

use super::{FOREGROUND, ORPHAN, awaits, owners_of};
use crate::ObjectRef;

/// What ties an object to its owners and its dependents. The default stands for one that is absent or plays no part.
#[derive(Default)]
pub(super) struct Ties {
    pub uid: Str,
    /// Each owner's UID, and whether this blocks its deletion.
    owners: Vec<(Str, bool)>,
    /// Whether it is being deleted and waits for the collector.
    is_waiting: bool,
}

impl Ties {
    /// Most objects play no part, and are spared the decoding.
    pub fn of(stored: &Object) -> Ties {
        let is_involved = stored.mentions("\"ownerReferences\"") || stored.mentions("\"deletionTimestamp\"");
        if is_involved { Ties::read(stored) } else { Ties::default() }
    }

    pub fn read(stored: &Object) -> Ties {
        let object = stored.parse();
        let owners = owners_of(&object).iter().map(|it| (it["uid"].text().into(), !it["blockOwnerDeletion"].is_zero()));
        let is_waiting = awaits(&object, FOREGROUND) || awaits(&object, ORPHAN);
        Ties { uid: object.uid().into(), owners: owners.collect(), is_waiting }
    }

    pub fn are_any(&self) -> bool {
        self.is_waiting || !self.owners.is_empty()
    }
}

/// All are keyed by the owner's UID.
#[derive(Default)]
pub(super) struct Graph {
    /// Each dependent, and whether it blocks its owner's deletion.
    dependents: HashMap<Str, HashMap<ObjectRef, bool>>,
    /// The owners that wait for their dependents to go.
    waiting: HashMap<Str, ObjectRef>,
    /// The owners that were seen to go, and still have dependents. Their kind may have gone with them.
    deleted: HashSet<Str>,
}

impl Graph {
    /// Takes in one change, and adds the objects that it concerns to `affected`.
    pub fn note(&mut self, place: &ObjectRef, before: &Ties, now: &Ties, affected: &mut Vec<ObjectRef>) {
        if before.owners != now.owners {
            for (owner, _) in &before.owners {
                if let Some(all) = self.dependents.get_mut(owner) {
                    all.remove(place);
                }
                affected.extend(self.waiting.get(owner).cloned());
            }
            for (owner, blocks) in &now.owners {
                *self.dependents.entry(owner.clone()).or_default().entry(place.clone()).or_default() |= blocks;
            }
            for (owner, _) in &before.owners {
                if self.dependents.get(owner).is_some_and(HashMap::is_empty) {
                    self.dependents.remove(owner);
                    self.deleted.remove(owner);
                }
            }
            if !now.owners.is_empty() {
                affected.push(place.clone());
            }
        }
        if now.is_waiting {
            affected.push(place.clone());
            if self.waiting.insert(now.uid.clone(), place.clone()).is_none() {
                affected.extend(self.dependents(&now.uid, false));
            }
        } else {
            self.waiting.remove(&before.uid);
        }
    }

    pub fn note_deleted(&mut self, uid: &Str) {
        if self.dependents.contains_key(uid) {
            self.deleted.insert(uid.clone());
        }
    }

    pub fn is_deleted(&self, owner: &str) -> bool {
        self.deleted.contains(owner)
    }

    pub fn forget(&mut self, resource: &str) {
        self.waiting.retain(|_, place| place.resource != resource);
        self.dependents.retain(|_, all| {
            all.retain(|place, _| place.resource != resource);
            !all.is_empty()
        });
        self.deleted.retain(|owner| self.dependents.contains_key(owner));
    }

    pub fn dependents(&self, owner: &str, only_blocking: bool) -> Vec<ObjectRef> {
        let all = self.dependents.get(owner).into_iter().flatten();
        all.filter(|(_, blocks)| **blocks || !only_blocking).map(|(place, _)| place.clone()).collect()
    }

    pub fn places(&self) -> impl Iterator<Item = ObjectRef> {
        self.dependents.values().flat_map(HashMap::keys).chain(self.waiting.values()).cloned()
    }
}
