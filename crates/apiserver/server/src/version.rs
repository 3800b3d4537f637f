use wherry_object::{json, value};

use wherry_release::Version;

use crate::{Response, respond};

pub(crate) fn serve(release: Version) -> Response {
    let architecture = match std::env::consts::ARCH {
        "x86_64" => "amd64",
        "aarch64" => "arm64",
        other => other,
    };
    let version = value!({
        "major": "1",
        "minor": release.minor().to_string(),
        "emulationMajor": "1",
        "emulationMinor": release.minor().to_string(),
        "minCompatibilityMajor": "1",
        "minCompatibilityMinor": (release.minor() - 1).to_string(),
        "gitVersion": format!("{}+wherry.{}", release.git_version(), env!("CARGO_PKG_VERSION")),
        "gitCommit": "",
        "gitTreeState": "",
        "buildDate": "",
        "goVersion": "",
        "compiler": "rustc",
        "platform": format!("{}/{architecture}", std::env::consts::OS.replace("macos", "darwin")),
    });
    respond::bytes(200, "application/json", json::to_vec_indented(&json::to_vec(&version)))
}
