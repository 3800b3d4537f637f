//! `wherry doctor`.

use anyhow::Result;
use clap::{ArgMatches, Command};
use http::Method;
use wherry_insight::{Ailment, expiry};
use wherry_object::{Value, value};
use wherry_terminal::{Colour, counted, indented, paint, show_progress};

use super::inputs;
use super::remote::{self, Cluster};
use crate::process::{self, print};

pub fn command() -> Command {
    Command::new("doctor")
        .about("Tell what is wrong with the running server, and the remedy")
        .after_help(
            "Exits with 0 if there are only warnings or nothing, 1 if there is an error, and 2 if it cannot tell.",
        )
        .arg(inputs::output(&["text", "json"]))
        .args(remote::arguments())
}

/// Whether there is no error.
pub fn run(matches: &ArgMatches) -> Result<bool> {
    let cluster = Cluster::named_by(matches)?;
    // These come first, since they may be why the server cannot be asked.
    let own =
        cluster.certificates.iter().flat_map(|(field, bundle)| expiry(&format!("the kubeconfig's {field}"), bundle));
    let mut findings = Vec::from_iter(own.map(|it| it.to_value()));
    show_progress("asking the server");
    match cluster.ask(&process::runtime()?, Method::GET, "/wherry/v1/diagnosis", Value::null()) {
        Ok(answer) => findings.extend_from_slice(answer["findings"].items()),
        Err(error) => {
            let remedy = "See that the server runs, that its certificate holds, and that this user may get /wherry/v1/diagnosis.";
            findings.push(Ailment { is_error: true, problem: format!("{error:#}"), remedy: remedy.into() }.to_value());
        }
    }
    show_progress("");
    let errors = findings.iter().filter(|it| it["severity"] == "error").count();
    if inputs::text(matches, "output") == Some("json") {
        print(value!({"findings": findings}));
        return Ok(errors == 0);
    }
    for finding in &findings {
        let label = if finding["severity"] == "error" {
            paint(Colour::Red, "error:")
        } else {
            paint(Colour::Yellow, "warning:")
        };
        let [problem, remedy] = ["problem", "remedy"].map(|field| indented(finding[field].text(), 4));
        print(format_args!("{label} {problem}\n  {} {remedy}\n", paint(Colour::Blue, "remedy:")));
    }
    print(format_args!("{}, {}", counted(errors, "error"), counted(findings.len() - errors, "warning")));
    Ok(errors == 0)
}
