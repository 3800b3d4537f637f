//! Takes the content of Secrets out of what is shown to people, since reports and logs get passed around.

use std::collections::BTreeSet;

use aho_corasick::{AhoCorasick, AhoCorasickKind, MatchKind};
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use wherry_object::gofmt::Quoted;
use wherry_object::{Value, json};

pub const HIDDEN: &str = "(hidden)";
const CONTENT: [&str; 2] = ["data", "stringData"];
const IDENTITY: [&str; 4] = ["apiVersion", "kind", "name", "namespace"];
const LAST_APPLIED: &str = "kubectl.kubernetes.io/last-applied-configuration";
/// A shorter value is hidden only where it is a word of its own.
const SHORTEST_INSIDE_WORDS: usize = 4;
/// Messages fold and escape long values, so their longer words are looked for one by one.
const SHORTEST_WORD: usize = 6;
/// A longer text is looked for in pieces, which also finds it where a message cuts it short.
const PIECE_BYTES: usize = 32;
/// Past this, no message is shown at all.
const MOST_SOUGHT_BYTES: usize = 2 << 20;

/// The values of some Secrets, in each form that a message may give them.
#[derive(Default)]
pub enum Secrets {
    #[default]
    None,
    Sought(AhoCorasick),
    TooMany,
}

impl Secrets {
    /// Of these objects, and of the Secrets anywhere in them.
    pub fn of<'a>(objects: impl IntoIterator<Item = &'a Value>) -> Secrets {
        let mut values = BTreeSet::new();
        for object in objects {
            find_secrets(object, &mut values);
        }
        let mut pieces = BTreeSet::new();
        let mut bytes = 0;
        for form in values.iter().flat_map(|value| forms_of(value)) {
            for piece in pieces_of(&form).filter(|piece| !piece.trim().is_empty()) {
                if pieces.insert(piece.to_owned()) {
                    bytes += piece.len();
                }
                if bytes > MOST_SOUGHT_BYTES {
                    return Secrets::TooMany;
                }
            }
        }
        if pieces.is_empty() {
            return Secrets::None;
        }
        let mut builder = AhoCorasick::builder();
        builder.match_kind(MatchKind::Standard).kind(Some(AhoCorasickKind::NoncontiguousNFA)).dense_depth(1);
        builder.build(pieces).map_or(Secrets::TooMany, Secrets::Sought)
    }

    pub fn is_empty(&self) -> bool {
        matches!(self, Secrets::None)
    }

    pub fn hide(&self, text: &str) -> String {
        let sought = match self {
            Secrets::Sought(sought) => sought,
            Secrets::TooMany if !text.is_empty() => return HIDDEN.into(),
            _ => return text.into(),
        };
        let mut is_secret = vec![false; text.len()];
        for found in sought.find_overlapping_iter(text) {
            let is_in_word = text[..found.start()].ends_with(char::is_alphanumeric)
                || text[found.end()..].starts_with(char::is_alphanumeric);
            if found.len() >= SHORTEST_INSIDE_WORDS || !is_in_word {
                is_secret[found.range()].fill(true);
            }
        }
        let mut shown = String::new();
        let mut start = 0;
        for run in is_secret.chunk_by(|a, b| a == b) {
            shown += if run[0] { HIDDEN } else { &text[start..start + run.len()] };
            start += run.len();
        }
        shown
    }

    /// With each Secret's keys but not its values, wherever in `value` those have got to.
    pub fn mask(&self, value: &Value) -> Value {
        match value {
            _ if self.is_empty() => value.clone(),
            Value::String(text) => self.hide(text).into(),
            Value::List(items) => items.iter().map(|item| self.mask(item)).collect(),
            Value::Map(members) => {
                let is_secret = is_secret(value);
                let masked = members.iter().map(|(key, member)| match key.as_str() {
                    name if is_secret && CONTENT.contains(&name) || name == LAST_APPLIED => {
                        (key.clone(), blank(member))
                    }
                    name if IDENTITY.contains(&name) && member.as_str().is_some() => (key.clone(), member.clone()),
                    _ => (key.clone(), self.mask(member)),
                });
                Value::Map(masked.collect())
            }
            _ => value.clone(),
        }
    }
}

fn blank(content: &Value) -> Value {
    match content {
        Value::Map(members) => Value::Map(members.keys().map(|key| (key.clone(), HIDDEN)).collect()),
        _ => HIDDEN.into(),
    }
}

/// Also as it is commonly misspelt.
pub(crate) fn is_secret_kind(kind: &str) -> bool {
    ["Secret", "Secrets", "SecretList"].iter().any(|known| kind.trim().eq_ignore_ascii_case(known))
}

fn is_secret(value: &Value) -> bool {
    is_secret_kind(value.kind()) || value.get("stringData").is_some()
}

fn find_secrets(value: &Value, values: &mut BTreeSet<String>) {
    if is_secret(value) {
        add_secret(value, values);
    }
    for below in value.items().iter().chain(value.entries().values()) {
        find_secrets(below, values);
    }
}

fn add_secret(secret: &Value, values: &mut BTreeSet<String>) {
    // A policy's `generate` has the whole object under `data`.
    let is_generated = secret.get("name").is_some() && secret.metadata().is_null();
    let secret = if is_generated { &secret["data"] } else { secret };
    let last_applied = secret.metadata()["annotations"][LAST_APPLIED].text();
    let earlier = json::parse(last_applied.as_bytes()).unwrap_or_else(|_| {
        values.insert(last_applied.into());
        Value::Null
    });
    let mut own = BTreeSet::new();
    for field in CONTENT {
        add_content(&secret[field], &mut own);
        add_content(&earlier[field], &mut own);
    }
    values.extend(own.into_iter().filter(|value| !is_generated || !value.starts_with("{{")));
}

fn add_content(content: &Value, values: &mut BTreeSet<String>) {
    match content {
        Value::Null => {}
        Value::String(text) => _ = values.insert(text.to_string()),
        Value::List(items) => {
            for item in items.iter() {
                add_content(item, values);
            }
        }
        Value::Map(members) => {
            for (key, member) in members {
                // `{password:word}` without a space is a key alone.
                if member.is_null() {
                    values.insert(key.to_string());
                }
                add_content(member, values);
            }
        }
        scalar => _ = values.insert(scalar.to_string()),
    }
}

/// As written, encoded and decoded, and each of those as JSON and Go quote it.
fn forms_of(value: &str) -> BTreeSet<String> {
    let decoded = BASE64_STANDARD.decode(value.replace(['\r', '\n'], "")).ok();
    let decoded = decoded.and_then(|bytes| String::from_utf8(bytes).ok());
    let inside = |quoted: String| quoted[1..quoted.len() - 1].to_owned();
    let mut forms = BTreeSet::from([BASE64_STANDARD.encode(value)]);
    for plain in [value].into_iter().chain(decoded.as_deref()) {
        let in_json = inside(Value::from(plain).to_string());
        let words = plain.split(|letter: char| !letter.is_alphanumeric() && !"-_+/.".contains(letter));
        forms.extend(words.filter(|word| word.len() >= SHORTEST_WORD).map(String::from));
        forms.extend([plain.trim().into(), inside(Quoted(plain).to_string()), inside(Quoted(&in_json).to_string())]);
        forms.insert(in_json);
    }
    forms
}

/// The last piece overlaps the one before it, so that none is short enough to occur by chance.
fn pieces_of(form: &str) -> impl Iterator<Item = &str> {
    let last_start = form.len().saturating_sub(PIECE_BYTES);
    let starts = (0..last_start).step_by(PIECE_BYTES).chain([last_start]);
    starts.map(|start| {
        &form[form.floor_char_boundary(start)..form.ceil_char_boundary(form.len().min(start + PIECE_BYTES))]
    })
}

#[cfg(test)]
mod tests {
    use wherry_object::value;

    use super::*;

    #[test]
    fn a_value_is_hidden_in_each_form() {
        let long = "0123456789abcdefghijklmnopqrstuvwxyzäöüABCDEFGHIJKLMNOPQRSTUVWXYZ";
        let secret = value!({
            "kind": "Secret",
            "metadata": {"annotations": {(LAST_APPLIED): r#"{"data":{"old":"Zm9ybWVy"}}"#}},
            "data": {"token": "c2VzYW1l"},
            "stringData": {"pin": 42, "quoted": "a\"b<c", "long": long, "lines": "x\nsecond-line\n"},
        });
        let secrets = Secrets::of([&value!({"kind": "Template", "objects": [secret]})]);
        for (said, shown) in [
            ("c2VzYW1l is sesame", "(hidden) is (hidden)"),
            ("it was former", "it was (hidden)"),
            ("42 on line 142", "(hidden) on line 142"),
            (r#""a\"b\u003cc" and YSJiPGM="#, r#""(hidden)" and (hidden)"#),
            (&format!("<{long}>"), "<(hidden)>"),
            ("folded:\n  second-line", "folded:\n  (hidden)"),
            ("the key token", "the key token"),
        ] {
            assert_eq!(secrets.hide(said), shown);
        }
    }

    #[test]
    fn a_masked_secret_keeps_its_name_and_its_keys() {
        let secret = |copy: &str, user: &str| value!({"kind": "Secret", "metadata": {"name": "postgres", "labels": {"copy": copy}}, "stringData": {"user": user}});
        let written = secret("postgres", "postgres");
        assert_eq!(Secrets::of([&written]).mask(&written), secret(HIDDEN, HIDDEN));
        assert!(Secrets::of([&value!({"kind": "ConfigMap", "data": {"a": "plain"}})]).is_empty());
    }
}
