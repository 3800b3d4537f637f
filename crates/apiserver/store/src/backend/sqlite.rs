//! SQLite as a log. A commit only appends rows, so it touches few pages wherever its objects lie.
//! Superseded rows are swept out in bulk, and loading replays whatever rows there are, in order.

use std::path::Path;
use std::sync::Arc;

use rusqlite::{Connection, ffi};

use super::acknowledged::{self, Acknowledged};
use super::database::{LoadError, PAGE_BYTES, begin_writing, connect, empty_database};
use super::folder::{Folder, LOG};
use super::room::Room;
use super::row::{self, Row};
use super::{Backend, CommitError, Durability, OpenError, log};
use crate::{Collection, Limits, Object, Revision, Sealer};
use wherry_cache::source::Change;
use wherry_cache::source::Record;

const SWEEP_BYTES: usize = 1 << 20;
/// Free pages that stay in the file, because the next writes will want them.
const SPARE_PAGES: i64 = 2 * SWEEP_BYTES as i64 / PAGE_BYTES;
/// How many rows or pages one step of making room changes, so that the log needs little of it.
const SMALL_STEP: usize = 16;

/// Takes in a row's collection, its record and whether it is a delete. Returns what that supersedes.
pub(crate) type Replay<'a> = &'a mut dyn FnMut(&str, Record, bool) -> Option<Arc<Object>>;

pub(crate) struct Sqlite {
    connection: Connection,
    state: Acknowledged,
    acknowledged: acknowledged::Writer,
    /// Rows that loading does not need. A delete's row goes together with the row that it cancels.
    garbage: Vec<Revision>,
    garbage_bytes: usize,
    room: Room,
    /// The most pages that SQLite has been told to use.
    page_limit: Option<u64>,
    sealer: Option<Arc<dyn Sealer>>,
    /// The epoch of the sealer that all rows conform to.
    sealed_in: Option<u64>,
    /// Last, so that it is unlocked after the database is closed.
    folder: Folder,
}

impl Sqlite {
    pub fn open(
        path: &Path,
        limits: &Limits,
        sealer: Option<Arc<dyn Sealer>>,
        durability: Durability,
        replay: Replay<'_>,
    ) -> Result<(Sqlite, Revision), OpenError> {
        let folder = Folder::lock(path)?;
        if !folder.has_database()? {
            let image = empty_database().map_err(|cause| OpenError::unusable(path, cause))?;
            folder.install_database(&image).map_err(|cause| OpenError::unusable(path, cause))?;
        }
        if let Some(cause) = log::find_damage(&folder.log()).map_err(|cause| OpenError::unusable(path, cause))? {
            return Err(LoadError::Lost(cause).in_folder(path));
        }
        let has_log = folder.has_log();
        let mut backend = Sqlite {
            connection: connect(&folder).map_err(|error| error.in_folder(path))?,
            state: Acknowledged::default(),
            acknowledged: acknowledged::Writer::default(),
            garbage: Vec::new(),
            garbage_bytes: 0,
            room: Room::new(path, limits.database_bytes),
            page_limit: None,
            sealer,
            sealed_in: None,
            folder,
        };
        backend.load(has_log, durability, replay).map_err(|error| error.in_folder(path))?;
        let used = backend.used_bytes();
        backend.room.survey(&backend.folder, used);
        backend.acknowledged.write(&backend.folder, backend.state);
        match backend.reseal() {
            Err(CommitError::Full(cause)) => tracing::warn!("stored records cannot be encrypted anew yet: {cause}"),
            outcome => outcome.map_err(|cause| OpenError::unusable(path, cause))?,
        }
        let revision = backend.state.revision;
        Ok((backend, revision))
    }

    fn load(&mut self, has_log: bool, durability: Durability, replay: Replay<'_>) -> Result<(), LoadError> {
        self.replay_rows(replay)?;
        if let Some(loss) = Acknowledged::read(&self.folder.path).and_then(|it| it.loss_in(self.state)) {
            let cause = if has_log { "is damaged or cut off" } else { "is missing, or the database is an older one" };
            return Err(LoadError::Lost(format!("{loss}, because the write-ahead log {LOG} {cause}")));
        }
        begin_writing(&self.connection)?;
        if durability == Durability::Unsynced {
            self.connection.pragma_update(None, "synchronous", "OFF")?;
        }
        let pages = self.room.log_bytes() as i64 / PAGE_BYTES;
        self.connection.pragma_update(None, "wal_autocheckpoint", pages.max(1))?;
        self.connection.pragma_update(None, "journal_size_limit", 2 * pages * PAGE_BYTES)?;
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
            let superseded = replay(row.collection, row.to_record(), row.is_delete());
            self.state.add(row.revision as Revision, row.is_delete(), superseded.as_deref());
            if let Some(superseded) = superseded {
                self.garbage.push(superseded.revision());
                self.garbage_bytes += superseded.weight();
            }
            self.garbage.extend(row.is_delete().then_some(row.revision as Revision));
        }
        self.state.revision = newest.max(swept_at) as Revision;
        Ok(())
    }

    fn pragma(&self, name: &str) -> rusqlite::Result<i64> {
        self.connection.pragma_query_value(None, name, |row| row.get(0))
    }

    fn transaction(&self, work: impl FnOnce() -> rusqlite::Result<()>) -> Result<(), CommitError> {
        let run = |sql| self.connection.prepare_cached(sql)?.execute([]);
        let Err(error) = run("BEGIN").and_then(|_| work()).and_then(|()| run("COMMIT")) else { return Ok(()) };
        Err(self.failure(error))
    }

    fn failure(&self, error: rusqlite::Error) -> CommitError {
        let run = |sql| self.connection.prepare_cached(sql)?.execute([]);
        let rolled_back = self.connection.is_autocommit() || run("ROLLBACK").is_ok();
        let cause = format!("{error} in {}", self.folder.path.display());
        match error.sqlite_error().map(|error| error.extended_code.get()) {
            // A quota or a file size limit shows as a failed write.
            Some(ffi::SQLITE_FULL | ffi::SQLITE_IOERR_WRITE) if rolled_back => CommitError::Full(cause),
            None if rolled_back && matches!(error, rusqlite::Error::ToSqlConversionFailure(_)) => {
                CommitError::Sealing(cause)
            }
            _ => CommitError::Broken(cause),
        }
    }

    fn insert(&mut self, changes: &[(Collection, Arc<Change>)]) -> Result<(), CommitError> {
        let page_limit = self.room.database_limit().map(|bytes| bytes / PAGE_BYTES as u64);
        if page_limit != self.page_limit {
            let pages = page_limit.unwrap_or(u64::MAX).clamp(1, u64::from(u32::MAX - 1)) as i64;
            self.connection.pragma_update(None, "max_page_count", pages).map_err(|error| self.failure(error))?;
            self.page_limit = page_limit;
        }
        self.transaction(|| {
            let mut insert = self.connection.prepare_cached(row::INSERT)?;
            let mut buffer = Vec::new();
            changes.iter().try_for_each(|(collection, change)| {
                Row::of(collection.name(), change, &mut buffer).insert_sealed(&mut insert, self.sealer.as_deref())
            })
        })
    }

    /// Deletes the oldest `count` rows of garbage, so that a delete's row never goes before the row that it cancels.
    fn sweep(&mut self, count: usize, spare_pages: Option<i64>) -> Result<(), CommitError> {
        self.garbage.sort_unstable();
        let count = count.min(self.garbage.len());
        self.transaction(|| {
            let mut delete = self.connection.prepare_cached("DELETE FROM changes WHERE revision = ?")?;
            for revision in &self.garbage[..count] {
                delete.execute([*revision as i64])?;
            }
            // The newest row may be among those that go.
            self.connection.execute("UPDATE swept SET revision = ?", [self.state.revision as i64])?;
            match spare_pages {
                Some(spare) => self.give_back(self.pragma("freelist_count")? - spare),
                None => Ok(()),
            }
        })?;
        self.garbage.drain(..count);
        if self.garbage.is_empty() {
            self.garbage_bytes = 0;
        }
        Ok(())
    }

    fn give_back(&self, pages: i64) -> rusqlite::Result<()> {
        if pages > 0 { self.connection.pragma(None, "incremental_vacuum", pages, |_| Ok(())) } else { Ok(()) }
    }

    fn used_bytes(&self) -> u64 {
        let pages = self.pragma("page_count").and_then(|all| Ok(all - self.pragma("freelist_count")?));
        (pages.unwrap_or(0) * PAGE_BYTES).unsigned_abs()
    }

    /// Gives the disk back all that the live objects do not need, and sees whether that ends the shortage.
    fn make_room(&mut self) -> Result<(), CommitError> {
        self.room.release(&self.folder);
        let compacted = self.compact();
        self.look_for_room();
        match compacted {
            Err(CommitError::Full(_)) => Ok(()),
            outcome => outcome,
        }
    }

    fn compact(&mut self) -> Result<(), CommitError> {
        self.empty_log()?;
        while !self.garbage.is_empty() {
            self.sweep(SMALL_STEP, None)?;
            self.empty_log()?;
        }
        let free_pages = self.pragma("freelist_count").map_err(|error| self.failure(error))?;
        for _ in (0..free_pages).step_by(SMALL_STEP) {
            self.transaction(|| self.give_back(SMALL_STEP as i64))?;
            self.empty_log()?;
        }
        Ok(())
    }

    fn empty_log(&self) -> Result<(), CommitError> {
        self.connection.pragma(None, "wal_checkpoint", "TRUNCATE", |_| Ok(())).map_err(|error| self.failure(error))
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
}

impl Backend for Sqlite {
    fn commit(&mut self, changes: &[(Collection, Arc<Change>)]) -> Result<(), CommitError> {
        let bytes = changes.iter().filter_map(|(_, change)| change.outcome()).map(|it| it.weight() as u64).sum();
        let inserted = self.room.admit(&self.folder, bytes).and_then(|()| self.insert(changes));
        if let Err(CommitError::Full(_)) = inserted {
            self.room.run_short(bytes);
            self.make_room()?;
        }
        inserted?;
        for (_, change) in changes {
            self.state.add(change.revision(), change.deleted, change.previous.as_deref());
            self.garbage.extend(change.previous.as_deref().map(Object::revision));
            self.garbage.extend(change.deleted.then_some(change.revision()));
            self.garbage_bytes += change.previous.as_deref().map_or(0, Object::weight);
        }
        self.acknowledged.write(&self.folder, self.state);
        Ok(())
    }

    fn tidy(&mut self) -> Result<(), CommitError> {
        if self.room.shortage().is_some() {
            return if self.room.is_drawn_on() || !self.garbage.is_empty() { self.make_room() } else { Ok(()) };
        }
        self.room.keep_reserve(&self.folder);
        self.reseal()?;
        if self.garbage_bytes <= SWEEP_BYTES {
            return Ok(());
        }
        match self.sweep(usize::MAX, Some(SPARE_PAGES)) {
            Err(CommitError::Full(_)) => {
                self.room.run_short(0);
                self.make_room()
            }
            outcome => outcome,
        }
    }

    fn shortage(&self) -> Option<&str> {
        self.room.shortage()
    }

    fn look_for_room(&mut self) {
        let used = self.used_bytes();
        self.room.look(&self.folder, used);
    }
}
