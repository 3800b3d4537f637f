//! `--help`, and the page of flags.

use anyhow::{Result, ensure};
use wherry_terminal::{Colour, paint};

use super::tables::{AREAS, Standing};
use super::{Flag, Invocation};

const EXAMPLES: &str = "\
Examples:
  wherry serve                                     A control plane in ./.wherry, with a kubeconfig there
  wherry serve --in-memory --simulate-nodes=3      A test cluster, in which workloads become ready
  wherry serve --profile=openshift                 With OpenShift's kinds and admission

";

fn flags(invocation: Invocation) -> impl Iterator<Item = Flag> {
    // envtest would take this name in the text as a sign that it has to pass the flag.
    Flag::all(invocation).filter(|flag| flag.name != "insecure-port")
}

fn topic_of(flag: &Flag) -> String {
    flag.area.split(' ').next().unwrap_or_default().to_lowercase()
}

fn topics(invocation: Invocation) -> Vec<String> {
    let mut topics = Vec::from_iter(flags(invocation).map(|flag| topic_of(&flag)));
    topics.dedup();
    topics
}

/// The one that `--help=TEXT` asks for. None for all.
pub(super) fn topic(invocation: Invocation, text: Option<&str>) -> Result<Option<String>> {
    let Some(topic) = text.map(str::to_lowercase).filter(|text| text != "true") else { return Ok(None) };
    let known = topics(invocation);
    ensure!(known.contains(&topic), "there is no help on {topic:?}; the topics are {}", known.join(", "));
    Ok(Some(topic))
}

/// The text of `--help`.
pub fn help(invocation: Invocation, topic: Option<&str>) -> String {
    let shown = Vec::from_iter(flags(invocation).filter(|flag| topic.is_none_or(|it| it == topic_of(flag))));
    let mut text = if topic.is_none() { introduction(invocation) } else { String::new() };
    for area in shown.chunk_by(|one, other| one.area == other.area) {
        text += &section(area[0].area, &String::from_iter(area.iter().filter_map(honoured)));
    }
    let without_effect =
        by_reason(&shown, |it| if let Standing::WithoutEffect(reason) = it { Some(reason) } else { None });
    let refused = by_reason(&shown, |it| if let Standing::Refused(missing) = it { Some(missing) } else { None });
    text += &section("Accepted with a warning, but without effect, because", &without_effect);
    text += &section("Refused, because wherry does not support", &refused);
    if topic.is_none() {
        text += &format!("For one topic alone: --help={}", topics(invocation).join("|"));
    }
    text.trim_end().into()
}

fn introduction(invocation: Invocation) -> String {
    let server = "Runs wherry, a Kubernetes API server with an embedded store. It takes kube-apiserver's flags.";
    let webhook = "Enforces Kyverno's policies in any cluster, as its webhook. It takes Kyverno's flags.";
    let (command, about, examples) = match invocation {
        Invocation::Serve => ("wherry serve", server, EXAMPLES),
        Invocation::KubeApiserver => ("kube-apiserver", server, ""),
        Invocation::PolicyServe => ("wherry policy serve", webhook, ""),
    };
    let topics = topics(invocation).join(", ");
    let own = format!(
        "  -h, --help[=TOPIC]\n      Print this text, or one of: {topics}.\n  --version\n      Print the version."
    );
    format!("{about}\n\nUsage: {command} [FLAGS]\n\n{examples}{own}\n\n")
}

fn section(heading: &str, body: &str) -> String {
    if body.is_empty() { String::new() } else { format!("{}\n{body}\n", paint(Colour::Bold, heading)) }
}

fn usage(flag: &Flag) -> String {
    format!("--{} {}", flag.name, flag.placeholder.unwrap_or_default()).trim_end().into()
}

fn honoured(flag: &Flag) -> Option<String> {
    let Standing::Honoured { help, .. } = flag.standing else { return None };
    let default = flag.default.map(|value| format!(" (default {value})")).unwrap_or_default();
    Some(format!("  {}{default}\n      {help}\n", usage(flag)))
}

fn by_reason(flags: &[Flag], reason_of: fn(&'static Standing) -> Option<&'static str>) -> String {
    let mut text = String::new();
    let mut last_reason = "";
    for (flag, reason) in flags.iter().filter_map(|flag| Some((flag, reason_of(flag.standing)?))) {
        if std::mem::replace(&mut last_reason, reason) != reason {
            text += &format!("  {reason}:\n");
        }
        let exception = flag.default.map(|value| format!(" (unless {value})")).unwrap_or_default();
        text += &format!("      {}{exception}\n", usage(flag));
    }
    text
}

/// What stands for the value of one of the server's flags, and what the flag does.
pub(crate) fn describe(name: &str) -> (&'static str, &'static str) {
    match Flag::all(Invocation::Serve).find(|flag| flag.name == name) {
        Some(Flag { placeholder, standing: Standing::Honoured { help, .. }, .. }) => {
            (placeholder.unwrap_or("BOOL"), help)
        }
        _ => ("VALUE", ""),
    }
}

/// The tables of `docs/flags.md`.
pub fn markdown() -> String {
    let mut page = String::new();
    for (area, rows) in AREAS {
        page += &format!("\n## {area}\n\n| Flag | Default | Standing | |\n|---|---|---|---|\n");
        for (row, entry) in rows.iter().flat_map(|row| row.flags.iter().map(move |entry| (row, entry))) {
            let flag = Flag::new(entry, &row.standing, area, Invocation::Serve);
            let (standing, text) = match row.standing {
                Standing::Honoured { help, .. } => ("honoured", help.replace('*', "\\*")),
                Standing::WithoutEffect(reason) => ("no effect", format!("Because {reason}.")),
                Standing::Refused(missing) => ("refused", format!("There is no support for {missing}.")),
            };
            let usage = format!("--{} {}", flag.name, flag.placeholder.unwrap_or_default());
            let default = flag.default.map(|value| format!("`{value}`")).unwrap_or_default();
            page += &format!("| `{}` | {default} | {standing} | {text} |\n", usage.trim_end());
        }
    }
    page
}
