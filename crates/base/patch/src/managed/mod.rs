//! `metadata.managedFields`: who owns which field, and server-side apply.

mod apply;
mod conflicts;
mod entries;
mod last_applied;
mod prune;
mod scale;
mod update;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use wherry_object::{Status, Str, Value};
use wherry_schema::{Link, Schema};

use self::entries::{Entry, MANAGED_FIELDS, Operation};
pub use self::entries::{ignore_timestamp_only_changes, managed_fields_are_valid};
pub use self::scale::ScaleOwnership;
use crate::ResetFields;
use crate::fields::{Comparison, FieldSet, compare, with_atomic_fields_whole};

/// Shows an object in the other versions of its kind, since each manager owns fields of the version that it wrote.
pub trait Versions: Sync {
    /// `object`, whose `apiVersion` names its present version, in `api_version`, with that version's schema.
    /// None means that the version is gone, and the entries recorded in it are dropped. An error drops nothing.
    fn view(&self, object: &Value, api_version: &str) -> Result<Option<(Value, Link)>, Status>;
}

/// For a kind that has no other version.
pub struct OneVersion;

impl Versions for OneVersion {
    fn view(&self, _: &Value, _: &str) -> Result<Option<(Value, Link)>, Status> {
        Ok(None)
    }
}

/// Tracks ownership for one request. Objects are normalised, and in `api_version`.
#[derive(Clone, Copy)]
pub struct FieldManager<'a> {
    pub schema: &'a Schema,
    pub api_version: &'a str,
    /// Empty for the main resource.
    pub subresource: &'a str,
    pub reset: &'a ResetFields,
    pub versions: &'a dyn Versions,
    /// RFC 3339 in UTC, to the second.
    pub now: &'a str,
}

/// Fields that every writer sets, so that owning them would only cause conflicts.
static UNOWNED: LazyLock<FieldSet> = LazyLock::new(|| {
    let metadata = [
        "clusterName",
        "creationTimestamp",
        "generation",
        MANAGED_FIELDS,
        "name",
        "namespace",
        "resourceVersion",
        "selfLink",
        "uid",
    ];
    let top = ["apiVersion", "kind", "metadata"].map(|name| FieldSet::of_path(&[name]));
    FieldSet::union_all(top.into_iter().chain(metadata.map(|name| FieldSet::of_path(&["metadata", name]))))
});

/// Why the effects of a write on its object's owners cannot be told.
enum Untrackable {
    /// An item of a keyed list has no key.
    Incomparable,
    Unconvertible(Status),
}

impl From<Status> for Untrackable {
    fn from(status: Status) -> Untrackable {
        Untrackable::Unconvertible(status)
    }
}

impl From<Untrackable> for Status {
    fn from(cause: Untrackable) -> Status {
        match cause {
            Untrackable::Incomparable => {
                Status::unclassified("failed to compare objects: an item of a keyed list has no key")
            }
            Untrackable::Unconvertible(status) => status,
        }
    }
}

/// What a write does to the object, as each version with an owner sees it.
struct Effects {
    own: Comparison,
    others: BTreeMap<Str, Comparison>,
}

impl Effects {
    fn on(&self, entry: &Entry) -> &Comparison {
        self.others.get(&entry.api_version).unwrap_or(&self.own)
    }

    /// Takes from their owners the fields that the write changes or removes.
    fn disown(&self, entries: &mut Vec<Entry>) {
        entries.retain_mut(|entry| {
            let Comparison { changed, removed } = self.on(entry);
            entry.fields = entry.fields.difference(changed).difference(removed);
            !entry.fields.is_empty()
        });
    }
}

impl FieldManager<'_> {
    fn entry_for(&self, manager: &str, operation: Operation, fields: FieldSet) -> Entry {
        Entry {
            manager: if manager.is_empty() { "unknown" } else { manager }.into(),
            operation,
            api_version: self.api_version.into(),
            subresource: self.subresource.into(),
            time: self.now.into(),
            fields,
        }
    }

    /// Drops entries of versions that are gone, and fits the others to the present schema.
    fn reconcile(&self, live: &Value, entries: &mut Vec<Entry>) -> Result<(), Status> {
        let mut schemas: BTreeMap<Str, Link> = BTreeMap::new();
        for version in self.foreign_versions(entries) {
            schemas.extend(self.versions.view(live, version)?.map(|(_, schema)| (version.clone(), schema)));
        }
        entries.retain_mut(|entry| {
            let version = &entry.api_version;
            let schema =
                if version == self.api_version { Some(self.schema) } else { schemas.get(version).map(|it| &**it) };
            let Some(schema) = schema else { return false };
            entry.fields = with_atomic_fields_whole(schema, std::mem::take(&mut entry.fields));
            true
        });
        Ok(())
    }

    fn foreign_versions<'e>(&self, entries: &'e [Entry]) -> BTreeSet<&'e Str> {
        entries.iter().map(|entry| &entry.api_version).filter(|version| *version != self.api_version).collect()
    }

    /// Drops the entries of versions that are gone.
    fn effects(&self, old: &Value, new: &Value, entries: &mut Vec<Entry>) -> Result<Effects, Untrackable> {
        let compare_in = |schema: &Schema, reset: &ResetFields, old: &Value, new: &Value| {
            let Comparison { changed, removed } = compare(schema, old, new).ok_or(Untrackable::Incomparable)?;
            Ok::<_, Untrackable>(Comparison { changed: reset.filter(changed), removed: reset.filter(removed) })
        };
        let mut effects = Effects { own: compare_in(self.schema, self.reset, old, new)?, others: BTreeMap::new() };
        for version in self.foreign_versions(entries) {
            if let Some(((old, schema), (new, _))) =
                self.versions.view(old, version)?.zip(self.versions.view(new, version)?)
            {
                effects
                    .others
                    .insert(version.clone(), compare_in(&schema, self.reset.in_other_versions(), &old, &new)?);
            }
        }
        entries
            .retain(|entry| entry.api_version == self.api_version || effects.others.contains_key(&entry.api_version));
        Ok(effects)
    }
}
