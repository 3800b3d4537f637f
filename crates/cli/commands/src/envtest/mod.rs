//! `wherry envtest`: a folder in which controller-runtime finds wherry under the names that it starts.

mod assets;
pub mod kubectl;
pub mod stand_in;

use std::ffi::OsString;
use std::io::Write;
use std::os::unix::fs::MetadataExt;
use std::os::unix::process::{CommandExt, parent_id};
use std::path::{Path, PathBuf};
use std::{env, fs, io, process};

use anyhow::{Context, Result};
use assets::Pin;
use clap::{Arg, ArgMatches, Command, value_parser};

use crate::flags::VERSION_VARIABLE;
use crate::process::print;

const ASSETS_VARIABLE: &str = "KUBEBUILDER_ASSETS";
const SERVER_VARIABLE: &str = "TEST_ASSET_KUBE_APISERVER";

pub fn command() -> Command {
    let folder = |name: &'static str| Arg::new(name).long(name).value_name("DIR").value_parser(value_parser!(PathBuf));
    let version = Arg::new("version").long("kubernetes-version").value_name("VERSION").value_parser(str::parse::<Pin>);
    let suite = Arg::new("suite").value_name("COMMAND").num_args(1..).last(true).value_parser(value_parser!(OsString));
    Command::new("envtest")
        .about("Run an envtest suite on wherry, or prepare a folder for KUBEBUILDER_ASSETS and print its path")
        .arg(folder("dir").help("The folder to prepare [default: one in the user's cache]"))
        .arg(folder("bin-dir").conflicts_with("dir").help("Prepare it where `setup-envtest --bin-dir DIR` looks"))
        .arg(version.help("The release that it serves: 1.34 to 1.37, or a pinned one such as 1.35.0 [default: 1.36]"))
        .arg(suite.help("What to run, such as `make test`. It gets wherry whatever it sets KUBEBUILDER_ASSETS to"))
}

pub fn run(matches: &ArgMatches) -> Result<()> {
    let program = env::current_exe().context("cannot find this program's own file")?;
    let pin = matches.get_one::<Pin>("version");
    let folder = match (matches.get_one::<PathBuf>("dir"), matches.get_one::<PathBuf>("bin-dir")) {
        (Some(folder), _) => folder.clone(),
        (_, Some(store)) => assets::folder_in_store(store, pin)?,
        (None, None) => assets::folder_in_cache(&program, pin)?,
    };
    let folder = std::path::absolute(folder)?;
    assets::prepare(&folder, &program, pin)?;
    let mut suite = matches.get_many::<OsString>("suite").into_iter().flatten();
    let Some(name) = suite.next() else {
        print(folder.display());
        return Ok(());
    };
    let error = process::Command::new(name)
        .args(suite)
        .env(ASSETS_VARIABLE, &folder)
        // With this, setup-envtest downloads nothing and prints that folder.
        .env("ENVTEST_USE_ENV", "true")
        // These count for more than any folder.
        .env(SERVER_VARIABLE, folder.join("kube-apiserver"))
        .env("TEST_ASSET_ETCD", folder.join("etcd"))
        .exec();
    Err(error).with_context(|| format!("cannot run {name:?}"))
}

/// The release of the folder that `program` was started from. If it stands in for a server that a Makefile has
/// downloaded, that server's release.
pub fn release_for(program: &Path) -> Option<String> {
    let replaced = || {
        let is_override = env::var_os(SERVER_VARIABLE).is_some_and(|path| path == program);
        let folder = PathBuf::from(env::var_os(ASSETS_VARIABLE)?);
        let [major, minor, _] = assets::version_in_name(folder.file_name()?.to_str()?)?;
        (is_override && env::var_os(VERSION_VARIABLE).is_none()).then(|| format!("{major}.{minor}"))
    };
    assets::pinned_beside(program).or_else(replaced)
}

/// envtest discards its servers' output, and reports a failed start as a timeout. So the cause goes where the suite's
/// own errors go.
pub fn tell_suite(program: &Path, cause: &str) -> io::Result<()> {
    let is_discarded = fs::metadata("/dev/stderr")?.rdev() == fs::metadata("/dev/null")?.rdev();
    if !is_discarded || !assets::is_link_to_wherry(&program.with_file_name("etcd")) {
        return Ok(());
    }
    let path = if cfg!(target_os = "linux") { format!("/proc/{}/fd/2", parent_id()) } else { "/dev/tty".into() };
    let name = program.file_name().unwrap_or_default().display();
    writeln!(fs::File::options().append(true).open(path)?, "wherry, started as {name}: error: {cause}")
}
