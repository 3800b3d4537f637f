//! Runs the user's own programs.

use std::io::{self, Read as _, Seek as _};
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

const LONGEST_RUN: Duration = Duration::from_secs(300);
const MOST_OUTPUT_BYTES: u64 = 512 << 20;
const POLL_PERIOD: Duration = Duration::from_millis(2);
/// Nothing can listen on port 0.
const NO_WAY_OUT: &str = "http://127.0.0.1:0";

/// Why something was not rendered.
#[derive(Debug, thiserror::Error)]
pub(crate) enum Failure {
    /// It may well be in order. The text goes on from its name: "which ...".
    #[error("{0}")]
    LeftOut(String),
    #[error("{0}")]
    Broken(String),
}

impl From<io::Error> for Failure {
    fn from(error: io::Error) -> Failure {
        Failure::Broken(format!("cannot be rendered: {error}"))
    }
}

pub(crate) fn is_installed(program: &str) -> bool {
    std::env::split_paths(&std::env::var_os("PATH").unwrap_or_default()).any(|folder| folder.join(program).is_file())
}

/// Its standard output. The callers take out what they know to be remote, and this stops the rest.
pub(crate) fn run(command: &mut Command, allows_remote: bool) -> Result<String, Failure> {
    if !allows_remote {
        for name in ["HTTP_PROXY", "HTTPS_PROXY", "http_proxy", "https_proxy"] {
            command.env(name, NO_WAY_OUT);
        }
        command.env_remove("NO_PROXY").env_remove("no_proxy").env("GIT_ALLOW_PROTOCOL", "none");
    }
    let program = command.get_program().to_string_lossy().into_owned();
    let mut output = tempfile::tempfile()?;
    let mut errors = tempfile::tempfile()?;
    command.env("GIT_TERMINAL_PROMPT", "0").stdin(Stdio::null());
    let mut child = command.stdout(output.try_clone()?).stderr(errors.try_clone()?).spawn()?;
    let started = Instant::now();
    let status = loop {
        if let Some(status) = child.try_wait()? {
            break status;
        }
        if started.elapsed() > LONGEST_RUN || output.metadata()?.len() > MOST_OUTPUT_BYTES {
            child.kill()?;
            child.wait()?;
            let (seconds, mebibytes) = (LONGEST_RUN.as_secs(), MOST_OUTPUT_BYTES >> 20);
            return Err(Failure::Broken(format!("{program} took over {seconds} s, or wrote over {mebibytes} MiB")));
        }
        std::thread::sleep(POLL_PERIOD);
    };
    let file = if status.success() { &mut output } else { &mut errors };
    let mut bytes = Vec::new();
    file.rewind()?;
    file.read_to_end(&mut bytes)?;
    let text = String::from_utf8_lossy(&bytes);
    if status.success() {
        return Ok(text.into_owned());
    }
    if !allows_remote && (text.contains("proxyconnect") || text.contains("' not allowed")) {
        return Err(Failure::LeftOut("which needs something from elsewhere; --allow-remote fetches it".into()));
    }
    let is_cause = |line: &&str| !line.trim().is_empty() && !line.starts_with("# Warning") && !line.contains("--debug");
    let cause = Vec::from_iter(text.lines().filter(is_cause)).join("\n");
    Err(Failure::Broken(format!("{program}: {}", cause.trim_start_matches("Error: ").trim_start_matches("error: "))))
}

pub(crate) fn copy_file(from: &Path, to: &Path) -> io::Result<()> {
    std::fs::create_dir_all(crate::tree::folder_of(to))?;
    std::fs::write(to, std::fs::read(from)?)
}

pub(crate) fn copy_folder(from: &Path, to: &Path) -> io::Result<()> {
    let files = wherry_manifests::find_files(from, true, &|it| it.is_file()).map_err(io::Error::other)?;
    let below = files.iter().filter_map(|file| file.strip_prefix(from).ok());
    below.filter(|it| !it.starts_with(".git")).try_for_each(|it| copy_file(&from.join(it), &to.join(it)))
}
