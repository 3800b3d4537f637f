//! Which objects of a resource select given labels.

use std::sync::Arc;

use foldhash::HashMap;
use wherry_cache::{Index, Key, Mirror, Object};
use wherry_cluster::{ApiResource, Cluster};
use wherry_object::selector::LabelSelector;
use wherry_object::{Map, Str, Value};

use super::labels::{ByLabel, Label, labels_meeting, labels_of};

pub(crate) fn selector_of(workload: &Value) -> LabelSelector {
    let written = &workload["spec"]["selector"];
    match workload.kind() {
        "ReplicationController" => LabelSelector::from_labels(written.entries()),
        _ => LabelSelector::from_value(written).unwrap_or_else(|_| LabelSelector::nothing()),
    }
}

pub(crate) struct Selectors(Mirror<ByNamespace>);

#[derive(Default)]
struct ByNamespace(HashMap<Str, Namespace>);

#[derive(Default)]
struct Namespace {
    /// With the labels that each is filed under. One that names no value is under the empty label.
    selectors: HashMap<Str, (LabelSelector, Vec<Label>)>,
    by_label: ByLabel,
}

impl Index for ByNamespace {
    fn apply(&mut self, key: &Key, object: Option<&Arc<Object>>) {
        let within = self.0.entry(key.namespace.clone()).or_default();
        if let Some((_, filed_under)) = within.selectors.remove(&key.name) {
            within.by_label.remove(&key.name, filed_under.into_iter());
        }
        if let Some(object) = object {
            let selector = selector_of(&object.parse());
            let filed_under = match within.by_label.narrowest(&selector) {
                Some(requirement) => labels_meeting(requirement).collect(),
                None => vec![Label::default()],
            };
            within.by_label.insert(&key.name, filed_under.iter().cloned());
            within.selectors.insert(key.name.clone(), (selector, filed_under));
        } else if within.selectors.is_empty() {
            self.0.remove(&key.namespace);
        }
    }
}

impl Selectors {
    pub fn new(cluster: &dyn Cluster, resource: &ApiResource) -> Selectors {
        Selectors(Mirror::new(cluster.cache(resource)))
    }

    pub fn matching(&self, namespace: &Str, labels: &Map) -> Vec<Key> {
        let all = self.0.read();
        let Some(within) = all.0.get(namespace) else { return Vec::new() };
        let candidates = within.by_label.having(labels_of(labels).chain([Label::default()]));
        let selects = |name: &&Str| within.selectors.get(*name).is_some_and(|(selector, _)| selector.matches(labels));
        candidates.filter(selects).map(|name| Key::new(namespace.clone(), name.clone())).collect()
    }
}
