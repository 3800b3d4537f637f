use std::sync::Arc;
use std::time::Duration;

use wherry_auth::User;
use wherry_budget::{Budget, Tenant};
use wherry_object::Reason;
use wherry_registry::{Client, Registry};

use crate::queue::Work;
use crate::{Controller, Leadership, Progress, Queue, follow};

/// A key that has failed for about twice this long is no passing clash, and is logged once.
const WORTH_A_WARNING: std::ops::Range<Duration> = Duration::from_millis(500)..Duration::from_millis(1000);

/// Starts controllers. Cheap to clone.
#[derive(Clone)]
pub struct Runner {
    pub registry: Arc<Registry>,
    pub leadership: Leadership,
}

impl Runner {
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
        follow::start(&self.registry, controller.sources(), Arc::new((Arc::clone(&controller), queue.clone())));
        tokio::spawn(self.clone().hand_out(controller, queue));
    }

    async fn hand_out<C: Controller>(mut self, controller: Arc<C>, queue: Queue<C::Key>) {
        let user = Arc::new(controller.user());
        loop {
            let work = queue.next().await;
            self.leadership.wait().await;
            let Work::Key(key) = work else {
                Budget::unlimited(None).run(async { controller.survey(&self.registry, &queue) }).await;
                continue;
            };
            let job = Job { queue: queue.clone(), key, is_finished: false };
            let (registry, controller, user) = (Arc::clone(&self.registry), Arc::clone(&controller), Arc::clone(&user));
            tokio::spawn(async move { job.run(&registry, &*controller, &user).await });
        }
    }
}

struct Job<C: Controller> {
    queue: Queue<C::Key>,
    key: C::Key,
    is_finished: bool,
}

impl<C: Controller> Job<C> {
    async fn run(mut self, registry: &Registry, controller: &C, user: &User) {
        let client = Client::new(registry, user, controller.name());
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
