//! What runs under the name `kubectl`. setup-envtest wants one in its folder, though few suites run it.

use std::env;
use std::ffi::OsString;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::Command;

use anyhow::{Context, Result};

/// Becomes the user's kubectl.
pub fn run(arguments: &[OsString]) -> Result<()> {
    let own = env::current_exe()?.canonicalize()?;
    // A prepared folder may itself be on PATH.
    let is_real = |path: &PathBuf| {
        path.metadata().is_ok_and(|file| file.is_file() && file.permissions().mode() & 0o111 != 0)
            && !super::assets::is_link_to_wherry(path)
            && path.canonicalize().is_ok_and(|file| file != own)
    };
    let folders = env::var_os("PATH").unwrap_or_default();
    let kubectl = env::split_paths(&folders).map(|folder| folder.join("kubectl")).find(is_real);
    let kubectl = kubectl.context("this test runs kubectl, which wherry does not bring; put one on PATH")?;
    Err(Command::new(&kubectl).args(arguments).exec()).with_context(|| format!("cannot run {}", kubectl.display()))
}
