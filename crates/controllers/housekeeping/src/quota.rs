use async_trait::async_trait;
use wherry_cache::{Collection, Event, Key};
use wherry_cluster::resources::RESOURCE_QUOTAS;
use wherry_cluster::{ApiResource, Client, Cluster, Controller, Progress, Queue, Sources, rest_after_reading};
use wherry_object::{Status, Value, value};
use wherry_quota::{Amounts, Census, MEASURED, Turns, recount_delay};

use crate::{Setup, done, survey_with};

/// Keeps the status of each ResourceQuota true. Admission only ever adds to it.
pub(crate) struct QuotaUsage {
    quotas: Collection,
    turns: Turns,
}

impl QuotaUsage {
    pub fn new(setup: &Setup) -> QuotaUsage {
        QuotaUsage { quotas: setup.runner.cluster.cache(&RESOURCE_QUOTAS), turns: setup.quota_turns.clone() }
    }
}

#[async_trait]
impl Controller for QuotaUsage {
    type Key = Key;

    fn name(&self) -> &'static str {
        "resourcequota-controller"
    }

    fn namespace(key: &Key) -> &str {
        &key.namespace
    }

    fn sources(&self) -> Sources {
        Sources::All([&[&RESOURCE_QUOTAS], &MEASURED[..]].concat())
    }

    fn survey(&self, _: &dyn Cluster, queue: &Queue<Key>) {
        survey_with(&self.quotas, queue, |quota| Some(quota.key().clone()));
    }

    fn resource_added(&self, resource: &ApiResource, queue: &Queue<Key>) {
        let quotas = self.quotas.snapshot();
        let name = format!("count/{}", resource.name);
        let waiting = quotas.range(None, None).filter(|quota| quota.tree()["spec"]["hard"].get(&name).is_some());
        queue.extend(waiting.map(|quota| quota.key().clone()));
    }

    fn react(&self, resource: &ApiResource, event: &Event, queue: &Queue<Key>) {
        let has_new_spec =
            || event.previous.as_ref().is_none_or(|old| old.tree()["spec"] != event.object.tree()["spec"]);
        if resource.is(&RESOURCE_QUOTAS) && has_new_spec() {
            queue.add(event.object.key().clone());
        }
        for quota in self.quotas.snapshot().range(Some(&event.object.key().namespace), None) {
            if let Some(delay) = recount_delay(resource, event, &quota.tree()["spec"]) {
                queue.add_after(quota.key().clone(), delay);
            }
        }
    }

    async fn reconcile(&self, client: &Client<'_>, key: &Key) -> Result<Progress, Status> {
        let turn = self.turns.take(&key.namespace).await;
        let Some(mut quota) = client.cached(&RESOURCE_QUOTAS, key) else { return Ok(Progress::Done) };
        let Census { mut used, valid_for, objects_read } =
            Census::take(client.cluster, &key.namespace, &quota["spec"]).await?;
        let (hard, known) = (&quota["spec"]["hard"], Amounts::of(&quota["status"]["used"]));
        // What nothing here can count is somebody else's to report.
        used.add_all(&known.only(|name, _| hard.get(name).is_some() && !used.0.contains_key(name)));
        if used != known || *hard != quota["status"]["hard"] {
            let status: Value = value!({"hard": hard, "used": used.to_value()});
            quota.set("status", status);
            done(client.update_status(&RESOURCE_QUOTAS, quota).await)?;
        }
        drop(turn);
        rest_after_reading(objects_read).await;
        Ok(valid_for.map_or(Progress::Done, Progress::After))
    }
}
