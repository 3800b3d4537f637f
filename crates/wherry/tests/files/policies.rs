//! Runs each `kyverno-test.yaml` in `tests/policies` and `examples` with `wherry policy test`.

use std::path::{Path, PathBuf};

use libtest_mimic::{Failed, Trial};

use crate::api::workspace;
use crate::support::wherry;

const TEST_FILE: &str = "kyverno-test.yaml";

pub fn tests() -> Vec<Trial> {
    let mut tests = Vec::new();
    for root in ["tests/policies", "examples"] {
        let folders = folders_with_tests(Path::new(root));
        assert!(!folders.is_empty(), "{root} has no {TEST_FILE}");
        for folder in folders {
            tests.push(Trial::test(format!("policies::{}", folder.display()), move || run(&folder)));
        }
    }
    tests
}

/// All paths are relative to the workspace.
fn folders_with_tests(folder: &Path) -> Vec<PathBuf> {
    let mut found = Vec::new();
    for entry in std::fs::read_dir(workspace().join(folder)).unwrap() {
        let entry = entry.unwrap();
        if entry.file_name() == TEST_FILE {
            found.push(folder.to_owned());
        } else if entry.path().is_dir() {
            found.extend(folders_with_tests(&folder.join(entry.file_name())));
        }
    }
    found.sort();
    found
}

fn run(folder: &Path) -> Result<(), Failed> {
    let output = wherry(&workspace()).args(["policy", "test", "--require-tests"]).arg(folder).output()?;
    let printed = String::from_utf8([output.stdout, output.stderr].concat())?;
    if output.status.success() && printed.contains(" tests passed and 0 tests failed") {
        return Ok(());
    }
    Err(printed.into())
}
