//! Takes UpdateRequests off the queue.

use crate::kinds::UPDATE_REQUESTS;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use wherry_access::User;
use wherry_cache::{Event, EventKind, Object, Write, WriteError};
use wherry_cluster::{ApiResource, Client, Cluster, Controller, Progress, Queue, Runner, Sources};
use wherry_object::{Status, Str};

use super::held::Held;
use super::retries::{Next, Retries};
use super::task::Stop;
use super::{Job, Task, enqueue, run};
use crate::identity::Identity;
use crate::policies::PolicyId;
use crate::secrecy::Seen;
use crate::{Engine, NAMESPACE, WorkStorage, kinds, metrics, storage};

/// Before a generated object is put back. A client that polls for its delete gets to see it, and a fight with another
/// controller stays slow.
pub(super) const RESTORE_DELAY: Duration = Duration::from_millis(500);
/// On etcd, the UpdateRequests of one write may take several commits.
const RELEASE_DELAY: Duration = Duration::from_secs(5);

static SOURCES: [&ApiResource; 7] = [
    &UPDATE_REQUESTS,
    &kinds::CLUSTER_POLICIES,
    &kinds::POLICIES,
    &kinds::MUTATING_POLICIES,
    &kinds::NAMESPACED_MUTATING_POLICIES,
    &kinds::GENERATING_POLICIES,
    &kinds::NAMESPACED_GENERATING_POLICIES,
];

pub(crate) struct Worker {
    engine: Arc<Engine>,
    queue: Queue<Key>,
    storage: Arc<dyn WorkStorage>,
    retries: Retries,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Key {
    /// An UpdateRequest, with the namespace that it works for.
    Request { tenant: Str, name: Str },
    /// A policy that has changed, and so may have been resumed.
    Policy(PolicyId),
    /// Objects that no task may need any more.
    Held(Held),
    /// The rules for existing objects of a namespace's own policies, or of the cluster's.
    Existing(Str),
    /// The time at which rules for existing objects run again.
    Interval,
}

#[async_trait]
impl Controller for Worker {
    type Key = Key;

    fn name(&self) -> &'static str {
        Identity::Background.controller()
    }

    fn user(&self) -> User {
        Identity::Background.user().clone()
    }

    fn concurrency(&self) -> usize {
        self.engine.settings.workers.clamp(1, 10_000)
    }

    fn namespace(key: &Key) -> &str {
        match key {
            Key::Request { tenant, .. } | Key::Existing(tenant) => tenant,
            Key::Policy(_) | Key::Held(_) | Key::Interval => "",
        }
    }

    fn sources(&self) -> Sources {
        Sources::Named(SOURCES.into())
    }

    fn survey(&self, cluster: &dyn Cluster, queue: &Queue<Key>) {
        for stored in cluster.cache(&UPDATE_REQUESTS).snapshot().range(Some(NAMESPACE), None) {
            let tenant = Task::from_value(&stored.parse()).namespace();
            queue.add(Key::Request { tenant, name: stored.key().name.clone() });
        }
        self.release_unneeded();
        queue.add_after(Key::Interval, self.engine.settings.scan_interval);
    }

    fn react(&self, resource: &ApiResource, event: &Event, queue: &Queue<Key>) {
        if let Some(policy) = PolicyId::at(resource, event.object.key()) {
            return queue.add(Key::Policy(policy));
        }
        let record = event.object.parse();
        let task = Task::from_value(&record);
        // Noting a failure must not cut its delay short.
        if event.kind == EventKind::Modified && record["status"]["state"] == "Failed" && !task.is_stop() {
            return;
        }
        let name = event.object.key().name.clone();
        self.retries.forget(&name);
        let earlier = match &event.previous {
            Some(previous) if event.kind == EventKind::Modified => Task::from_value(&previous.parse()).held,
            _ => task.held.clone().filter(|_| event.kind == EventKind::Deleted),
        };
        if let Some(held) = earlier {
            queue.add_after(Key::Held(held), RELEASE_DELAY);
        }
        let key = Key::Request { tenant: task.namespace(), name };
        match task.job {
            _ if event.kind == EventKind::Deleted => {}
            Job::Restore(_) => queue.add_after(key, RESTORE_DELAY),
            _ => queue.add(key),
        }
    }

    async fn reconcile(&self, client: &Client<'_>, key: &Key) -> Result<Progress, Status> {
        let engine = &self.engine;
        match key {
            Key::Request { name, .. } => return self.carry_out(client.cluster, name).await,
            Key::Policy(policy) => {
                for stop in engine.backlog.stops(policy) {
                    let task = Task::stopping(policy, stop);
                    self.queue.add(Key::Request { tenant: task.namespace(), name: task.name() });
                }
            }
            Key::Held(held) => {
                if let Some(removal) = held.removal(&*self.storage).filter(|_| !engine.backlog.is_needed(held)) {
                    self.commit(vec![removal]).await?;
                }
            }
            Key::Existing(namespace) => enqueue(engine, &for_existing(engine, namespace)).await?,
            Key::Interval => {
                self.release_unneeded();
                self.queue.extend(engine.policies.namespaces().into_iter().chain([Str::default()]).map(Key::Existing));
                return Ok(Progress::After(engine.settings.scan_interval));
            }
        }
        Ok(Progress::Done)
    }
}

impl Worker {
    pub fn start(engine: &Arc<Engine>, storage: &Arc<dyn WorkStorage>, runner: &Runner) {
        let queue = Queue::default();
        runner.start_on(
            Arc::new(Worker {
                engine: engine.clone(),
                queue: queue.clone(),
                storage: storage.clone(),
                retries: Retries::default(),
            }),
            queue,
        );
    }

    fn release_unneeded(&self) {
        for held in Held::all(&*self.storage) {
            self.queue.add_after(Key::Held(held), RELEASE_DELAY);
        }
    }

    /// A clash means that a newer task has taken the place of the one that was worked on, and is in the queue.
    async fn commit(&self, writes: Vec<Write>) -> Result<(), Status> {
        match self.storage.write_all(writes).await {
            Err(WriteError::Unavailable(cause)) => Err(Status::internal(cause)),
            _ => Ok(()),
        }
    }

    async fn carry_out(&self, cluster: &dyn Cluster, name: &Str) -> Result<Progress, Status> {
        let requests = self.engine.cluster.cache(&UPDATE_REQUESTS);
        let Some(stored) = requests.get(NAMESPACE, name) else { return Ok(Progress::Done) };
        let mut record = stored.parse();
        let mut task = Task::from_value(&record);
        if let Job::Stop(stop) = &task.job {
            return self.resume(&task.policy, stop, &stored).await.map(|()| Progress::Done);
        }
        // One that was stored with its objects inside.
        if let Job::Trigger(_, request) = &task.job
            && let Some(held) = Held::of(cluster, request)
        {
            let objects = held.write(&*self.storage, request);
            task.held = Some(held);
            let mut moved = task.to_value();
            moved.entry("metadata").set("name", name);
            self.commit(vec![objects, storage::put(&requests, moved, Some(&stored))]).await?;
            return Ok(Progress::Done);
        }
        metrics::RECONCILED.with([self.name()]).inc();
        let seen = Arc::new(Seen::default());
        let Err(failure) = run::run(&self.engine, &task, &seen).await else {
            return self.commit(vec![Write::removing(&requests, &stored)]).await.map(|()| Progress::Done);
        };
        let Next::Retry { status, after } = self.retries.after(&self.engine, &task, &record, &failure, &seen).await
        else {
            return self.commit(vec![Write::removing(&requests, &stored)]).await.map(|()| Progress::Done);
        };
        if let Some(status) = status {
            record.set("status", status);
            self.commit(vec![storage::put(&requests, record, Some(&stored))]).await?;
        }
        Ok(Progress::After(after))
    }

    /// Once the policy has changed, queues what its stop has held back.
    async fn resume(&self, id: &PolicyId, stop: &Stop, stored: &Object) -> Result<(), Status> {
        if let Some(policy) = self.engine.policies.get(id) {
            if policy.stamp == stop.stamp {
                return Ok(());
            }
            let mut tasks = Vec::new();
            for rule in policy.work.iter().filter(|_| stop.stamp.starts_with(policy.source.uid())) {
                tasks.push(Task::new(id, rule, Job::Missed { namespace: stop.namespace.clone(), since: stop.since }));
                tasks.extend(rule.covers_existing.then(|| Task::new(id, rule, Job::Existing)));
                tasks.extend(rule.synchronizes.then(|| Task::new(id, rule, Job::RestoreAll)));
            }
            enqueue(&self.engine, &tasks).await?;
        }
        self.commit(vec![Write::removing(&self.engine.cluster.cache(&UPDATE_REQUESTS), stored)]).await
    }
}

/// The tasks for the existing objects of a namespace's own policies, or of the cluster's.
pub(super) fn for_existing(engine: &Engine, namespace: &str) -> Vec<Task> {
    let mut tasks = Vec::new();
    for policy in engine.policies.of(namespace).own_policies().filter(|it| it.id.namespace == namespace) {
        let rules = policy.work.iter().filter(|rule| rule.covers_existing);
        tasks.extend(rules.map(|rule| Task::new(&policy.id, rule, Job::Existing)));
    }
    tasks
}
