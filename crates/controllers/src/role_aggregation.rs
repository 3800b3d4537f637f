use async_trait::async_trait;
use wherry_object::selector::LabelSelector;
use wherry_object::{Status, Value, value};
use wherry_reconcile::{Controller, Progress, Queue, Sources};
use wherry_registry::{Client, Patch, PatchType, Registry};
use wherry_store::Event;

use crate::mentions;

const ROLES: &str = "clusterroles.rbac.authorization.k8s.io";

/// Gives each ClusterRole that has an `aggregationRule` the rules of the roles that it selects.
pub(crate) struct RoleAggregation;

#[async_trait]
impl Controller for RoleAggregation {
    /// Any role may feed any other, and few aggregate, so all are done in one go.
    type Key = ();

    fn name(&self) -> &'static str {
        "clusterrole-aggregation-controller"
    }

    fn sources(&self) -> Sources {
        Sources::Named(&[ROLES])
    }

    fn survey(&self, _: &Registry, queue: &Queue<()>) {
        queue.add(());
    }

    fn react(&self, _: &str, _: &Event, queue: &Queue<()>) {
        queue.add(());
    }

    async fn reconcile(&self, client: &Client<'_>, (): &()) -> Result<Progress, Status> {
        let (roles, mut outcome) = (client.registry().store.collection(ROLES).snapshot(), Ok(Progress::Done));
        let mut applier = Client::new(client.registry(), client.user(), self.name());
        applier.options.force = true;
        let aggregating = roles.range(None, None).filter(|role| mentions(role, "\"aggregationRule\""));
        for role in Vec::from_iter(aggregating.map(|role| role.parse())) {
            let Some(rule) = role.get("aggregationRule") else { continue };
            let mut rules: Vec<Value> = Vec::new();
            for selector in
                rule["clusterRoleSelectors"].items().iter().filter_map(|it| LabelSelector::from_value(it).ok())
            {
                let selected =
                    roles.range(None, None).filter(|other| selector.matches_with(|key| other.attributes().label(key)));
                for other in selected.filter(|other| other.key().name != role.name()) {
                    for rule in other.parse()["rules"].items() {
                        rules.extend((!rules.contains(rule)).then(|| rule.clone()));
                    }
                }
            }
            if rules != role["rules"].items() {
                // The UID keeps the apply from making a role again that has just been deleted.
                let metadata = value!({"name": role.name(), "uid": role.uid()});
                let wanted = value!({"apiVersion": role.api_version(), "kind": role.kind(), "metadata": metadata, "rules": rules});
                let patch = Patch::new(PatchType::Apply, wanted);
                if let Err(error) = applier.patch((role.api_version(), "clusterroles"), "", role.name(), &patch).await {
                    outcome = Err(error);
                }
            }
        }
        outcome
    }
}
