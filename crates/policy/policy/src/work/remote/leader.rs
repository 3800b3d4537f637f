//! What the leader does: the recorded work, the rules for existing objects, and what a lost replica has left undone.

use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use async_trait::async_trait;
use foldhash::HashMap;
use parking_lot::Mutex;
use wherry_access::User;
use wherry_cache::{Event, EventKind, Key as ObjectKey, Revision};
use wherry_cluster::resources::LEASES;
use wherry_cluster::{ApiResource, Client, Cluster, Controller, Following, Progress, Queue, Runner, Sources};
use wherry_object::time::{SignedDuration, Timestamp, parse_rfc3339};
use wherry_object::{Reason, Status, Str, Value, value};

use super::secret_values::SecretValues;
use super::{attempt, generated_kinds, lease, records, sources};
use crate::identity::{BOOKKEEPER, Identity};
use crate::kinds::UPDATE_REQUESTS;
use crate::remote::Fate;
use crate::secrecy::Seen;
use crate::work::retries::{self, Next, Retries};
use crate::work::worker::for_existing;
use crate::work::{Job, Task};
use crate::{Engine, NAMESPACE, status};

/// The times in an object are from the start of its request. The rest is for clocks that differ.
const MARGIN: SignedDuration = SignedDuration::from_secs(70);
/// A write that a lost replica admitted may commit this much later.
const LATE_COMMITS: Duration = Duration::from_secs(60);

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) enum Key {
    /// An UpdateRequest, with the namespace that it works for.
    Request {
        tenant: Str,
        name: Str,
    },
    /// The lease of a replica.
    Replica(Str),
    /// The rules for existing objects of a namespace's own policies, or of the cluster's.
    Existing(Str),
    /// A resource in which more sources of clones are now heard of.
    Sources(Str),
    Interval,
    /// Generates for policies that were written before any replica ran.
    Start,
}

#[derive(Default)]
pub(crate) struct Agenda(Queue<Key>);

impl Agenda {
    pub fn check_sources(&self, resource: &Str) {
        self.0.add(Key::Sources(resource.clone()));
    }
}

/// A version of a replica's lease.
#[derive(Clone, Copy)]
struct Sighting {
    revision: Revision,
    /// By this clock alone.
    due: Instant,
    is_caught_up: bool,
}

pub(super) struct Leader {
    engine: Arc<Engine>,
    queue: Queue<Key>,
    leases: OnceLock<Following>,
    sightings: Mutex<HashMap<Str, Sighting>>,
    retries: Retries,
}

impl Leader {
    pub fn start(engine: &Arc<Engine>, agenda: &Agenda, runner: &Runner) {
        let queue = agenda.0.clone();
        let leader = Arc::new(Leader {
            engine: engine.clone(),
            queue: queue.clone(),
            leases: OnceLock::new(),
            sightings: Mutex::default(),
            retries: Retries::default(),
        });
        let leases = engine.cluster.scoped_cache(&LEASES, &lease::scope());
        leader.leases.get_or_init(|| Following::new(&leader, &queue)).set(vec![(Arc::new(LEASES.clone()), leases)]);
        queue.add(Key::Start);
        runner.start_on(leader, queue);
    }

    fn namespaces(&self) -> impl Iterator<Item = Str> {
        self.engine.policies.namespaces().into_iter().chain([Str::default()])
    }

    async fn carry_out(&self, client: &Client<'_>, name: &Str) -> Result<Progress, Status> {
        let engine = &self.engine;
        let Some(cached) = client.cached(&UPDATE_REQUESTS, &ObjectKey::new(NAMESPACE, name.clone())) else {
            return Ok(Progress::Done);
        };
        // The cache may still have one that is done.
        let mut record = match client.get(&UPDATE_REQUESTS, NAMESPACE, cached.name()).await {
            Err(absence) if absence.is(Reason::NotFound) => return Ok(Progress::Done),
            record => record?,
        };
        let mut task = Task::from_value(&record);
        if let Job::Release(revision @ 0) = &mut task.job {
            // It was recorded just before the policy changed.
            *revision = record.resource_version().parse().unwrap_or(0);
        }
        let seen = Arc::new(Seen::default());
        let fate = match records::awaited(&record) {
            Some(awaited) => awaited.fate(engine).await,
            None => Ok(Fate::Committed(Value::Null)),
        };
        let has_happened = fate.is_ok();
        let outcome = match fate {
            Ok(Fate::Committed(_)) => self.attempt_recorded(client, task.clone(), &seen).await,
            Ok(Fate::Pending(pause)) => return Ok(Progress::After(pause)),
            Ok(Fate::Failed) => Ok(()),
            Err(failure) => Err(failure),
        };
        if let Err(failure) = outcome
            && let Next::Retry { status, after } = self.retries.after(engine, &task, &record, &failure, &seen).await
        {
            if has_happened && records::awaited(&record).is_some() {
                records::forget_awaited(&mut record);
                task.note_release_in(&mut record);
                record = client.update(&UPDATE_REQUESTS, record).await?;
            }
            if let Some(status) = status {
                status::write(client, &record, status).await?;
            }
            return Ok(Progress::After(after));
        }
        remove(client, &UPDATE_REQUESTS, &record).await
    }

    async fn attempt_recorded(&self, client: &Client<'_>, mut task: Task, seen: &Arc<Seen>) -> Result<(), Status> {
        if let Job::Trigger(_, request) = &mut task.job {
            SecretValues::put_back(client, request).await?;
        }
        attempt(&self.engine, &task, seen).await
    }

    /// A task that fails by its own fault is recorded, and does not hold up the others.
    async fn run_all(&self, tasks: Vec<Task>) -> Result<Progress, Status> {
        for task in tasks {
            let seen = Arc::new(Seen::default());
            match attempt(&self.engine, &task, &seen).await {
                Ok(()) => {}
                Err(failure) if retries::is_outage(&failure) && matches!(task.job, Job::WrittenSince(_)) => {
                    return Err(failure);
                }
                Err(_) => records::record(&self.engine, &task, None).await?,
            }
        }
        Ok(Progress::Done)
    }

    /// All that a replica may have had in its inbox.
    fn possibly_lost(&self, since: Timestamp) -> Vec<Task> {
        let since = since.saturating_sub(MARGIN).unwrap_or(since);
        let mut tasks = Vec::new();
        for policy in &self.engine.policies.all() {
            let created = parse_rfc3339(policy.source.metadata()["creationTimestamp"].text()).unwrap_or(since);
            let is_changed = crate::work::triggers::is_written_since(&self.stored(policy), since);
            for rule in &policy.work {
                let task = |job| Task::new(&policy.id, rule, job);
                if policy.runs_at_admission() && policy.can_replay(rule) {
                    tasks.push(task(Job::WrittenSince(since.max(created))));
                }
                tasks.extend((rule.covers_existing && is_changed).then(|| task(Job::Existing)));
                tasks.extend(rule.synchronizes.then(|| task(Job::RestoreAll)));
            }
        }
        tasks
    }

    /// With its managed fields.
    fn stored(&self, policy: &crate::policies::Policy) -> Value {
        let cached =
            policy.id.stored_at().and_then(|(it, key)| self.engine.cluster.cache(it).get(&key.namespace, &key.name));
        cached.map(|object| object.parse()).unwrap_or_default()
    }

    async fn watch_over(&self, client: &Client<'_>, name: &Str) -> Result<Progress, Status> {
        let cached = self.leases.get().and_then(|it| it.cache(&LEASES.name)).and_then(|it| it.get(NAMESPACE, name));
        let Some(cached) = cached else { return Ok(Progress::Done) };
        let sighting = self.sight(name, cached.revision());
        if let Some(rest) = sighting.due.checked_duration_since(Instant::now()) {
            return Ok(Progress::After(rest));
        }
        let lease = cached.parse();
        // It is only the watch that has been silent, or the server that has been away.
        if client.get(&LEASES, NAMESPACE, name).await?.resource_version() != lease.resource_version() {
            return Ok(Progress::Waiting);
        }
        if let Some(since) = lease::done_until(&lease) {
            tracing::info!(lease = %name, %since, "catching up on the work of a replica that is gone");
            self.run_all(self.possibly_lost(since)).await?;
        }
        if sighting.is_caught_up {
            return remove(client, &LEASES, &lease).await;
        }
        if let Some(latest) = self.sightings.lock().get_mut(name).filter(|it| it.revision == sighting.revision) {
            *latest = Sighting { due: sighting.due + LATE_COMMITS, is_caught_up: true, ..sighting };
        }
        Ok(Progress::After(Duration::ZERO))
    }

    fn sight(&self, name: &Str, revision: Revision) -> Sighting {
        let new = Sighting { revision, due: Instant::now() + lease::DURATION, is_caught_up: false };
        let mut sightings = self.sightings.lock();
        let known = sightings.entry(name.clone()).or_insert(new);
        if known.revision < revision {
            *known = new;
        }
        *known
    }
}

/// Unless it has changed since.
async fn remove(client: &Client<'_>, resource: &ApiResource, object: &Value) -> Result<Progress, Status> {
    let options = value!({"preconditions": {"resourceVersion": object.resource_version()}});
    match client.delete(resource, ObjectKey::of(object), options).await {
        Err(failure) if !failure.is(Reason::NotFound) => Err(failure),
        _ => Ok(Progress::Done),
    }
}

fn request_key(record: &Value) -> Key {
    Key::Request { tenant: Task::from_value(record).namespace(), name: record.name().into() }
}

#[async_trait]
impl Controller for Leader {
    type Key = Key;

    fn name(&self) -> &'static str {
        Identity::Background.controller()
    }

    fn user(&self) -> User {
        BOOKKEEPER.clone()
    }

    fn concurrency(&self) -> usize {
        self.engine.settings.workers.clamp(1, 10_000)
    }

    fn namespace(key: &Key) -> &str {
        match key {
            Key::Request { tenant, .. } | Key::Existing(tenant) => tenant,
            Key::Replica(_) | Key::Sources(_) | Key::Interval | Key::Start => "",
        }
    }

    fn sources(&self) -> Sources {
        Sources::Named(vec![&UPDATE_REQUESTS])
    }

    fn survey(&self, cluster: &dyn Cluster, queue: &Queue<Key>) {
        let all = cluster.cache(&UPDATE_REQUESTS).snapshot();
        queue.extend(
            all.range(Some(NAMESPACE), None).filter(|it| records::is_own(it)).map(|it| request_key(&it.parse())),
        );
        if let Some(leases) = self.leases.get().and_then(|it| it.cache(&LEASES.name)) {
            queue.extend(leases.snapshot().range(None, None).map(|it| Key::Replica(it.key().name.clone())));
        }
        queue.add_after(Key::Interval, self.engine.settings.scan_interval);
    }

    fn react(&self, resource: &ApiResource, event: &Event, queue: &Queue<Key>) {
        let ObjectKey { namespace, name } = event.object.key();
        if resource.is(&LEASES) {
            if event.kind == EventKind::Deleted {
                self.sightings.lock().remove(name);
                return;
            }
            self.sight(name, event.object.revision());
            return queue.add_after(Key::Replica(name.clone()), lease::DURATION);
        }
        if namespace != NAMESPACE || !records::is_own(&event.object) {
            return;
        }
        let record = event.object.parse();
        // Noting a failure must not cut its delay short.
        let is_noted = event.previous.as_ref().is_some_and(|it| records::time(&it.parse()) == records::time(&record));
        if event.kind == EventKind::Deleted || !is_noted {
            self.retries.forget(name);
        }
        if event.kind != EventKind::Deleted && !is_noted {
            queue.add(request_key(&record));
        }
    }

    async fn reconcile(&self, client: &Client<'_>, key: &Key) -> Result<Progress, Status> {
        match key {
            Key::Request { name, .. } => self.carry_out(client, name).await,
            Key::Replica(name) => self.watch_over(client, name).await,
            Key::Existing(namespace) => self.run_all(for_existing(&self.engine, namespace)).await,
            Key::Sources(resource) => {
                for policy in self.engine.policies.all().iter().filter(|it| generated_kinds(it).is_none()) {
                    self.run_all(sources::possibly_missed(&self.engine, policy, resource).await?).await?;
                }
                Ok(Progress::Done)
            }
            Key::Start => {
                let tasks = self.namespaces().flat_map(|namespace| for_existing(&self.engine, &namespace));
                self.run_all(tasks.filter(|task| task.generates).collect()).await
            }
            Key::Interval => {
                self.queue.extend(self.namespaces().map(Key::Existing));
                Ok(Progress::After(self.engine.settings.scan_interval))
            }
        }
    }
}
