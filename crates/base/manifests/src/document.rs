//! An object, and the way from its fields to their lines.

use std::fmt::{self, Display};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::Result;
use wherry_object::Value;
use wherry_object::yaml::{self, YamlError};

use crate::field::steps;
use crate::lines::Lines;
use crate::secrets::is_secret_kind;
use crate::section::Section;

/// An object from a file. The items of a `List` are documents of their own.
#[derive(Clone)]
pub struct Document {
    pub value: Value,
    section: Arc<Section>,
    /// The way to it inside its section, such as `items[2].`.
    prefix: String,
    /// Whether a key stands twice anywhere in its section.
    has_repeats: bool,
}

/// Displays as `file:line`.
pub struct Place<'a> {
    pub path: &'a Path,
    pub line: usize,
    /// In characters, from 1.
    pub column: usize,
}

impl Display for Place<'_> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}:{}", self.path.display(), self.line)
    }
}

/// What is wrong with a file, and where.
#[derive(Debug, thiserror::Error)]
pub struct Fault {
    pub path: PathBuf,
    /// With 0 it is about the whole, and the problem names the path.
    pub line: usize,
    pub problem: String,
}

impl Display for Fault {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.line {
            0 => out.write_str(&self.problem),
            line => write!(out, "{}:{line}: {}", self.path.display(), self.problem),
        }
    }
}

impl Fault {
    fn at(path: &Path, line: usize, problem: impl Display) -> anyhow::Error {
        Fault { path: path.into(), line, problem: problem.to_string() }.into()
    }
}

impl Document {
    pub(crate) fn all_in(section: &Arc<Section>) -> Result<Vec<Document>> {
        let mut documents = Vec::new();
        for parsed in yaml::parse_all(section.text().as_bytes()).map_err(|error| syntax_error(section, error))? {
            let has_repeats = !parsed.duplicates.is_empty();
            let document =
                Document { value: parsed.value, section: section.clone(), prefix: String::new(), has_repeats };
            // Two objects that run together would read as the second alone.
            if document.repeated_fields().iter().any(|field| field == "metadata") {
                return Err(
                    document.error("metadata", "metadata stands twice; a `---` between two objects may be missing")
                );
            }
            document.flatten_into(&mut documents);
        }
        Ok(documents)
    }

    pub fn path(&self) -> &Path {
        self.section.path()
    }

    /// Where the object starts.
    pub fn place(&self) -> Place<'_> {
        if !self.prefix.is_empty() {
            return self.place_of("");
        }
        Place { path: self.path(), line: self.section.lines_before + 1 + self.section.preamble().count(), column: 1 }
    }

    /// Where a field such as `spec.rules[1].match` is, or else the nearest one above it.
    pub fn place_of(&self, field: &str) -> Place<'_> {
        let lines = self.lines_of(field);
        Place { path: self.path(), line: self.section.lines_before + lines.line(), column: lines.column() }
    }

    fn lines_of(&self, field: &str) -> &Lines {
        self.section.fields().find(&[steps(Value::null(), &self.prefix), steps(&self.value, field)].concat())
    }

    /// Whether its text, or that of the `List` that it is in, has this in it.
    pub fn mentions(&self, text: &str) -> bool {
        self.section.text().contains(text)
    }

    /// The fields that stand more than once, of which only the last counts.
    pub fn repeated_fields(&self) -> Vec<String> {
        if self.has_repeats { self.lines_of("").repeated() } else { Vec::new() }
    }

    /// A line of the file and up to `more` on each side, as far as they belong to this document and hold nothing of a
    /// Secret. Each has its number.
    pub fn lines_around(&self, line: usize, more: usize) -> impl Iterator<Item = (usize, &str)> {
        let own = self.lines_of("");
        let before = self.section.lines_before;
        // The comments between the items of a list may be about any of them.
        let is_bounded = !self.prefix.is_empty() || self.section.mentions_secret();
        let bounds = if is_bounded { before + own.line()..=before + own.last_line() } else { 0..=usize::MAX };
        let is_secret = is_secret_kind(self.value.kind());
        (line.saturating_sub(more)..=line + more)
            .filter(move |number| !is_secret && bounds.contains(number) && !self.section.is_secret(*number))
            .filter_map(|number| Some((number, self.section.line(number)?)))
    }

    /// The rest of the first comment above it that starts with `lead`.
    pub fn comment(&self, lead: &str) -> Option<&str> {
        self.section.preamble().find_map(|line| line.strip_prefix("# ")?.strip_prefix(lead))
    }

    /// A part of it, such as `results[0]`.
    pub fn part(&self, field: &str, value: Value) -> Document {
        Document { value, section: self.section.clone(), prefix: format!("{}{field}.", self.prefix), ..*self }
    }

    /// The items of the list at a dotted path.
    pub fn items(&self, field: &str) -> Vec<Document> {
        let list = field.split('.').fold(&self.value, |value, key| &value[key]);
        list.items()
            .iter()
            .enumerate()
            .map(|(index, item)| self.part(&format!("{field}[{index}]"), item.clone()))
            .collect()
    }

    pub fn error(&self, field: &str, problem: impl Display) -> anyhow::Error {
        Fault::at(self.path(), self.place_of(field).line, problem)
    }

    fn flatten_into(self, documents: &mut Vec<Document>) {
        match &self.value {
            Value::Null => {}
            list if list.kind().ends_with("List") && list.get("items").is_some() => {
                for mut item in self.items("items") {
                    // The API leaves the kind out of the items of a typed list.
                    if item.value.as_map().is_some() && item.value.kind().is_empty() && list.kind() != "List" {
                        item.value.set("kind", list.kind().strip_suffix("List"));
                        item.value.set("apiVersion", list.api_version());
                    }
                    item.flatten_into(documents);
                }
            }
            _ => documents.push(self),
        }
    }
}

fn syntax_error(section: &Section, error: YamlError) -> anyhow::Error {
    let line = section.lines_before + Lines::fault_in(section.text());
    let may_quote = !section.mentions_secret();
    let problem = match &error {
        // Its line counts from the start of the section.
        YamlError::AtLine { problem, .. } => problem,
        YamlError::UnknownAnchor(_) if !may_quote => {
            "unknown anchor referenced; a value that starts with * needs quotes"
        }
        YamlError::WrongTag { .. } if !may_quote => {
            "a value does not fit its tag; a value that starts with ! needs quotes"
        }
        YamlError::InvalidKey(_) if !may_quote => "invalid map key; a value that starts with { needs quotes",
        _ => return Fault::at(section.path(), line, error),
    };
    Fault::at(section.path(), line, format_args!("yaml: {problem}"))
}
