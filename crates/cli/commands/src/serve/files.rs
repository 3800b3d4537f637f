//! Reading the files that flags name, and writing private ones.

use std::fs;
use std::io::{self, Write};
use std::os::unix::fs::DirBuilderExt;
use std::path::Path;

use anyhow::{Context, Result};
use tempfile::NamedTempFile;

/// Reads and interprets a file. Either failure names the flag and the path.
pub fn load<T, E: Into<anyhow::Error>>(
    flag: &str,
    path: &Path,
    parse: impl FnOnce(&[u8]) -> Result<T, E>,
) -> Result<T> {
    let loaded = fs::read(path).map_err(anyhow::Error::from).and_then(|contents| parse(&contents).map_err(Into::into));
    loaded.with_context(|| format!("--{flag} {}", path.display()))
}

/// Reads a file that the server makes itself. They are not synced, to start sooner, so a power failure
/// can leave a new one empty: that counts as not made yet.
pub fn read_generated(path: &Path) -> Result<Option<String>> {
    match fs::read_to_string(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        read => {
            Ok(Some(read.with_context(|| format!("cannot read {}", path.display()))?).filter(|text| !text.is_empty()))
        }
    }
}

/// Replaces a file in one step. Only the user can read it, or enter a folder that is made for it.
pub fn write_private(folder: &Path, name: &str, contents: &str) -> Result<()> {
    let write = || -> io::Result<()> {
        fs::DirBuilder::new().recursive(true).mode(0o700).create(folder)?;
        let mut file = NamedTempFile::new_in(folder)?;
        file.write_all(contents.as_bytes())?;
        file.persist(folder.join(name))?;
        Ok(())
    };
    write().with_context(|| format!("cannot write {}", folder.join(name).display()))
}
