//! `wherry doctor`.

use anyhow::Result;
use clap::{ArgMatches, Command};
use http::Method;
use wherry_insight::{Ailment, expiry};
use wherry_object::{Value, value};
use wherry_policy_webhook::Problem;
use wherry_remote::Remote;
use wherry_terminal::{Colour, Progress, counted, indented, paint};

use super::{inputs, remote, webhook};
use crate::process::{self, print};

pub fn command() -> Command {
    Command::new("doctor")
        .about("Tell what is wrong with the running server or the policy engine in it, and the remedy")
        .after_help(
            "Exits with 0 if there are only warnings or nothing, 1 if there is an error, and 2 if it cannot tell.",
        )
        .arg(inputs::output(&["text", "json"]))
        .args(remote::arguments())
}

/// Whether there is no error.
pub fn run(matches: &ArgMatches) -> Result<bool> {
    let findings = process::runtime()?.block_on(diagnose(matches))?;
    let errors = findings.iter().filter(|it| it["severity"] == "error").count();
    if inputs::wants_json(matches) {
        print(value!({"findings": findings}));
        return Ok(errors == 0);
    }
    for finding in &findings {
        let label = if finding["severity"] == "error" {
            paint(Colour::Red, "error:")
        } else {
            paint(Colour::Yellow, "warning:")
        };
        let problem = indented(finding["problem"].text(), 4);
        let remedy = indented(finding["remedy"].text(), 4);
        print(format_args!("{label} {problem}\n  {} {remedy}\n", paint(Colour::Blue, "remedy:")));
    }
    print(format_args!("{}, {}", counted(errors, "error"), counted(findings.len() - errors, "warning")));
    Ok(errors == 0)
}

async fn diagnose(matches: &ArgMatches) -> Result<Vec<Value>> {
    let server = remote::load(matches).await?;
    let mut findings = Vec::new();
    // These come first, since they may be why the server cannot be asked.
    for (field, bundle) in
        [("certificate-authority", server.certificate_authority()), ("client-certificate", server.client_certificate())]
    {
        for ailment in expiry(&format!("the kubeconfig's {field}"), bundle) {
            findings.push(ailment.to_value());
        }
    }
    let progress = Progress::default();
    progress.show("asking the server");
    match remote::ask(&server, Method::GET, "/wherry/v1/diagnosis", Value::null()).await {
        Ok(answer) => findings.extend_from_slice(answer["findings"].items()),
        Err(error) => {
            if let Some(problems) = diagnose_webhook(&server, &error).await? {
                findings.extend(problems);
                return Ok(findings);
            }
            let remedy = "See that the server runs, that its certificate holds, and that this user may get /wherry/v1/diagnosis.";
            findings.push(Ailment { is_error: true, problem: format!("{error:#}"), remedy: remedy.into() }.to_value());
        }
    }
    Ok(findings)
}

/// For another server. None unless it has `wherry policy serve`.
async fn diagnose_webhook(server: &Remote, refusal: &anyhow::Error) -> Result<Option<Vec<Value>>> {
    if !refusal.is::<remote::NotWherry>() {
        return Ok(None);
    }
    let settings_of =
        |flags: &[String]| webhook::options_of(flags).ok().map(|(it, _)| (it.policy, it.webhook.is_shadow));
    let problems = wherry_policy_webhook::diagnose(server.clone(), settings_of).await?;
    let finding = |Problem { problem, remedy }| Ailment { is_error: true, problem, remedy }.to_value();
    Ok(problems.map(|problems| problems.into_iter().map(finding).collect()))
}
