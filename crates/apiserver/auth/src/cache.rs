use std::time::{Duration, Instant};

use foldhash::HashMap;
use parking_lot::Mutex;
use ring::digest::{SHA256, digest};

/// Half of the most entries. When the newer half is full, the older one is dropped.
const GENERATION: usize = 4096;

type Entries<T> = HashMap<[u8; 32], (Instant, T)>;

/// Answers that are costly to get, each kept for a while. It holds only hashes of the questions, which may be secret.
pub struct Cache<T>(Mutex<[Entries<T>; 2]>);

impl<T> Default for Cache<T> {
    fn default() -> Self {
        Cache(Mutex::default())
    }
}

impl<T: Clone> Cache<T> {
    pub fn get(&self, question: &[u8]) -> Option<T> {
        let (key, generations) = (hash(question), self.0.lock());
        let (expiry, answer) = generations.iter().find_map(|entries| entries.get(&key))?;
        (Instant::now() < *expiry).then(|| answer.clone())
    }

    pub fn insert(&self, question: &[u8], answer: T, lifetime: Duration) {
        let Some(expiry) = Instant::now().checked_add(lifetime).filter(|_| !lifetime.is_zero()) else { return };
        let key = hash(question);
        let [newer, older] = &mut *self.0.lock();
        if newer.len() >= GENERATION {
            *older = std::mem::take(newer);
        }
        newer.insert(key, (expiry, answer));
    }
}

fn hash(question: &[u8]) -> [u8; 32] {
    let mut key = [0; 32];
    key.copy_from_slice(digest(&SHA256, question).as_ref());
    key
}
