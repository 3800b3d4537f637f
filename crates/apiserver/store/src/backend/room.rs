//! Room that is kept for deletes, which in a log take space before they free any.
//!
//! On the disk it is a file that holds nothing. During a shortage that file is given up for the length of each commit,
//! so that no other program takes its place. Under a limit on the database's size, it is the last part of that size.

use std::path::{Path, PathBuf};

use rustix::fs::{FallocateFlags, fallocate, statvfs};
use rustix::io::Errno;
use rustix::process::{Resource, getrlimit};

use super::CommitError;
use super::folder::Folder;

const FILE: &str = "store.db-reserve";
const RESERVE_BYTES: u64 = 8 << 20;
/// A small disk keeps this part of its size instead.
const LARGEST_SHARE: u64 = 8;
/// For the pages that a commit changes besides those of its objects.
const MARGIN_BYTES: u64 = 128 << 10;
/// More than the largest object.
const MOST_WANTED_BYTES: u64 = 4 << 20;

pub(super) struct Room {
    folder: PathBuf,
    configured_limit: Option<u64>,
    reserve_bytes: u64,
    /// Whether the file is as large as the disk let it be.
    is_held: bool,
    shortage: Option<Shortage>,
}

struct Shortage {
    /// The size of the commit that did not fit. The shortage ends once it would.
    wanted_bytes: u64,
    message: String,
}

impl Room {
    pub fn new(folder: &Path, configured_limit: Option<u64>) -> Room {
        let disk_bytes = statvfs(folder).ok().map(|disk| disk.f_blocks.saturating_mul(disk.f_frsize));
        let sizes = [disk_bytes.filter(|bytes| *bytes > 0), getrlimit(Resource::Fsize).current];
        let reserve_bytes =
            sizes.into_iter().flatten().map(|bytes| bytes / LARGEST_SHARE).fold(RESERVE_BYTES, u64::min);
        Room { folder: folder.into(), configured_limit, reserve_bytes, is_held: false, shortage: None }
    }

    /// How long the log gets before a checkpoint. The reserve must cover what that adds to the database.
    pub fn log_bytes(&self) -> u64 {
        self.reserve_bytes / 2
    }

    pub fn shortage(&self) -> Option<&str> {
        self.shortage.as_ref().map(|shortage| shortage.message.as_str())
    }

    pub fn is_drawn_on(&self) -> bool {
        !self.is_held
    }

    /// The size that the database may have after the next commit.
    pub fn database_limit(&self) -> Option<u64> {
        if self.shortage.is_some() { self.hard_limit() } else { self.usual_limit() }
    }

    /// At the start. On a full disk, the reserve makes way for the files that a server writes then.
    pub fn survey(&mut self, folder: &Folder, database_bytes: u64) {
        let held = folder.path.join(FILE).metadata().map_or(0, |file| file.len());
        if self.free_bytes() < self.reserve_bytes.saturating_sub(held) + MARGIN_BYTES || !self.fits(database_bytes) {
            self.run_short(0);
            self.release(folder);
        }
    }

    /// Before a commit. A large one is written twice, to the log and the database, and the reserve would not cover that.
    pub fn admit(&mut self, folder: &Folder, bytes: u64) -> Result<(), CommitError> {
        if self.shortage.is_some() {
            self.release(folder);
        }
        if bytes > self.log_bytes() && self.free_bytes() < 2 * bytes {
            return Err(CommitError::Full(format!("the disk of {} is too full for it", self.folder.display())));
        }
        Ok(())
    }

    pub fn run_short(&mut self, wanted_bytes: u64) {
        let message = format!(
            "the disk of the data folder {} is full: delete objects, or make room on it",
            self.folder.display()
        );
        self.shortage = Some(Shortage { wanted_bytes, message });
    }

    pub fn release(&mut self, folder: &Folder) {
        self.is_held = false;
        if let Err(error) = folder.open(FILE).and_then(|file| file.set_len(0)) {
            tracing::debug!("cannot release {FILE}: {error}");
        }
    }

    pub fn keep_reserve(&mut self, folder: &Folder) {
        if !self.is_held {
            self.take(folder, self.reserve_bytes);
        }
    }

    /// Takes the reserve back, and ends the shortage if there is room beyond it.
    pub fn look(&mut self, folder: &Folder, database_bytes: u64) {
        let Some(shortage) = &mut self.shortage else { return };
        let wanted = shortage.wanted_bytes;
        // A group of many objects is no measure for the next one.
        shortage.wanted_bytes = wanted.min(MOST_WANTED_BYTES);
        let needed = 2 * wanted + MARGIN_BYTES;
        // Only taking room shows a quota. What is beyond a limit on the size of files cannot be tried.
        let tried = (self.reserve_bytes + needed).min(getrlimit(Resource::Fsize).current.unwrap_or(u64::MAX));
        let has_taken = self.take(folder, tried);
        if has_taken && self.free_bytes() >= needed && self.fits(database_bytes + wanted) {
            self.shortage = None;
        }
    }

    /// Tries whether `bytes` can be had, and keeps as much of the reserve as there is room for.
    fn take(&mut self, folder: &Folder, bytes: u64) -> bool {
        self.is_held = true;
        let Ok(file) = folder.open(FILE) else { return false };
        let allocate = |bytes| fallocate(&file, FallocateFlags::empty(), 0, bytes);
        // A file system that cannot set room aside goes without.
        let has_all = !matches!(allocate(bytes), Err(Errno::NOSPC | Errno::DQUOT | Errno::FBIG));
        let mut eighths = (1..=8).rev().map(|eighths| self.reserve_bytes * eighths / 8);
        let kept = eighths.find(|bytes| allocate(*bytes).is_ok()).unwrap_or(0);
        file.set_len(kept).is_ok() && has_all
    }

    fn fits(&self, database_bytes: u64) -> bool {
        self.usual_limit().is_none_or(|limit| database_bytes + MARGIN_BYTES.min(limit / LARGEST_SHARE) <= limit)
    }

    fn hard_limit(&self) -> Option<u64> {
        self.configured_limit.into_iter().chain(getrlimit(Resource::Fsize).current).min()
    }

    fn usual_limit(&self) -> Option<u64> {
        self.hard_limit().map(|limit| limit - RESERVE_BYTES.min(limit / LARGEST_SHARE))
    }

    /// With the blocks that only root may use, if this is root.
    fn free_bytes(&self) -> u64 {
        let Some(disk) = statvfs(&self.folder).ok().filter(|disk| disk.f_blocks > 0) else { return u64::MAX };
        let blocks = if rustix::process::geteuid().is_root() { disk.f_bfree } else { disk.f_bavail };
        blocks.saturating_mul(disk.f_frsize)
    }
}
