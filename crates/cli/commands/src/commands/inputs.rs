//! The arguments of the commands that read manifests.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use clap::{Arg, ArgAction, ArgMatches, value_parser};
use wherry_manifests::{Document, read_objects};

pub fn paths(name: &'static str, help: &'static str) -> Arg {
    Arg::new(name)
        .long(name)
        .value_name("PATH")
        .value_parser(value_parser!(PathBuf))
        .action(ArgAction::Append)
        .num_args(1..)
        .help(help)
}

pub fn files() -> [Arg; 2] {
    [
        paths("filename", "Files or folders of YAML or JSON; - is the standard input").short('f').required(true),
        Arg::new("namespace").long("namespace").short('n').value_name("NAME").help("For objects that name none"),
    ]
}

pub fn identity() -> [Arg; 2] {
    let groups = Arg::new("as-group").long("as-group").value_name("GROUP").action(ArgAction::Append).requires("as");
    [Arg::new("as").long("as").value_name("USER").help("Who applies the objects"), groups.help("That user's groups")]
}

pub fn output(formats: &[&'static str]) -> Arg {
    Arg::new("output")
        .long("output")
        .short('o')
        .value_name("FORMAT")
        .value_parser(formats.to_vec())
        .default_value("text")
}

pub fn wants_json(matches: &ArgMatches) -> bool {
    text(matches, "output") == Some("json")
}

pub fn text<'a>(matches: &'a ArgMatches, name: &str) -> Option<&'a str> {
    matches.get_one::<String>(name).map(String::as_str)
}

pub fn texts<'a>(matches: &'a ArgMatches, name: &str) -> Vec<&'a str> {
    matches.get_many::<String>(name).into_iter().flatten().map(String::as_str).collect()
}

pub fn read(matches: &ArgMatches, name: &str) -> Result<Vec<Document>> {
    let Some(paths) = matches.get_many::<PathBuf>(name) else { return Ok(Vec::new()) };
    let documents = read_objects(paths)?;
    // What a failed `helm template` leaves in a pipe must not pass.
    ensure!(!documents.is_empty(), "--{name} leads to no object");
    Ok(documents)
}
