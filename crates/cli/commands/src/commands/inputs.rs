//! The arguments of the commands that read manifests.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use clap::{Arg, ArgAction, ArgMatches, value_parser};
use wherry_auth::User;
use wherry_insight::Applier;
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

pub fn switch(name: &'static str, help: &'static str) -> Arg {
    Arg::new(name).long(name).action(ArgAction::SetTrue).help(help)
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

/// As kubectl has them.
pub fn apply_flags() -> [Arg; 3] {
    let manager = Arg::new("field-manager").long("field-manager").value_name("NAME").requires("server-side");
    [
        switch("server-side", "Judge a server-side apply, in place of a client-side one"),
        switch("force-conflicts", "Take over the fields that others manage").requires("server-side"),
        manager.help("Who owns the applied fields [default: kubectl]"),
    ]
}

pub fn applier(matches: &ArgMatches) -> Applier {
    if !matches.get_flag("server-side") {
        return Applier::ClientSide;
    }
    let manager = text(matches, "field-manager").unwrap_or("kubectl").into();
    Applier::ServerSide { manager, forces: matches.get_flag("force-conflicts") }
}

pub fn user(matches: &ArgMatches) -> Option<User> {
    text(matches, "as").map(|name| User::new(name, texts(matches, "as-group")).impersonated())
}

pub fn output(formats: &[&'static str]) -> Arg {
    Arg::new("output")
        .long("output")
        .short('o')
        .value_name("FORMAT")
        .value_parser(formats.to_vec())
        .default_value("text")
        .help("The form of the output")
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
