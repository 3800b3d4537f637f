//! `wherry policy preview`.

use std::collections::BTreeMap;

use anyhow::{Context as _, Result};
use clap::{ArgMatches, Command};
use http::Method;
use wherry_object::{Value, value};
use wherry_terminal::{Colour, counted, indented, paint, printable, show_progress};

use super::inputs;
use super::remote::{self, Cluster};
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
    let (policies, cluster, runtime) =
        (inputs::read(matches, "filename")?, Cluster::named_by(matches)?, process::runtime()?);
    let (namespace, mut refuses) = (inputs::text(matches, "namespace").unwrap_or(&cluster.namespace), false);
    for policy in policies {
        let title = printable(&format!("{} {}", policy.value.kind(), policy.value.name()));
        show_progress(format_args!("trying {title}"));
        let answer = cluster.ask(
            &runtime,
            Method::POST,
            "/wherry/v1/preview",
            &value!({"object": &policy.value, "namespace": namespace}),
        );
        show_progress("");
        let answer = answer.with_context(|| policy.place().to_string())?;
        refuses |= answer["effects"].items().iter().any(|it| it["effect"] == "refuse");
        print(if inputs::text(matches, "output") == Some("json") {
            answer.to_string()
        } else {
            describe(&title, &answer)
        });
    }
    Ok(!refuses)
}

fn describe(title: &str, answer: &Value) -> String {
    let (mut by_namespace, mut counts) = (BTreeMap::<_, String>::new(), BTreeMap::<_, usize>::new());
    for effect in answer["effects"].items() {
        let [name, namespace, kind, object, rule] =
            ["effect", "namespace", "kind", "name", "rule"].map(|field| printable(effect[field].text()));
        let colour = if ["refuse", "delete", "error"].contains(&&*name) { Colour::Red } else { Colour::Yellow };
        let parts = [format!("{kind} {object}"), rule, indented(effect["message"].text(), 14)];
        let said = Vec::from_iter(parts.into_iter().filter(|part| !part.is_empty())).join(": ");
        *by_namespace.entry(namespace).or_default() += &format!("    {}  {said}\n", paint(colour, format!("{name:8}")));
        *counts.entry(name).or_default() += 1;
    }
    let mut out = paint(Colour::Bold, title) + "\n";
    for (namespace, lines) in by_namespace {
        out += &if namespace.is_empty() {
            format!("  the cluster\n{lines}")
        } else {
            format!("  namespace {namespace}\n{lines}")
        };
    }
    out.extend(
        answer["leftOut"]
            .items()
            .iter()
            .map(|it| format!("{} {}\n", paint(Colour::Yellow, "left out:"), printable(it.text()))),
    );
    let examined = counted(answer["examined"].as_int().unwrap_or(0) as usize, "object");
    counts.iter().fold(format!("{out}{examined} examined"), |out, (name, count)| format!("{out}; {name}: {count}"))
        + "\n"
}
