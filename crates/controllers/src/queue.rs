//! The work queue that all controllers run on: changes become keys, duplicates merge, and unfinished work comes back.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use parking_lot::Mutex;
use tokio::sync::Notify;
use wherry_auth::User;
use wherry_object::{Reason, Status};
use wherry_registry::{Client, Registry};
use wherry_store::{Collection, Filter, Key, Object, WatchEnd};

const FIRST_DELAY: Duration = Duration::from_millis(20);
const LONGEST_DELAY: Duration = Duration::from_secs(5);

/// A collection to follow, and the key that a change to one of its objects calls for.
pub(crate) type Source = (&'static str, fn(&Object) -> Option<Key>);

pub(crate) enum Progress {
    Done,
    /// Something else has to happen first.
    Waiting,
}

#[async_trait]
pub(crate) trait Controller: Send + Sync + 'static {
    fn name(&self) -> &'static str;

    fn sources(&self) -> Vec<Source>;

    async fn reconcile(&self, registry: &Registry, client: &Client<'_>, key: &Key) -> Result<Progress, Status>;
}

#[derive(Default)]
struct Queue {
    keys: Mutex<BTreeSet<Key>>,
    filled: Notify,
}

impl Queue {
    fn add(&self, keys: impl IntoIterator<Item = Key>) {
        for key in keys {
            self.keys.lock().insert(key);
            self.filled.notify_one();
        }
    }

    async fn next(&self) -> Key {
        loop {
            if let Some(key) = self.keys.lock().pop_first() {
                return key;
            }
            self.filled.notified().await;
        }
    }
}

pub(crate) fn start(registry: &Arc<Registry>, controller: impl Controller) {
    let queue = Arc::new(Queue::default());
    for (collection, key_of) in controller.sources() {
        tokio::spawn(follow(registry.store.collection(collection), key_of, Arc::clone(&queue)));
    }
    tokio::spawn(work(Arc::clone(registry), Box::new(controller), queue));
}

async fn follow(collection: Collection, key_of: fn(&Object) -> Option<Key>, queue: Arc<Queue>) {
    loop {
        let (snapshot, mut changes) = collection.snapshot_and_watch(Filter::default());
        queue.add(snapshot.range(None, None).filter_map(|object| key_of(object)));
        drop(snapshot);
        loop {
            match changes.next().await {
                Ok(event) => queue.add(key_of(&event.object)),
                Err(WatchEnd::TooSlow) => break,
                Err(WatchEnd::Closed) => return,
            }
        }
    }
}

async fn work(registry: Arc<Registry>, controller: Box<dyn Controller>, queue: Arc<Queue>) {
    let user = User::system(format!("system:controller:{}", controller.name()));
    // For each unfinished key, its last delay and the timer that brings it back.
    let mut unfinished: HashMap<Key, (Duration, tokio::task::AbortHandle)> = HashMap::new();
    loop {
        let key = queue.next().await;
        let earlier = unfinished.remove(&key).inspect(|(_, timer)| timer.abort());
        match controller.reconcile(&registry, &Client::new(&registry, &user, controller.name()), &key).await {
            Ok(Progress::Done) => continue,
            Err(error) if earlier.is_none() && !error.is(Reason::Conflict) => {
                tracing::warn!(controller = controller.name(), ?key, error = ?error.message, "will try again");
            }
            Ok(Progress::Waiting) | Err(_) => {}
        }
        let (delay, queue, again) =
            (earlier.map_or(FIRST_DELAY, |(delay, _)| LONGEST_DELAY.min(2 * delay)), Arc::clone(&queue), key.clone());
        let timer = tokio::spawn(async move {
            tokio::time::sleep(delay).await;
            queue.add([again]);
        });
        unfinished.insert(key, (delay, timer.abort_handle()));
    }
}
