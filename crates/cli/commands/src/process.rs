//! What concerns the process as a whole: output, limits, the runtime and signals.

use std::ffi::OsString;
use std::fmt::Display;
use std::io::{self, Write};
use std::os::unix::process::parent_id;
use std::time::Duration;

use anyhow::Context;
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use tokio::runtime::{Builder, Runtime};
use tokio::signal::unix::{SignalKind, signal};
use tracing::Level;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::prelude::*;
use wherry_manifests::STACK_BYTES;

const PARENT_CHECK_PERIOD: Duration = Duration::from_millis(500);

/// Writes a line to standard output. A reader that has gone away is no reason to fail.
pub fn print(text: impl Display) {
    let _ = writeln!(io::stdout(), "{text}");
}

pub fn text_arguments(arguments: &[OsString]) -> anyhow::Result<Vec<String>> {
    let text = |it: &OsString| it.to_str().map(String::from).with_context(|| format!("{it:?} is not valid UTF-8"));
    arguments.iter().map(text).collect()
}

pub fn start_logging(verbosity: u8, as_json: bool) {
    let level = match verbosity {
        0..3 => Level::INFO,
        3..8 => Level::DEBUG,
        _ => Level::TRACE,
    };
    // Libraries say too much below this, and HTTP's would show headers.
    let filter = Targets::new().with_default(Level::WARN).with_target("wherry", level);
    let log = tracing_subscriber::fmt::layer().with_writer(io::stderr).with_target(false).log_internal_errors(false);
    let log = if as_json { log.json().flatten_event(true).boxed() } else { log.boxed() };
    tracing_subscriber::registry().with(log).with(filter).init();
}

/// Each connection needs a descriptor, and the usual soft limit is 1,024.
pub fn raise_open_file_limit() {
    let limit = getrlimit(Resource::Nofile);
    if let Err(error) = setrlimit(Resource::Nofile, Rlimit { current: limit.maximum, ..limit }) {
        tracing::debug!("cannot raise the limit on open files: {error}");
    }
}

pub fn runtime() -> io::Result<Runtime> {
    // Each long poll has a thread, and the workers that they give up need threads too.
    const MOST_THREADS: usize = 8192;
    Builder::new_multi_thread()
        .enable_all()
        .max_blocking_threads(MOST_THREADS)
        .thread_name("wherry")
        .thread_stack_size(STACK_BYTES)
        .build()
}

/// Resolves on SIGTERM or SIGINT, which are caught from this call on. With `follow_parent`, also when the
/// parent process is gone: a test suite that is killed cannot stop what it has started.
pub fn told_to_stop(follow_parent: bool) -> io::Result<impl Future<Output = ()>> {
    let (mut terminate, mut interrupt) = (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
    let parent = parent_id();
    let orphaned = async move {
        while parent_id() == parent {
            tokio::time::sleep(PARENT_CHECK_PERIOD).await;
        }
    };
    Ok(async move {
        tokio::select! {
            _ = terminate.recv() => {}
            _ = interrupt.recv() => {}
            () = orphaned, if follow_parent => {}
        }
    })
}
