//! How the binary is linked on Linux, so that it starts quickly and an idle server holds little of it.

use std::path::Path;
use std::{env, fs, io};

fn main() -> io::Result<()> {
    println!("cargo::rerun-if-changed=build.rs");
    let variable = |name| env::var(name).unwrap_or_default();
    if variable("CARGO_CFG_TARGET_OS") != "linux" {
        return Ok(());
    }
    // At a fixed address, as Go does for kube-apiserver. Relocating costs milliseconds, and megabytes that cannot be shared.
    if variable("CARGO_CFG_TARGET_ENV") == "gnu" && !variable("CARGO_CFG_TARGET_FEATURE").contains("crt-static") {
        println!("cargo::rustc-link-arg-bins=-no-pie");
    }
    // A linker of the user's choice, such as mold, may not read scripts.
    let has_own_linker = env::var_os("RUSTC_LINKER").is_some() || variable("CARGO_ENCODED_RUSTFLAGS").contains("link");
    if variable("PROFILE") == "release" && !has_own_linker {
        let script = Path::new(&variable("OUT_DIR")).join("startup.ld");
        fs::write(&script, startup_section())?;
        println!("cargo::rustc-link-arg-bins=-Wl,-T,{}", script.display());
    }
    Ok(())
}

/// The kernel maps code 64 KiB or more at a time, so start-up's few functions would bring in half of all the others.
/// `cargo xtask startup` writes the list. A function that it lacks is only in its usual place.
fn startup_section() -> String {
    let rule = |name| format!("*(.text.{name} .text.hot.{name} .text.unlikely.{name})\n");
    let rules = String::from_iter(include_str!("startup.txt").lines().map(rule));
    format!("SECTIONS {{ .startup : {{\n{rules}}} }} INSERT BEFORE .text;\n")
}
