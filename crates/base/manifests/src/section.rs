//! A file's text, cut where its documents begin, so that they can be parsed side by side.

use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use crate::lines::{Lines, SecretLines};

struct File {
    path: PathBuf,
    text: String,
}

/// The text from one `---` to the next, or one of several JSON objects in a row, as jq prints them.
pub struct Section {
    file: Arc<File>,
    bytes: Range<usize>,
    pub lines_before: usize,
    fields: OnceLock<(Lines, SecretLines)>,
    /// A `List` can be one section of many thousand objects, each with its excerpt.
    line_starts: OnceLock<Vec<usize>>,
}

impl Section {
    pub fn split(path: &Path, text: &str) -> Vec<Arc<Section>> {
        let (mut starts, mut offset, mut previous) = (vec![(0, 0)], 0, "");
        for (index, line) in text.split_inclusive('\n').enumerate() {
            let is_marker =
                line.strip_prefix("---").is_some_and(|rest| rest.is_empty() || rest.starts_with(char::is_whitespace));
            let is_next_json = text.starts_with('{') && line.starts_with('{') && previous.trim_end().ends_with('}');
            if offset > 0 && !previous.starts_with('%') && (is_marker || is_next_json || line.starts_with("%YAML")) {
                starts.push((offset, index));
            }
            (offset, previous) = (offset + line.len(), line);
        }
        let file = Arc::new(File { path: path.into(), text: text.into() });
        let ends = starts.iter().skip(1).map(|(start, _)| *start).chain([text.len()]);
        let section = |(&(start, lines_before), end)| Section {
            file: file.clone(),
            bytes: start..end,
            lines_before,
            fields: OnceLock::new(),
            line_starts: OnceLock::new(),
        };
        starts.iter().zip(ends).map(section).map(Arc::new).collect()
    }

    pub fn path(&self) -> &Path {
        &self.file.path
    }

    pub fn text(&self) -> &str {
        &self.file.text[self.bytes.clone()]
    }

    pub fn fields(&self) -> &Lines {
        &self.parsed().0
    }

    pub fn mentions_secret(&self) -> bool {
        let text = self.text();
        text.contains("stringData") || text.as_bytes().windows(6).any(|word| word.eq_ignore_ascii_case(b"secret"))
    }

    /// By its number in the file.
    pub fn is_secret(&self, number: usize) -> bool {
        self.parsed().1.contains(number.saturating_sub(self.lines_before))
    }

    fn parsed(&self) -> &(Lines, SecretLines) {
        self.fields.get_or_init(|| Lines::read(self.text()))
    }

    /// The marker, comments and blank lines above the content.
    pub fn preamble(&self) -> impl Iterator<Item = &str> {
        let is_filler =
            |line: &&str| line.trim().is_empty() || line.trim_start().starts_with('#') || line.trim_end() == "---";
        self.text().lines().take_while(is_filler)
    }

    /// By its number in the file.
    pub fn line(&self, number: usize) -> Option<&str> {
        let text = self.text();
        let starts = self.line_starts.get_or_init(|| {
            // YAML also ends a line at a carriage return alone.
            let ends = text.match_indices(['\r', '\n']).filter(|(at, _)| !text[*at..].starts_with("\r\n"));
            [0].into_iter().chain(ends.map(|(at, _)| at + 1)).collect()
        });
        let rest = &text[*starts.get(number.checked_sub(self.lines_before + 1)?)?..];
        rest.split(['\r', '\n']).next().filter(|_| !rest.is_empty())
    }
}
