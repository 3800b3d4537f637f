//! Versioned object storage that is its own watch cache. Knows nothing of HTTP, kinds or admission.
//!
//! Invariant: nothing is visible or acknowledged before it is durable, and no revision is used twice
//! (`tests/it/power_loss.rs`). A folder that has lost an acknowledged write is refused (`tests/it/log_damage.rs`).
//! Invariant: a watch from revision R yields every matching change after R, once and in order, or it
//! ends. It never skips, and a writer never waits for it (`tests/it/model.rs`). On a shared store, one that resumes
//! at the revision of a transaction gets that transaction's later changes again.
//! Invariant: reads never wait for the disk, and the writer tries no selector whose cost a user chooses.

mod attributes;
mod backend;
mod collection;
mod commit;
mod encodings;
mod expiry;
mod field_index;
mod filter;
mod history;
mod key;
mod limits;
mod mirror;
mod object;
mod pages;
mod progress;
mod replica;
mod retention;
mod sealing;
mod snapshot;
mod store;
mod subscribers;
mod wakeups;
mod watch;
mod write;
mod writer;

pub use attributes::Attributes;
pub use backend::{Archive, ArchiveError, Archiving, Contents, OpenError, Recovery, recover};
pub use collection::Collection;
pub use filter::{Filter, Visibility};
pub use history::HistoryError;
pub use key::Key;
pub use limits::Limits;
pub use mirror::{Index, Mirror};
pub use object::{Draft, Object};
pub use replica::{Feed, Keeper, Reload, Reply, Unreadable, Update, Verdict};
pub use sealing::{HELD_SUFFIX, SEALED_PREFIX, Sealer};
pub use snapshot::Snapshot;
pub use store::Store;
pub use watch::{Event, EventKind, Start, Watch, WatchEnd};
pub use write::{Expect, Guard, Write, WriteError};

/// Counts the changes to a whole store. A fresh store is at 1.
pub type Revision = u64;
