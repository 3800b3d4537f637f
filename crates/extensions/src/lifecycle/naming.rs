//! Which of its names a definition gets, and the conditions that follow from that.

use std::collections::{BTreeMap, HashSet};

use wherry_object::gofmt::{self, Quoted};
use wherry_object::{Str, Value};
use wherry_views::View;
use wherry_views::apiextensions_v1::CustomResourceDefinition as Crd;

use super::Known;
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

pub(super) fn wanted_status(definition: Crd<'_>, known: &BTreeMap<Str, Known>) -> Value {
    let (mut status, wanted) = (definition.status().raw().clone(), definition.spec().names().raw());
    let neighbours = known
        .iter()
        .filter(|(name, other)| definition.spec().group() == other.group.as_str() && *name != definition.raw().name());
    let names_of =
        |(_, other): (&Str, &'_ Known)| NAMES.map(|(key, _, is_kind)| (is_kind, other.accepted_names[key].clone()));
    let held = Vec::from_iter(neighbours.flat_map(names_of));
    let taken: HashSet<(bool, &str)> =
        held.iter().flat_map(|(is_kind, names)| texts(names).map(|name| (*is_kind, name))).collect();

    let mut verdict = condition("NamesAccepted", true, "NoConflicts", "no conflicts found");
    let accepted = status.entry("acceptedNames");
    accepted.copy_from(wanted, "categories");
    for (key, reason, is_kind) in NAMES {
        let is_lost = |name: &&str| taken.contains(&(is_kind, *name)) && texts(&accepted[key]).all(|own| own != *name);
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
