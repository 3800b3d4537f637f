use std::fs::{self, File, OpenOptions, TryLockError};
use std::io::{self, Write as _};
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

use super::OpenError;
use super::acknowledged::Acknowledged;

const DATABASE: &str = "store.db";
pub(super) const LOG: &str = "store.db-wal";

/// A data folder that no other process is using.
pub(super) struct Folder {
    pub path: PathBuf,
    /// The lock is on the folder itself, so taking it creates no file.
    _lock: File,
}

impl Folder {
    pub fn lock(path: &Path) -> Result<Folder, OpenError> {
        let created = fs::DirBuilder::new().recursive(true).mode(0o700).create(path);
        let lock = created.and_then(|()| File::open(path)).map_err(|cause| OpenError::unusable(path, cause))?;
        match lock.try_lock() {
            Ok(()) => Ok(Folder { path: path.into(), _lock: lock }),
            Err(TryLockError::WouldBlock) => Err(OpenError::Locked { folder: path.into() }),
            Err(TryLockError::Error(cause)) => Err(OpenError::unusable(path, cause)),
        }
    }

    pub fn database(&self) -> PathBuf {
        self.path.join(DATABASE)
    }

    pub fn log(&self) -> PathBuf {
        self.path.join(LOG)
    }

    pub fn has_log(&self) -> bool {
        self.log().exists()
    }

    /// Whether there is a database. SQLite would discard the log of a lost one and start afresh.
    pub fn has_database(&self) -> Result<bool, OpenError> {
        match fs::metadata(self.database()) {
            Ok(file) if file.len() == 0 => Err(OpenError::damaged(&self.path, format_args!("{DATABASE} is empty"))),
            Ok(_) => Ok(true),
            Err(cause) if cause.kind() != io::ErrorKind::NotFound => Err(OpenError::unusable(&self.path, cause)),
            Err(_) if self.has_log() || Acknowledged::read(&self.path).is_some_and(|it| it.revision > 1) => {
                Err(OpenError::damaged(&self.path, format_args!("{DATABASE} is missing")))
            }
            Err(_) => Ok(false),
        }
    }

    /// Opens one of the small files beside the database, or makes it.
    pub fn open(&self, name: &str) -> io::Result<File> {
        OpenOptions::new().write(true).create(true).truncate(false).mode(0o600).open(self.path.join(name))
    }

    /// Puts a database in place whole, with one sync. SQLite syncs the folder with its first commit.
    pub fn install_database(&self, image: &[u8]) -> io::Result<()> {
        let unfinished = self.database().with_extension("new");
        let mut file = OpenOptions::new().write(true).create(true).truncate(true).mode(0o600).open(&unfinished)?;
        file.write_all(image)?;
        file.sync_all()?;
        fs::rename(unfinished, self.database())
    }
}
