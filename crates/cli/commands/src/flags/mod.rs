//! kube-apiserver's command line. One table drives parsing, `--help` and what is said about each flag.

mod combinations;
mod help;
mod openshift;
mod prerequisites;
mod tables;
pub(crate) mod values;

use std::collections::{BTreeSet, HashSet};

use anyhow::{Result, anyhow, bail};
pub(crate) use help::describe;
pub use help::{help, markdown};
use tables::{AREAS, KUBE_APISERVER_DEFAULTS, Standing, WEBHOOK_AREAS};

use crate::options::Options;

pub const VERSION_VARIABLE: &str = "WHERRY_KUBERNETES_VERSION";
/// The flags that the environment can give.
const VARIABLES: [(&str, &str); 5] = [
    ("profile", "WHERRY_PROFILE"),
    ("controllers", "WHERRY_CONTROLLERS"),
    ("simulate-nodes", "WHERRY_SIMULATE_NODES"),
    ("emulated-version", VERSION_VARIABLE),
    ("serviceName", "KYVERNO_SVC"),
];

/// How the server was started, which decides some defaults.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Invocation {
    Serve,
    KubeApiserver,
    /// No API server, but the policy engine as the webhook of another.
    PolicyServe,
}

#[derive(Debug)]
pub enum Request {
    /// On one topic, or on all.
    Help(Option<String>),
    Version,
    Serve {
        options: Box<Options>,
        warnings: Vec<String>,
    },
}

#[derive(Clone, Copy)]
struct Flag {
    name: &'static str,
    /// Stands for the value in `--help`. A switch has none.
    placeholder: Option<&'static str>,
    default: Option<&'static str>,
    standing: &'static Standing,
    area: &'static str,
}

impl Flag {
    fn all(invocation: Invocation) -> impl Iterator<Item = Flag> {
        let areas = if invocation == Invocation::PolicyServe { WEBHOOK_AREAS } else { AREAS };
        let mut names = HashSet::new();
        areas
            .iter()
            .flat_map(|(area, rows)| rows.iter().map(move |row| (*area, row)))
            .flat_map(move |(area, row)| {
                row.flags.iter().map(move |entry| Flag::new(entry, &row.standing, area, invocation))
            })
            .filter(move |flag| invocation != Invocation::PolicyServe || names.insert(flag.name))
    }

    fn new(entry: &'static str, standing: &'static Standing, area: &'static str, invocation: Invocation) -> Flag {
        let (usage, default) = split(entry, '=');
        let (name, placeholder) = split(usage, ' ');
        let special =
            KUBE_APISERVER_DEFAULTS.iter().find(|(flag, _)| invocation == Invocation::KubeApiserver && *flag == name);
        Flag { name, placeholder, default: special.map(|(_, value)| *value).or(default), standing, area }
    }

    fn is_default(self, value: &str) -> bool {
        match self.placeholder {
            None => values::boolean(value) == Ok(self.default == Some("true")),
            Some(_) => value.is_empty() || Some(value) == self.default,
        }
    }

    fn is_honoured(self) -> bool {
        matches!(self.standing, Standing::Honoured { .. })
    }

    fn apply(self, value: &str, options: &mut Options, warnings: &mut Vec<String>) -> Result<()> {
        let name = self.name;
        let invalid = |cause| anyhow!("invalid value {value:?} for --{name}: {cause}");
        if self.placeholder.is_none() {
            values::boolean(value).map_err(invalid)?;
        }
        match self.standing {
            Standing::Honoured { apply, .. } => {
                apply(options, value).map_err(invalid)?;
                options.flag_values.retain(|(known, _)| *known != name);
                options.flag_values.push((name, value.into()));
            }
            _ if self.is_default(value) => {}
            Standing::Refused(missing) => bail!("--{name} cannot be honoured: {missing} is not supported"),
            Standing::WithoutEffect(reason) => {
                let warning = format!("--{name} has no effect: {reason}");
                warnings.extend((!warnings.contains(&warning)).then_some(warning));
            }
        }
        Ok(())
    }
}

fn split(text: &str, separator: char) -> (&str, Option<&str>) {
    text.split_once(separator).map_or((text, None), |(head, tail)| (head, Some(tail)))
}

/// `variable` reads the environment, which flags override.
pub fn parse(
    invocation: Invocation,
    arguments: &[String],
    variable: &dyn Fn(&str) -> Option<String>,
) -> Result<Request> {
    let flags: Vec<_> = Flag::all(invocation).collect();
    let mut given = Vec::new();
    let mut arguments = arguments.iter().map(String::as_str);
    while let Some(argument) = arguments.next() {
        let (name, attached) = match (argument.strip_prefix("--"), argument.strip_prefix("-v")) {
            _ if argument == "-h" => return Ok(Request::Help(None)),
            (Some(long), _) => split(long, '='),
            (_, Some(level)) => ("v", Some(level.trim_start_matches('=')).filter(|level| !level.is_empty())),
            _ => bail!("unexpected argument {argument:?}; flags are written --name=value, and switches --name=false"),
        };
        let flag = match name.replace('_', "-").as_str() {
            "help" | "version" if attached == Some("false") => continue,
            "help" => return help::topic(invocation, attached).map(Request::Help),
            "version" if matches!(attached, None | Some("true" | "raw")) => return Ok(Request::Version),
            "version" => bail!("--version cannot be honoured: reporting another version is not supported"),
            name => *flags.iter().find(|flag| flag.name == name).ok_or_else(|| unknown(name, &flags))?,
        };
        let value = attached.or_else(|| if flag.placeholder.is_some() { arguments.next() } else { Some("true") });
        given.push((flag, value.ok_or_else(|| anyhow!("--{} needs a value", flag.name))?));
    }

    let file = given.iter().rfind(|(flag, path)| flag.name == "openshift-config" && !path.is_empty());
    let from_file = file.map(|(_, path)| openshift::arguments(path.as_ref())).transpose()?.unwrap_or_default();
    let on_line: HashSet<_> = given.iter().map(|(flag, _)| flag.name).collect();
    for (name, values) in from_file.iter().filter(|(name, _)| !on_line.contains(name.as_str())) {
        let flag = *flags
            .iter()
            .find(|flag| flag.name == name)
            .ok_or_else(|| unknown(name, &flags).context("--openshift-config"))?;
        given.extend(values.iter().map(|value| (flag, value.as_str())));
    }

    let (mut options, mut warnings) = (Box::<Options>::default(), Vec::new());
    let named: HashSet<_> = given.iter().map(|(flag, _)| flag.name).collect();
    let changed = given.iter().filter(|(flag, value)| flag.is_honoured() && !flag.is_default(value));
    let changed = BTreeSet::from_iter(changed.map(|(flag, _)| flag.name));
    let defaults =
        flags.iter().filter(|flag| !named.contains(flag.name)).filter_map(|flag| Some((*flag, flag.default?)));
    defaults.chain(given).try_for_each(|(flag, value)| flag.apply(value, &mut options, &mut warnings))?;
    for flag in flags.iter().filter(|flag| !named.contains(flag.name)) {
        let Some((_, name)) = VARIABLES.iter().find(|(own, _)| *own == flag.name && flag.is_honoured()) else {
            continue;
        };
        if let Some(value) = variable(name).filter(|value| !value.is_empty()) {
            flag.apply(&value, &mut options, &mut warnings).map_err(|error| anyhow!("{name}: {error}"))?;
        }
    }
    options.given = named;
    if invocation == Invocation::PolicyServe {
        return Ok(Request::Serve { options, warnings });
    }
    combinations::settle(&mut options, &mut warnings)?;
    warnings.extend(changed.into_iter().filter_map(|name| prerequisites::warning(name, &options)));
    Ok(Request::Serve { options, warnings })
}

/// The flags that are honoured.
pub(crate) fn names(invocation: Invocation) -> impl Iterator<Item = &'static str> {
    Flag::all(invocation).filter(|flag| flag.is_honoured()).map(|flag| flag.name)
}

fn unknown(name: &str, flags: &[Flag]) -> anyhow::Error {
    let nearest = nearest(name, flags.iter().map(|flag| flag.name));
    let hint = nearest.map_or("--help lists the flags".into(), |name| format!("did you mean --{name}?"));
    anyhow!("unknown flag --{}; {hint}", name.escape_debug())
}

/// The one of the `known` names that may have been meant.
pub(crate) fn nearest<'a>(name: &str, known: impl Iterator<Item = &'a str>) -> Option<&'a str> {
    let likeness = |known: &&str| (strsim::jaro_winkler(name, known) * 1000.0) as u32;
    known.max_by_key(likeness).filter(|known| likeness(known) > 800)
}
