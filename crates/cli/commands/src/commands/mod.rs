//! Picks the command: by the name that the program was started under, or by its first argument.

mod check;
mod doctor;
mod inputs;
mod preview;
mod remote;
mod server_flags;
mod snapshot;
mod webhook;
mod why;

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context as _, Result, anyhow};
use clap::{Arg, ArgMatches, Command, value_parser};
use clap_complete::Shell;
use wherry_release::Version;

use crate::flags::{self, Invocation, Request};
use crate::process::{self, print};
use crate::{envtest, serve};

const VERSION: &str = concat!("v", env!("CARGO_PKG_VERSION"));

pub fn run(arguments: Vec<OsString>) -> ExitCode {
    dispatch(arguments).unwrap_or_else(|error| fail(&error, 1))
}

/// An error may quote a file, whose text must stay text.
fn fail(error: &anyhow::Error, code: u8) -> ExitCode {
    eprintln!("error: {}", wherry_terminal::indented(&format!("{error:#}"), 2));
    code.into()
}

fn dispatch(arguments: Vec<OsString>) -> Result<ExitCode> {
    let (program, rest) = arguments.split_first().ok_or_else(|| anyhow!("the program was started without a name"))?;
    match Path::new(program).file_name().and_then(|name| name.to_str()) {
        Some("kube-apiserver") => {
            return run_server(Invocation::KubeApiserver, rest, envtest::version_beside(program.as_ref()))
                .map(|()| ExitCode::SUCCESS);
        }
        Some("etcd") => return envtest::stand_in::run(arguments).map(|()| ExitCode::SUCCESS),
        _ => {}
    }
    match command().get_matches_from(&arguments).subcommand() {
        Some(("envtest", matches)) => {
            envtest::prepare(matches.get_one("dir").cloned(), matches.get_one(server_flags::VERSION).copied())?
        }
        Some(("check", matches)) => return Ok(verdict(check::run, matches)),
        Some(("why", matches)) => return Ok(verdict(why::run, matches)),
        Some(("doctor", matches)) => return Ok(verdict(doctor::run, matches)),
        Some(("policy", matches)) => match matches.subcommand() {
            Some(("preview", matches)) => return Ok(verdict(preview::run, matches)),
            Some(("install", matches)) => webhook::install(matches)?,
            Some(("serve", _)) => run_server(Invocation::PolicyServe, rest.get(2..).unwrap_or_default(), None)?,
            _ => return wherry_policy_cli::run(matches).map(ExitCode::from),
        },
        Some(("completions", matches)) => print_completions(*matches.get_one("shell").context("name a shell")?),
        Some(("snapshot", matches)) => snapshot::run(matches)?,
        // The server's flags have Go's forms, which its own table parses.
        _ => run_server(Invocation::Serve, rest.get(1..).unwrap_or_default(), None)?,
    }
    Ok(ExitCode::SUCCESS)
}

/// For a command that says yes with 0 and no with 1, so that its own failure needs another code.
fn verdict(run: fn(&ArgMatches) -> Result<bool>, matches: &ArgMatches) -> ExitCode {
    match wherry_manifests::on_large_stack(|| run(matches)) {
        Ok(true) => ExitCode::SUCCESS,
        Ok(false) => ExitCode::FAILURE,
        Err(error) => fail(&error, 2),
    }
}

fn print_completions(shell: Shell) {
    let with_flags = |parent: Command, invocation| {
        let server_flags = flags::names(invocation).map(|name| Arg::new(name).long(name));
        parent.mut_subcommand("serve", |serve| {
            Command::new("serve").about(serve.get_about().cloned().unwrap_or_default()).args(server_flags)
        })
    };
    let mut command = with_flags(command(), Invocation::Serve)
        .mut_subcommand("policy", |policy| with_flags(policy, Invocation::PolicyServe));
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut command, "wherry", &mut script);
    print(String::from_utf8_lossy(&script));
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
                .arg(folder.help("The folder to prepare [default: one in the user's cache]"))
                .arg(server_flags::version("The release that it serves: 1.34 to 1.37 [default: 1.36]")),
        )
        .subcommands([check::command(), why::command(), doctor::command(), snapshot::command()])
        .subcommand(wherry_policy_cli::command().subcommand(preview::command()).subcommands(webhook::commands()))
        .subcommand(
            Command::new("completions")
                .about("Print the completion script for a shell")
                .arg(Arg::new("shell").value_name("SHELL").required(true).value_parser(value_parser!(Shell))),
        )
}

/// `prepared` is the release of an envtest folder, which counts for more than the environment's.
fn run_server(invocation: Invocation, arguments: &[OsString], prepared: Option<String>) -> Result<()> {
    let text =
        |argument: &OsString| argument.to_str().map(String::from).ok_or(anyhow!("{argument:?} is not valid UTF-8"));
    let arguments = arguments.iter().map(text).collect::<Result<Vec<_>>>()?;
    let variable = |name: &str| {
        let prepared = prepared.clone().filter(|_| name == flags::VERSION_VARIABLE);
        prepared.or_else(|| std::env::var_os(name).map(|value| value.to_string_lossy().into_owned()))
    };
    match flags::parse(invocation, &arguments, &variable)? {
        Request::Help => print(flags::help(invocation)),
        Request::Version => {
            let chosen = variable(flags::VERSION_VARIABLE).and_then(|text| text.parse().ok());
            print(format_args!("Kubernetes {} (wherry {VERSION})", chosen.unwrap_or(Version::DEFAULT).git_version()));
        }
        Request::Serve { options, warnings } => {
            process::start_logging(options.observability.verbosity, options.observability.logs_json);
            for warning in warnings {
                tracing::warn!("{warning}");
            }
            match invocation {
                Invocation::PolicyServe => webhook::serve(*options)?,
                Invocation::Serve | Invocation::KubeApiserver => serve::run(*options)?,
            }
        }
    }
    Ok(())
}
