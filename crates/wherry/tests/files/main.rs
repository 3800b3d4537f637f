//! A test for each data file under `tests/` and `examples/` at the root of the workspace.
#![allow(clippy::unwrap_used, clippy::panic)]

#[path = "../common/mod.rs"]
mod common;
mod openshift;
mod openshift_recordings;
mod policies;
mod replay;
mod sweep;
mod workloads;

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use common::{api, scenarios, support};
use libtest_mimic::{Arguments, Failed};

/// Most of a scenario's time goes to waiting for its watches to time out.
const AT_ONCE: usize = 6;
/// Each of these runs a kube-apiserver too.
const AT_ONCE_WHEN_RECORDING: usize = 2;

fn main() -> ExitCode {
    let mut arguments = Arguments::from_args();
    arguments.test_threads.get_or_insert(if is_recording() { AT_ONCE_WHEN_RECORDING } else { AT_ONCE });
    let tests = [
        replay::tests(),
        openshift::tests(),
        openshift_recordings::tests(),
        policies::tests(),
        sweep::tests(),
        workloads::tests(),
    ];
    libtest_mimic::run(&arguments, tests.into_iter().flatten().collect()).exit_code()
}

/// Whether `cargo xtask record` wants the reference's answers recorded before they are replayed.
fn is_recording() -> bool {
    std::env::var_os("WHERRY_RECORD").is_some()
}

fn files(folder: &str, extension: &str) -> Vec<PathBuf> {
    let entries = std::fs::read_dir(api::workspace().join(folder)).unwrap().map(|entry| entry.unwrap().path());
    let mut files = Vec::from_iter(entries.filter(|path| path.extension().is_some_and(|it| it == extension)));
    assert!(!files.is_empty(), "{folder} has no .{extension} file");
    files.sort();
    files
}

fn stem(path: &Path) -> &str {
    path.file_stem().unwrap().to_str().unwrap()
}

fn expect_no(differences: &[String]) -> Result<(), Failed> {
    if differences.is_empty() {
        return Ok(());
    }
    Err(format!("{} answers differ:\n{}", differences.len(), differences.join("\n")).into())
}
