//! Picks the command: by the name that the program was started under, or by its first argument.

mod check;
mod doctor;
mod inputs;
mod local;
mod preview;
mod remote;
mod server_flags;
mod snapshot;
mod snapshot_of_other;
mod webhook;
mod why;

use std::ffi::OsString;
use std::path::Path;
use std::process::ExitCode;

use anyhow::{Context as _, Result, anyhow};
use clap::{Arg, ArgMatches, Command, value_parser};
use clap_complete::Shell;
use wherry_object::value;
use wherry_release::Version;

use crate::flags::{self, Invocation, Request};
use crate::process::{self, print};
use crate::{envtest, serve};

const VERSION: &str = concat!("v", env!("CARGO_PKG_VERSION"));

pub fn run(arguments: Vec<OsString>) -> ExitCode {
    dispatch(arguments).unwrap_or_else(|error| fail(&error, 1))
}

/// An error may quote a file, whose text must stay text.
fn describe(error: &anyhow::Error) -> String {
    wherry_terminal::indented(&format!("{error:#}"), 2).to_string()
}

fn fail(error: &anyhow::Error, code: u8) -> ExitCode {
    eprintln!("error: {}", describe(error));
    code.into()
}

/// `None` unless the program was started under the name of one that it stands in for.
fn run_as_another(program: &Path, arguments: &[OsString]) -> Option<Result<()>> {
    let outcome = match program.file_name()?.to_str()? {
        "kube-apiserver" => run_server(Invocation::KubeApiserver, arguments, envtest::release_for(program)),
        "etcd" => envtest::stand_in::run(arguments),
        "kubectl" => return Some(envtest::kubectl::run(arguments)),
        _ => return None,
    };
    Some(outcome.inspect_err(|error| drop(envtest::tell_suite(program, &describe(error)))))
}

fn dispatch(arguments: Vec<OsString>) -> Result<ExitCode> {
    let (program, rest) = arguments.split_first().ok_or_else(|| anyhow!("the program was started without a name"))?;
    if let Some(outcome) = run_as_another(program.as_ref(), rest) {
        return outcome.map(|()| ExitCode::SUCCESS);
    }
    match command().get_matches_from(&arguments).subcommand() {
        Some(("envtest", matches)) => envtest::run(matches)?,
        Some(("check", matches)) => {
            let outcome = wherry_manifests::on_large_stack(|| check::run(matches, &arguments));
            return Ok(outcome.map_or_else(|error| fail(&error, 2), ExitCode::from));
        }
        Some(("version", matches)) => print_version(inputs::wants_json(matches)),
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

fn print_version(as_json: bool) {
    let releases = Version::ALL.map(|it| it.to_string());
    let usual = Version::DEFAULT.to_string();
    let platform = format!("{}/{}", std::env::consts::OS, std::env::consts::ARCH);
    if as_json {
        print(
            value!({"version": VERSION, "platform": platform, "kubernetes": releases.to_vec(), "defaultKubernetes": usual}),
        );
    } else {
        print(format_args!("wherry {VERSION} ({platform})\nKubernetes {}; by default {usual}", releases.join(", ")));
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
        .subcommands([envtest::command(), check::command(), why::command(), doctor::command(), snapshot::command()])
        .subcommand(wherry_policy_cli::command().subcommand(preview::command()).subcommands(webhook::commands()))
        .subcommand(
            Command::new("version")
                .about("Print wherry's version, and the releases of Kubernetes that it has")
                .arg(inputs::output(&["text", "json"])),
        )
        .subcommand(
            Command::new("completions")
                .about("Print the completion script for a shell")
                .arg(Arg::new("shell").value_name("SHELL").required(true).value_parser(value_parser!(Shell))),
        )
}

/// `prepared` is the release of an envtest folder, which counts for more than the environment's.
fn run_server(invocation: Invocation, arguments: &[OsString], prepared: Option<String>) -> Result<()> {
    let arguments = process::text_arguments(arguments)?;
    let variable = |name: &str| {
        let prepared = prepared.clone().filter(|_| name == flags::VERSION_VARIABLE);
        prepared.or_else(|| std::env::var_os(name).map(|value| value.to_string_lossy().into_owned()))
    };
    match flags::parse(invocation, &arguments, &variable)? {
        Request::Help(topic) => print(flags::help(invocation, topic.as_deref())),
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
