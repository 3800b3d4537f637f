//! Flags of `wherry serve` that other commands take too, with the same meaning.

use anyhow::{Result, bail};
use clap::{Arg, ArgAction, ArgMatches};

use crate::flags::{self, Invocation, Request};
use crate::options::Options;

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
    let variable = |name: &str| if name == "WHERRY_PROFILE" { std::env::var(name).ok() } else { None };
    let Request::Serve { options, warnings } = flags::parse(Invocation::Serve, &given, &variable)? else {
        bail!("these flags ask for no server")
    };
    for warning in warnings {
        eprintln!("warning: {warning}");
    }
    Ok(options)
}
