//! The line of each field of a YAML document.

use std::collections::HashSet;

use granit_parser::{Event, Parser};

#[derive(Default)]
pub struct Lines {
    line: usize,
    /// By key, or by index in a list.
    members: Vec<(String, Lines)>,
}

struct Open {
    node: Lines,
    is_list: bool,
    /// The key whose value comes next, and its line.
    key: Option<(String, usize)>,
}

impl Lines {
    /// For text that has been parsed already, and so nests no deeper than an object may.
    pub fn read(text: &str) -> Lines {
        let mut open: Vec<Open> = Vec::new();
        for (event, span) in Parser::new_from_str(text).map_while(Result::ok) {
            let leaf = Lines { line: span.start.line(), members: Vec::new() };
            let (node, text) = match event {
                Event::MappingStart { .. } | Event::SequenceStart { .. } => {
                    open.push(Open { node: leaf, is_list: matches!(event, Event::SequenceStart { .. }), key: None });
                    continue;
                }
                Event::MappingEnd { .. } | Event::SequenceEnd { .. } => {
                    (open.pop().map_or(leaf, |it| it.node), String::new())
                }
                Event::Scalar { value, .. } => (leaf, value.into_owned()),
                Event::Alias { .. } => (leaf, String::new()),
                _ => continue,
            };
            let Some(parent) = open.last_mut() else { return node };
            match parent.key.take() {
                _ if parent.is_list => parent.node.members.push((String::new(), node)),
                Some((key, line)) => parent.node.members.push((key, Lines { line, ..node })),
                None => parent.key = Some((text, node.line)),
            }
        }
        Lines::default()
    }

    /// The line of a syntax error, or else the first.
    pub fn fault_in(text: &str) -> usize {
        let line = Parser::new_from_str(text).find_map(Result::err).map_or(1, |error| error.marker().line());
        line.min(text.lines().count()).max(1)
    }

    pub fn line(&self) -> usize {
        self.line.max(1)
    }

    /// Of `spec.rules[1].match`, or of as much of it as there is. Of a key that stands twice, the last counts.
    pub fn find(&self, field: &str) -> &Lines {
        let mut node = self;
        for step in field.split(['.', '[']).filter(|step| !step.is_empty()) {
            let member = match step.strip_suffix(']').and_then(|index| index.parse::<usize>().ok()) {
                Some(index) => node.members.get(index),
                None => node.members.iter().rfind(|(key, _)| key == step),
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
