//! Replays the answers of OpenShift's own kube-apiserver, which `cargo xtask openshift --record` has written.

use std::path::Path;

use libtest_mimic::{Failed, Trial};
use wherry_object::{Value, json, value};

use crate::api::{Cluster, Connection};
use crate::scenarios::answer::at;
use crate::{expect_no, files, stem};

pub fn tests() -> Vec<Trial> {
    let test =
        |path: std::path::PathBuf| Trial::test(format!("openshift::recorded::{}", stem(&path)), move || replay(&path));
    files("tests/openshift/recorded", "jsonl").into_iter().map(test).collect()
}

fn replay(path: &Path) -> Result<(), Failed> {
    let text = std::fs::read_to_string(path)?;
    let mut steps = text.lines().map(|line| json::parse(line.as_bytes()).unwrap());
    let head = steps.next().ok_or("it is empty")?;
    let folder = tempfile::tempdir()?;
    std::fs::write(folder.path().join("openshift.json"), head["openshiftConfig"].to_string())?;
    let release = format!("--emulated-version={}", head["release"].text());
    let cluster = Cluster::wherry_in(
        folder.path(),
        &["--in-memory", "--profile=openshift", "--openshift-config=openshift.json", &release],
    );
    let mut api = cluster.connect();
    let mut differences = Vec::new();
    for step in steps {
        let got = answer(&mut api, &step)?;
        // A step without an answer only sets things up.
        if step.get("answer").is_some_and(|wanted| *wanted != got) {
            differences.push(format!("{step}\n  got {got}"));
        }
    }
    expect_no(&differences)
}

fn answer(api: &mut Connection, step: &Value) -> Result<Value, Failed> {
    let (request, body) = (step["request"].text(), &step["body"]);
    let content_type = match body {
        _ if !request.starts_with("PATCH") => "application/json",
        Value::List(_) => "application/json-patch+json",
        _ => "application/merge-patch+json",
    };
    let headers = [("content-type", content_type), ("impersonate-user", step["as"].text())];
    let response = api.send(request, &headers, if body.is_null() { Vec::new() } else { json::to_vec(body) })?;
    let answered = json::parse_stored(response.body())?;
    let mut answer = value!({"code": i64::from(response.status().as_u16())});
    if response.status().is_success() {
        let warnings = response.headers().get_all("warning").iter().map(|it| it.to_str().unwrap());
        answer.set("warnings", Value::from_iter(warnings));
        answer.set(
            "kept",
            Value::Map(step["keep"].items().iter().map(|path| (path.text(), at(&answered, path.text()))).collect()),
        );
    } else if step["answer"].get("message").is_some() {
        answer.copy_from(&answered, "message");
    }
    Ok(answer)
}
