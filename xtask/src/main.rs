//! Runs what needs more than Rust: the reference, stock clients and Go.

mod fuzz;

use std::error::Error;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};

const USAGE: &str = "usage: cargo xtask TASK [ARGUMENT...]

  generate          write the built-in schemas again, from the Go types of each release
  record [NAME...]  record the reference's answers to these scenarios again (`sweep` is one), or to all
  parity [OPTION...]   compare defaulting and validation with the reference, one mistake at a time
  edits [OPTION...]    compare `check --cluster` with a dry run of `kubectl apply`, on edits of each base object
  openshift SERVER MANIFESTS [OPTION...]  compare the openshift profile with OpenShift's own kube-apiserver
  sequences [OPTION...]  compare random sequences of writes with the reference, step by step
  interop [NAME...] drive wherry with stock clients
  corpus FOLDER [OPTION...]  run another project's kyverno-test.yaml files, and compare with the known failures
  chainsaw CHAINSAW CORPUS... [OPTION...]  the same for Kyverno's end-to-end tests
  pairs KYVERNO [OPTION...]  compare random policies and resources with the kyverno CLI
  webhook CHAINSAW CORPUS... [OPTION...]  those, against the reference with `wherry policy serve`
  takeover KYVERNO MANIFESTS [OPTION...]  shadow the real Kyverno, take over from it, and go back
  bench [OPTION...] measure a release build beside the reference
  chart             draw docs/performance.svg again
  robustness [OPTION...]  inject faults under concurrent clients, and check what they saw
  largest [OPTION...]  send each input that a namespace's admin controls at its largest size
  fuzz [TARGET...] [--seconds N]  run these fuzz targets, or all, for 600 seconds each
  startup           list the functions that start-up runs, for the linker
  dist              build the release archive, with a profile-guided binary and the notices of its libraries

fuzz needs a C++ compiler. The others need Python 3. Those that run the reference install it with micromamba.
generate, interop and bench need Go; bench needs h2load too, startup needs qemu-user, and dist needs curl.";

type Outcome<T = ()> = Result<T, Box<dyn Error>>;

fn main() -> ExitCode {
    let arguments = Vec::from_iter(std::env::args().skip(1));
    let (task, rest) = arguments.split_first().map_or(("", &[][..]), |(task, rest)| (task, rest));
    let outcome = match task {
        "generate" => generate(),
        "record" => record(rest),
        "parity" => with_binary(tool("parity"), "dev", rest),
        "edits" => with_binary(tool("parity.edits"), "dev", rest),
        "openshift" => with_binary(tool("openshift"), "dev", rest),
        "sequences" => with_binary(tool("sequences"), "dev", rest),
        "interop" => with_binary(script("tests/interop/run.py"), "dev", rest),
        "corpus" => with_binary(tool("corpora.policy_tests"), "dev", rest),
        "chainsaw" => with_binary(tool("corpora.chainsaw"), "release", rest),
        "pairs" => with_binary(tool("pairs"), "dev", rest),
        "webhook" => with_binary(tool("corpora.chainsaw_webhook"), "release", rest),
        "takeover" => with_binary(tool("takeover"), "release", rest),
        "bench" => with_binary(tool("bench"), "release", rest),
        "chart" => run(&mut tool("bench.chart")),
        "robustness" => with_binary(tool("robustness.faults"), "release", rest),
        "largest" => with_binary(tool("robustness.largest"), "release", rest),
        "fuzz" => fuzz::fuzz(rest),
        "startup" => with_binary(tool("release.startup"), "release", rest),
        "dist" => run(tool("release.dist").args(rest)),
        _ if std::env::var_os(fuzz::AS_COMPILER).is_some() => fuzz::compile(task, rest),
        _ => Err(USAGE.into()),
    };
    outcome.map_or_else(
        |error| {
            eprintln!("{error}");
            ExitCode::FAILURE
        },
        |()| ExitCode::SUCCESS,
    )
}

fn root() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("..")
}

fn target_folder() -> PathBuf {
    std::env::var_os("CARGO_TARGET_DIR").map_or(root().join("target"), PathBuf::from)
}

fn cargo() -> Command {
    program(std::env::var_os("CARGO").unwrap_or("cargo".into()))
}

fn program(name: impl AsRef<std::ffi::OsStr>) -> Command {
    let mut command = Command::new(name);
    // Build scripts watch some of the variables that `cargo run` set for this program, and would run again.
    for (name, _) in std::env::vars_os()
        .filter(|(name, _)| ["CARGO_PKG_", "CARGO_MANIFEST_"].iter().any(|it| name.to_string_lossy().starts_with(it)))
    {
        command.env_remove(name);
    }
    command
}

fn run(command: &mut Command) -> Outcome {
    let program = command.get_program().display().to_string();
    let status = command.current_dir(root()).status().map_err(|error| format!("cannot run {program}: {error}"))?;
    if status.success() { Ok(()) } else { Err(format!("{program} failed: {status}").into()) }
}

fn script(path: &str) -> Command {
    let mut command = program("python3");
    command.arg(path);
    command
}

/// A module of one of the packages in `tools/`.
fn tool(module: &str) -> Command {
    let mut command = program("python3");
    command.env("PYTHONPATH", root().join("tools")).args(["-m", module]);
    command
}

/// Builds wherry and hands its path to a script.
fn with_binary(mut script: Command, profile: &str, arguments: &[String]) -> Outcome {
    // With the features that the tests were built with, so that nothing is compiled twice.
    let targets: &[&str] = if profile == "dev" { &["--workspace", "--all-targets"] } else { &["--package=wherry"] };
    run(cargo().args(["build", "--locked", "--profile", profile]).args(targets))?;
    let binary = target_folder().join(if profile == "dev" { "debug" } else { profile }).join("wherry");
    run(script.arg(binary).args(arguments))
}

fn generate() -> Outcome {
    let schemas = "../crates/base/schema/generated";
    let layouts = "../crates/controllers/workloads/generated/layouts.txt";
    run(program("go").args(["-C", "go", "run", "./generate", schemas, layouts]))?;
    run(program("go").args(["-C", "go", "run", "./samples", schemas]))
}

fn record(names: &[String]) -> Outcome {
    let is_scenario = |name: &str| {
        let folder = if name.starts_with("workloads/") { "tests" } else { "tests/scenarios" };
        name == "sweep" || root().join(format!("{folder}/{name}.yaml")).exists()
    };
    if let Some(name) = names.iter().find(|name| !is_scenario(name)) {
        return Err(format!("no such scenario: {name}").into());
    }
    if names.is_empty() {
        record_tests(&["scenarios::"])?;
        record_tests(&["workloads::"])?;
        return record_tests(&["sweep::"]);
    }
    for name in names {
        match name.as_str() {
            "sweep" => record_tests(&["sweep::"])?,
            _ if name.starts_with("workloads/") => record_tests(&["--exact", &name.replace('/', "::")])?,
            _ => record_tests(&["--exact", &format!("scenarios::{name}")])?,
        }
    }
    Ok(())
}

fn record_tests(filter: &[&str]) -> Outcome {
    run(cargo().args(["test", "--package=wherry", "--test=files", "--"]).args(filter).env("WHERRY_RECORD", "1"))
}
