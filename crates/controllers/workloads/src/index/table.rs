//! Objects by namespace, and there by name, by controller and by label.

use std::collections::BTreeMap;
use std::sync::Arc;

use foldhash::HashMap;
use wherry_cache::Key;
use wherry_object::Str;
use wherry_object::selector::LabelSelector;

use super::labels::{ByLabel, labels_meeting, labels_of};
use super::{Dependent, Facts};

#[derive(Clone, Copy, Default)]
pub(crate) struct Usage {
    pub bytes: usize,
    pub waiting: usize,
}

pub(super) struct Table<T>(HashMap<Str, Namespace<T>>);

struct Namespace<T> {
    by_name: HashMap<Str, Arc<Dependent<T>>>,
    /// By the controller's UID, which is empty for orphans.
    by_controller: HashMap<Str, BTreeMap<Str, Arc<Dependent<T>>>>,
    controlled_by_label: ByLabel,
    orphans_by_label: ByLabel,
    usage: Usage,
}

impl<T> Default for Table<T> {
    fn default() -> Self {
        Table(HashMap::default())
    }
}

impl<T: Facts> Table<T> {
    pub fn keys(&self) -> impl Iterator<Item = &Key> {
        self.0.values().flat_map(|namespace| namespace.by_name.values()).map(|dependent| dependent.key())
    }

    pub fn get(&self, key: &Key) -> Option<&Arc<Dependent<T>>> {
        self.0.get(&key.namespace)?.by_name.get(&key.name)
    }

    pub fn controlled_by(&self, namespace: &str, uid: &str) -> impl Iterator<Item = &Arc<Dependent<T>>> {
        self.group(namespace, uid).into_iter().flat_map(BTreeMap::values)
    }

    pub fn count_controlled_by(&self, namespace: &str, uid: &str) -> usize {
        self.group(namespace, uid).map_or(0, BTreeMap::len)
    }

    pub fn usage(&self, namespace: &str) -> Usage {
        self.0.get(&Str::new(namespace)).map(|namespace| namespace.usage).unwrap_or_default()
    }

    /// Among the orphans, or among the others.
    pub fn select(&self, namespace: &str, selector: &LabelSelector, orphans: bool) -> Vec<Arc<Dependent<T>>> {
        let Some(within) = self.0.get(&Str::new(namespace)) else { return Vec::new() };
        let by_label = if orphans { &within.orphans_by_label } else { &within.controlled_by_label };
        let mut found: Vec<&Arc<Dependent<T>>> = match by_label.narrowest(selector) {
            Some(it) => by_label.having(labels_meeting(it)).filter_map(|name| within.by_name.get(name)).collect(),
            None if orphans => self.controlled_by(namespace, "").collect(),
            None => within.by_name.values().filter(|dependent| dependent.controller.is_some()).collect(),
        };
        found.retain(|dependent| selector.matches(&dependent.labels));
        // A requirement may name a value twice.
        found.sort_by_key(|dependent| &dependent.key().name);
        found.dedup_by(|left, right| Arc::ptr_eq(left, right));
        found.into_iter().cloned().collect()
    }

    /// Returns what was there.
    pub fn replace(&mut self, key: &Key, after: Option<Arc<Dependent<T>>>) -> Option<Arc<Dependent<T>>> {
        let within = self.0.entry(key.namespace.clone()).or_insert_with(Namespace::new);
        let before = within.by_name.remove(&key.name);
        let keeps_labels = before.as_ref().zip(after.as_ref()).is_some_and(|(before, after)| {
            before.labels == after.labels && before.controller.is_some() == after.controller.is_some()
        });
        if let Some(before) = &before {
            within.remove(before, keeps_labels);
        }
        if let Some(after) = after {
            within.insert(after, keeps_labels);
        }
        if within.by_name.is_empty() {
            self.0.remove(&key.namespace);
        }
        before
    }

    fn group(&self, namespace: &str, uid: &str) -> Option<&BTreeMap<Str, Arc<Dependent<T>>>> {
        self.0.get(&Str::new(namespace))?.by_controller.get(&Str::new(uid))
    }
}

fn controller_uid<T>(dependent: &Dependent<T>) -> Str {
    dependent.controller.as_ref().map(|controller| controller.uid.clone()).unwrap_or_default()
}

impl<T: Facts> Namespace<T> {
    fn new() -> Namespace<T> {
        Namespace {
            by_name: HashMap::default(),
            by_controller: HashMap::default(),
            controlled_by_label: ByLabel::default(),
            orphans_by_label: ByLabel::default(),
            usage: Usage::default(),
        }
    }

    fn by_label(&mut self, dependent: &Dependent<T>) -> &mut ByLabel {
        if dependent.controller.is_some() { &mut self.controlled_by_label } else { &mut self.orphans_by_label }
    }

    fn insert(&mut self, dependent: Arc<Dependent<T>>, keeps_labels: bool) {
        let name = dependent.key().name.clone();
        if !keeps_labels {
            self.by_label(&dependent).insert(&name, labels_of(&dependent.labels));
        }
        if !dependent.controller.as_ref().is_some_and(|controller| dependent.is_spent(&controller.kind)) {
            let group = self.by_controller.entry(controller_uid(&dependent)).or_default();
            group.insert(name.clone(), Arc::clone(&dependent));
        }
        self.usage.bytes += dependent.stored.weight();
        self.usage.waiting += usize::from(dependent.is_waiting());
        self.by_name.insert(name, dependent);
    }

    fn remove(&mut self, dependent: &Dependent<T>, keeps_labels: bool) {
        let name = &dependent.key().name;
        if !keeps_labels {
            self.by_label(dependent).remove(name, labels_of(&dependent.labels));
        }
        let uid = controller_uid(dependent);
        if let Some(group) = self.by_controller.get_mut(&uid) {
            group.remove(name);
            if group.is_empty() {
                self.by_controller.remove(&uid);
            }
        }
        self.usage.bytes -= dependent.stored.weight();
        self.usage.waiting -= usize::from(dependent.is_waiting());
    }
}
