//! Flags of `wherry serve` that other commands take too, with the same meaning.

use anyhow::{Result, bail};
use clap::{Arg, ArgAction, ArgMatches};

use wherry_release::Version;

use crate::flags::{self, Invocation, Request};
use crate::options::Options;

const VERSION: &str = "kubernetes-version";

pub fn version(help: &'static str) -> Arg {
    Arg::new(VERSION).long(VERSION).value_name("VERSION").value_parser(str::parse::<Version>).help(help)
}

pub fn arguments(names: &[&'static str]) -> Vec<Arg> {
    let argument = |name: &&'static str| {
        let (placeholder, help) = flags::describe(name);
        Arg::new(name).long(name).value_name(placeholder).action(ArgAction::Append).help(help)
    };
    Vec::from_iter(names.iter().map(argument).map(|it| it.help_heading("As for `wherry serve`")))
}

/// `usual` are flags that come before the given ones.
pub fn options(names: &[&str], matches: &ArgMatches, usual: &[String]) -> Result<Box<Options>> {
    let mut given = usual.to_vec();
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
    // Such a warning starts with its flag.
    let is_about_usual = |warning: &&String| {
        let flag = warning.split(' ').next().unwrap_or_default();
        let has_it = |flags: &[String]| flags.iter().any(|it| it.split('=').next() == Some(flag));
        has_it(usual) && !has_it(&given[usual.len()..])
    };
    for warning in warnings.iter().filter(|warning| !is_about_usual(warning)) {
        eprintln!("warning: {warning}");
    }
    Ok(options)
}
