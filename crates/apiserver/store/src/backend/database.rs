//! Makes and opens the SQLite database, and says why one is refused.

use std::path::Path;

use rusqlite::config::DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE;
use rusqlite::{Connection, ErrorCode, MAIN_DB, OpenFlags};

use super::folder::Folder;
use super::{OpenError, row};

pub(super) const FORMAT: i64 = 1;
const APPLICATION_ID: i64 = u32::from_be_bytes(*b"whry") as i64;
/// Several typical objects fit a page, so none spills over and little of it is left empty.
pub(super) const PAGE_BYTES: i64 = 16 << 10;

pub(super) enum LoadError {
    Sqlite(rusqlite::Error),
    Damaged(String),
    Lost(String),
    Unreadable(String),
    Newer(i64),
}

impl From<rusqlite::Error> for LoadError {
    fn from(error: rusqlite::Error) -> LoadError {
        LoadError::Sqlite(error)
    }
}

impl LoadError {
    pub fn in_folder(self, folder: &Path) -> OpenError {
        use ErrorCode::{DatabaseBusy, DatabaseCorrupt, NotADatabase, Unknown};
        match self {
            LoadError::Newer(found) => OpenError::Newer { folder: folder.into(), found },
            LoadError::Damaged(cause) => OpenError::damaged(folder, cause),
            LoadError::Lost(cause) => OpenError::Lost { folder: folder.into(), cause },
            LoadError::Unreadable(cause) => OpenError::unusable(folder, cause),
            LoadError::Sqlite(error) => match error.sqlite_error_code() {
                Some(DatabaseBusy) => OpenError::Locked { folder: folder.into() },
                None | Some(DatabaseCorrupt | NotADatabase | Unknown) => OpenError::damaged(folder, error),
                Some(_) => OpenError::unusable(folder, error),
            },
        }
    }
}

/// Changes nothing in the folder until [`begin_writing`].
pub(super) fn connect(folder: &Folder) -> Result<Connection, LoadError> {
    let flags = OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_NO_MUTEX;
    let connection = Connection::open_with_flags(folder.database(), flags)?;
    // Closing would move the log into the database.
    connection.set_db_config(SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, folder.has_log())?;
    connection.busy_timeout(std::time::Duration::ZERO)?;
    connection.pragma_update(None, "locking_mode", "EXCLUSIVE")?;
    check_format(&connection).map(|()| connection)
}

pub(super) fn check_format(connection: &Connection) -> Result<(), LoadError> {
    let pragma = |name| connection.pragma_query_value(None, name, |row| row.get(0));
    match (pragma("application_id")?, pragma("user_version")?) {
        (APPLICATION_ID, FORMAT) => Ok(()),
        (APPLICATION_ID, found) if found > FORMAT => Err(LoadError::Newer(found)),
        _ => Err(LoadError::Damaged("its database was not written by wherry".into())),
    }
}

pub(super) fn begin_writing(connection: &Connection) -> rusqlite::Result<()> {
    connection.set_db_config(SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, false)?;
    connection.execute_batch("PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA fullfsync = ON;")
}

/// The bytes of a database without objects. Built in memory, since on disk each step would sync.
pub(super) fn empty_database() -> rusqlite::Result<Vec<u8>> {
    let mut connection = Connection::open_in_memory()?;
    connection.execute_batch(&format!(
        "PRAGMA page_size = {PAGE_BYTES}; PRAGMA auto_vacuum = INCREMENTAL;
         PRAGMA application_id = {APPLICATION_ID}; PRAGMA user_version = {FORMAT};
         CREATE TABLE swept (revision INTEGER NOT NULL); INSERT INTO swept VALUES (1); {}",
        row::TABLE
    ))?;
    let mut image = connection.serialize(MAIN_DB)?.to_vec();
    // The header's write and read versions, which SQLite's file format defines as 2 for WAL mode.
    image[18..20].fill(2);
    Ok(image)
}
