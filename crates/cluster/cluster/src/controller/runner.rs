use std::sync::{Arc, OnceLock};
use std::time::Duration;

use wherry_access::User;
use wherry_budget::{Budget, Tenant};
use wherry_cache::Collection;
use wherry_object::Reason;

use super::follow::{Listener, follow, follow_all};
use super::queue::Work;
use crate::owners::OwnerIndex;
use crate::{Client, Cluster, Controller, Leadership, Progress, Queue, Sources};

/// A key that has failed for about twice this long is no passing clash, and is logged once.
const WORTH_A_WARNING: std::ops::Range<Duration> = Duration::from_millis(500)..Duration::from_millis(1000);
const SYNC_PAUSE: Duration = Duration::from_millis(250);

/// Starts controllers, and holds what they share. Cheap to clone.
#[derive(Clone)]
pub struct Runner {
    pub cluster: Arc<dyn Cluster>,
    pub leadership: Leadership,
    owners: Arc<OnceLock<Arc<OwnerIndex>>>,
}

impl Runner {
    pub fn new(cluster: Arc<dyn Cluster>, leadership: Leadership) -> Runner {
        Runner { cluster, leadership, owners: Arc::default() }
    }

    /// For controllers that run on each replica, whichever leads.
    pub fn on_every_replica(&self) -> Runner {
        Runner { leadership: Leadership::sole(), ..self.clone() }
    }

    /// It is kept up from the first call on.
    pub fn owner_index(&self) -> Arc<OwnerIndex> {
        self.owners.get_or_init(|| OwnerIndex::start(&self.cluster)).clone()
    }

    /// Runs the controller in the background. Keys can also be added to its queue from outside.
    pub fn start<C: Controller>(&self, controller: Arc<C>) -> Queue<C::Key> {
        let queue = Queue::default();
        self.start_on(controller, queue.clone());
        queue
    }

    /// For a controller that holds its own queue.
    pub fn start_on<C: Controller>(&self, controller: Arc<C>, queue: Queue<C::Key>) {
        queue.share_out(controller.concurrency(), C::namespace);
        // Changes are followed before the first survey, so that none falls between.
        let caches = self.follow(controller.sources(), Arc::new((Arc::clone(&controller), queue.clone())));
        tokio::spawn(self.clone().hand_out(controller, caches, queue));
    }

    /// Returns the caches of the resources that are named.
    fn follow(&self, sources: Sources, listener: Arc<dyn Listener>) -> Vec<Collection> {
        let (Sources::Named(named) | Sources::All(named)) = &sources;
        let mut caches = Vec::new();
        for resource in named {
            let cache = self.cluster.cache(resource);
            follow(Arc::new((*resource).clone()), cache.clone(), &listener);
            caches.push(cache);
        }
        if let Sources::All(named) = sources {
            follow_all(&self.cluster, named, listener);
        }
        caches
    }

    async fn hand_out<C: Controller>(mut self, controller: Arc<C>, caches: Vec<Collection>, queue: Queue<C::Key>) {
        for cache in caches {
            // The cluster logs the cause.
            while self.cluster.wait_for_sync(&cache).await.is_err() {
                tokio::time::sleep(SYNC_PAUSE).await;
            }
        }
        let mut jumps = self.cluster.clock().jumps();
        let surveyed = queue.clone();
        tokio::spawn(async move {
            while jumps.changed().await.is_ok() {
                surveyed.resurvey();
            }
        });
        let user = Arc::new(controller.user());
        loop {
            let work = queue.next().await;
            self.leadership.wait().await;
            let Work::Key(key) = work else {
                Budget::unlimited(None).run(async { controller.survey(&*self.cluster, &queue) }).await;
                continue;
            };
            let job = Job { queue: queue.clone(), key, is_finished: false };
            let cluster = Arc::clone(&self.cluster);
            let controller = Arc::clone(&controller);
            let user = Arc::clone(&user);
            tokio::spawn(async move { job.run(&*cluster, &*controller, &user).await });
        }
    }
}

struct Job<C: Controller> {
    queue: Queue<C::Key>,
    key: C::Key,
    is_finished: bool,
}

impl<C: Controller> Job<C> {
    async fn run(mut self, cluster: &dyn Cluster, controller: &C, user: &User) {
        let client = Client::new(cluster, user, controller.name());
        let budget = Budget::unlimited(Some(Tenant::new(&user.name, C::namespace(&self.key))));
        let outcome = budget.run(controller.reconcile(&client, &self.key)).await;
        if let Ok(Progress::After(delay)) = outcome {
            self.queue.add_after(self.key.clone(), delay);
        }
        let delay = self.queue.finish(&self.key, matches!(outcome, Ok(Progress::Done | Progress::After(_))));
        self.is_finished = true;
        if let Err(error) = outcome
            && delay.is_some_and(|delay| WORTH_A_WARNING.contains(&delay))
            && !error.is(Reason::Conflict)
        {
            tracing::warn!(controller = controller.name(), key = ?self.key, error = ?error.message, "keeps failing");
        }
    }
}

/// Even a panic does not lose the key.
impl<C: Controller> Drop for Job<C> {
    fn drop(&mut self) {
        if !self.is_finished {
            self.queue.finish(&self.key, false);
        }
    }
}
