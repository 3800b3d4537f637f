//! `wherry policy preview`.

use std::collections::BTreeMap;

use anyhow::{Context as _, Result};
use clap::{ArgMatches, Command};
use http::Method;
use wherry_object::{Value, value};
use wherry_terminal::{Colour, Progress, counted, indented, paint, printable};

use super::{inputs, remote};
use crate::process::{self, print};

pub fn command() -> Command {
    Command::new("preview")
        .about("Show which objects of the running server a policy would refuse, change, generate or delete")
        .after_help("Writes nothing. Exits with 0, with 1 if an object would be refused, and with 2 if it cannot tell.")
        .args(inputs::files())
        .arg(inputs::output(&["text", "json"]))
        .args(remote::arguments())
}

/// Whether no object would be refused.
pub fn run(matches: &ArgMatches) -> Result<bool> {
    let policies = inputs::read(matches, "filename")?;
    let runtime = process::runtime()?;
    let server = runtime.block_on(remote::load(matches))?;
    let namespace = inputs::text(matches, "namespace").unwrap_or(server.namespace());
    let mut refuses = false;
    for policy in policies {
        let title = printable(&format!("{} {}", policy.value.kind(), policy.value.name()));
        let question = value!({"object": &policy.value, "namespace": namespace});
        let progress = Progress::default();
        progress.show(format_args!("trying {title}"));
        let answer = runtime.block_on(remote::ask(&server, Method::POST, "/wherry/v1/preview", &question));
        drop(progress);
        let answer = answer.with_context(|| policy.place().to_string())?;
        refuses |= answer["effects"].items().iter().any(|it| it["effect"] == "refuse");
        if inputs::wants_json(matches) {
            print(answer);
        } else {
            print(describe(&title, &answer));
        }
    }
    Ok(!refuses)
}

fn describe(title: &str, answer: &Value) -> String {
    let mut by_namespace = BTreeMap::<String, String>::new();
    let mut counts = BTreeMap::<String, usize>::new();
    for effect in answer["effects"].items() {
        *by_namespace.entry(printable(effect["namespace"].text())).or_default() += &describe_effect(effect);
        *counts.entry(printable(effect["effect"].text())).or_default() += 1;
    }
    let mut out = paint(Colour::Bold, title) + "\n";
    for (namespace, lines) in by_namespace {
        let place = if namespace.is_empty() { "the cluster".into() } else { format!("namespace {namespace}") };
        out += &format!("  {place}\n{lines}");
    }
    for left_out in answer["leftOut"].items() {
        out += &format!("{} {}\n", paint(Colour::Yellow, "left out:"), printable(left_out.text()));
    }
    let examined = answer["examined"].as_int().unwrap_or(0) as usize;
    out += &format!("{} examined", counted(examined, "object"));
    for (name, count) in counts {
        out += &format!("; {name}: {count}");
    }
    out + "\n"
}

fn describe_effect(effect: &Value) -> String {
    let text = |field: &str| printable(effect[field].text());
    let name = text("effect");
    let colour = if ["refuse", "delete", "error"].contains(&name.as_str()) { Colour::Red } else { Colour::Yellow };
    let object = format!("{} {}", text("kind"), text("name"));
    let mut parts = vec![object, text("rule"), indented(effect["message"].text(), 14)];
    parts.retain(|part| !part.is_empty());
    format!("    {}  {}\n", paint(colour, format!("{name:8}")), parts.join(": "))
}
