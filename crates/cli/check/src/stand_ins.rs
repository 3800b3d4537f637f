//! Values in place of those that are filled in only when an object is deployed: by SOPS, and for `${NAME}`.

use std::collections::BTreeMap;

use wherry_object::Value;

pub(crate) const ENCRYPTED: &str = "ENC[";
/// Tried in turn, after the variable's own name.
const TEXTS: [&str; 5] = ["1", "192.0.2.1", "192.0.2.0/24", "0 0 * * *", "UTC"];
const CHOICES: usize = TEXTS.len() + 3;

/// `live` is the object that the cluster has, or null. A Secret keeps the values that it has there.
pub(crate) fn decrypt(object: &mut Value, live: &Value) {
    object.remove("sops");
    if object.kind() != "Secret" {
        return;
    }
    for field in ["data", "stringData"] {
        let written = object[field].entries().clone();
        for (key, _) in written.iter().filter(|(_, value)| value.text().starts_with(ENCRYPTED)) {
            object.entry(field).remove(key);
            // An empty JSON object, which every type of Secret takes.
            object.entry("data").set(key.clone(), live["data"][key.as_str()].as_str().unwrap_or("e30="));
        }
    }
}

/// The names of the variables in a text.
pub(crate) fn variables_in(text: &str) -> impl Iterator<Item = &str> {
    let is_name = |name: &&str| name.starts_with(|it: char| it.is_ascii_alphabetic() || it == '_');
    text.split("${").skip(1).filter_map(|rest| Some(rest.split_once('}')?.0)).filter(is_name)
}

/// A variable stays as it is until the pipeline stumbles over it, since a script may mean its own.
#[derive(Default)]
pub(crate) struct Variables(BTreeMap<String, usize>);

impl Variables {
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.0.keys().map(String::as_str)
    }

    /// False if there is none left to try.
    pub fn try_next_value(&mut self, name: &str) -> bool {
        *self.0.entry(name.into()).and_modify(|choice| *choice += 1).or_default() < CHOICES
    }

    pub fn fill(&self, value: &Value) -> Value {
        match value {
            _ if self.0.is_empty() => value.clone(),
            Value::List(items) => items.iter().map(|it| self.fill(it)).collect(),
            Value::Map(map) => Value::Map(map.iter().map(|(key, it)| (self.fill_text(key), self.fill(it))).collect()),
            Value::String(text) => {
                let whole = text.strip_prefix("${").and_then(|rest| self.0.get(rest.strip_suffix('}')?));
                match whole.and_then(|choice| choice.checked_sub(TEXTS.len() + 1)) {
                    Some(0) => Value::Int(1),
                    Some(_) => Value::Bool(false),
                    None => self.fill_text(text).into(),
                }
            }
            other => other.clone(),
        }
    }

    fn fill_text(&self, text: &str) -> String {
        let mut text = text.to_owned();
        for (name, choice) in &self.0 {
            let own = name.to_lowercase().replace(|it: char| !it.is_ascii_alphanumeric(), "");
            let value = choice.checked_sub(1).and_then(|at| TEXTS.get(at).copied()).unwrap_or(&own);
            text = text.replace(&format!("${{{name}}}"), value);
        }
        text
    }
}
