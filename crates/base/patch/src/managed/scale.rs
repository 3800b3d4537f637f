//! Ownership of the replica count, as an object and its Scale each record it.

use std::collections::BTreeMap;

use wherry_object::{Str, Value};

use super::entries::{Entry, MANAGED_FIELDS, Operation, read_entries, store_entries};
use crate::fields::FieldSet;

const SCALE_VERSION: &str = "autoscaling/v1";
const SCALE_REPLICAS: &[&str] = &["spec", "replicas"];

/// Carries entries from an object to its Scale and back.
#[derive(Clone, Debug)]
pub struct ScaleOwnership {
    replicas: BTreeMap<Str, FieldSet>,
}

impl ScaleOwnership {
    /// Takes each API version of the parent with the path of its replica count, which is empty if it has none.
    pub fn new<'a>(replicas_paths: impl IntoIterator<Item = (&'a str, &'a [&'a str])>) -> ScaleOwnership {
        let set = |path: &[&str]| if path.is_empty() { FieldSet::EMPTY } else { FieldSet::of_path(path) };
        ScaleOwnership {
            replicas: replicas_paths.into_iter().map(|(version, path)| (version.into(), set(path))).collect(),
        }
    }

    /// Gives `scale` an entry for each owner of `parent`'s replica count.
    pub fn to_scale(&self, parent: &Value, scale: &mut Value) -> Result<(), String> {
        let owners = read_entries(&parent.metadata()[MANAGED_FIELDS])?.into_iter().filter(|it| self.owns_replicas(it));
        let in_scale =
            |entry| Entry { api_version: SCALE_VERSION.into(), fields: FieldSet::of_path(SCALE_REPLICAS), ..entry };
        store_entries(scale, owners.map(in_scale).collect());
        Ok(())
    }

    /// Makes the owners of `scale`'s replica count those of `parent`'s. New ones are recorded in `api_version`.
    pub fn to_parent(&self, scale: &Value, parent: &mut Value, api_version: &str) -> Result<(), String> {
        let scale_replicas = FieldSet::of_path(SCALE_REPLICAS);
        let mut owners: BTreeMap<_, _> = (read_entries(&scale.metadata()[MANAGED_FIELDS])?.into_iter())
            .filter(|entry| !entry.fields.intersection(&scale_replicas).is_empty())
            .map(|entry| (owner_in_any_version(&entry), entry))
            .collect();
        let mut entries = read_entries(&parent.metadata()[MANAGED_FIELDS])?;
        entries.retain_mut(|entry| {
            let Some(replicas) = self.replicas.get(&entry.api_version) else { return false };
            // An update counts per version, so as in kube-apiserver its entry in the scale is another owner's.
            let stays = |entry: &Entry| entry.operation == Operation::Apply;
            if self.owns_replicas(entry) && !(stays(entry) && owners.remove(&owner_in_any_version(entry)).is_some()) {
                entry.fields = entry.fields.difference(replicas);
            }
            !entry.fields.is_empty()
        });
        if let Some(replicas) = self.replicas.get(api_version).filter(|replicas| !replicas.is_empty()) {
            let in_parent = |entry| Entry {
                api_version: api_version.into(),
                time: Str::default(),
                fields: replicas.clone(),
                ..entry
            };
            for added in owners.into_values().map(in_parent) {
                // kube-apiserver stores a second entry for such an owner, and forgets it at the next write.
                if entries.iter().all(|entry| entry.owner() != added.owner()) {
                    entries.push(added);
                }
            }
        }
        store_entries(parent, entries);
        Ok(())
    }

    fn owns_replicas(&self, entry: &Entry) -> bool {
        self.replicas.get(&entry.api_version).is_some_and(|replicas| !replicas.intersection(&entry.fields).is_empty())
    }
}

fn owner_in_any_version(entry: &Entry) -> (Str, Operation, Str) {
    (entry.manager.clone(), entry.operation, entry.subresource.clone())
}
