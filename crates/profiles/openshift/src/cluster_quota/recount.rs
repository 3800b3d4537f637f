//! Keeps a cluster quota's status true, as objects go and namespaces start or stop matching.

use std::sync::Arc;

use async_trait::async_trait;
use wherry_cluster::resources::NAMESPACES;
use wherry_cluster::{ApiResource, Client, Cluster, Controller, Progress, Queue, Sources, rest_after_reading};
use wherry_object::{Status, Str, value};
use wherry_quota::{Amounts, Census, MEASURED, recount_delay};
use wherry_store::{Event, EventKind};

use super::{COLLECTION, Quotas, Selector};

static QUOTAS: ApiResource = ApiResource::cluster_scoped(COLLECTION, "quota.openshift.io/v1", "ClusterResourceQuota");

pub(crate) struct Recount(pub Arc<Quotas>);

#[async_trait]
impl Controller for Recount {
    type Key = Str;

    fn name(&self) -> &'static str {
        "cluster-quota-reconciliation-controller"
    }

    fn sources(&self) -> Sources {
        Sources::All([&[&QUOTAS, &NAMESPACES], &MEASURED[..]].concat())
    }

    fn survey(&self, _: &dyn Cluster, queue: &Queue<Str>) {
        queue.extend(self.0.stored.snapshot().range(None, None).map(|quota| quota.key().name.clone()));
    }

    fn resource_added(&self, _: &ApiResource, queue: &Queue<Str>) {
        queue.resurvey();
    }

    fn react(&self, resource: &ApiResource, event: &Event, queue: &Queue<Str>) {
        let (quotas, key, before) = (&self.0, event.object.key(), event.previous.as_deref());
        match resource {
            _ if resource.is(&QUOTAS) && before.is_none_or(|old| old.tree()["spec"] != event.object.tree()["spec"]) => {
                queue.add(key.name.clone())
            }
            _ if resource.is(&NAMESPACES) => {
                let (now, before) =
                    (quotas.selecting(&event.object), before.map(|old| quotas.selecting(old)).unwrap_or_default());
                if now != before || event.kind == EventKind::Deleted {
                    queue.extend(now.into_iter().chain(before));
                }
            }
            _ if key.namespace.is_empty() || quotas.selectors.read().0.is_empty() => {}
            _ => {
                for name in quotas.over(&key.namespace) {
                    let delay = quotas
                        .stored
                        .get("", &name)
                        .and_then(|it| recount_delay(resource, event, &it.tree()["spec"]["quota"]));
                    delay.inspect(|delay| queue.add_after(name, *delay));
                }
            }
        }
    }

    async fn reconcile(&self, client: &Client<'_>, name: &Str) -> Result<Progress, Status> {
        let turn = self.0.turns.take(name).await;
        let Some(mut quota) = self.0.stored.get("", name).map(|stored| stored.parse()) else {
            return Ok(Progress::Done);
        };
        let (spec, selector, namespaces) =
            (&quota["spec"]["quota"], Selector::of(&quota), self.0.namespaces.snapshot());
        let hard = Amounts::of(&spec["hard"]).to_value();
        // The count of no namespace is a zero for each name that can be counted.
        let Census { used: mut total, mut valid_for, mut objects_read } =
            Census::take(client.cluster, "", spec).await?;
        let mut shares = Vec::new();
        for namespace in namespaces.range(None, None).filter(|it| selector.matches(it)).map(|it| &it.key().name) {
            let census = Census::take(client.cluster, namespace, spec).await?;
            total.add_all(&census.used);
            objects_read += census.objects_read;
            valid_for = valid_for.into_iter().chain(census.valid_for).min();
            shares.push(value!({"namespace": namespace, "status": {"hard": &hard, "used": census.used.to_value()}}));
        }
        let status = value!({"total": {"hard": hard, "used": total.to_value()}, "namespaces": shares});
        if status != quota["status"] {
            quota.set("status", status);
            client.update_status(&QUOTAS, quota).await?;
        }
        drop((turn, namespaces));
        rest_after_reading(objects_read).await;
        Ok(valid_for.map_or(Progress::Done, Progress::After))
    }
}
