//! Flags of `wherry serve` that other commands take too, with the same meaning.

use anyhow::{Result, bail};
use clap::{Arg, ArgAction, ArgMatches};

use wherry_release::Version;

use crate::flags::{self, Invocation, Request};
use crate::options::Options;

pub const VERSION: &str = "kubernetes-version";

pub fn version(help: &'static str) -> Arg {
    Arg::new(VERSION).long(VERSION).value_name("VERSION").value_parser(str::parse::<Version>).help(help)
}

pub fn arguments(names: &[&'static str]) -> Vec<Arg> {
    let argument = |name: &&'static str| Arg::new(name).long(name).value_name("VALUE").action(ArgAction::Append);
    Vec::from_iter(names.iter().map(argument).map(|it| it.help("As for `wherry serve`").help_heading("Server flags")))
}

/// `usual` are flags that come before the given ones.
pub fn options(names: &[&str], matches: &ArgMatches, usual: &[&str]) -> Result<Box<Options>> {
    let mut given = Vec::from_iter(usual.iter().map(ToString::to_string));
    for name in names {
        given.extend(matches.get_many::<String>(name).into_iter().flatten().map(|value| format!("--{name}={value}")));
    }
    if let Ok(Some(version)) = matches.try_get_one::<Version>(VERSION) {
        given.push(format!("--emulated-version={version}"));
    }
    let is_for_a_server = |name: &str| matches!(name, "WHERRY_CONTROLLERS" | "WHERRY_SIMULATE_NODES");
    let variable = |name: &str| std::env::var(name).ok().filter(|_| !is_for_a_server(name));
    let Request::Serve { options, warnings } = flags::parse(Invocation::Serve, &given, &variable)? else {
        bail!("these flags ask for no server")
    };
    for warning in warnings {
        eprintln!("warning: {warning}");
    }
    Ok(options)
}
