//! Encoded objects in memory, with their history and their watches. A store or a remote server fills it.
//!
//! Invariant: a watch from revision R yields every matching change after R, once and in order, or it ends. It never
//! skips, and whoever publishes a change never waits for it.
//! Invariant: publishing tries no selector whose cost a user chooses.

mod attributes;
mod batch;
mod collection;
mod delta;
mod encodings;
mod feed;
mod field_index;
mod filter;
mod history;
mod item;
mod key;
mod limits;
mod mirror;
mod object;
mod packed;
mod pages;
mod retention;
mod snapshot;
mod subscribers;
mod watch;
mod write;

pub use attributes::Attributes;
pub use batch::next_batch;
pub use collection::Collection;
pub use feed::{Changes, Feed};
pub use filter::{Filter, Visibility};
pub use history::HistoryError;
pub use item::Item;
pub use key::Key;
pub use limits::Limits;
pub use mirror::{Index, Mirror};
pub use object::{Draft, Object};
pub use packed::Packed;
pub use snapshot::Snapshot;
pub use watch::{Event, EventKind, Start, Watch, WatchEnd};
pub use write::{Expect, Guard, Write, WriteError};

/// For whoever fills a cache.
pub mod source {
    pub use crate::collection::{Clock, Collections, publish_together};
    pub use crate::encodings::Encodings;
    pub use crate::history::Change;
    pub use crate::object::Record;
    pub use crate::retention::Retention;
    pub use crate::snapshot::Objects;
}

/// Counts the changes to a whole store. A fresh store is at 1.
pub type Revision = u64;

/// Ends the name of a collection that holds copies of another's objects, and is encrypted as that one is.
pub const HELD_SUFFIX: &str = ".held.wherry.internal";
