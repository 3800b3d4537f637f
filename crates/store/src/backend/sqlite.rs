//! SQLite as a log. A commit only appends rows, so it touches few pages wherever its objects lie.
//! Superseded rows are swept out in bulk, and loading replays whatever rows there are, in order.

use std::path::Path;
use std::sync::Arc;

use rusqlite::config::DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE;
use rusqlite::{Connection, ErrorCode, MAIN_DB, OpenFlags, ffi};

use super::folder::Folder;
use super::row::{self, Row};
use super::{Backend, CommitError, OpenError};
use crate::history::Change;
use crate::object::Record;
use crate::{Collection, Limits, Object, Revision, Sealer};

pub(super) const FORMAT: i64 = 1;
const APPLICATION_ID: i64 = u32::from_be_bytes(*b"whry") as i64;
/// Several typical objects fit a page, so none spills over and little of it is left empty.
const PAGE_BYTES: i64 = 16 << 10;
const CHECKPOINT_BYTES: i64 = 4 << 20;
const SWEEP_BYTES: usize = 1 << 20;
/// Free pages that stay in the file, because the next writes will want them.
const SPARE_PAGES: i64 = 2 * SWEEP_BYTES as i64 / PAGE_BYTES;

/// Takes in a row's collection, its record and whether it is a delete. Returns what that supersedes.
pub(crate) type Replay<'a> = &'a mut dyn FnMut(&str, Record, bool) -> Option<Arc<Object>>;

pub(crate) struct Sqlite {
    connection: Connection,
    revision: Revision,
    /// Rows that loading does not need. A delete's row goes together with the row that it cancels.
    garbage: Vec<Revision>,
    garbage_bytes: usize,
    was_full: bool,
    sealer: Option<Arc<dyn Sealer>>,
    /// The epoch of the sealer that all rows conform to.
    sealed_in: Option<u64>,
    /// Last, so that it is unlocked after the database is closed.
    folder: Folder,
}

enum LoadError {
    Sqlite(rusqlite::Error),
    Damaged(String),
    Unreadable(String),
    Newer(i64),
}

impl From<rusqlite::Error> for LoadError {
    fn from(error: rusqlite::Error) -> LoadError {
        LoadError::Sqlite(error)
    }
}

impl LoadError {
    fn in_folder(self, folder: &Path) -> OpenError {
        use ErrorCode::{DatabaseBusy, DatabaseCorrupt, NotADatabase, Unknown};
        match self {
            LoadError::Newer(found) => OpenError::Newer { folder: folder.into(), found },
            LoadError::Damaged(cause) => OpenError::damaged(folder, cause),
            LoadError::Unreadable(cause) => OpenError::unusable(folder, cause),
            LoadError::Sqlite(error) => match error.sqlite_error_code() {
                Some(DatabaseBusy) => OpenError::Locked { folder: folder.into() },
                None | Some(DatabaseCorrupt | NotADatabase | Unknown) => OpenError::damaged(folder, error),
                Some(_) => OpenError::unusable(folder, error),
            },
        }
    }
}

impl Sqlite {
    pub fn open(
        path: &Path,
        limits: &Limits,
        sealer: Option<Arc<dyn Sealer>>,
        replay: Replay<'_>,
    ) -> Result<(Sqlite, Revision), OpenError> {
        let folder = Folder::lock(path)?;
        if !folder.has_database()? {
            let image = empty_database().map_err(|cause| OpenError::unusable(path, cause))?;
            folder.install_database(&image).map_err(|cause| OpenError::unusable(path, cause))?;
        }
        let flags = OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_NO_MUTEX;
        let connection =
            Connection::open_with_flags(folder.database(), flags).map_err(|cause| OpenError::unusable(path, cause))?;
        let mut backend = Sqlite {
            connection,
            revision: 0,
            garbage: Vec::new(),
            garbage_bytes: 0,
            was_full: false,
            sealer,
            sealed_in: None,
            folder,
        };
        backend.load(limits, replay).map_err(|error| error.in_folder(path))?;
        backend.reseal().map_err(|cause| OpenError::unusable(path, cause))?;
        let revision = backend.revision;
        Ok((backend, revision))
    }

    fn load(&mut self, limits: &Limits, replay: Replay<'_>) -> Result<(), LoadError> {
        // A folder that is refused must stay as it is, and closing would move its log into the database.
        self.connection.set_db_config(SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, self.folder.has_log())?;
        self.connection.busy_timeout(std::time::Duration::ZERO)?;
        self.connection.pragma_update(None, "locking_mode", "EXCLUSIVE")?;
        match (self.pragma("application_id")?, self.pragma("user_version")?) {
            (APPLICATION_ID, FORMAT) => {}
            (APPLICATION_ID, found) if found > FORMAT => return Err(LoadError::Newer(found)),
            _ => return Err(LoadError::Damaged("its database was not written by wherry".into())),
        }
        self.replay_rows(replay)?;
        self.connection.set_db_config(SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, false)?;
        self.connection.execute_batch(&format!(
            "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA fullfsync = ON;
             PRAGMA wal_autocheckpoint = {}; PRAGMA journal_size_limit = {};",
            CHECKPOINT_BYTES / PAGE_BYTES,
            2 * CHECKPOINT_BYTES,
        ))?;
        if let Some(bytes) = limits.database_bytes {
            self.connection.pragma_update(None, "max_page_count", bytes as i64 / PAGE_BYTES)?;
        }
        Ok(())
    }

    fn replay_rows(&mut self, replay: Replay<'_>) -> Result<(), LoadError> {
        let swept_at: i64 = self.connection.query_row("SELECT revision FROM swept", [], |row| row.get(0))?;
        let mut statement = self.connection.prepare(row::SELECT)?;
        let mut rows = statement.query([])?;
        let mut newest = 0;
        while let Some(columns) = rows.next()? {
            let (row, intact) = Row::read(columns)?;
            if !intact || row.revision <= newest {
                let (collection, key) = (row.collection, row.key().to_string());
                return Err(LoadError::Damaged(format!("the record of {key:?} in {collection:?} fails its checksum")));
            }
            newest = row.revision;
            let mut buffer = Vec::new();
            let row = row.opened(self.sealer.as_deref(), &mut buffer).map_err(|cause| {
                LoadError::Unreadable(format!(
                    "cannot read {:?} in {:?}: {cause}",
                    row.key().to_string(),
                    row.collection
                ))
            })?;
            if let Some(superseded) = replay(row.collection, row.to_record(), row.is_delete()) {
                self.garbage.push(superseded.revision());
                self.garbage_bytes += superseded.weight();
            }
            self.garbage.extend(row.is_delete().then_some(row.revision as Revision));
        }
        self.revision = newest.max(swept_at) as Revision;
        Ok(())
    }

    fn pragma(&self, name: &str) -> rusqlite::Result<i64> {
        self.connection.pragma_query_value(None, name, |row| row.get(0))
    }

    fn transaction(&self, work: impl FnOnce() -> rusqlite::Result<()>) -> Result<(), CommitError> {
        let run = |sql| self.connection.prepare_cached(sql)?.execute([]);
        let Err(error) = run("BEGIN").and_then(|_| work()).and_then(|()| run("COMMIT")) else { return Ok(()) };
        let rolled_back = self.connection.is_autocommit() || run("ROLLBACK").is_ok();
        let cause = format!("{error} in {}", self.folder.path.display());
        match error.sqlite_error().map(|error| error.extended_code.get()) {
            // A quota or a file size limit shows as a failed write.
            Some(ffi::SQLITE_FULL | ffi::SQLITE_IOERR_WRITE) if rolled_back => Err(CommitError::Full(cause)),
            None if rolled_back && matches!(error, rusqlite::Error::ToSqlConversionFailure(_)) => {
                Err(CommitError::Full(cause))
            }
            _ => Err(CommitError::Broken(cause)),
        }
    }

    fn sweep(&mut self) -> Result<(), CommitError> {
        self.garbage.sort_unstable();
        self.transaction(|| {
            let mut delete = self.connection.prepare_cached("DELETE FROM changes WHERE revision = ?")?;
            self.garbage.iter().try_for_each(|revision| delete.execute([*revision as i64]).map(drop))?;
            // The newest row may be among those that go.
            self.connection.execute("UPDATE swept SET revision = ?", [self.revision as i64])?;
            let surplus = self.pragma("freelist_count")? - SPARE_PAGES;
            if surplus > 0 {
                self.connection.pragma(None, "incremental_vacuum", surplus, |_| Ok(()))?;
            }
            Ok(())
        })?;
        self.garbage.clear();
        self.garbage_bytes = 0;
        Ok(())
    }

    /// Writes stale rows again under their own revisions, and leaves no trace of what they were.
    fn reseal(&mut self) -> Result<(), CommitError> {
        let Some(sealer) = self.sealer.clone().filter(|it| self.sealed_in != Some(it.epoch())) else { return Ok(()) };
        let (epoch, mut stale) = (sealer.epoch(), Vec::new());
        self.transaction(|| {
            let mut all = self.connection.prepare(row::SELECT)?;
            let mut rows = all.query([])?;
            while let Some(columns) = rows.next()? {
                let (row, _) = Row::read(columns)?;
                stale.extend(row.is_stale(&*sealer).then_some(row.revision));
            }
            let mut one = self.connection.prepare("SELECT * FROM changes WHERE revision = ?")?;
            let mut insert = self.connection.prepare_cached(row::INSERT)?;
            stale.iter().try_for_each(|revision| {
                one.query_row([revision], |columns| {
                    let mut buffer = Vec::new();
                    let row = Row::read(columns)?.0.opened(Some(&*sealer), &mut buffer);
                    row.map_err(|cause| rusqlite::Error::ToSqlConversionFailure(cause.into()))?
                        .insert_sealed(&mut insert, Some(&*sealer))
                })
            })
        })?;
        if !stale.is_empty() {
            let scrubbed = self.connection.execute_batch("VACUUM; PRAGMA wal_checkpoint(TRUNCATE);");
            scrubbed.map_err(|error| CommitError::Full(error.to_string()))?;
            tracing::info!("{} stored records now follow the encryption configuration", stale.len());
        }
        self.sealed_in = Some(epoch);
        Ok(())
    }

    /// Lets the next commit reuse the log's space, since the disk has no other.
    fn checkpoint(&self) {
        if let Err(error) = self.connection.pragma(None, "wal_checkpoint", "RESTART", |_| Ok(())) {
            tracing::debug!("no room for a checkpoint: {error}");
        }
    }
}

impl Backend for Sqlite {
    fn commit(&mut self, changes: &[(Collection, Arc<Change>)]) -> Result<(), CommitError> {
        let committed = self.transaction(|| {
            let mut insert = self.connection.prepare_cached(row::INSERT)?;
            changes.iter().try_for_each(|(collection, change)| {
                Row::of(collection.name(), change).insert_sealed(&mut insert, self.sealer.as_deref())
            })
        });
        self.was_full = committed.is_err();
        committed?;
        for (_, change) in changes {
            self.revision = change.revision();
            self.garbage.extend(change.previous.as_deref().map(Object::revision));
            self.garbage.extend(change.deleted.then_some(change.revision()));
            self.garbage_bytes += change.previous.as_deref().map_or(0, Object::weight);
        }
        Ok(())
    }

    fn tidy(&mut self) -> Result<(), CommitError> {
        if self.was_full {
            self.checkpoint();
        }
        self.reseal()?;
        let threshold = if self.was_full { 0 } else { SWEEP_BYTES };
        if self.garbage_bytes > threshold { self.sweep() } else { Ok(()) }
    }
}

/// The bytes of a database without objects. Built in memory, since on disk each step would sync.
fn empty_database() -> rusqlite::Result<Vec<u8>> {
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
