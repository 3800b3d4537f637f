use std::collections::BTreeMap;
use std::hash::Hash;
use std::sync::Arc;
use std::time::Duration;

use foldhash::{HashMap, HashSet};
use parking_lot::Mutex;
use tokio::sync::Notify;
use tokio::time::Instant;

use super::rota::Rota;

const FIRST_DELAY: Duration = Duration::from_millis(20);
const LONGEST_DELAY: Duration = Duration::from_secs(30);
/// No timer can be set for longer. A key that is due later just comes back early.
const HORIZON: Duration = Duration::from_secs(365 * 24 * 3600);

/// The keys that a controller has to work on, each once, a namespace's in the order in which they came. Cheap to clone.
pub struct Queue<K>(Arc<(Mutex<State<K>>, Notify)>);

struct State<K> {
    order: Rota<K>,
    wanted: HashSet<K>,
    active: HashSet<K>,
    /// A key has one timer at most. The counter tells apart those of one instant.
    timers: BTreeMap<(Instant, u64), K>,
    timer_of: HashMap<K, (Instant, u64)>,
    timers_set: u64,
    last_delays: HashMap<K, Duration>,
    needs_survey: bool,
}

pub(crate) enum Work<K> {
    Survey,
    Key(K),
}

impl<K> Clone for Queue<K> {
    fn clone(&self) -> Self {
        Queue(Arc::clone(&self.0))
    }
}

impl<K> Default for Queue<K> {
    fn default() -> Self {
        let state = State {
            order: Rota::default(),
            wanted: HashSet::default(),
            active: HashSet::default(),
            timers: BTreeMap::new(),
            timer_of: HashMap::default(),
            timers_set: 0,
            last_delays: HashMap::default(),
            needs_survey: true,
        };
        Queue(Arc::new((Mutex::new(state), Notify::new())))
    }
}

impl<K: Clone + Eq + Hash> State<K> {
    fn add(&mut self, key: K) {
        if let Some(timer) = self.timer_of.remove(&key) {
            self.timers.remove(&timer);
        }
        if self.wanted.insert(key.clone()) && !self.active.contains(&key) {
            self.order.push(key);
        }
    }

    fn first_due(&self) -> Option<Instant> {
        self.timers.first_key_value().map(|((due, _), _)| *due)
    }

    /// Otherwise, when the next timer is due.
    fn take(&mut self, now: Instant) -> Result<Work<K>, Option<Instant>> {
        if std::mem::take(&mut self.needs_survey) {
            return Ok(Work::Survey);
        }
        while let Some(timer) = self.timers.first_entry().filter(|timer| timer.key().0 <= now) {
            let key = timer.remove();
            self.add(key);
        }
        let key = self.order.start().ok_or_else(|| self.first_due())?;
        self.wanted.remove(&key);
        self.active.insert(key.clone());
        Ok(Work::Key(key))
    }
}

impl<K: Clone + Eq + Hash> Queue<K> {
    fn change<T>(&self, change: impl FnOnce(&mut State<K>) -> T) -> T {
        let mut state = self.0.0.lock();
        let (first_due, result) = (state.first_due(), change(&mut state));
        // Most changes only set a later timer, which is no reason to wake the task that hands out work.
        if state.needs_survey || state.order.may_start() || state.first_due() != first_due {
            drop(state);
            self.0.1.notify_one();
        }
        result
    }

    pub fn add(&self, key: K) {
        self.change(|state| state.add(key));
    }

    pub fn extend(&self, keys: impl IntoIterator<Item = K>) {
        keys.into_iter().for_each(|key| self.add(key));
    }

    /// Of two times for one key, the sooner counts.
    pub fn add_after(&self, key: K, delay: Duration) {
        let due = Instant::now() + delay.min(HORIZON);
        self.change(|state| {
            if state.wanted.contains(&key) || state.timer_of.get(&key).is_some_and(|(set, _)| *set <= due) {
                return;
            }
            state.timers_set += 1;
            let timer = (due, state.timers_set);
            if let Some(later) = state.timer_of.insert(key.clone(), timer) {
                state.timers.remove(&later);
            }
            state.timers.insert(timer, key);
        });
    }

    /// Has the controller survey everything again.
    pub fn resurvey(&self) {
        self.change(|state| state.needs_survey = true);
    }

    /// Whether nothing is being worked on or waits for a worker. Keys that come back later do not count.
    pub fn is_idle(&self) -> bool {
        let state = self.0.0.lock();
        !state.needs_survey && state.wanted.is_empty() && state.active.is_empty()
    }

    /// Sets how many keys may be in work at once, and whose each is.
    pub(crate) fn share_out(&self, workers: usize, namespace: fn(&K) -> &str) {
        self.change(|state| state.order.share_out(workers, namespace));
    }

    /// For the one task that hands out work.
    pub(crate) async fn next(&self) -> Work<K> {
        loop {
            let taken = self.0.0.lock().take(Instant::now());
            match taken {
                Ok(work) => return work,
                Err(Some(due)) => drop(tokio::time::timeout_at(due, self.0.1.notified()).await),
                Err(None) => self.0.1.notified().await,
            }
        }
    }

    /// Ends the work on a key. One that is not settled comes back, later each time. Returns the delay.
    pub(crate) fn finish(&self, key: &K, is_settled: bool) -> Option<Duration> {
        let delay = self.change(|state| {
            state.active.remove(key);
            state.order.finish(key);
            if state.wanted.contains(key) {
                state.order.push(key.clone());
            }
            let last = state.last_delays.remove(key);
            let delay = (!is_settled).then(|| last.map_or(FIRST_DELAY, |last| LONGEST_DELAY.min(2 * last)));
            state.last_delays.extend(delay.map(|delay| (key.clone(), delay)));
            delay
        });
        delay.inspect(|delay| self.add_after(key.clone(), *delay))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    async fn next_key(queue: &Queue<u8>) -> Option<u8> {
        match tokio::time::timeout(Duration::from_secs(3600), queue.next()).await.ok()? {
            Work::Key(key) => Some(key),
            Work::Survey => Box::pin(next_key(queue)).await,
        }
    }

    #[tokio::test(start_paused = true)]
    async fn duplicates_merge_and_a_key_in_work_waits_for_its_turn() {
        let queue = Queue::default();
        queue.extend([1, 2, 1]);
        assert_eq!(next_key(&queue).await, Some(1));
        queue.add(1);
        assert_eq!([next_key(&queue).await, next_key(&queue).await], [Some(2), None]);
        queue.finish(&1, true);
        assert_eq!([next_key(&queue).await, next_key(&queue).await], [Some(1), None]);
    }

    #[tokio::test(start_paused = true)]
    async fn an_unsettled_key_comes_back_later_each_time() {
        let queue = Queue::default();
        queue.add(1);
        let mut delays = Vec::new();
        for is_settled in [false, false, false, true] {
            assert_eq!(next_key(&queue).await, Some(1));
            delays.push(queue.finish(&1, is_settled));
        }
        assert_eq!(delays, [Some(FIRST_DELAY), Some(2 * FIRST_DELAY), Some(4 * FIRST_DELAY), None]);
        assert_eq!(next_key(&queue).await, None);
    }
}
