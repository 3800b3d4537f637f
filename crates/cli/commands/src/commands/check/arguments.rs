//! The flags of `wherry check`, and the file that holds a project's own.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow};
use clap::parser::ValueSource;
use clap::{Arg, ArgAction, ArgMatches, Command, value_parser};
use wherry_check::Format;
use wherry_object::Value;

use crate::commands::inputs::{self, switch};
use crate::commands::{remote, server_flags};

pub const SERVER_FLAGS: [&str; 12] = [
    "profile",
    "from-snapshot",
    "encryption-provider-config",
    "admission-control-config-file",
    "enable-admission-plugins",
    "disable-admission-plugins",
    "openshift-config",
    "feature-gates",
    "runtime-config",
    "service-cluster-ip-range",
    "enablePolicyException",
    "exceptionNamespace",
];
const SETTINGS_FILE: &str = ".wherry.yaml";
/// The file comes with the repository, so it cannot make a check run a program, reach a server or write a file.
const NOT_IN_A_FILE: [&str; 11] = [
    "allow-remote",
    "allow-plugins",
    "call-out",
    "cluster",
    "kubeconfig",
    "context",
    "update-baseline",
    "settings",
    "encryption-provider-config",
    "admission-control-config-file",
    "openshift-config",
];

fn file(name: &'static str, help: &'static str) -> Arg {
    Arg::new(name).long(name).value_name("FILE").value_parser(value_parser!(PathBuf)).help(help)
}

fn repeated(name: &'static str, placeholder: &'static str, help: &'static str) -> Arg {
    Arg::new(name).long(name).value_name(placeholder).action(ArgAction::Append).help(help)
}

pub fn command() -> Command {
    let paths = Arg::new("paths").value_name("PATH").num_args(1..).value_parser(value_parser!(PathBuf));
    let [files, namespace] = inputs::files();
    let show = repeated("show", "WHAT", "Also list what admission changes, or what controllers and policies create");
    Command::new("check")
        .about("Tell whether a repository's manifests, and the pods of their workloads, would be admitted")
        .after_help(
            "Exits with 0 if nothing is refused, 1 if something is, and 2 if a part of the input cannot be read.",
        )
        .arg(paths.help("Files, or folders with manifests, charts and kustomizations; - is the standard input"))
        .next_help_heading("Input")
        .args([
            files.required(false).help("The same as PATH"),
            repeated("exclude", "PATTERN", "Pass over these files and folders, written as in a .gitignore"),
            switch("no-ignore", "Also read what .gitignore, .ignore, .sourceignore and .wherryignore name"),
            file("values", "Values for the charts that nothing in the repository deploys").action(ArgAction::Append),
            repeated("var", "NAME=VALUE", "A value for Flux's ${NAME}, or for a parameter of OpenShift's Templates"),
            switch("allow-remote", "Let kustomize and helm fetch bases and charts"),
            switch("allow-plugins", "Let kustomize run the plugins that the repository names"),
            file("settings", "A YAML file with these flags by their names [default: .wherry.yaml]"),
        ])
        .next_help_heading("The cluster")
        .arg(
            switch("cluster", "Take the release, CRDs, policies and objects from a cluster, which is only read")
                .conflicts_with("from-snapshot"),
        )
        .args(remote::arguments().map(|it| it.requires("cluster")))
        .args([
            inputs::paths(
                "policy",
                "What the cluster has already: policies, CRDs, namespaces, or what kubectl get prints",
            ),
            server_flags::version("The release to check against: 1.34 to 1.37 [default: the cluster's, or 1.36]"),
            switch("call-out", "Let webhooks and policies call other servers"),
        ])
        .next_help_heading("Applying")
        .arg(namespace)
        .args(inputs::identity())
        .args(inputs::apply_flags())
        .next_help_heading("The report")
        .args([
            inputs::output(&Format::ALL.map(Format::name)),
            show.value_parser(["mutations", "generated"]).value_delimiter(','),
            switch("strict", "Refuse objects whose CRD, account or class may come from elsewhere"),
            file("baseline", "Accept the findings that this file lists"),
            switch("update-baseline", "Write all present findings to that file").requires("baseline"),
        ])
        .args(server_flags::arguments(&SERVER_FLAGS))
}

/// `arguments` are the program's. A flag among them takes the place of the file's.
pub fn with_settings(matches: &ArgMatches, arguments: &[OsString]) -> Result<ArgMatches> {
    let usual = Path::new(SETTINGS_FILE);
    let Some(path) = matches.get_one::<PathBuf>("settings").map(PathBuf::as_path).or(usual.exists().then_some(usual))
    else {
        return Ok(matches.clone());
    };
    let command = command();
    let is_given = |name: &str| matches.value_source(name) == Some(ValueSource::CommandLine);
    let mut added = Vec::new();
    for document in wherry_manifests::read_file(path)? {
        let settings =
            document.value.as_map().ok_or_else(|| document.error("", "the settings must be a map of flags"))?;
        for (key, value) in settings {
            let name = if key == "paths" { "filename" } else { key.as_str() };
            let Some(flag) = command.get_arguments().find(|it| it.get_long() == Some(name)) else {
                let nearest = crate::flags::nearest(name, command.get_arguments().filter_map(Arg::get_long));
                let hint = nearest.map(|it| format!("; did you mean {it}?")).unwrap_or_default();
                return Err(document.error(key, format_args!("check has no flag {name:?}{hint}")));
            };
            if NOT_IN_A_FILE.contains(&name) {
                return Err(document.error(key, format_args!("--{name} is taken only from the command line")));
            }
            let is_overridden = is_given(name) || name == "filename" && is_given("paths");
            if !is_overridden {
                added.extend(words_for(flag, name, value).map_err(|problem| document.error(key, problem))?);
            }
        }
    }
    // A flag that takes several values would take the paths after it too, were they not written with `=`.
    let words = ["check".into()]
        .into_iter()
        .chain(added.into_iter().map(OsString::from))
        .chain(arguments.iter().skip(2).cloned());
    command.try_get_matches_from(words).map_err(|error| {
        let text = error.to_string();
        anyhow!(
            "with {}: {}",
            path.display(),
            text.split("\n\n").next().unwrap_or_default().trim_start_matches("error: ")
        )
    })
}

fn words_for(flag: &Arg, name: &str, value: &Value) -> Result<Vec<String>, String> {
    let text = |value: &Value| value.as_str().map_or_else(|| value.to_string(), String::from);
    Ok(match value {
        Value::Null => Vec::new(),
        _ if !flag.get_action().takes_values() => {
            let is_on = value.as_bool().ok_or_else(|| format!("{name} must be true or false"))?;
            is_on.then(|| format!("--{name}")).into_iter().collect()
        }
        Value::List(items) => items.iter().map(|item| format!("--{name}={}", text(item))).collect(),
        Value::Map(map) => map.iter().map(|(key, item)| format!("--{name}={key}={}", text(item))).collect(),
        _ => vec![format!("--{name}={}", text(value))],
    })
}
