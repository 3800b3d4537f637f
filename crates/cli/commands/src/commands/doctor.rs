//! `wherry doctor`.

use anyhow::Result;
use clap::{ArgMatches, Command};
use http::Method;
use wherry_insight::{Ailment, DIAGNOSED, diagnose_copy, expiry};
use wherry_object::{Reason, Value, value};
use wherry_policy_webhook::Problem;
use wherry_remote::Remote;
use wherry_store::{Draft, Key, Store, Write};
use wherry_survey::Survey;
use wherry_terminal::{Colour, Progress, counted, indented, paint};

use super::{inputs, remote, webhook};
use crate::process::{self, print};

pub fn command() -> Command {
    Command::new("doctor")
        .about("Tell what is wrong with a cluster or the policy engine in it, and the remedy")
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
    let answer = async {
        if !remote::is_wherry(&server).await? {
            return diagnose_other(&server).await;
        }
        Ok(remote::ask(&server, Method::GET, "/wherry/v1/diagnosis", Value::null()).await?["findings"].items().to_vec())
    };
    findings.extend(answer.await.unwrap_or_else(|error| {
        let remedy = "See that the server runs and that its certificate holds. On wherry, this user must be allowed to get /wherry/v1/diagnosis.";
        vec![Ailment { is_error: true, problem: format!("{error:#}"), remedy: remedy.into() }.to_value()]
    }));
    Ok(findings)
}

/// From copies of its objects, and from `wherry policy serve` if it has that.
async fn diagnose_other(server: &Remote) -> Result<Vec<Value>> {
    let mut ailments = Vec::from_iter(readiness(server).await?);
    let mut survey = Survey::begin(server.clone()).await?;
    survey.read_resources(&DIAGNOSED).await?;
    let store = Store::in_memory();
    for object in &survey.objects {
        if let Some(resource) = survey.discovery.by_kind(object.api_version(), object.kind()) {
            let collection = store.collection(&resource.name);
            store.write(Write::putting(&collection, Key::of(object), Draft::plain(object.clone()), None)).await?;
        }
    }
    ailments.extend(diagnose_copy(&store));

    let mut unseen = Vec::from_iter(survey.unseen());
    let settings_of =
        |flags: &[String]| webhook::options_of(flags).ok().map(|(it, _)| (it.policy, it.webhook.is_shadow));
    match wherry_policy_webhook::diagnose(server.clone(), settings_of).await {
        Ok(problems) => {
            let ailment = |Problem { problem, remedy }| Ailment { is_error: true, problem, remedy };
            ailments.extend(problems.into_iter().flatten().map(ailment));
        }
        Err(refusal) if refusal.is(Reason::Forbidden) => {
            unseen.push("whether the cluster has `wherry policy serve`".into())
        }
        Err(failure) => return Err(failure.into()),
    }
    if !unseen.is_empty() {
        let problem = format!("this could not be seen:\n{}", unseen.join("\n"));
        ailments.push(Ailment { is_error: false, problem, remedy: "Ask again as a user who may read that.".into() });
    }
    Ok(ailments.iter().map(Ailment::to_value).collect())
}

async fn readiness(server: &Remote) -> Result<Option<Ailment>> {
    let (code, text) = remote::read_text(server, "/readyz?verbose").await?;
    let failing = Vec::from_iter(text.lines().filter_map(|line| line.strip_prefix("[-]")));
    Ok(code.is_server_error().then(|| Ailment {
        is_error: true,
        problem: format!("the server is not ready: {}", failing.join("; ")),
        remedy: "Mend what it names. Its log has the causes.".into(),
    }))
}
