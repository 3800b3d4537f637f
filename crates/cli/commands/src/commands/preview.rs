//! `wherry policy preview`.

use std::collections::{BTreeMap, HashSet};

use anyhow::{Context as _, Result};
use clap::{ArgMatches, Command};
use http::Method;
use tokio::runtime::Runtime;
use wherry_insight::as_new_policy;
use wherry_manifests::Document;
use wherry_object::{Value, value};
use wherry_remote::Remote;
use wherry_survey::Survey;
use wherry_terminal::{Colour, Progress, counted, indented, paint, printable};

use super::local::{Blueprint, Sources};
use super::{inputs, remote};
use crate::process::{self, print};

pub fn command() -> Command {
    Command::new("preview")
        .about("Show which objects of a cluster a policy would refuse, change, generate or delete")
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
    let answers = match runtime.block_on(remote::is_wherry(&server))? {
        true => runtime.block_on(ask(&server, &policies, namespace))?,
        false => rehearse(&runtime, &server, &policies, namespace, matches)?,
    };
    let mut refuses = false;
    for (policy, answer) in policies.iter().zip(answers) {
        refuses |= answer["effects"].items().iter().any(|it| it["effect"] == "refuse");
        if inputs::wants_json(matches) {
            print(answer);
        } else {
            print(describe(&title(policy), &answer));
        }
    }
    Ok(!refuses)
}

fn title(policy: &Document) -> String {
    printable(&format!("{} {}", policy.value.kind(), policy.value.name()))
}

async fn ask(server: &Remote, policies: &[Document], namespace: &str) -> Result<Vec<Value>> {
    let progress = Progress::default();
    let mut answers = Vec::new();
    for policy in policies {
        progress.show(format_args!("trying {}", title(policy)));
        let question = value!({"object": &policy.value, "namespace": namespace});
        let answer = remote::ask(server, Method::POST, "/wherry/v1/preview", &question).await;
        answers.push(answer.with_context(|| policy.place().to_string())?);
    }
    Ok(answers)
}

/// For another server, the engine runs here, on copies of the objects that the policies may match.
fn rehearse(
    runtime: &Runtime,
    server: &Remote,
    policies: &[Document],
    namespace: &str,
    matches: &ArgMatches,
) -> Result<Vec<Value>> {
    let sources = Vec::from_iter(policies.iter().map(|policy| policy.value.clone()));
    let placed = Vec::from_iter(
        sources.iter().map(|it| (it, if it.namespace().is_empty() { namespace } else { it.namespace() })),
    );
    let mut survey = runtime.block_on(Survey::begin(server.clone()))?;
    runtime.block_on(survey.read_matched(&sources, ""))?;
    runtime.block_on(survey.read_surroundings(&placed))?;
    let blueprint =
        Blueprint::draw(&[], matches, Sources { survey: Some(&survey), needs_kyverno: true, ..Sources::default() })?;
    let user = wherry_check::administrator();
    // A pipeline starts with some objects of its own, which the cluster may not have.
    let copied = HashSet::<_>::from_iter(survey.objects.iter().map(|it| (it.kind(), it.namespace(), it.name())));
    let is_about_stock_object = |effect: &Value| {
        effect["effect"] != "generate"
            && !copied.contains(&(effect.kind(), effect["namespace"].text(), effect["name"].text()))
    };
    blueprint.run(async |local| {
        let engine = local.engine.as_ref().context("the profile has no policies")?;
        let progress = Progress::default();
        let mut answers = Vec::new();
        for policy in policies {
            progress.show(format_args!("trying {}", title(policy)));
            let preview = async {
                let stored = as_new_policy(&local.sandbox.registry, &user, &policy.value, namespace).await?;
                engine.preview(&user, &stored).await
            };
            let mut answer = preview.await.with_context(|| policy.place().to_string())?;
            let effects = Value::from_iter(answer["effects"].items().iter().filter(|it| !is_about_stock_object(it)));
            answer.set("effects", effects);
            for unseen in blueprint.left_out.iter().chain(&local.left_out) {
                answer.entry("leftOut").make_list().push(unseen.as_str().into());
            }
            answers.push(answer);
        }
        Ok(answers)
    })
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
