//! `wherry why`.

use anyhow::Result;
use clap::{ArgMatches, Command};
use http::Method;
use wherry_object::{Value, value};
use wherry_terminal::{Colour, indented, paint, printable};

use super::inputs;
use super::remote::{self, Cluster};
use crate::process::{self, print};

pub fn command() -> Command {
    Command::new("why")
        .about("Show each step that the running server would take with these objects, in a dry run")
        .after_help("Exits with 0 if all would be admitted, 1 if something would be refused, and 2 if it cannot tell.")
        .args(inputs::files())
        .args(inputs::identity())
        .arg(inputs::output(&["text", "json"]))
        .args(remote::arguments())
}

/// Whether all would be admitted.
pub fn run(matches: &ArgMatches) -> Result<bool> {
    let (documents, cluster, runtime) =
        (inputs::read(matches, "filename")?, Cluster::named_by(matches)?, process::runtime()?);
    let (namespace, mut are_admitted) = (inputs::text(matches, "namespace").unwrap_or(&cluster.namespace), true);
    for document in documents {
        let (user, groups) = (inputs::text(matches, "as"), inputs::texts(matches, "as-group"));
        let question = value!({"object": &document.value, "namespace": namespace, "user": user, "groups": groups});
        let answer = cluster.ask(&runtime, Method::POST, "/wherry/v1/trace", &question)?;
        are_admitted &= answer["admitted"].as_bool() == Some(true);
        match inputs::text(matches, "output") {
            Some("json") => print(answer),
            _ => print(describe(
                &format!("{} {} ({})", document.value.kind(), document.value.name(), document.place()),
                &answer,
            )),
        }
    }
    Ok(are_admitted)
}

fn describe(title: &str, answer: &Value) -> String {
    let text = |value: &Value| printable(value.text());
    let mut out =
        format!("{}: {} as {}\n", paint(Colour::Bold, printable(title)), text(&answer["verb"]), text(&answer["user"]));
    for step in answer["steps"].items() {
        let taken =
            paint(Colour::Faint, format!("{:8.2} ms", step["microseconds"].as_int().unwrap_or(0) as f64 / 1000.0));
        out += &format!("{taken}  {:13}  {}\n", text(&step["stage"]), text(&step["name"]));
        for change in step["changes"].items() {
            let [from, to] = ["from", "to"].map(|side| printable(&change[side].to_string()));
            let line = match (change["from"].is_null(), change["to"].is_null(), text(&change["field"])) {
                (true, _, field) => paint(Colour::Green, format!("+ {field}: {to}")),
                (_, true, field) => paint(Colour::Red, format!("- {field}: {from}")),
                (.., field) => paint(Colour::Yellow, format!("~ {field}: {from} -> {to}")),
            };
            out += &format!("{:15}{line}\n", "");
        }
        out.extend(
            step["refusal"]
                .as_str()
                .map(|it| format!("{:15}{} {}\n", "", paint(Colour::Red, "refuses:"), indented(it, 17))),
        );
    }
    out.extend(
        answer["warnings"].items().iter().map(|it| format!("{} {}\n", paint(Colour::Yellow, "warning:"), text(it))),
    );
    let refusing = answer["steps"].items().iter().find(|step| !step["refusal"].is_null());
    let verdict = match refusing.filter(|_| answer["admitted"].as_bool() != Some(true)) {
        Some(step) if step["stage"] == "authorization" || step["name"].is_zero() => {
            paint(Colour::Red, format!("refused at {}", text(&step["stage"])))
        }
        Some(step) => paint(Colour::Red, format!("refused at {}, by {}", text(&step["stage"]), text(&step["name"]))),
        None => paint(Colour::Green, "admitted"),
    };
    out + &verdict + "\n"
}
