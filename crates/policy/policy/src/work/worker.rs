//! Takes UpdateRequests off the queue, and decides what becomes of those that fail.

use crate::kinds::UPDATE_REQUESTS;
use std::sync::Arc;
use std::time::{Duration, Instant};

use async_trait::async_trait;
use foldhash::HashMap;
use parking_lot::Mutex;
use wherry_access::User;
use wherry_cache::{Event, EventKind, Object, Write, WriteError};
use wherry_cluster::{ApiResource, Client, Cluster, Controller, Progress, Queue, Runner, Sources};
use wherry_object::{Reason, Status, Str, Value, value};

use super::held::Held;
use super::task::Stop;
use super::{Job, Task, enqueue, run};
use crate::identity::Identity;
use crate::policies::PolicyId;
use crate::secrecy::Seen;
use crate::{Engine, NAMESPACE, kinds, metrics, storage};

/// Before a generated object is put back. A client that polls for its delete gets to see it, and a fight with another
/// controller stays slow.
const RESTORE_DELAY: Duration = Duration::from_millis(500);
/// A failure is written down this often, and after that only when its cause changes.
const RECORDED_RETRIES: i64 = 4;
const FIRST_RETRY: Duration = Duration::from_millis(20);
const LONGEST_RETRY: Duration = Duration::from_secs(30);
/// How long work for a trigger that is gone may fail.
const PATIENCE: Duration = Duration::from_secs(15);
/// The same, while the cause is the server's or a webhook's.
const PATIENCE_IN_OUTAGE: Duration = Duration::from_secs(3600);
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
    /// Since when each task has failed.
    failing: Mutex<HashMap<Str, Instant>>,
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
        self.failing.lock().remove(&name);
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
                if let Some(removal) = held.removal(&*engine.storage).filter(|_| !engine.backlog.is_needed(held)) {
                    self.commit(vec![removal]).await?;
                }
            }
            Key::Existing(namespace) => enqueue(engine, &self.for_existing(namespace)).await?,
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
    pub fn start(engine: &Arc<Engine>, runner: &Runner) {
        let queue = Queue::default();
        runner.start_on(
            Arc::new(Worker { engine: engine.clone(), queue: queue.clone(), failing: Mutex::default() }),
            queue,
        );
    }

    fn release_unneeded(&self) {
        for held in Held::all(&*self.engine.storage) {
            self.queue.add_after(Key::Held(held), RELEASE_DELAY);
        }
    }

    fn for_existing(&self, namespace: &str) -> Vec<Task> {
        let mut tasks = Vec::new();
        for policy in self.engine.policies.of(namespace).own_policies().filter(|it| it.id.namespace == namespace) {
            let rules = policy.work.iter().filter(|rule| rule.covers_existing);
            tasks.extend(rules.map(|rule| Task::new(&policy.id, rule, Job::Existing)));
        }
        tasks
    }

    /// A clash means that a newer task has taken the place of the one that was worked on, and is in the queue.
    async fn commit(&self, writes: Vec<Write>) -> Result<(), Status> {
        match self.engine.storage.write_all(writes).await {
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
            let objects = held.write(&*self.engine.storage, request);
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
        metrics::REQUEUED.with([self.name()]).inc();
        let cause = seen.conceal(&failure.to_string());
        let failed_for = self.failing.lock().entry(name.clone()).or_insert_with(Instant::now).elapsed();
        if failed_for >= patience(&failure) && run::is_trigger_gone(&self.engine, &task) {
            self.tell_of_failure(&task, &format!("gave up, since the trigger is gone: {cause}"));
            return self.commit(vec![Write::removing(&requests, &stored)]).await.map(|()| Progress::Done);
        }
        let retries = record["status"]["retryCount"].as_int().unwrap_or(0);
        let is_news = record["status"]["message"] != cause.as_str();
        if is_news {
            self.tell_of_failure(&task, &cause);
        }
        if is_news || retries < RECORDED_RETRIES {
            record
                .set("status", value!({"state": "Failed", "message": cause, "retryCount": retries.saturating_add(1)}));
            self.commit(vec![storage::put(&requests, record, Some(&stored))]).await?;
        }
        Ok(Progress::After(failed_for.clamp(FIRST_RETRY, LONGEST_RETRY)))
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

    fn tell_of_failure(&self, task: &Task, cause: &str) {
        let policy = self.engine.policies.get(&task.policy);
        let source = policy.map_or_else(|| task.policy.outline(), |policy| policy.source.clone());
        let subject = task.job.subject();
        let related = subject
            .as_map()
            .map(|_| value!({"apiVersion": subject.api_version(), "kind": subject.kind(), "metadata": subject}));
        self.engine.reporter(task.controller()).failure(&source, &task.rule, &Value::from(related), cause);
    }
}

fn patience(failure: &Status) -> Duration {
    let outages = [Reason::InternalError, Reason::ServiceUnavailable, Reason::Timeout, Reason::TooManyRequests];
    if outages.into_iter().any(|reason| failure.is(reason)) { PATIENCE_IN_OUTAGE } else { PATIENCE }
}
