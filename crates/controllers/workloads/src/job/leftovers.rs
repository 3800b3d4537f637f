//! Takes the tracking finalizer off pods that no Job will count: theirs is gone or has finished, or they have none.

use std::sync::Arc;

use async_trait::async_trait;
use wherry_access::User;
use wherry_cache::{Event, Key};
use wherry_cluster::resources::JOBS;
use wherry_cluster::{ApiResource, Client, Cluster, Controller, Progress, Queue, Runner, Sources};
use wherry_object::{Status, Str};

use super::tracking::untrack;
use super::{ACCOUNT, finished_condition, is_managed_elsewhere};
use crate::Shared;
use crate::index::enqueue;
use crate::pass::Pass;
use crate::pod::Pod;

/// Its keys hold the UID of a Job in place of a name, or nothing for the orphans.
struct Leftovers(Arc<Shared>);

pub(super) fn start(runner: &Runner, shared: &Arc<Shared>) {
    let queue = runner.start(Arc::new(Leftovers(Arc::clone(shared))));
    let for_pods = queue.clone();
    shared.pods.subscribe(move |change| {
        let Some(pod) = change.after.filter(|pod| pod.is_tracked) else { return };
        let is_known =
            change.before.is_some_and(|it| it.is_tracked && it.uid == pod.uid && it.controller == pod.controller);
        if !is_known {
            let uid = pod.controller.as_ref().map(|controller| controller.uid.clone()).unwrap_or_default();
            enqueue(&for_pods, Key::new(pod.key().namespace.clone(), uid), change.window);
        }
    });
    shared.jobs.subscribe(move |change| {
        let goes_on = |uid: &Str| change.after.is_some_and(|job| job.uid == *uid && finished_condition(job).is_none());
        for job in change.states().filter(|job| !goes_on(&job.uid)) {
            queue.add(Key::new(job.key().namespace.clone(), job.uid.clone()));
        }
    });
}

impl Leftovers {
    fn is_left_over(&self, pod: &Pod) -> bool {
        let Some(controller) = &pod.controller else { return true };
        let job = self.0.jobs.get(&Key::new(pod.key().namespace.clone(), controller.name.clone()));
        let job = job.filter(|job| job.uid == controller.uid);
        controller.is_a(&JOBS)
            && job.is_none_or(|job| finished_condition(&job).is_some() && !is_managed_elsewhere(&job))
    }
}

#[async_trait]
impl Controller for Leftovers {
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

    /// The indexes report every object that they have not seen before, and miss no change.
    fn survey(&self, _: &dyn Cluster, _: &Queue<Key>) {}

    fn react(&self, _: &ApiResource, _: &Event, _: &Queue<Key>) {}

    async fn reconcile(&self, client: &Client<'_>, key: &Key) -> Result<Progress, Status> {
        let pods = self.0.pods.controlled_by(&key.namespace, &key.name);
        if pods.first().is_some_and(|pod| self.is_left_over(pod)) {
            untrack(&Pass::new(client, &self.0, &JOBS), &pods).await?;
        }
        Ok(Progress::Done)
    }
}
