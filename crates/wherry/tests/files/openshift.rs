//! Runs the scripts in `tests/openshift`, whose steps state what they expect. The README there has the format.

use std::path::Path;

use libtest_mimic::{Failed, Trial};
use wherry_object::{Value, yaml};

use crate::api::{Cluster, Connection};
use crate::scenarios::answer::at;
use crate::scenarios::steps::send_until;
use crate::{files, stem};

/// Runs before each of the others.
const SET_UP: &str = "project.yaml";

pub fn tests() -> Vec<Trial> {
    let scripts = files("tests/openshift", "yaml").into_iter().filter(|path| !path.ends_with(SET_UP));
    scripts.map(|path| Trial::test(format!("openshift::{}", stem(&path)), move || run(&path))).collect()
}

fn run(path: &Path) -> Result<(), Failed> {
    let set_up = yaml::parse(&std::fs::read(path.with_file_name(SET_UP))?)?.value;
    let script = yaml::parse(&std::fs::read(path)?)?.value;
    let folder = tempfile::tempdir()?;
    let mut flags = vec!["--in-memory", "--profile=openshift"];
    if let Some(configuration) = script.get("openshiftConfig") {
        std::fs::write(folder.path().join("openshift.json"), configuration.to_string())?;
        flags.push("--openshift-config=openshift.json");
    }
    let cluster = Cluster::wherry_in(folder.path(), &flags);
    let mut api = cluster.connect();
    for step in set_up["steps"].items().iter().chain(script["steps"].items()) {
        if let Some(fault) = fault(&mut api, step) {
            return Err(fault.into());
        }
    }
    Ok(())
}

/// Gives a new object the `apiVersion` and `kind` that discovery has for its path.
fn labelled(api: &mut Connection, mut step: Value) -> Value {
    let path = step["request"].text().strip_prefix("POST /apis/").unwrap_or_default().to_owned();
    if let [group, version, .., resource] = Vec::from_iter(path.split('?').next().unwrap().split('/'))[..] {
        let listed = api.must(&format!("GET /apis/{group}/{version}"), Value::null());
        let found = listed["resources"].items().iter().find(|it| it["name"] == resource).unwrap();
        step.entry("body").copy_from(found, "kind");
        step.entry("body").set("apiVersion", format!("{group}/{version}"));
    }
    step
}

fn fault(api: &mut Connection, step: &Value) -> Option<String> {
    let step = &labelled(api, step.clone());
    let answer = send_until(api, step);
    let code = answer["code"].as_int().unwrap();
    let text = format!("{} {}", answer["body"]["message"].text(), answer["warnings"]);
    let mut wanted = step["expect"].entries().iter().chain(step["until"].entries());
    let holds = step["code"].as_int().map_or(code < 300, |wanted| code == wanted)
        && wanted.all(|(path, value)| at(&answer, path) == *value)
        && step["says"]
            .as_list()
            .unwrap_or(std::slice::from_ref(&step["says"]))
            .iter()
            .all(|part| text.contains(part.text()));
    (!holds).then(|| format!("{step}\n  got {answer}"))
}
