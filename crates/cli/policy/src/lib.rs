//! `wherry policy test` and `wherry policy apply`: the kyverno CLI's files, flags and output, on wherry's engine.
//!
//! Invariant: an expected `pass` or `fail` is met only by a result that the engine produced.
//! Invariant: a manifest that cannot be read fails the run, with its name and line.

mod apply;
mod cluster;
mod inputs;
mod kinds;
mod policies;
mod registries;
mod run;
mod table;
mod test;

use std::io::Write;

use anyhow::Result;
use clap::{Arg, ArgAction, ArgMatches, Command};

pub fn command() -> Command {
    Command::new("policy")
        .about("Test and apply Kyverno policies without a server")
        .subcommand_required(true)
        .arg_required_else_help(true)
        .subcommands([test::command(), apply::command()])
}

/// Returns the exit code.
pub fn run(matches: &ArgMatches) -> Result<u8> {
    wherry_manifests::on_large_stack(|| {
        let mut out = std::io::BufWriter::with_capacity(1 << 16, std::io::stdout().lock());
        let code = match matches.subcommand() {
            Some(("test", matches)) => test::run(matches, &mut out),
            Some((_, matches)) => apply::run(matches, &mut out),
            None => Ok(2),
        };
        out.flush()?;
        code
    })
}

/// `what` is a flag, a field or a mode.
fn belongs_to_authz(what: impl std::fmt::Display) -> String {
    format!("{what} is not supported: Envoy and HTTP requests are judged by kyverno-authz, which is another product")
}

/// Also takes Go's `--name=false`.
fn switch(name: &'static str, help: &'static str) -> Arg {
    let arg = Arg::new(name).long(name).help(help).value_parser(clap::builder::BoolishValueParser::new());
    arg.num_args(0..=1).require_equals(true).default_missing_value("true").hide_possible_values(true).value_name("BOOL")
}

fn option(name: &'static str, value_name: &'static str, help: &'static str) -> Arg {
    Arg::new(name).long(name).value_name(value_name).help(help)
}

/// May be repeated, or hold several values between commas.
fn list_option(name: &'static str, value_name: &'static str, help: &'static str) -> Arg {
    option(name, value_name, help).action(ArgAction::Append).value_delimiter(',')
}

fn is_on(matches: &ArgMatches, name: &str) -> bool {
    matches.get_one(name).copied().unwrap_or(false)
}

fn text<'a>(matches: &'a ArgMatches, name: &str) -> &'a str {
    matches.get_one::<String>(name).map_or("", String::as_str)
}

fn texts<'a>(matches: &'a ArgMatches, name: &str) -> impl Iterator<Item = &'a str> {
    matches.get_many::<String>(name).into_iter().flatten().map(String::as_str)
}
