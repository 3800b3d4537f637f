use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;

use async_trait::async_trait;
use wherry_cache::{Event, Index, Key, Mirror, Object};
use wherry_cluster::resources::CLUSTER_ROLES;
use wherry_cluster::{ApiResource, Client, Cluster, Controller, Progress, Queue, Sources};
use wherry_object::selector::LabelSelector;
use wherry_object::{Status, Str, Value, value};

use crate::Setup;

/// Gives each ClusterRole that has an `aggregationRule` the rules of the roles that it selects.
pub(crate) struct RoleAggregation(Mirror<Aggregating>);

/// The selectors of each role that aggregates.
#[derive(Default)]
struct Aggregating(BTreeMap<Str, Vec<LabelSelector>>);

impl Index for Aggregating {
    fn apply(&mut self, key: &Key, role: Option<&Arc<Object>>) {
        match role.filter(|role| role.mentions("\"aggregationRule\"")).and_then(|role| selectors_of(&role.parse())) {
            Some(selectors) => self.0.insert(key.name.clone(), selectors),
            None => self.0.remove(&key.name),
        };
    }
}

fn selectors_of(role: &Value) -> Option<Vec<LabelSelector>> {
    let written = role.get("aggregationRule")?["clusterRoleSelectors"].items();
    Some(written.iter().filter_map(|selector| LabelSelector::from_value(selector).ok()).collect())
}

fn selects(selector: &LabelSelector, role: &Object) -> bool {
    selector.matches_with(|key| role.attributes().label(key))
}

impl RoleAggregation {
    pub fn new(setup: &Setup) -> RoleAggregation {
        RoleAggregation(Mirror::new(setup.runner.cluster.cache(&CLUSTER_ROLES)))
    }
}

#[async_trait]
impl Controller for RoleAggregation {
    type Key = Str;

    fn name(&self) -> &'static str {
        "clusterrole-aggregation-controller"
    }

    /// Roles may feed each other in a circle. Done at the same time, they could swap their rules for ever.
    fn concurrency(&self) -> usize {
        1
    }

    fn sources(&self) -> Sources {
        Sources::Named(vec![&CLUSTER_ROLES])
    }

    fn survey(&self, _: &dyn Cluster, queue: &Queue<Str>) {
        queue.extend(self.0.read().0.keys().cloned());
    }

    fn react(&self, _: &ApiResource, event: &Event, queue: &Queue<Str>) {
        let feeds = |selector: &LabelSelector| event.states().any(|role| selects(selector, role));
        for (name, selectors) in &self.0.read().0 {
            if *name == event.object.key().name || selectors.iter().any(feeds) {
                queue.add(name.clone());
            }
        }
    }

    async fn reconcile(&self, client: &Client<'_>, name: &Str) -> Result<Progress, Status> {
        let roles = client.cluster.cache(&CLUSTER_ROLES).snapshot();
        let role = roles.get("", name).map(|role| role.parse()).unwrap_or_default();
        let Some(selectors) = selectors_of(&role) else { return Ok(Progress::Done) };
        let (mut rules, mut seen) = (Vec::new(), HashSet::new());
        for selector in &selectors {
            for other in roles.range(None, None).filter(|other| other.key().name != *name && selects(selector, other)) {
                rules.extend(
                    other.parse()["rules"].items().iter().filter(|rule| seen.insert(rule.to_string())).cloned(),
                );
            }
        }
        if rules != role["rules"].items() {
            // The UID keeps the apply from making a role again that has just been deleted.
            let metadata = value!({"name": name, "uid": role.uid()});
            let wanted =
                value!({"apiVersion": role.api_version(), "kind": role.kind(), "metadata": metadata, "rules": rules});
            client.apply(&CLUSTER_ROLES, wanted).await?;
        }
        Ok(Progress::Done)
    }
}
