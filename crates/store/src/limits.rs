use std::time::Duration;

const MIB: usize = 1 << 20;

/// What a store may hold beyond its live objects. Each bound is store-wide.
#[derive(Clone, Debug)]
pub struct Limits {
    /// Superseded objects, kept for watches and page tokens.
    pub history_bytes: usize,
    /// Applied when something is written, so an idle store does no work.
    pub history_age: Duration,
    /// Cached results of [`Object::alternate`](crate::Object::alternate).
    pub alternate_bytes: usize,
    /// Writes that wait for the disk. More are refused.
    pub queue_bytes: usize,
    /// The size at which the database counts as full.
    pub database_bytes: Option<u64>,
}

impl Limits {
    /// How many bytes a watcher may lag behind history.
    pub(crate) fn watcher_slack(&self) -> usize {
        self.history_bytes / 8
    }
}

impl Default for Limits {
    fn default() -> Limits {
        Limits {
            history_bytes: 32 * MIB,
            history_age: Duration::from_secs(5 * 60),
            alternate_bytes: 64 * MIB,
            queue_bytes: 256 * MIB,
            database_bytes: None,
        }
    }
}
