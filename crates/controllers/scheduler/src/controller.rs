//! One key chooses nodes, and a key for each pod carries the choice out.

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use foldhash::HashMap;
use parking_lot::Mutex;
use wherry_access::User;
use wherry_cache::{Event, EventKind, Key};
use wherry_cluster::events::Recorder;
use wherry_cluster::resources::{
    NAMESPACES, NODES, PERSISTENT_VOLUME_CLAIMS, PERSISTENT_VOLUMES, PODS, STORAGE_CLASSES,
};
use wherry_cluster::{ApiResource, Client, Cluster, Controller, Progress, Queue, Runner, Sources};
use wherry_object::Status;
use wherry_volumes::Pool;

use crate::choice::Choice;
use crate::pod::Request;
use crate::state::{Changes, State};
use crate::writes::{Binding, Writer};

const USER: &str = "system:kube-scheduler";
const MANAGER: &str = "kube-scheduler";
/// So many pods get their turn before changes are read again.
const BATCH: usize = 64;
const FIRST_DELAY: Duration = Duration::from_millis(20);
const LONGEST_DELAY: Duration = Duration::from_secs(10);

pub fn start(runner: &Runner, pool: Arc<Pool>) {
    let (events, queue) = (Recorder::new(50_000), Queue::default());
    events.start(&runner.cluster, User::system(USER), MANAGER, 20_000);
    let scheduler =
        Scheduler { pool, events, queue: queue.clone(), state: Mutex::default(), mailbox: Mutex::default() };
    runner.start_on(Arc::new(scheduler), queue);
}

struct Scheduler {
    pool: Arc<Pool>,
    events: Recorder,
    queue: Queue<Work>,
    /// Only [`Work::Choose`] takes it, so nothing waits while a node is chosen.
    state: Mutex<State>,
    mailbox: Mutex<Mailbox>,
}

#[derive(Default)]
struct Mailbox {
    changes: Changes,
    choices: HashMap<Key, Arc<(Arc<Request>, Choice)>>,
    /// For each claim, the pods that are bound once it is.
    awaited: HashMap<Key, Vec<Key>>,
    failed: Vec<Arc<Request>>,
    rested: Vec<Key>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
enum Work {
    Choose,
    CarryOut(Key),
    Retry(Key),
}

#[async_trait]
impl Controller for Scheduler {
    type Key = Work;

    fn name(&self) -> &'static str {
        MANAGER
    }

    fn user(&self) -> User {
        User::system(USER)
    }

    fn concurrency(&self) -> usize {
        128
    }

    fn namespace(work: &Work) -> &str {
        match work {
            Work::Choose => "",
            Work::CarryOut(key) | Work::Retry(key) => &key.namespace,
        }
    }

    fn sources(&self) -> Sources {
        let storage = [&PERSISTENT_VOLUME_CLAIMS, &PERSISTENT_VOLUMES, &STORAGE_CLASSES];
        Sources::Named([[&PODS, &NODES, &NAMESPACES], storage].concat())
    }

    fn survey(&self, _: &dyn Cluster, queue: &Queue<Work>) {
        let mut mailbox = self.mailbox.lock();
        mailbox.changes.everything = true;
        queue.extend(mailbox.awaited.drain().flat_map(|(_, pods)| pods).map(Work::CarryOut));
        queue.add(Work::Choose);
    }

    fn react(&self, resource: &ApiResource, event: &Event, queue: &Queue<Work>) {
        let (key, mut mailbox) = (event.object.key(), self.mailbox.lock());
        if resource.is(&PODS) {
            mailbox.changes.pods.insert(key.clone());
        } else if resource.is(&NODES) {
            mailbox.changes.nodes.insert(key.name.clone());
            if event.kind == EventKind::Deleted {
                queue.extend(mailbox.awaited.drain().flat_map(|(_, pods)| pods).map(Work::CarryOut));
            }
        } else if resource.is(&NAMESPACES) {
            mailbox.changes.namespaces.insert(key.name.clone());
        } else {
            mailbox.changes.storage = true;
            queue.extend(mailbox.awaited.remove(key).into_iter().flatten().map(Work::CarryOut));
        }
        queue.add(Work::Choose);
    }

    async fn reconcile(&self, client: &Client<'_>, work: &Work) -> Result<Progress, Status> {
        match work {
            Work::Choose => return Ok(self.choose(client.cluster)),
            Work::CarryOut(key) => self.carry_out(client, key).await?,
            Work::Retry(key) => {
                self.mailbox.lock().rested.push(key.clone());
                self.queue.add(Work::Choose);
            }
        }
        Ok(Progress::Done)
    }
}

impl Scheduler {
    fn choose(&self, cluster: &dyn Cluster) -> Progress {
        use std::mem::take;
        let (mut state, mut mailbox) = (self.state.lock(), self.mailbox.lock());
        let (changes, failed, rested) =
            (take(&mut mailbox.changes), take(&mut mailbox.failed), take(&mut mailbox.rested));
        drop(mailbox);
        state.catch_up(cluster, changes);
        for request in failed {
            if let Some(failures) = state.undo(&request) {
                let delay = LONGEST_DELAY.min(FIRST_DELAY * (1 << failures.min(16)));
                self.queue.add_after(Work::Retry(request.info.key.clone()), delay);
            }
        }
        for key in rested {
            state.retry(&key);
        }
        state.reconsider();
        for (request, choice) in std::iter::from_fn(|| state.choose_next(cluster, &self.pool)).take(BATCH) {
            let key = request.info.key.clone();
            self.mailbox.lock().choices.insert(key.clone(), Arc::new((request, choice)));
            self.queue.add(Work::CarryOut(key));
            wherry_budget::pace();
        }
        let rest = state.reconsider();
        if state.backlog.has_ready() {
            self.queue.add(Work::Choose);
        }
        rest.map_or(Progress::Done, Progress::After)
    }

    async fn carry_out(&self, client: &Client<'_>, key: &Key) -> Result<(), Status> {
        let Some(chosen) = self.mailbox.lock().choices.get(key).cloned() else { return Ok(()) };
        let (request, choice) = &*chosen;
        let writer = Writer { client, events: &self.events, pool: &self.pool, request };
        match choice {
            Choice::Nowhere { message, nominated, victims } => {
                writer.report("Unschedulable", message, nominated.as_deref()).await?;
                writer.preempt(victims, nominated.as_deref().unwrap_or_default()).await?;
            }
            Choice::Node(node) => {
                // Before the claims are read, so that no change to them falls between.
                for claim in &request.info.claims {
                    let mut mailbox = self.mailbox.lock();
                    let pods = mailbox.awaited.entry(Key::new(key.namespace.clone(), claim.clone())).or_default();
                    pods.extend((pods.last() != Some(key)).then(|| key.clone()));
                }
                match writer.bind(node).await {
                    Binding::Done => {}
                    Binding::AwaitsVolumes => return Ok(()),
                    Binding::Failed => {
                        self.mailbox.lock().failed.push(Arc::clone(request));
                        self.queue.add(Work::Choose);
                    }
                }
            }
        }
        let mut mailbox = self.mailbox.lock();
        for claim in request.info.claims.iter().map(|claim| Key::new(key.namespace.clone(), claim.clone())) {
            mailbox.awaited.entry(claim).and_modify(|pods| pods.retain(|pod| pod != key));
        }
        if mailbox.choices.get(key).is_some_and(|latest| Arc::ptr_eq(latest, &chosen)) {
            mailbox.choices.remove(key);
        }
        Ok(())
    }
}
