//! Versioned object storage that is its own watch cache. Knows nothing of HTTP, kinds or admission.
//!
//! Invariant: nothing is visible or acknowledged before it is durable, and no revision is used twice
//! (`tests/it/power_loss.rs`). A folder that has lost an acknowledged write is refused (`tests/it/log_damage.rs`).
//! Invariant: reads never wait for the disk. On a shared store, a watch that resumes at the revision of a transaction
//! gets that transaction's later changes again (`tests/it/model.rs`).

mod backend;
mod commit;
mod expiry;
mod feed;
mod progress;
mod replica;
mod sealing;
mod store;
mod wakeups;
mod writer;

pub use backend::{Archive, ArchiveError, Archiving, Contents, Durability, OpenError, Recovery, recover};
pub use feed::{Feed, Reload, Update};
pub use replica::{Reply, SharedBackend, TransactionResult, Unreadable};
pub use sealing::{SEALED_PREFIX, Sealer};
pub use store::Store;
pub use wherry_cache::*;
