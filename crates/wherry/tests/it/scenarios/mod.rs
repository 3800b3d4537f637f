//! Replays `tests/scenarios` against the answers that the reference gave. The README there has the format.

pub mod answer;
pub mod stage;
pub mod steps;
mod sweep;
pub mod webhooks;

use std::path::{Path, PathBuf};
use std::sync::Mutex;

use wherry_object::{json, yaml};

use self::stage::Stage;
use crate::api::{Cluster, workspace};

/// Most of a scenario's time goes to waiting for its watches to time out.
const AT_ONCE: usize = 6;

fn files(folder: &str, extension: &str) -> Vec<PathBuf> {
    let entries = std::fs::read_dir(workspace().join(folder)).unwrap().map(|entry| entry.unwrap().path());
    let mut files = Vec::from_iter(entries.filter(|path| path.extension().is_some_and(|it| it == extension)));
    files.sort();
    files
}

fn stem(path: &Path) -> &str {
    path.file_stem().unwrap().to_str().unwrap()
}

/// Whether the variable lists this name, or says `all`.
fn is_listed(variable: &str, name: &str) -> Option<bool> {
    std::env::var(variable).ok().map(|names| names.split(',').any(|listed| listed == name || listed == "all"))
}

#[test]
fn scenarios_answer_as_the_reference_did() {
    let mut scenarios = files("tests/scenarios", "yaml");
    scenarios.retain(|path| is_listed("WHERRY_SCENARIOS", stem(path)).unwrap_or(true));
    assert!(!scenarios.is_empty(), "no such scenario");
    let (waiting, differences) = (Mutex::new(scenarios), Mutex::new(Vec::new()));
    let next = || waiting.lock().unwrap().pop();
    std::thread::scope(|scope| {
        for _ in 0..if std::env::var_os("WHERRY_RECORD").is_some() { 2 } else { AT_ONCE } {
            scope.spawn(|| {
                while let Some(path) = next() {
                    let found = replay(&path);
                    differences.lock().unwrap().extend(found);
                }
            });
        }
    });
    let differences = differences.into_inner().unwrap();
    assert!(differences.is_empty(), "{} answers differ:\n{}", differences.len(), differences.join("\n"));
}

fn replay(path: &Path) -> Vec<String> {
    let name = stem(path);
    let scenario = yaml::parse(&std::fs::read(path).unwrap()).unwrap_or_else(|error| panic!("{name}: {error}")).value;
    let flags = |stage: &Stage, keys: &[&str]| -> Vec<String> {
        keys.iter().flat_map(|key| scenario[*key].items()).map(|flag| stage.fill_in(flag).text().into()).collect()
    };
    let recording = path.with_file_name(format!("recorded/{name}.jsonl"));
    if std::env::var_os("WHERRY_RECORD").is_some() {
        let stage = Stage::set(&scenario);
        let flags = flags(&stage, &["flags"]);
        let answers =
            steps::run(&Cluster::reference(&Vec::from_iter(flags.iter().map(String::as_str))), &scenario, stage);
        std::fs::write(&recording, answers.iter().map(|answer| format!("{answer}\n")).collect::<String>()).unwrap();
    }
    let recorded = std::fs::read_to_string(&recording).unwrap_or_default();
    let expected = Vec::from_iter(recorded.lines().map(|line| json::parse(line.as_bytes()).unwrap()));
    let stage = Stage::set(&scenario);
    let flags = flags(&stage, &["flags", "wherryFlags"]);
    let cluster = Cluster::wherry(&Vec::from_iter(["--in-memory"].into_iter().chain(flags.iter().map(String::as_str))));
    let actual = steps::run(&cluster, &scenario, stage);
    assert_eq!(expected.len(), actual.len(), "{name} has changed: run `cargo xtask record {name}`");
    let differences = expected.iter().zip(&actual).enumerate().filter_map(|(index, (expected, actual))| {
        Some(format!(
            "{name}, step {} ({}): {}",
            index + 1,
            expected["request"].text(),
            answer::difference(expected, actual)?
        ))
    });
    differences.collect()
}
