//! Reads YAML and JSON files into objects that know their file and line.

mod lines;
mod threads;

use std::fmt::{self, Display};
use std::io::Read;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use anyhow::{Context, Result, anyhow, bail};
use lines::Lines;
pub use threads::{STACK_BYTES, in_parallel, join};
use wherry_object::{Value, yaml};

struct File {
    path: PathBuf,
    text: String,
}

/// The text from one `---` to the next.
struct Section {
    file: Arc<File>,
    bytes: Range<usize>,
    lines_before: usize,
    lines: OnceLock<Lines>,
}

/// An object from a file. The items of a `List` are documents of their own.
#[derive(Clone)]
pub struct Document {
    pub value: Value,
    section: Arc<Section>,
    /// The way to it inside its section, such as `items[2].`.
    prefix: String,
}

/// Displays as `file:line`.
pub struct Place<'a> {
    pub path: &'a Path,
    pub line: usize,
}

impl Display for Place<'_> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}:{}", self.path.display(), self.line)
    }
}

impl Document {
    pub fn path(&self) -> &Path {
        &self.section.file.path
    }

    /// Where the object starts.
    pub fn place(&self) -> Place<'_> {
        if !self.prefix.is_empty() {
            return self.place_of("");
        }
        let is_filler =
            |line: &&str| line.trim().is_empty() || line.trim_start().starts_with('#') || line.trim_end() == "---";
        Place {
            path: self.path(),
            line: self.section.lines_before + 1 + self.section.text().lines().take_while(is_filler).count(),
        }
    }

    /// Where a field such as `spec.rules[1].match` is, or else the nearest one above it.
    pub fn place_of(&self, field: &str) -> Place<'_> {
        let lines = self.section.lines.get_or_init(|| Lines::read(self.section.text()));
        Place { path: self.path(), line: self.section.lines_before + lines.find(&format!("{}{field}", self.prefix)) }
    }

    /// A line of the file and up to `more` on each side, as far as they belong to this document. Each has its number.
    pub fn lines_around(&self, line: usize, more: usize) -> impl Iterator<Item = (usize, &str)> {
        (self.section.lines_before + 1..)
            .zip(self.section.text().lines())
            .filter(move |(number, _)| number.abs_diff(line) <= more)
    }

    /// The rest of the first comment line that starts with `lead`.
    pub fn comment(&self, lead: &str) -> Option<&str> {
        self.section.text().lines().find_map(|line| line.strip_prefix("# ")?.strip_prefix(lead))
    }

    /// A part of it, such as `results[0]`.
    pub fn part(&self, field: &str, value: Value) -> Document {
        Document { value, section: self.section.clone(), prefix: format!("{}{field}.", self.prefix) }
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
        anyhow!("{}: {problem}", self.place_of(field))
    }

    fn flatten_into(self, documents: &mut Vec<Document>) {
        match &self.value {
            Value::Null => {}
            list if list.kind().ends_with("List") && list.get("items").is_some() => {
                for mut item in self.items("items") {
                    // The API leaves the kind out of the items of a typed list.
                    if item.value.as_map().is_some() && item.value.kind().is_empty() && list.kind() != "List" {
                        item.value.set("kind", list.kind().trim_end_matches("List"));
                        item.value.set("apiVersion", list.api_version());
                    }
                    item.flatten_into(documents);
                }
            }
            _ => documents.push(self),
        }
    }
}

impl Section {
    fn text(&self) -> &str {
        &self.file.text[self.bytes.clone()]
    }

    fn parse(self: &Arc<Section>) -> Result<Vec<Document>> {
        let parsed = yaml::parse_all(self.text().as_bytes()).map_err(|error| {
            let place = Place { path: &self.file.path, line: self.lines_before + Lines::fault_in(self.text()) };
            let cause = error.to_string();
            let without_line = cause.strip_prefix("yaml: line ").and_then(|rest| rest.split_once(": "));
            anyhow!("{place}: {}", without_line.map_or(cause.clone(), |(_, cause)| format!("yaml: {cause}")))
        })?;
        let mut documents = Vec::new();
        for parsed in parsed {
            Document { value: parsed.value, section: self.clone(), prefix: String::new() }.flatten_into(&mut documents);
        }
        Ok(documents)
    }
}

/// The documents of one file, or of standard input for `-`. Empty ones are left out.
pub fn read_file(path: &Path) -> Result<Vec<Document>> {
    let mut bytes = Vec::new();
    let read = match path.to_str() {
        Some("-") => std::io::stdin().read_to_end(&mut bytes).map(drop),
        Some(url) if url.contains("://") => {
            bail!("{url}: URLs and git repositories are not read; fetch it and give its path")
        }
        _ => std::fs::read(path).map(|contents| bytes = contents),
    };
    read.with_context(|| format!("cannot read {}", path.display()))?;
    let text = decode(bytes)
        .with_context(|| format!("{} is neither UTF-8 nor UTF-16 with a byte-order mark", path.display()))?;
    let file = Arc::new(File { path: path.into(), text: text.trim_start_matches('\u{feff}').into() });
    let parsed = in_parallel(&sections(&file), |share| share.iter().map(Section::parse).collect())?;
    Ok(parsed.into_iter().flatten().collect())
}

fn decode(bytes: Vec<u8>) -> Option<String> {
    let unit = match bytes[..] {
        [0xff, 0xfe, ..] => u16::from_le_bytes,
        [0xfe, 0xff, ..] => u16::from_be_bytes,
        _ => return String::from_utf8(bytes).ok(),
    };
    String::from_utf16(&Vec::from_iter(bytes.as_chunks().0.iter().copied().map(unit))).ok()
}

fn sections(file: &Arc<File>) -> Vec<Arc<Section>> {
    let (mut starts, mut offset, mut follows_directive) = (vec![(0, 0)], 0, false);
    for (index, line) in file.text.split_inclusive('\n').enumerate() {
        let is_marker =
            line.strip_prefix("---").is_some_and(|rest| rest.is_empty() || rest.starts_with(char::is_whitespace));
        if offset > 0 && !follows_directive && (is_marker || line.starts_with("%YAML")) {
            starts.push((offset, index));
        }
        (offset, follows_directive) = (offset + line.len(), line.starts_with('%'));
    }
    let ends = starts.iter().skip(1).map(|(start, _)| *start).chain([file.text.len()]);
    let section = |(&(start, lines_before), end)| Section {
        file: file.clone(),
        bytes: start..end,
        lines_before,
        lines: OnceLock::new(),
    };
    starts.iter().zip(ends).map(section).map(Arc::new).collect()
}

/// The documents of files, and of the YAML and JSON files below folders. Each is an object with a kind.
pub fn read_objects(paths: impl IntoIterator<Item = impl AsRef<Path>>) -> Result<Vec<Document>> {
    let is_manifest = |path: &Path| path.extension().is_some_and(|it| it == "yaml" || it == "yml" || it == "json");
    let mut documents = Vec::new();
    for path in paths {
        let path = path.as_ref();
        let files = if path.is_dir() { find_files(path, false, &is_manifest)? } else { vec![path.into()] };
        for file in files {
            documents.extend(read_file(&file)?);
        }
    }
    match documents.iter().find(|it| it.value.kind().is_empty() || it.value.api_version().is_empty()) {
        Some(faulty) => Err(faulty.error("", "this is no Kubernetes object: it needs an apiVersion and a kind")),
        None => Ok(documents),
    }
}

/// Sorted. Links to folders are not followed.
pub fn find_files(folder: &Path, enters_hidden: bool, is_wanted: &dyn Fn(&Path) -> bool) -> Result<Vec<PathBuf>> {
    let entries = std::fs::read_dir(folder).and_then(Iterator::collect::<std::io::Result<Vec<_>>>);
    let mut entries = entries.with_context(|| format!("cannot read {}", folder.display()))?;
    entries.sort_by_key(|entry| entry.file_name());
    let mut found = Vec::new();
    for entry in entries.iter().filter(|entry| enters_hidden || !entry.file_name().as_encoded_bytes().starts_with(b"."))
    {
        let path = entry.path();
        if entry.file_type()?.is_dir() {
            found.extend(find_files(&path, enters_hidden, is_wanted)?);
        } else if is_wanted(&path) {
            found.push(path);
        }
    }
    Ok(found)
}

/// The one document of a file.
pub fn read_single(path: &Path) -> Result<Document> {
    match read_file(path)?.as_slice() {
        [document] => Ok(document.clone()),
        [] => bail!("{} is empty", path.display()),
        [_, second, ..] => Err(second.error("", "the file must hold one document, and this is a second")),
    }
}
