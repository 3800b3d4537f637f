//! The line of each field of a YAML document.

use std::collections::HashSet;
use std::ops::RangeInclusive;

use granit_parser::{Event, Parser};

use crate::field::Step;
use crate::secrets::is_secret_kind;

#[derive(Default)]
pub struct Lines {
    line: usize,
    /// In characters, from 0.
    column: usize,
    /// The line of its last scalar.
    last_line: usize,
    /// By key, or by index in a list.
    members: Vec<(String, Lines)>,
}

/// Where the Secrets are in a text, as far as its syntax shows.
#[derive(Default)]
pub struct SecretLines {
    /// Sorted, and apart from one another.
    ranges: Vec<RangeInclusive<usize>>,
    has_aliases: bool,
    names_any: bool,
}

impl SecretLines {
    pub fn contains(&self, line: usize) -> bool {
        let next = self.ranges.partition_point(|range| *range.end() < line);
        // An alias may take the content from any other line.
        self.has_aliases && (self.names_any || !self.ranges.is_empty())
            || self.ranges.get(next).is_some_and(|range| range.contains(&line))
    }

    /// A node ends after all that it holds, so `range` can overlap only the last ones.
    fn add(&mut self, mut range: RangeInclusive<usize>) {
        while let Some(inner) = self.ranges.pop_if(|inner| inner.end() >= range.start()) {
            range = *range.start().min(inner.start())..=*range.end().max(inner.end());
        }
        self.ranges.push(range);
    }
}

struct Open {
    node: Lines,
    is_list: bool,
    /// The key whose value comes next, with its line and column.
    key: Option<(String, usize, usize)>,
    names_secret: bool,
}

impl Open {
    /// A reference to a Secret has its kind too, but nothing to hide.
    fn is_secret(&self) -> bool {
        let has = |keys: &[&str]| self.node.members.iter().any(|(key, _)| keys.contains(&key.as_str()));
        has(&["stringData"]) || self.names_secret && has(&["data", "items", "metadata", "<<"])
    }
}

/// Such as a last-applied annotation, or a manifest in a ConfigMap.
fn embeds_secret(text: &str) -> bool {
    text.contains("stringData") || ["kind", "Secret", "data"].iter().all(|word| text.contains(word))
}

impl Lines {
    /// For text that has been parsed already, and so nests no deeper than an object may.
    pub fn read(text: &str) -> (Lines, SecretLines) {
        let mut open: Vec<Open> = Vec::new();
        let mut secrets = SecretLines::default();
        let mut first_document = None;
        for (event, span) in Parser::new_from_str(text).map_while(Result::ok) {
            let line = span.start.line();
            // A block scalar ends where the next token starts.
            let rest_of_line = text.get(..span.end.byte_offset().unwrap_or(0)).unwrap_or_default();
            let ends_before_line = rest_of_line.trim_end_matches(' ').ends_with('\n');
            let last_line = line.max(span.end.line().saturating_sub(usize::from(ends_before_line)));
            let leaf = Lines { line, column: span.start.col(), last_line, members: Vec::new() };
            let (node, text) = match event {
                Event::MappingStart { .. } | Event::SequenceStart { .. } => {
                    let is_list = matches!(event, Event::SequenceStart { .. });
                    open.push(Open {
                        node: Lines { last_line: line, ..leaf },
                        is_list,
                        key: None,
                        names_secret: false,
                    });
                    continue;
                }
                Event::MappingEnd { .. } | Event::SequenceEnd { .. } => {
                    let Some(closed) = open.pop() else { break };
                    if closed.is_secret() {
                        secrets.add(closed.node.line..=closed.node.last_line);
                    }
                    (closed.node, String::new())
                }
                Event::Scalar { value, .. } => {
                    secrets.names_any |= value == "Secret";
                    if embeds_secret(&value) {
                        secrets.add(line..=last_line);
                    }
                    (leaf, value.into_owned())
                }
                Event::Alias { .. } => {
                    secrets.has_aliases = true;
                    (leaf, String::new())
                }
                _ => continue,
            };
            let Some(parent) = open.last_mut() else {
                first_document.get_or_insert(node);
                continue;
            };
            parent.node.last_line = parent.node.last_line.max(node.last_line);
            match parent.key.take() {
                _ if parent.is_list => parent.node.members.push((String::new(), node)),
                Some((key, line, column)) => {
                    parent.names_secret |= key == "kind" && is_secret_kind(&text);
                    parent.node.members.push((key, Lines { line, column, ..node }));
                }
                None => parent.key = Some((text, node.line, node.column)),
            }
        }
        (first_document.unwrap_or_default(), secrets)
    }

    /// The line of a syntax error, or else the first.
    pub fn fault_in(text: &str) -> usize {
        let line = Parser::new_from_str(text).find_map(Result::err).map_or(1, |error| error.marker().line());
        line.min(text.lines().count()).max(1)
    }

    pub fn line(&self) -> usize {
        self.line.max(1)
    }

    pub fn column(&self) -> usize {
        self.column + 1
    }

    pub fn last_line(&self) -> usize {
        self.last_line
    }

    /// Of a field, or of as much of it as there is. Of a key that stands twice, the last counts.
    pub fn find(&self, steps: &[Step<'_>]) -> &Lines {
        let mut node = self;
        for step in steps {
            let member = match *step {
                Step::Index(index) => node.members.get(index),
                Step::Key(wanted) => node.members.iter().rfind(|(key, _)| key == wanted),
            };
            let Some((_, member)) = member else { break };
            node = member;
        }
        node
    }

    /// The paths of the keys that stand twice in one map.
    pub fn repeated(&self) -> Vec<String> {
        let (mut seen, mut paths) = (HashSet::new(), Vec::new());
        for (index, (key, member)) in self.members.iter().enumerate() {
            if !matches!(key.as_str(), "" | "<<") && !seen.insert(key) {
                paths.push(key.clone());
            }
            for below in member.repeated() {
                let step = if key.is_empty() { format!("[{index}]") } else { key.clone() };
                paths.push(format!("{step}{}{below}", if below.starts_with('[') { "" } else { "." }));
            }
        }
        paths
    }
}
