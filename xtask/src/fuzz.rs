//! Builds the program in `fuzz/` with coverage counters, on the stable toolchain, and runs its targets.

use std::process::Command;

use crate::{Outcome, cargo, program, run, target_folder};

/// Set while cargo calls this program in place of `rustc`, which it does for the workspace's own crates.
/// Libraries get no counters, so the fuzzer does not spend its time on exploring them.
pub const AS_COMPILER: &str = "WHERRY_FUZZ_COMPILER";

const TARGETS: [&str; 9] =
    ["cel", "certificates", "documents", "jmespath", "patches", "protobuf", "quantity", "selectors", "spdy"];
/// As in `dev`, debug assertions and overflow checks are on.
const PROFILE: [&str; 3] = ["inherits='dev'", "opt-level=2", "lto='off'"];
const COVERAGE: [&str; 5] = [
    "-Cpasses=sancov-module",
    "-Cllvm-args=-sanitizer-coverage-level=4",
    "-Cllvm-args=-sanitizer-coverage-inline-8bit-counters",
    "-Cllvm-args=-sanitizer-coverage-pc-table",
    "-Cllvm-args=-sanitizer-coverage-trace-compares",
];

pub fn fuzz(arguments: &[String]) -> Outcome {
    let (mut targets, mut seconds) = (Vec::new(), 600u32);
    let mut arguments = arguments.iter().map(String::as_str);
    while let Some(argument) = arguments.next() {
        if argument == "--seconds" {
            let number = arguments.next().and_then(|it| it.parse().ok()).filter(|it| *it > 0);
            seconds = number.ok_or("--seconds needs a positive whole number")?;
        } else if TARGETS.contains(&argument) {
            targets.push(argument);
        } else {
            return Err(format!("no fuzz target is named {argument:?}: choose from {}", TARGETS.join(", ")).into());
        }
    }
    run(cargo()
        .args(["build", "--locked", "--profile=fuzz", "--package=wherry-fuzz", "--features=engine"])
        .args(PROFILE.map(|setting| format!("--config=profile.fuzz.{setting}")))
        .env("RUSTC_WORKSPACE_WRAPPER", std::env::current_exe()?)
        .env(AS_COMPILER, "1"))?;
    let targets = if targets.is_empty() { &TARGETS[..] } else { &targets };
    let failed = Vec::from_iter(
        targets.iter().copied().filter(|it| run_target(it, seconds).inspect_err(|error| eprintln!("{error}")).is_err()),
    );
    if failed.is_empty() { Ok(()) } else { Err(format!("these targets failed: {}", failed.join(", ")).into()) }
}

fn run_target(target: &str, seconds: u32) -> Outcome {
    let built = target_folder().join("fuzz");
    let folder = built.join("runs").join(target);
    eprintln!("fuzzing {target} for {seconds} s in {}", folder.display());
    run(program(built.join("wherry-fuzz"))
        .env("WHERRY_FUZZ_TARGET", target)
        .env("WHERRY_FUZZ_FOLDER", &folder)
        .args(["-max_len=4096", "-timeout=60", "-verbosity=0", "-print_final_stats=1"])
        .arg(format!("-max_total_time={seconds}"))
        .arg(format!("-dict={}", folder.join("words").display()))
        .arg(format!("-artifact_prefix={}/", folder.display()))
        .arg(folder.join("corpus")))
}

pub fn compile(rustc: &str, arguments: &[String]) -> Outcome {
    // Build scripts are not linked with libFuzzer, which the counters call.
    let is_counted = arguments.iter().any(|it| it.starts_with("wherry_"));
    run(Command::new(rustc).args(arguments).args(COVERAGE.iter().filter(|_| is_counted)))
}
