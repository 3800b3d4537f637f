//! Ownership after a create, an update or a patch other than an apply.

use std::collections::BTreeMap;

use wherry_object::{Str, Value};

use super::entries::{Entry, MANAGED_FIELDS, Operation, read_entries, store_entries, take_owner};
use super::{FieldManager, UNOWNED, Untrackable};
use crate::fields::FieldSet;

const MAX_UPDATERS: usize = 10;
const ANCIENT_CHANGES: &str = "ancient-changes";

impl FieldManager<'_> {
    /// Gives `manager` the fields in which `new` differs from `live`. On a create, `live` is the kind's zero object.
    ///
    /// An object without entries is not tracked again until it is applied to. One that cannot be compared, because an
    /// item of a keyed list has no key, loses its entries. If it cannot be converted, the owners in other versions
    /// keep all that they had.
    pub fn update(&self, live: &Value, new: &mut Value, manager: &str) {
        let entries = self.starting_entries(live, new);
        let is_tracked = !entries.is_empty() || live.uid().is_empty();
        let recorded = if is_tracked { self.record_update(live, new, manager, entries) } else { Ok(Vec::new()) };
        let entries = match recorded {
            Ok(entries) => entries,
            Err(Untrackable::Incomparable) => Vec::new(),
            Err(Untrackable::Unconvertible(_)) => {
                let (own, mut kept): (Vec<_>, Vec<_>) =
                    self.starting_entries(live, new).into_iter().partition(|it| it.api_version == self.api_version);
                kept.extend(self.record_update(live, new, manager, own).unwrap_or_default());
                cap_updaters(kept)
            }
        };
        store_entries(new, entries);
    }

    /// The request's entries if it has usable ones, and otherwise the live ones.
    fn starting_entries(&self, live: &Value, new: &Value) -> Vec<Entry> {
        let supplied = &new.metadata()[MANAGED_FIELDS];
        match supplied.as_list().filter(|_| self.subresource.is_empty()) {
            Some([]) => return Vec::new(),
            Some([only]) if only.entries().values().all(|member| member.is_null() || *member == "") => {
                return Vec::new();
            }
            Some(_) => {
                if let Ok(entries) = read_entries(supplied) {
                    return entries;
                }
            }
            None => {}
        }
        read_entries(&live.metadata()[MANAGED_FIELDS]).unwrap_or_default()
    }

    pub(super) fn record_update(
        &self,
        live: &Value,
        new: &Value,
        manager: &str,
        mut entries: Vec<Entry>,
    ) -> Result<Vec<Entry>, Untrackable> {
        self.reconcile(live, &mut entries)?;
        let effects = self.effects(live, new, &mut entries)?;
        effects.disown(&mut entries);
        let mut entry = self.entry_for(manager, Operation::Update, effects.own.changed.difference(&UNOWNED));
        if !entry.fields.is_empty() {
            if let Some(earlier) = take_owner(&mut entries, &entry) {
                entry.fields = entry.fields.union(earlier.fields);
            }
            entries.push(entry);
        }
        Ok(cap_updaters(entries))
    }
}

/// Folds the oldest updaters into one entry for each version, until few enough are left.
fn cap_updaters(entries: Vec<Entry>) -> Vec<Entry> {
    let is_updater = |entry: &Entry| entry.operation == Operation::Update;
    let mut excess = entries.iter().filter(|entry| is_updater(entry)).count().saturating_sub(MAX_UPDATERS);
    if excess == 0 {
        return entries;
    }
    let (mut updaters, mut kept): (Vec<_>, Vec<_>) = entries.into_iter().partition(is_updater);
    updaters.sort_by(|a, b| (&a.time, a.owner()).cmp(&(&b.time, b.owner())));

    let mut folds: BTreeMap<Str, Fold> = BTreeMap::new();
    for entry in updaters {
        let fold = folds.entry(entry.api_version.clone()).or_default();
        let is_first = fold.oldest.is_none() && fold.ancient.is_none();
        if entry.manager == ANCIENT_CHANGES && entry.subresource.is_empty() {
            fold.ancient = Some(entry);
        } else if is_first {
            fold.oldest = Some(entry);
        } else if excess > 0 {
            fold.folded.push(entry);
            excess -= 1;
        } else {
            kept.push(entry);
        }
    }
    kept.extend(folds.into_values().flat_map(Fold::finish));
    kept
}

/// The oldest updaters of one version.
#[derive(Default)]
struct Fold {
    /// The entry that earlier folds made.
    ancient: Option<Entry>,
    /// Stands in for `ancient` where there is none yet.
    oldest: Option<Entry>,
    folded: Vec<Entry>,
}

impl Fold {
    fn finish(mut self) -> impl Iterator<Item = Entry> {
        if let Some(time) = self.folded.last().map(|latest| latest.time.clone())
            && let Some(base) = self.ancient.take().or_else(|| self.oldest.take())
        {
            let fields = FieldSet::union_all(self.folded.into_iter().map(|entry| entry.fields)).union(base.fields);
            self.ancient =
                Some(Entry { manager: ANCIENT_CHANGES.into(), subresource: Str::default(), time, fields, ..base });
        }
        self.ancient.into_iter().chain(self.oldest)
    }
}
