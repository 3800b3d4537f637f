//! Names by label, within one namespace.

use std::collections::BTreeSet;

use foldhash::HashMap;
use wherry_object::selector::{LabelRequirement, LabelSelector, Operator};
use wherry_object::{Map, Str};

pub(super) type Label = (Str, Str);

#[derive(Default)]
pub(super) struct ByLabel(HashMap<Label, BTreeSet<Str>>);

pub(super) fn labels_of(labels: &Map) -> impl Iterator<Item = Label> {
    labels.iter().map(|(key, value)| (key.clone(), value.text().into()))
}

/// An object that meets the requirement has one of these.
pub(super) fn labels_meeting(requirement: &LabelRequirement) -> impl Iterator<Item = Label> {
    requirement.values.iter().map(|value| (requirement.key.clone(), value.clone()))
}

impl ByLabel {
    pub fn insert(&mut self, name: &Str, labels: impl Iterator<Item = Label>) {
        for label in labels {
            self.0.entry(label).or_default().insert(name.clone());
        }
    }

    pub fn remove(&mut self, name: &Str, labels: impl Iterator<Item = Label>) {
        for label in labels {
            let Some(names) = self.0.get_mut(&label) else { continue };
            names.remove(name);
            if names.is_empty() {
                self.0.remove(&label);
            }
        }
    }

    pub fn having(&self, labels: impl Iterator<Item = Label>) -> impl Iterator<Item = &Str> {
        labels.filter_map(|label| self.0.get(&label)).flatten()
    }

    /// Of the requirements that name values, the one whose labels have the fewest names.
    pub fn narrowest<'s>(&self, selector: &'s LabelSelector) -> Option<&'s LabelRequirement> {
        let names_values = |it: &&LabelRequirement| matches!(it.operator, Operator::In | Operator::Equals);
        selector.requirements().iter().filter(names_values).min_by_key(|requirement| {
            labels_meeting(requirement).filter_map(|label| self.0.get(&label)).map(BTreeSet::len).sum::<usize>()
        })
    }
}
