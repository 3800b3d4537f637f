//! Which of its names a definition gets, and the conditions that follow from that.

use std::collections::{BTreeSet, HashMap};

use wherry_object::gofmt::{self, Quoted};
use wherry_object::{Str, Value};
use wherry_views::View;
use wherry_views::apiextensions_v1::CustomResourceDefinition as Crd;

use super::resource_id;
use crate::custom::has_usable_bundle;
use crate::definition::{approval_condition, condition, is_true, set_condition};

/// Each kind of name, the reason for a conflict over it, and whether it names a kind rather than a resource.
const NAMES: [(&str, &str, bool); 5] = [
    ("plural", "PluralConflict", false),
    ("singular", "SingularConflict", false),
    ("shortNames", "ShortNamesConflict", false),
    ("kind", "KindConflict", true),
    ("listKind", "ListKindConflict", true),
];

fn texts(value: &Value) -> impl Iterator<Item = &str> {
    value.as_str().into_iter().chain(value.items().iter().map(Value::text))
}

/// A group, whether the name is a kind's, and the name.
type Name = (Str, bool, Str);

/// The names that the definitions have been given.
#[derive(Default)]
pub(super) struct Names {
    /// How many definitions hold each. Two servers on one store can give a name out twice.
    holders: HashMap<Name, usize>,
    by_definition: HashMap<Str, Vec<Name>>,
    /// The definitions that lack a name.
    waiting: BTreeSet<Str>,
}

impl Names {
    pub fn record(&mut self, definition: Crd<'_>) {
        let (name, accepted) = (Str::new(definition.raw().name()), definition.status().accepted_names().raw());
        self.forget(&name);
        let of_sort = |(key, _, is_kind)| {
            texts(&accepted[key]).map(move |text| (definition.spec().group().get().into(), is_kind, text.into()))
        };
        let held: Vec<Name> = NAMES.into_iter().flat_map(of_sort).collect();
        held.iter().for_each(|name| *self.holders.entry(name.clone()).or_default() += 1);
        if !is_true(definition, "NamesAccepted") {
            self.waiting.insert(name.clone());
        }
        self.by_definition.insert(name, held);
    }

    pub fn forget(&mut self, definition: &str) {
        self.waiting.remove(definition);
        for name in self.by_definition.remove(definition).unwrap_or_default() {
            if let Some(others @ 1..) = self.holders.remove(&name).map(|count| count - 1) {
                self.holders.insert(name, others);
            }
        }
    }

    /// The other definitions of its group that lack a name.
    pub fn waiting_beside(&self, definition: &str) -> Vec<Str> {
        let group = resource_id(definition).group;
        self.waiting.iter().filter(|other| *other != definition && resource_id(other).group == group).cloned().collect()
    }

    fn is_held_by_another(&self, definition: Crd<'_>, is_kind: bool, name: &str) -> bool {
        let name = (definition.spec().group().get().into(), is_kind, name.into());
        let own = self.by_definition.get(definition.raw().name()).into_iter().flatten();
        self.holders.get(&name).is_some_and(|holders| *holders > own.filter(|own| **own == name).count())
    }

    pub fn wanted_status(&self, definition: Crd<'_>) -> Value {
        let (mut status, wanted) = (definition.status().raw().clone(), definition.spec().names().raw());
        let mut verdict = condition("NamesAccepted", true, "NoConflicts", "no conflicts found");
        let accepted = status.entry("acceptedNames");
        accepted.copy_from(wanted, "categories");
        for (key, reason, is_kind) in NAMES {
            let own = BTreeSet::from_iter(texts(&accepted[key]));
            let is_lost = |name: &&str| !own.contains(name) && self.is_held_by_another(definition, is_kind, name);
            match gofmt::aggregate(
                texts(&wanted[key]).filter(is_lost).map(|name| format!("{} is already in use", Quoted(name))),
            ) {
                conflicts if conflicts.is_empty() => accepted.copy_from(wanted, key),
                conflicts => verdict = condition("NamesAccepted", false, reason, &conflicts),
            }
        }
        let has_all_names = verdict["status"] == "True";
        approval_condition(definition)
            .into_iter()
            .chain([verdict])
            .for_each(|condition| set_condition(&mut status, condition));
        if !is_true(definition, "Established") {
            let (holds, reason, message) = match (has_all_names, has_usable_bundle(definition.spec().conversion())) {
                (false, _) => (false, "NotAccepted", "not all names are accepted"),
                (true, false) => (false, "InvalidCABundle", "The conversion webhook CABundle is invalid"),
                (true, true) => (true, "InitialNamesAccepted", "the initial names have been accepted"),
            };
            set_condition(&mut status, condition("Established", holds, reason, message));
        }
        status
    }
}
