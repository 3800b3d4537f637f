use std::collections::VecDeque;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use wherry_object::{Value, json};

const MAX_BYTES: usize = 32 << 20;

struct Entry {
    key: Vec<u8>,
    stored: Instant,
    /// JSON takes less memory than a tree, and its size is known.
    encoded: Box<[u8]>,
}

/// Answers, the oldest first.
pub struct Cache {
    entries: Mutex<VecDeque<Entry>>,
    capacity: usize,
    lifetime: Duration,
}

impl Cache {
    pub fn new(capacity: usize, lifetime: Duration) -> Cache {
        Cache { entries: Mutex::default(), capacity, lifetime }
    }

    /// With its age.
    pub fn get(&self, key: &[u8]) -> Option<(Value, Duration)> {
        let entries = self.entries.lock();
        let entry =
            entries.iter().rfind(|entry| entry.key == key).filter(|entry| entry.stored.elapsed() < self.lifetime)?;
        Some((json::parse_stored(&entry.encoded).ok()?, entry.stored.elapsed()))
    }

    pub fn remove(&self, key: &[u8]) {
        self.entries.lock().retain(|entry| entry.key != key);
    }

    pub fn put(&self, key: Vec<u8>, answer: &Value) {
        let entry = Entry { key, stored: Instant::now(), encoded: json::to_vec(answer).into() };
        let mut entries = self.entries.lock();
        entries.retain(|known| known.key != entry.key && known.stored.elapsed() < self.lifetime);
        entries.push_back(entry);
        let mut bytes: usize = entries.iter().map(|entry| entry.encoded.len()).sum();
        while entries.len() > self.capacity || bytes > MAX_BYTES {
            bytes -= entries.pop_front().map_or(bytes, |oldest| oldest.encoded.len());
        }
    }
}
