//! The folder of links, named and placed as setup-envtest's own are.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::str::FromStr;
use std::{env, fs, io};

use anyhow::{Context, Result, ensure};
use wherry_release::{UnknownVersion, Version};

/// In a folder that was prepared for one release, it names that release.
const VERSION_FILE: &str = "wherry-kubernetes-version";

/// A release, with the patch number by which a Makefile may ask for it.
#[derive(Clone, Copy)]
pub struct Pin {
    version: Version,
    patch: Option<u32>,
}

impl FromStr for Pin {
    type Err = UnknownVersion;

    fn from_str(text: &str) -> Result<Pin, UnknownVersion> {
        Ok(Pin { version: text.parse()?, patch: text.split('.').nth(2).and_then(|patch| patch.parse().ok()) })
    }
}

/// Such as `1.36.3-linux-amd64`.
fn folder_name(pin: Option<&Pin>) -> String {
    let version = match pin {
        Some(Pin { version, patch: Some(patch) }) => format!("{version}.{patch}"),
        _ => pin.map_or(Version::DEFAULT, |pin| pin.version).git_version().trim_start_matches('v').into(),
    };
    format!("{version}{}", platform_suffix())
}

fn platform_suffix() -> String {
    let system = env::consts::OS.replace("macos", "darwin");
    let processor = env::consts::ARCH.replace("x86_64", "amd64").replace("aarch64", "arm64");
    format!("-{system}-{processor}")
}

pub fn version_in_name(name: &str) -> Option<[u32; 3]> {
    let numbers = name.strip_suffix(&platform_suffix())?.split('.').map(|number| number.parse().ok());
    numbers.collect::<Option<Vec<u32>>>()?.try_into().ok()
}

/// One folder for each installed copy of wherry and each release, so that they can be tested side by side.
pub fn folder_in_cache(program: &Path, pin: Option<&Pin>) -> Result<PathBuf> {
    let configured = env::var_os("XDG_CACHE_HOME").filter(|path| !path.is_empty()).map(PathBuf::from);
    let cache =
        configured.or_else(|| Some(env::home_dir()?.join(".cache"))).context("there is no home folder; pass --dir")?;
    let mut hasher = DefaultHasher::new();
    (program, pin.is_some()).hash(&mut hasher);
    Ok(cache.join(format!("wherry/envtest-{:016x}", hasher.finish())).join(folder_name(pin)))
}

/// Of one release's folders, setup-envtest takes that of the latest patch, unless it is asked for another.
pub fn folder_in_store(store: &Path, pin: Option<&Pin>) -> Result<PathBuf> {
    let (store, name) = (store.join("k8s"), folder_name(pin));
    let own = version_in_name(&name).filter(|_| pin.is_none_or(|pin| pin.patch.is_none()));
    for entry in fs::read_dir(&store).into_iter().flatten().flatten() {
        let other = entry.file_name().to_str().and_then(version_in_name);
        let is_preferred = own.zip(other).is_some_and(|(own, other)| own[..2] == other[..2] && own < other);
        ensure!(
            !is_preferred || is_link_to_wherry(&entry.path().join("kube-apiserver")),
            "setup-envtest would go on using {}; remove it, or run `wherry envtest -- make test`",
            entry.path().display()
        );
    }
    Ok(store.join(name))
}

pub fn is_link_to_wherry(path: &Path) -> bool {
    let is_named_so = |target: &Path| target.file_name().is_some_and(|it| it.to_string_lossy().starts_with("wherry"));
    fs::read_link(path).is_ok_and(|target| is_named_so(&target) || env::current_exe().is_ok_and(|own| own == target))
}

/// Replaces only links to wherry. A kubectl that is there stays.
pub fn prepare(folder: &Path, program: &Path, pin: Option<&Pin>) -> Result<()> {
    let is_free = |path: &PathBuf| path.symlink_metadata().is_err() || is_link_to_wherry(path);
    let mut links = vec![folder.join("kube-apiserver"), folder.join("etcd")];
    for path in &links {
        ensure!(is_free(path), "{} would be overwritten; remove it, or choose another folder", path.display());
    }
    links.extend([folder.join("kubectl")].into_iter().filter(is_free));
    fs::create_dir_all(folder).with_context(|| format!("cannot make {}", folder.display()))?;
    for path in links {
        replace(&path, |new| symlink(program, new))?;
    }
    let path = folder.join(VERSION_FILE);
    match pin {
        Some(pin) => replace(&path, |new| fs::write(new, format!("{}\n", pin.version))),
        None if path.exists() => fs::remove_file(&path).with_context(|| format!("cannot remove {}", path.display())),
        None => Ok(()),
    }
}

pub fn pinned_beside(program: &Path) -> Option<String> {
    fs::read_to_string(program.with_file_name(VERSION_FILE)).ok()
}

/// In one step, since other suites may be starting from the folder.
fn replace(path: &Path, make: impl FnMut(&Path) -> io::Result<()>) -> Result<()> {
    let made = tempfile::Builder::new().make_in(path.with_file_name(""), make);
    made.and_then(|new| Ok(new.persist(path)?)).with_context(|| format!("cannot make {}", path.display()))
}
