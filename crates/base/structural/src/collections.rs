//! Lists that are sets or maps.

use std::collections::HashMap;

use wherry_object::{FieldErrors, Value};

use super::{Node, Place};

impl Node {
    /// What tells an item from the others: its keys, or in a set all of it.
    pub(super) fn identity(&self, item: &Value) -> Value {
        match self.list_type() {
            "map" => Value::Map(self.list_keys().filter_map(|key| Some((key, item.get(key)?))).collect()),
            _ => item.clone(),
        }
    }

    /// Only the items of a map list can be matched with their earlier selves.
    pub(super) fn index_items<'v>(&self, list: Option<&'v Value>) -> Option<HashMap<String, &'v Value>> {
        let items = list.filter(|_| self.list_type() == "map")?.items();
        Some(items.iter().rev().map(|item| (self.identity(item).to_string(), item)).collect())
    }

    pub fn validate_collections(&self, errs: &mut FieldErrors, path: &Place<'_>, value: &Value) {
        let items = value.items();
        let stranger = items.iter().position(|item| !matches!(item, Value::Map(_) | Value::Null));
        match (self.list_type(), stranger) {
            ("map", Some(index)) => errs
                .invalid((Place::Index(path, index), &items[index]), "must be an object for an array of list-type map"),
            ("map" | "set", _) if items.len() > 1 => {
                let mut counts = HashMap::new();
                for (index, identity) in items.iter().map(|item| self.identity(item)).enumerate() {
                    if *counts.entry(identity.to_string()).and_modify(|count| *count += 1).or_insert(1usize) == 2 {
                        errs.duplicate((Place::Index(path, index), identity));
                    }
                }
            }
            _ => {}
        }
        self.visit(path, value, None, |node, path, member, _| node.validate_collections(errs, path, member));
    }
}
