//! A note beside the database of how far it has come, by which a log that has lost its end is told from a torn one.
//!
//! It is written after each commit's sync and before its answer, and is not synced itself. So it is exact after the
//! process has died. After a power failure it may be behind, and is never ahead.

use std::fs::{self, File};
use std::os::unix::fs::FileExt;
use std::path::Path;

use super::folder::Folder;
use super::row::take_number;
use crate::{Object, Revision};

const FILE: &str = "store.db-acknowledged";

#[derive(Clone, Copy, Default)]
pub(super) struct Acknowledged {
    pub revision: Revision,
    /// Of the live objects' revisions. It shows a database that is made of pages from different times.
    sum: u64,
}

impl Acknowledged {
    /// Nothing for a folder that has no note yet, or whose note did not reach the disk.
    pub fn read(folder: &Path) -> Option<Acknowledged> {
        let bytes = fs::read(folder.join(FILE)).ok()?;
        let mut rest = &bytes[..];
        let read = Acknowledged { revision: take_number(&mut rest)? as u64, sum: take_number(&mut rest)? as u64 };
        (read.to_bytes().as_flattened() == bytes).then_some(read)
    }

    pub fn add(&mut self, revision: Revision, is_delete: bool, superseded: Option<&Object>) {
        self.revision = revision;
        self.sum = self.sum.wrapping_add(if is_delete { 0 } else { revision });
        self.sum = self.sum.wrapping_sub(superseded.map_or(0, Object::revision));
    }

    /// What the database lacks of this.
    pub fn loss_in(self, found: Acknowledged) -> Option<String> {
        if found.revision < self.revision {
            return Some(format!("it ends at revision {}, and had reached {}", found.revision, self.revision));
        }
        let differs = found.revision == self.revision && found.sum != self.sum;
        differs.then(|| format!("its objects are not those that it had at revision {}", self.revision))
    }

    fn to_bytes(self) -> [[u8; 8]; 3] {
        let [revision, sum] = [self.revision, self.sum].map(u64::to_le_bytes);
        [revision, sum, u64::from(crc32fast::hash([revision, sum].as_flattened())).to_le_bytes()]
    }
}

#[derive(Default)]
pub(super) struct Writer {
    file: Option<File>,
    has_failed: bool,
}

impl Writer {
    /// A failure is only logged, since the commit is durable all the same.
    pub fn write(&mut self, folder: &Folder, state: Acknowledged) {
        let file = self.file.take().map_or_else(|| folder.open(FILE), Ok);
        let written = file.and_then(|file| file.write_all_at(state.to_bytes().as_flattened(), 0).map(|()| file));
        if let (Err(error), false) = (&written, self.has_failed) {
            tracing::warn!("cannot write {}: {error}", folder.path.join(FILE).display());
        }
        self.has_failed = written.is_err();
        self.file = written.ok();
    }
}
