//! Where changes are made durable. A backend is read once, at start, and only written after that.

mod archive;
mod folder;
mod row;
mod sqlite;

use std::fmt::Display;
use std::path::{Path, PathBuf};
use std::sync::Arc;

pub use archive::{Archive, ArchiveError, Archiving, Contents};
pub(crate) use sqlite::Sqlite;

use crate::Collection;
use crate::history::Change;

pub(crate) trait Backend: Send + 'static {
    /// Makes all of the changes durable, or none. They come in the order of their revisions.
    fn commit(&mut self, changes: &[(Collection, Arc<Change>)]) -> Result<(), CommitError>;

    /// Upkeep that no writer should wait for. Called after each commit has been answered.
    fn tidy(&mut self) -> Result<(), CommitError> {
        Ok(())
    }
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
    /// Nothing was written, and a later commit may succeed.
    #[error("the write was not stored: {0}")]
    Full(String),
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
        "the data folder {} was written by a newer wherry: it has format {found}, and this version reads format {}",
        .folder.display(),
        sqlite::FORMAT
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
