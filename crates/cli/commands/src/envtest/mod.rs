//! `wherry envtest`: a folder in which controller-runtime finds wherry under the names that it starts.

pub mod stand_in;

use std::hash::{DefaultHasher, Hash, Hasher};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::{env, fs};

use anyhow::{Context, Result, ensure};

use wherry_release::Version;

use crate::process::print;

/// In a folder that was prepared for one release, it names that release.
const VERSION_FILE: &str = "wherry-kubernetes-version";

/// The release of the folder that `program` was started from.
pub fn version_beside(program: &Path) -> Option<String> {
    fs::read_to_string(program.with_file_name(VERSION_FILE)).ok()
}

pub fn prepare(folder: Option<PathBuf>, version: Option<Version>) -> Result<()> {
    let program = env::current_exe().context("cannot find this program's own file")?;
    let folder = std::path::absolute(folder.map_or_else(|| cache_folder(&program, version), Ok)?)?;
    let mut links = vec![("kube-apiserver", program.clone()), ("etcd", program)];
    match find_kubectl() {
        Some(kubectl) => links.push(("kubectl", kubectl)),
        None => eprintln!("warning: kubectl is not on PATH; only the tests that run it will miss it"),
    }
    for path in links.iter().map(|(name, _)| folder.join(name)) {
        ensure!(path.is_symlink() || !path.exists(), "{} would be overwritten; choose another --dir", path.display());
    }
    for (name, target) in &links {
        link(&folder, name, target).with_context(|| format!("cannot make {}", folder.join(name).display()))?;
    }
    record(&folder, version).with_context(|| format!("cannot write {}", folder.join(VERSION_FILE).display()))?;
    print(folder.display());
    Ok(())
}

fn record(folder: &Path, version: Option<Version>) -> std::io::Result<()> {
    let path = folder.join(VERSION_FILE);
    let Some(version) = version else { return if path.exists() { fs::remove_file(path) } else { Ok(()) } };
    let file = tempfile::Builder::new().make_in(folder, |path| fs::write(path, format!("{version}\n")))?;
    Ok(file.persist(path)?)
}

/// One folder for each installed copy of wherry and each release, so that they can be tested side by side.
fn cache_folder(program: &Path, version: Option<Version>) -> Result<PathBuf> {
    let configured = env::var_os("XDG_CACHE_HOME").filter(|path| !path.is_empty()).map(PathBuf::from);
    let cache =
        configured.or_else(|| Some(env::home_dir()?.join(".cache"))).context("there is no home folder; pass --dir")?;
    let mut hasher = DefaultHasher::new();
    program.hash(&mut hasher);
    let suffix = version.map(|version| format!("-{version}")).unwrap_or_default();
    Ok(cache.join(format!("wherry/envtest-{:016x}{suffix}", hasher.finish())))
}

/// With links resolved, since the prepared folder may itself be on PATH. A version manager's shim, which
/// acts on the name that it is called by, still works: the link is called `kubectl` too.
fn find_kubectl() -> Option<PathBuf> {
    let is_program =
        |path: &PathBuf| path.metadata().is_ok_and(|file| file.is_file() && file.permissions().mode() & 0o111 != 0);
    env::split_paths(&env::var_os("PATH")?).map(|folder| folder.join("kubectl")).find(is_program)?.canonicalize().ok()
}

/// Replaces the link in one step, since other suites may be starting from it.
fn link(folder: &Path, name: &str, target: &Path) -> std::io::Result<()> {
    fs::create_dir_all(folder)?;
    tempfile::Builder::new().make_in(folder, |path| symlink(target, path))?.persist(folder.join(name))?;
    Ok(())
}
