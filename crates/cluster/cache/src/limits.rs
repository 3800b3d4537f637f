use std::time::Duration;

const MIB: usize = 1 << 20;

/// What a store may hold beyond its live objects. Each bound is store-wide.
#[derive(Clone, Debug)]
pub struct Limits {
    /// Superseded objects, kept for watches and page tokens. Namespaces share it evenly, as far as they need it.
    pub history_bytes: usize,
    /// How many of a resource's latest changes in a namespace do not count, until all history takes four times as much.
    pub history_floor: usize,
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
    pub(crate) fn most_history_bytes(&self) -> usize {
        self.history_bytes.saturating_mul(4)
    }

    /// How many bytes a watcher may lag behind history.
    pub(crate) fn watcher_slack(&self) -> usize {
        self.history_bytes / 8
    }
}

impl Default for Limits {
    fn default() -> Limits {
        Limits {
            history_bytes: 32 * MIB,
            history_floor: 100,
            history_age: Duration::from_secs(5 * 60),
            alternate_bytes: 64 * MIB,
            queue_bytes: 256 * MIB,
            database_bytes: None,
        }
    }
}
