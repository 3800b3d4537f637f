//! Compiles patterns. One as short as `\pL{500}` takes megabytes, so large engines share a cache of bounded size.

use std::sync::{Arc, LazyLock};

use foldhash::HashMap;
use parking_lot::Mutex;

use super::translate::{MAX_NESTING, translate};

pub(super) type Engine = Arc<regex::Regex>;

const SMALL_BYTES: usize = 64 << 10;
/// The `regex` crate does not tell an engine's size, so it counts as the first of these that it fits in.
const LARGE_BYTES: [usize; 3] = [1 << 20, 8 << 20, 32 << 20];
const MAX_CACHED_BYTES: usize = 128 << 20;
/// Reading a pattern takes about as long as allocating this many bytes for each unit of its weight.
const WORK_PER_WEIGHT: usize = 32;

#[derive(Default)]
struct Cache {
    /// Each with its size. That a pattern is too large is kept too.
    engines: HashMap<Box<str>, (Option<Engine>, usize)>,
    bytes: usize,
}

impl Cache {
    fn insert(&mut self, pattern: &str, engine: Option<Engine>, bytes: usize) {
        self.engines.retain(|known, (_, size)| {
            let stays = **known != *pattern && self.bytes + bytes <= MAX_CACHED_BYTES;
            self.bytes -= if stays { 0 } else { *size };
            stays
        });
        self.bytes += bytes;
        self.engines.insert(pattern.into(), (engine, bytes));
    }
}

fn build(pattern: &str, bytes: usize, work: &mut usize) -> Option<Engine> {
    wherry_budget::pace();
    let (translated, weight) = translate(pattern).ok()?;
    *work += bytes / 8 + weight * WORK_PER_WEIGHT;
    let mut builder = regex::RegexBuilder::new(&translated);
    builder.nest_limit(4 * MAX_NESTING as u32 + 8).size_limit(bytes).build().ok().map(Arc::new)
}

pub(super) fn small(pattern: &str, work: &mut usize) -> Option<Engine> {
    build(pattern, SMALL_BYTES, work)
}

pub(super) fn large(pattern: &str, work: &mut usize) -> Option<Engine> {
    static CACHE: LazyLock<Mutex<Cache>> = LazyLock::new(Mutex::default);
    if let Some((known, _)) = CACHE.lock().engines.get(pattern) {
        return known.clone();
    }
    wherry_budget::leave_worker();
    let (engine, bytes) = LARGE_BYTES.into_iter().find_map(|bytes| Some((build(pattern, bytes, work)?, bytes))).unzip();
    CACHE.lock().insert(pattern, engine.clone(), bytes.unwrap_or(LARGE_BYTES[0]));
    engine
}

#[test]
fn the_cache_drops_only_what_it_must() {
    let mut cache = Cache::default();
    for pattern in ["a", "b", "b", "c", "d", "e", "f"] {
        cache.insert(pattern, None, MAX_CACHED_BYTES / 4);
    }
    assert_eq!((cache.engines.len(), cache.bytes), (4, MAX_CACHED_BYTES));
    assert!(cache.engines.contains_key("f"));
}
