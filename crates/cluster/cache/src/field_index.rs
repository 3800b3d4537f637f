//! Finds the pods of one node without a look at all others. Every kubelet asks for them.

use std::collections::BTreeSet;

use wherry_object::Str;

use crate::history::Change;
use crate::snapshot::Objects;
use crate::{Key, Object};

pub(crate) const INDEXED_FIELD: &str = "spec.nodeName";

/// The objects in which the field is not empty.
pub(crate) struct FieldIndex(BTreeSet<(Str, Key)>);

fn entry(object: &Object) -> Option<(Str, Key)> {
    let value = object.field(INDEXED_FIELD).filter(|value| !value.is_empty())?;
    Some((value.into(), object.key().clone()))
}

impl FieldIndex {
    pub fn of(objects: &Objects) -> FieldIndex {
        FieldIndex(objects.values().filter_map(|object| entry(object)).collect())
    }

    pub fn apply(&mut self, change: &Change) {
        let [before, after] = [change.previous.as_ref(), change.outcome()].map(|state| entry(state?));
        if before != after {
            before.inspect(|before| _ = self.0.remove(before));
            self.0.extend(after);
        }
    }

    pub fn select(&self, objects: &Objects, value: &str) -> Objects {
        let having = self.0.range((Str::from(value), Key::default())..).take_while(|(found, _)| found == value);
        having.filter_map(|(_, key)| Some((key.clone(), objects.get(key)?.clone()))).collect()
    }
}
