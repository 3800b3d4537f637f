//! Picks the command: by the name that the program was started under, or by its first argument.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use wherry_server::KUBERNETES_VERSION;

use anyhow::{Result, anyhow};
use clap::{Arg, Command, value_parser};

use crate::flags::{self, Invocation, Request};
use crate::process::{self, print};
use crate::{envtest, serve, snapshot};

const VERSION: &str = concat!("v", env!("CARGO_PKG_VERSION"));

pub fn run(arguments: Vec<OsString>) -> Result<ExitCode> {
    let (program, rest) = arguments.split_first().ok_or_else(|| anyhow!("the program was started without a name"))?;
    match Path::new(program).file_name().and_then(|name| name.to_str()) {
        Some("kube-apiserver") => return run_server(Invocation::KubeApiserver, rest).map(|()| ExitCode::SUCCESS),
        Some("etcd") => return envtest::stand_in::run(arguments).map(|()| ExitCode::SUCCESS),
        _ => {}
    }
    match command().get_matches_from(&arguments).subcommand() {
        Some(("envtest", matches)) => envtest::prepare(matches.get_one("dir").cloned())?,
        Some(("policy", matches)) => return wherry_policy_cli::run(matches).map(ExitCode::from),
        Some(("snapshot", matches)) => snapshot::run(matches)?,
        // The server's flags have Go's forms, which its own table parses.
        _ => run_server(Invocation::Serve, rest.get(1..).unwrap_or_default())?,
    }
    Ok(ExitCode::SUCCESS)
}

fn command() -> Command {
    let server_flags = Arg::new("flags").num_args(0..).allow_hyphen_values(true).value_parser(value_parser!(OsString));
    let folder = Arg::new("dir").long("dir").value_name("DIR").value_parser(value_parser!(PathBuf));
    Command::new("wherry")
        .version(VERSION)
        .about(env!("CARGO_PKG_DESCRIPTION"))
        .subcommand_required(true)
        .arg_required_else_help(true)
        .subcommand(
            Command::new("serve")
                .about("Run the API server; `wherry serve --help` lists its flags")
                .disable_help_flag(true)
                .arg(server_flags),
        )
        .subcommand(
            Command::new("envtest")
                .about("Prepare a folder for KUBEBUILDER_ASSETS and print its path")
                .arg(folder.help("The folder to prepare [default: one in the user's cache]")),
        )
        .subcommand(wherry_policy_cli::command())
        .subcommand(snapshot::command())
}

fn run_server(invocation: Invocation, arguments: &[OsString]) -> Result<()> {
    let text =
        |argument: &OsString| argument.to_str().map(String::from).ok_or(anyhow!("{argument:?} is not valid UTF-8"));
    let arguments = arguments.iter().map(text).collect::<Result<Vec<_>>>()?;
    let variable = |name: &str| std::env::var_os(name).map(|value| value.to_string_lossy().into_owned());
    match flags::parse(invocation, &arguments, &variable)? {
        Request::Help => print(flags::help(invocation)),
        Request::Version => print(format_args!("Kubernetes {KUBERNETES_VERSION} (wherry {VERSION})")),
        Request::Serve { options, warnings } => {
            process::start_logging(options.observability.verbosity, options.observability.logs_json);
            warnings.iter().for_each(|warning| tracing::warn!("{warning}"));
            serve::run(*options)?;
        }
    }
    Ok(())
}
