//! `wherry why`.

use anyhow::Result;
use clap::{ArgMatches, Command};
use http::Method;
use tokio::runtime::Runtime;
use wherry_insight::{Applier, explain};
use wherry_manifests::Document;
use wherry_object::{Value, value};
use wherry_remote::Remote;
use wherry_survey::Survey;
use wherry_terminal::{Colour, indented, paint, printable};

use super::local::{Blueprint, Sources};
use super::{inputs, remote};
use crate::process::{self, print};

pub fn command() -> Command {
    Command::new("why")
        .about("Show each step that a cluster would take with these objects and their pods, in a dry run")
        .after_help("Exits with 0 if all would be admitted, 1 if something would be refused, and 2 if it cannot tell.")
        .args(inputs::files())
        .args(inputs::identity())
        .args(inputs::apply_flags())
        .arg(inputs::output(&["text", "json"]))
        .args(remote::arguments())
}

/// Whether all would be admitted.
pub fn run(matches: &ArgMatches) -> Result<bool> {
    let documents = inputs::read(matches, "filename")?;
    let runtime = process::runtime()?;
    let server = runtime.block_on(remote::load(matches))?;
    let namespace = inputs::text(matches, "namespace").unwrap_or(server.namespace());
    let answers = match runtime.block_on(remote::is_wherry(&server))? {
        true => runtime.block_on(ask(&server, &documents, namespace, matches))?,
        false => rehearse(&runtime, &server, &documents, namespace, matches)?,
    };
    let mut are_admitted = true;
    for (document, mut answer) in documents.iter().zip(answers) {
        excuse_what_the_input_brings(&mut answer, &documents);
        are_admitted &= is_admitted(&answer);
        if inputs::wants_json(matches) {
            print(answer);
        } else {
            let title = format!("{} {} ({})", document.value.kind(), document.value.name(), document.place());
            print(describe(&title, &answer));
        }
    }
    Ok(are_admitted)
}

async fn ask(server: &Remote, documents: &[Document], namespace: &str, matches: &ArgMatches) -> Result<Vec<Value>> {
    let mut question = value!({"namespace": namespace, "user": inputs::text(matches, "as"), "groups": inputs::texts(matches, "as-group")});
    if let Applier::ServerSide { manager, forces } = inputs::applier(matches) {
        question.set("serverSide", true);
        question.set("fieldManager", manager);
        question.set("force", forces);
    }
    let mut answers = Vec::new();
    for document in documents {
        question.set("object", &document.value);
        answers.push(remote::ask(server, Method::POST, "/wherry/v1/trace", &question).await?);
    }
    Ok(answers)
}

/// Another server tells nothing of its steps, so they are taken here, on copies of its objects.
fn rehearse(
    runtime: &Runtime,
    server: &Remote,
    documents: &[Document],
    namespace: &str,
    matches: &ArgMatches,
) -> Result<Vec<Value>> {
    let objects = documents.iter().map(|document| &document.value);
    let placed =
        Vec::from_iter(objects.map(|it| (it, if it.namespace().is_empty() { namespace } else { it.namespace() })));
    let mut survey = runtime.block_on(Survey::begin(server.clone()))?;
    runtime.block_on(survey.read_surroundings(&placed))?;
    let blueprint = Blueprint::draw(&[], matches, Sources { survey: Some(&survey), ..Sources::default() })?;
    let user = inputs::user(matches).unwrap_or_else(wherry_check::administrator);
    blueprint.run(async |local| {
        let registry = &*local.sandbox.registry;
        let mut left_out =
            [blueprint.left_out.clone(), local.left_out.clone(), local.sandbox.uncalled_webhooks()].concat();
        left_out.push(
            "the server's own flags and authorizers: these steps were taken here, on copies of its objects".into(),
        );
        let children = |workload: &Value| wherry_check::children_of(workload, registry.release.version(), 1);
        let mut answers = Vec::new();
        for (object, _) in &placed {
            let mut answer = loop {
                let answer =
                    explain(registry, &user, (*object).clone(), namespace, inputs::applier(matches), &children).await;
                let refusing = refusing_step(answer["made"].items().last().unwrap_or(&answer));
                match local.sandbox.remove_offline_policy(refusing["name"].text(), refusing["refusal"].text()).await {
                    Some(policy) => left_out.push(policy),
                    None => break answer,
                }
            };
            answer.set("leftOut", left_out.clone());
            answers.push(answer);
        }
        Ok(answers)
    })
}

/// A dry run leaves nothing behind, so a pod cannot find an account or a class that comes with its workload.
fn excuse_what_the_input_brings(answer: &mut Value, documents: &[Document]) {
    let made = answer["made"].clone();
    let Some((last, admitted)) = made.items().split_last() else { return };
    let refusal = refusing_step(last)["refusal"].text();
    let is_missed = |object: &&Value| match object.kind() {
        "ServiceAccount" => refusal.contains(&format!("serviceaccount {:?} not found", object.name())),
        "PriorityClass" => refusal.contains(&format!("no PriorityClass with name {} was found", object.name())),
        "RuntimeClass" => refusal.contains(&format!("RuntimeClass {:?} not found", object.name())),
        _ => false,
    };
    if let Some(missed) = documents.iter().map(|document| &document.value).find(is_missed) {
        let (kind, name) = (missed.kind(), missed.name());
        answer.set("made", admitted.to_vec());
        answer.entry("leftOut").make_list().push(
            format!("its pods, which need the {kind} {name} to exist; `wherry check --cluster` tries them").into(),
        );
        answer.set("admitted", true);
    }
}

/// Null if there is none.
fn refusing_step(answer: &Value) -> &Value {
    answer["steps"].items().iter().find(|step| !step["refusal"].is_null()).unwrap_or(Value::null())
}

fn is_admitted(answer: &Value) -> bool {
    answer["admitted"].as_bool() == Some(true)
}

fn text(value: &Value) -> String {
    printable(value.text())
}

fn describe(title: &str, answer: &Value) -> String {
    let mut out = describe_request(title, answer);
    for made in answer["made"].items() {
        out += &describe_request(&format!("its {}", made.kind()), made);
    }
    for left_out in answer["leftOut"].items() {
        out += &format!("{} {}\n", paint(Colour::Yellow, "left out:"), text(left_out));
    }
    out + &conclusion(answer) + "\n"
}

fn describe_request(title: &str, answer: &Value) -> String {
    let title = paint(Colour::Bold, printable(title));
    let mut out = format!("{title}: {} as {}\n", text(&answer["verb"]), text(&answer["user"]));
    if answer["steps"].items().is_empty() {
        out += "  it is unchanged, so no request is sent\n";
    }
    for step in answer["steps"].items() {
        let milliseconds = step["microseconds"].as_int().unwrap_or(0) as f64 / 1000.0;
        let taken = paint(Colour::Faint, format!("{milliseconds:8.2} ms"));
        out += &format!("{taken}  {:13}  {}\n", text(&step["stage"]), text(&step["name"]));
        for change in step["changes"].items() {
            out += &format!("{:15}{}\n", "", describe_change(change));
        }
        if let Some(refusal) = step["refusal"].as_str() {
            out += &format!("{:15}{} {}\n", "", paint(Colour::Red, "refuses:"), indented(refusal, 17));
        }
    }
    for warning in answer["warnings"].items() {
        out += &format!("{} {}\n", paint(Colour::Yellow, "warning:"), text(warning));
    }
    out
}

fn describe_change(change: &Value) -> String {
    let field = text(&change["field"]);
    let from = printable(&change["from"].to_string());
    let to = printable(&change["to"].to_string());
    if change["from"].is_null() {
        paint(Colour::Green, format!("+ {field}: {to}"))
    } else if change["to"].is_null() {
        paint(Colour::Red, format!("- {field}: {from}"))
    } else {
        paint(Colour::Yellow, format!("~ {field}: {from} -> {to}"))
    }
}

fn conclusion(answer: &Value) -> String {
    if is_admitted(answer) {
        return paint(Colour::Green, "admitted");
    }
    let made = answer["made"].items().last();
    let step = refusing_step(made.unwrap_or(answer));
    let mut line = format!("refused at {}", text(&step["stage"]));
    if step["stage"] != "authorization" && !step["name"].is_zero() {
        line += &format!(", by {}", text(&step["name"]));
    }
    line.extend(made.map(|made| format!(", for its {}", printable(made.kind()))));
    paint(Colour::Red, line)
}
