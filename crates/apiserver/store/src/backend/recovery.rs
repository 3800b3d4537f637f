//! Lets a folder that has lost acknowledged writes go on with what is left.

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use rusqlite::{Connection, OpenFlags};

use super::acknowledged::Acknowledged;
use super::database::{LoadError, begin_writing, check_format, connect};
use super::folder::Folder;
use super::{OpenError, REVISION_GAP};
use crate::Revision;

pub struct Recovery {
    /// The last revision that is left.
    pub kept: Revision,
    /// New revisions lie above this.
    pub resumed: Revision,
    /// A copy of the log as it was found.
    pub log: Option<PathBuf>,
}

/// Keeps every commit before the damage, and skips the revisions that may have been given out after it.
pub fn recover(path: &Path) -> Result<Recovery, OpenError> {
    let folder = Folder::lock(path)?;
    if !folder.has_database()? {
        return Err(OpenError::unusable(path, "it holds no database"));
    }
    let with_log = connect(&folder).and_then(|connection| last_revision(&connection));
    // Just after a checkpoint, the start of the log is older than the database, and would undo part of it.
    let (kept, keeps_log) = match (with_log, without_log(&folder)) {
        (Ok(with), Ok(without)) => (with.max(without), with > without),
        (Ok(with), Err(_)) => (with, true),
        (Err(LoadError::Damaged(_) | LoadError::Sqlite(_)), Ok(without)) => (without, false),
        (Err(error), _) => return Err(error.in_folder(path)),
    };
    let resumed = kept.max(Acknowledged::read(path).map_or(0, |it| it.revision)) + REVISION_GAP;
    let log = folder.has_log().then(|| folder.log().with_extension(format!("db-wal.{resumed}.damaged")));
    if let Some(copy) = &log {
        let saved = if keeps_log { fs::copy(folder.log(), copy).map(drop) } else { fs::rename(folder.log(), copy) };
        saved.and_then(|()| File::open(copy)?.sync_all()).map_err(|cause| OpenError::unusable(path, cause))?;
    }
    skip_to(&folder, resumed).map_err(|error| error.in_folder(path))?;
    Ok(Recovery { kept, resumed, log })
}

fn without_log(folder: &Folder) -> Result<Revision, LoadError> {
    let path = folder.database().to_string_lossy().replace('%', "%25").replace('?', "%3f").replace('#', "%23");
    let flags = OpenFlags::SQLITE_OPEN_READ_ONLY | OpenFlags::SQLITE_OPEN_URI;
    let connection = Connection::open_with_flags(format!("file:{path}?immutable=1"), flags)?;
    check_format(&connection)?;
    last_revision(&connection)
}

fn last_revision(connection: &Connection) -> Result<Revision, LoadError> {
    let verdict: String = connection.pragma_query_value(None, "quick_check", |row| row.get(0))?;
    if verdict != "ok" {
        return Err(LoadError::Damaged(verdict));
    }
    let query = "SELECT max(revision, (SELECT coalesce(max(revision), 0) FROM changes)) FROM swept";
    Ok(connection.query_row(query, [], |row| row.get::<_, i64>(0))? as Revision)
}

fn skip_to(folder: &Folder, revision: Revision) -> Result<(), LoadError> {
    let connection = connect(folder)?;
    begin_writing(&connection)?;
    connection.execute("UPDATE swept SET revision = ?", [revision as i64])?;
    Ok(connection.pragma(None, "wal_checkpoint", "TRUNCATE", |_| Ok(()))?)
}
