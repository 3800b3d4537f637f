//! What every controller runs on: changes become keys, duplicates merge, and unfinished work comes back.
//!
//! Invariant: no key is dropped, and none is worked on twice at once. A key added meanwhile is worked on again.
//! Invariant: only the leader starts work. Losing the lease pauses a controller, and regaining it resumes it.
//! Invariant: with nothing to do, a controller uses no CPU.

mod follow;
mod leadership;
mod queue;
mod rota;
mod runner;

use std::fmt::Debug;
use std::hash::Hash;
use std::time::Duration;

use async_trait::async_trait;
pub use follow::Following;
pub(crate) use follow::{Listener, follow_all};
pub use leadership::{Leadership, LeaseTerms};
pub use queue::Queue;
pub use runner::Runner;
use wherry_access::User;
use wherry_cache::Event;
use wherry_object::{Reason, Status};

use crate::{ApiResource, Client, Cluster};

/// The resources whose changes a controller hears of. It starts to work once their caches are filled.
pub enum Sources {
    Named(Vec<&'static ApiResource>),
    /// These, and the metadata of all others as they come and go.
    All(Vec<&'static ApiResource>),
}

pub enum Progress {
    Done,
    /// Something else has to happen first. The key comes back after a growing delay, as it does after an error.
    Waiting,
    /// The key comes back after this time, unless a change brings it back sooner.
    After(Duration),
}

/// An object that is gone needs no more work.
pub fn done<T>(outcome: Result<T, Status>) -> Result<Progress, Status> {
    match outcome {
        Err(error) if !error.is(Reason::NotFound) => Err(error),
        _ => Ok(Progress::Done),
    }
}

/// For work that reads many objects, and that a change to any of them asks for again. Resting in proportion keeps it to
/// about a tenth of a core, however fast they change.
pub async fn rest_after_reading(objects: usize) {
    const FEW: usize = 500;
    const MOST_COUNTED: usize = 100_000;
    if objects > FEW {
        tokio::time::sleep(Duration::from_micros(100) * objects.min(MOST_COUNTED) as u32).await;
    }
}

/// Acts on the present state, never on an event, so that it can resume after a crash.
#[async_trait]
pub trait Controller: Send + Sync + 'static {
    type Key: Clone + Debug + Eq + Hash + Send + Sync + 'static;

    /// Its field manager, and its name in the log.
    fn name(&self) -> &'static str;

    fn user(&self) -> User {
        User::system(format!("system:controller:{}", self.name()))
    }

    /// How many keys are worked on at once. Writes in flight together share a commit.
    fn concurrency(&self) -> usize {
        32
    }

    /// Whose work a key is, if anyone's. Namespaces take turns, and none gets more than half of the free workers.
    fn namespace(_key: &Self::Key) -> &str {
        ""
    }

    fn sources(&self) -> Sources;

    /// Queues every key that may need work: at the start, and whenever changes may have been missed.
    fn survey(&self, cluster: &dyn Cluster, queue: &Queue<Self::Key>);

    /// Queues the keys that a change concerns. Must be quick.
    fn react(&self, resource: &ApiResource, event: &Event, queue: &Queue<Self::Key>);

    /// With [`Sources::All`], hears of a resource that was not served at the start.
    fn resource_added(&self, _resource: &ApiResource, _queue: &Queue<Self::Key>) {}

    async fn reconcile(&self, client: &Client<'_>, key: &Self::Key) -> Result<Progress, Status>;
}
