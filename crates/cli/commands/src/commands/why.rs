//! `wherry why`.

use anyhow::Result;
use clap::{ArgMatches, Command};
use http::Method;
use wherry_object::{Value, value};
use wherry_terminal::{Colour, indented, paint, printable};

use super::{inputs, remote};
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
    let documents = inputs::read(matches, "filename")?;
    let runtime = process::runtime()?;
    let server = runtime.block_on(remote::load(matches))?;
    let namespace = inputs::text(matches, "namespace").unwrap_or(server.namespace());
    let user = inputs::text(matches, "as");
    let groups = inputs::texts(matches, "as-group");
    let mut are_admitted = true;
    for document in documents {
        let object = &document.value;
        let question = value!({"object": object, "namespace": namespace, "user": user, "groups": groups.clone()});
        let answer = runtime.block_on(remote::ask(&server, Method::POST, "/wherry/v1/trace", &question))?;
        are_admitted &= is_admitted(&answer);
        if inputs::wants_json(matches) {
            print(answer);
        } else {
            let title = format!("{} {} ({})", object.kind(), object.name(), document.place());
            print(describe(&title, &answer));
        }
    }
    Ok(are_admitted)
}

fn is_admitted(answer: &Value) -> bool {
    answer["admitted"].as_bool() == Some(true)
}

fn text(value: &Value) -> String {
    printable(value.text())
}

fn describe(title: &str, answer: &Value) -> String {
    let title = paint(Colour::Bold, printable(title));
    let mut out = format!("{title}: {} as {}\n", text(&answer["verb"]), text(&answer["user"]));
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
    out + &conclusion(answer) + "\n"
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
    let refusing = answer["steps"].items().iter().find(|step| !step["refusal"].is_null());
    match refusing {
        Some(step) if !is_admitted(answer) => {
            let mut line = format!("refused at {}", text(&step["stage"]));
            if step["stage"] != "authorization" && !step["name"].is_zero() {
                line += &format!(", by {}", text(&step["name"]));
            }
            paint(Colour::Red, line)
        }
        _ => paint(Colour::Green, "admitted"),
    }
}
