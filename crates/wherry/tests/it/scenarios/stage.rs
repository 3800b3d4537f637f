//! What surrounds a scenario's server: its files and webhooks, and the values that `${name.path}` stands for.

use std::collections::HashMap;

use regex::{Captures, Regex};
use tempfile::TempDir;
use wherry_object::{Value, yaml};

use super::answer::at;
use super::webhooks::Webhooks;

pub struct Stage {
    pub webhooks: Option<Webhooks>,
    kept: HashMap<String, Value>,
    reference: Regex,
    folder: TempDir,
}

impl Stage {
    pub fn set(scenario: &Value) -> Stage {
        let mut stage = Stage {
            webhooks: scenario.get("webhooks").map(Webhooks::start),
            kept: HashMap::new(),
            reference: Regex::new(r"\$\{(\w+)\.?([^}]*)\}").unwrap(),
            folder: TempDir::new().unwrap(),
        };
        stage.keep("files", stage.folder.path().to_str().unwrap().into());
        stage.kept.extend(stage.webhooks.as_ref().map(|webhooks| ("webhooks".into(), webhooks.address.clone())));
        for (name, contents) in scenario["files"].entries() {
            let contents = stage.fill_in(contents);
            let text = contents.as_str().map_or_else(|| yaml::to_string(&contents), String::from);
            std::fs::write(stage.folder.path().join(name), text).unwrap();
        }
        stage
    }

    pub fn keep(&mut self, name: &str, value: Value) {
        self.kept.insert(name.into(), value);
    }

    pub fn fill_in(&self, value: &Value) -> Value {
        substitute(value, &self.reference, &self.kept)
    }
}

/// Fills in `${name.path}` from earlier answers. Standing alone in a string, it keeps its type.
fn substitute(value: &Value, reference: &Regex, kept: &HashMap<String, Value>) -> Value {
    let look_up = |found: &Captures<'_>| {
        at(kept.get(&found[1]).unwrap_or_else(|| panic!("no step is named {}", &found[1])), &found[2])
    };
    match value {
        Value::List(items) => items.iter().map(|item| substitute(item, reference, kept)).collect(),
        Value::Map(map) => {
            Value::Map(map.iter().map(|(key, it)| (key.clone(), substitute(it, reference, kept))).collect())
        }
        Value::String(text) => match reference.captures(text) {
            Some(found) if found[0] == **text => look_up(&found),
            _ => Value::from(&*reference.replace_all(text, |found: &Captures<'_>| match look_up(found) {
                Value::String(text) => text.to_string(),
                other => other.to_string(),
            })),
        },
        other => other.clone(),
    }
}
