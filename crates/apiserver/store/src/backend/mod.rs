//! Where changes are made durable. A backend is read once, at start, and only written after that.

mod acknowledged;
mod archive;
mod database;
mod folder;
mod log;
mod recovery;
mod room;
mod row;
mod sqlite;

use std::fmt::Display;
use std::path::{Path, PathBuf};
use std::sync::Arc;

pub use archive::{Archive, ArchiveError, Archiving, Contents};
pub use recovery::{Recovery, recover};
pub(crate) use sqlite::Sqlite;

use crate::{Collection, Revision};
use wherry_cache::source::Change;

/// Skipped where the last revisions that were given out are not known. It is more than a day's at the highest rate.
const REVISION_GAP: Revision = 1_000_000_000;

pub(crate) trait Backend: Send + 'static {
    /// Makes all of the changes durable, or none. They come in the order of their revisions.
    fn commit(&mut self, changes: &[(Collection, Arc<Change>)]) -> Result<(), CommitError>;

    /// Upkeep that no writer should wait for. Called after each commit has been answered.
    fn tidy(&mut self) -> Result<(), CommitError> {
        Ok(())
    }

    /// Present while commits draw on the room that is kept for deletes.
    fn shortage(&self) -> Option<&str> {
        None
    }

    /// Ends the shortage, if there is room again.
    fn look_for_room(&mut self) {}
}

#[derive(Clone, Copy, PartialEq)]
pub enum Durability {
    Synced,
    /// Commits survive the process, and not the machine. For tests.
    Unsynced,
}

/// Keeps nothing.
pub(crate) struct Memory;

impl Backend for Memory {
    fn commit(&mut self, _: &[(Collection, Arc<Change>)]) -> Result<(), CommitError> {
        Ok(())
    }
}

#[derive(Debug, thiserror::Error)]
pub(crate) enum CommitError {
    /// Nothing was written, for lack of room.
    #[error("the write was not stored: {0}")]
    Full(String),
    /// Nothing was written, since a record could not be encrypted or decrypted.
    #[error("the write was not stored: {0}")]
    Sealing(String),
    /// What the disk holds is unknown, so nothing may be built on it.
    #[error("storage failed, and takes no more writes until the server is restarted: {0}")]
    Broken(String),
}

/// Why a data folder cannot be used. Its contents are left as they were.
#[derive(Debug, thiserror::Error)]
pub enum OpenError {
    #[error("the data folder {} is in use by another process", .folder.display())]
    Locked { folder: PathBuf },
    #[error("the data folder {} is damaged: {cause}", .folder.display())]
    Damaged { folder: PathBuf, cause: String },
    #[error(
        "the data folder {0} has lost acknowledged writes: {cause}. Put its files back from a copy, or restore a snapshot \
         into a new folder. To go on without those writes, run `wherry snapshot recover --data-dir {0}`",
        .folder.display()
    )]
    Lost { folder: PathBuf, cause: String },
    #[error(
        "the data folder {} was written by a newer wherry: it has format {found}, and this version reads format {}",
        .folder.display(),
        database::FORMAT
    )]
    Newer { folder: PathBuf, found: i64 },
    #[error("cannot use the data folder {}: {cause}", .folder.display())]
    Unusable { folder: PathBuf, cause: String },
}

impl OpenError {
    pub(crate) fn unusable(folder: &Path, cause: impl Display) -> OpenError {
        OpenError::Unusable { folder: folder.into(), cause: cause.to_string() }
    }

    fn damaged(folder: &Path, cause: impl Display) -> OpenError {
        OpenError::Damaged { folder: folder.into(), cause: cause.to_string() }
    }
}
