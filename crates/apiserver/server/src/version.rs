use wherry_object::{json, value};

use crate::{Response, respond};

/// The release of kube-apiserver that wherry stands in for. Clients and charts choose features by it.
pub const KUBERNETES_VERSION: &str = "v1.34.3";

pub(crate) fn serve() -> Response {
    let architecture = match std::env::consts::ARCH {
        "x86_64" => "amd64",
        "aarch64" => "arm64",
        other => other,
    };
    let version = value!({
        "major": "1",
        "minor": "34",
        "emulationMajor": "1",
        "emulationMinor": "34",
        "minCompatibilityMajor": "1",
        "minCompatibilityMinor": "33",
        "gitVersion": format!("{KUBERNETES_VERSION}+wherry.{}", env!("CARGO_PKG_VERSION")),
        "gitCommit": "",
        "gitTreeState": "",
        "buildDate": "",
        "goVersion": "",
        "compiler": "rustc",
        "platform": format!("{}/{architecture}", std::env::consts::OS.replace("macos", "darwin")),
    });
    respond::bytes(200, "application/json", json::to_vec_indented(&json::to_vec(&version)))
}
