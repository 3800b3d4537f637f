//! Reads the configuration files that flags name, in YAML or JSON, into types that derive `Deserialize`.
//!
//! Invariant: a bad file gives an error with its name and the field, and never quotes a mistyped value, which
//! may be a key.
//!
//! Give each struct `#[serde(default, deny_unknown_fields, rename_all = "camelCase")]`. A null counts as absent.

use std::fmt::Display;
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::de::{DeserializeOwned, Error as _};
use serde::{Deserialize, Deserializer};
use wherry_object::{FieldErrors, Value, json, time, yaml};

/// What a file holds. Its `kind` and `apiVersion` are checked here, so the type does not declare them.
pub trait Document: DeserializeOwned {
    const KIND: &'static str;
    const API_VERSIONS: &'static [&'static str];

    /// The rules that types cannot state.
    fn validate(&self, _errs: &mut FieldErrors) {}
}

/// What is wrong with a document. It starts with the field, where there is one.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Problem(pub String);

#[derive(Debug, thiserror::Error)]
#[error("{}: {problem}", .path.display())]
pub struct FileError {
    pub path: PathBuf,
    pub problem: Problem,
}

impl Problem {
    pub fn at(field: impl Display, cause: impl Display) -> Problem {
        Problem(format!("{field}: {cause}"))
    }
}

pub fn load<T: Document>(path: &Path) -> Result<T, FileError> {
    let contents = std::fs::read(path).map_err(|error| Problem(error.to_string()));
    contents.and_then(|contents| parse(&contents)).map_err(|problem| FileError { path: path.into(), problem })
}

pub fn parse<T: Document>(contents: &[u8]) -> Result<T, Problem> {
    from_value(&tree(contents)?)
}

/// The contents of a file, for a caller that wants to look before it picks a type.
pub fn tree(contents: &[u8]) -> Result<Value, Problem> {
    let parsed = yaml::parse(contents).map_err(|error| Problem(error.to_string()))?;
    match parsed.duplicates.first() {
        Some(duplicate) => Err(Problem(duplicate.to_string())),
        None => Ok(parsed.value),
    }
}

/// Reads a document that is embedded in another.
pub fn from_value<T: Document>(document: &Value) -> Result<T, Problem> {
    let (mut errs, mut body) = (FieldErrors::new(), document.clone());
    for (field, known) in [("kind", &[T::KIND][..]), ("apiVersion", T::API_VERSIONS)] {
        let given = body.remove(field).unwrap_or_else(|| Value::literal(""));
        if !known.contains(&given.text()) {
            errs.not_supported((field, given), known);
        }
    }
    if errs.is_empty() {
        let read: T = fields(&body)?;
        read.validate(&mut errs);
        if errs.is_empty() {
            return Ok(read);
        }
    }
    Err(Problem(errs.to_string()))
}

/// Reads a tree that has no `kind` to check.
pub fn fields<T: DeserializeOwned>(tree: &Value) -> Result<T, Problem> {
    let plain: serde_json::Value =
        serde_json::from_slice(&json::to_vec(&without_nulls(tree))).map_err(|error| Problem(error.to_string()))?;
    serde_path_to_error::deserialize(plain).map_err(|error| {
        let cause = error.inner().to_string();
        let mistyped = cause.strip_prefix("invalid ").and_then(|rest| rest.rsplit_once(", expected "));
        Problem::at(error.path(), mistyped.map_or(cause.clone(), |(_, expected)| format!("expected {expected}")))
    })
}

fn without_nulls(value: &Value) -> Value {
    match value {
        Value::List(items) => items.iter().map(without_nulls).collect(),
        Value::Map(map) => {
            let present = map.iter().filter(|(_, member)| !member.is_null());
            Value::Map(present.map(|(key, member)| (key.clone(), without_nulls(member))).collect())
        }
        other => other.clone(),
    }
}

/// A part of a document that is kept as a tree, such as an embedded one.
#[derive(Clone, Debug, Default)]
pub struct Tree(pub Value);

impl<'de> Deserialize<'de> for Tree {
    fn deserialize<D: Deserializer<'de>>(source: D) -> Result<Tree, D::Error> {
        let text = serde_json::Value::deserialize(source)?.to_string();
        json::parse(text.as_bytes()).map(Tree).map_err(D::Error::custom)
    }
}

/// A length of time in Go's form, such as `1m30s`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Period(pub Duration);

impl<'de> Deserialize<'de> for Period {
    fn deserialize<D: Deserializer<'de>>(source: D) -> Result<Period, D::Error> {
        let signed = time::parse_duration(&String::deserialize(source)?).map_err(D::Error::custom)?;
        signed.try_into().map(Period).map_err(|_| D::Error::custom("must not be negative"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[derive(Debug, Default, Deserialize)]
    #[serde(default, deny_unknown_fields, rename_all = "camelCase")]
    struct Harbour {
        tide_period: Period,
        berths: Vec<Vec<String>>,
    }

    impl Document for Harbour {
        const KIND: &'static str = "Harbour";
        const API_VERSIONS: &'static [&'static str] = &["v1"];

        fn validate(&self, errs: &mut FieldErrors) {
            if self.tide_period.0.is_zero() {
                errs.required("tidePeriod", "");
            }
        }
    }

    #[test]
    fn a_problem_names_its_field() {
        let read = |rest: &str| parse::<Harbour>(format!("kind: Harbour\napiVersion: v1\n{rest}").as_bytes());
        assert_eq!(read("tidePeriod: 1m\nberths:").unwrap().tide_period.0.as_secs(), 60);
        for (rest, expected) in [
            ("", "tidePeriod: Required value"),
            ("tidePeriod: -1s", "tidePeriod: must not be negative"),
            ("berths: [[a], secret]", "berths[1]: expected a sequence"),
            ("births: []", "births: unknown field"),
        ] {
            let problem = read(rest).unwrap_err().0;
            assert!(problem.starts_with(expected), "{problem}");
        }
        assert!(parse::<Harbour>(b"kind: Port\napiVersion: v1").unwrap_err().0.starts_with("kind: Unsupported value"));
        assert!(load::<Harbour>(Path::new("absent.yaml")).unwrap_err().to_string().starts_with("absent.yaml: "));
    }
}
