//! Withdraws the condition `DisruptionTarget` from a pod that was not deleted after all.

use std::sync::Arc;

use async_trait::async_trait;
use wherry_access::User;
use wherry_cache::{Event, Key};
use wherry_cluster::conditions::set_pod_condition;
use wherry_cluster::resources::PODS;
use wherry_cluster::{ApiResource, Client, Cluster, Controller, Progress, Queue, Runner, Sources};
use wherry_object::{Status, value};

use super::{ACCOUNT, DELETION_SECONDS};
use crate::Shared;
use crate::pass::{Pass, seconds_after, unless_gone};

struct StaleTargets(Arc<Shared>);

pub(super) fn start(runner: &Runner, shared: &Arc<Shared>) {
    let queue = runner.start(Arc::new(StaleTargets(Arc::clone(shared))));
    shared.pods.subscribe(move |change| {
        if let Some(pod) = change.after.filter(|pod| pod.targeted_since.is_some() && pod.is_active()) {
            queue.add(pod.key().clone());
        }
    });
}

#[async_trait]
impl Controller for StaleTargets {
    type Key = Key;

    fn name(&self) -> &'static str {
        ACCOUNT
    }

    fn user(&self) -> User {
        crate::driver::account(ACCOUNT)
    }

    fn namespace(key: &Key) -> &str {
        &key.namespace
    }

    fn sources(&self) -> Sources {
        Sources::Named(Vec::new())
    }

    /// The index reports every pod that it has not seen before, and misses no change.
    fn survey(&self, _: &dyn Cluster, _: &Queue<Key>) {}

    fn react(&self, _: &ApiResource, _: &Event, _: &Queue<Key>) {}

    async fn reconcile(&self, client: &Client<'_>, key: &Key) -> Result<Progress, Status> {
        let pass = Pass::new(client, &self.0, &PODS);
        if let Some(pod) = self.0.pods.get(key).filter(|pod| pod.is_active())
            && pod.targeted_since.is_some_and(|since| pass.has_come(seconds_after(since, DELETION_SECONDS)))
        {
            let mut pod = pod.stored.parse();
            set_pod_condition(&mut pod, value!({"type": "DisruptionTarget", "status": "False"}), pass.now);
            unless_gone(pass.client.update_status(&PODS, pod).await)?;
        }
        Ok(pass.time_to_next().map_or(Progress::Done, Progress::After))
    }
}
