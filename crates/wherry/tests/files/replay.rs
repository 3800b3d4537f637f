//! Replays `tests/scenarios` against the answers that the reference gave. The README there has the format.

use std::path::Path;

use libtest_mimic::{Failed, Trial};
use wherry_object::{Value, json, yaml};

use crate::api::Cluster;
use crate::scenarios::stage::Stage;
use crate::scenarios::{answer, steps};
use crate::{expect_no, files, is_recording, stem};

pub fn tests() -> Vec<Trial> {
    let scenarios = files("tests/scenarios", "yaml").into_iter();
    scenarios.map(|path| Trial::test(format!("scenarios::{}", stem(&path)), move || replay(&path))).collect()
}

fn replay(path: &Path) -> Result<(), Failed> {
    let name = stem(path);
    let scenario = yaml::parse(&std::fs::read(path)?)?.value;
    let recording = path.with_file_name(format!("recorded/{name}.jsonl"));
    if is_recording() {
        let lines = answers_of_reference(&scenario).into_iter().map(|answer| format!("{answer}\n"));
        std::fs::write(&recording, String::from_iter(lines))?;
    }
    let recorded = std::fs::read_to_string(&recording).unwrap_or_default();
    let actual = answers_of_wherry(&scenario);
    if recorded.lines().count() != actual.len() {
        return Err(format!("the scenario has changed: run `cargo xtask record {name}`").into());
    }
    let mut differences = Vec::new();
    for (index, (line, actual)) in recorded.lines().zip(&actual).enumerate() {
        let expected = json::parse(line.as_bytes())?;
        if let Some(difference) = answer::difference(&expected, actual) {
            differences.push(format!("step {} ({}): {difference}", index + 1, expected["request"].text()));
        }
    }
    expect_no(&differences)
}

fn answers_of_reference(scenario: &Value) -> Vec<Value> {
    let stage = Stage::set(scenario);
    let flags = stage.fill_in(&scenario["flags"]);
    let flags = Vec::from_iter(flags.items().iter().map(Value::text));
    steps::run(&Cluster::reference(&flags), scenario, stage)
}

fn answers_of_wherry(scenario: &Value) -> Vec<Value> {
    let stage = Stage::set(scenario);
    let shared = stage.fill_in(&scenario["flags"]);
    let own = stage.fill_in(&scenario["wherryFlags"]);
    let mut flags = vec!["--in-memory"];
    flags.extend(shared.items().iter().chain(own.items()).map(Value::text));
    steps::run(&Cluster::wherry(&flags), scenario, stage)
}
