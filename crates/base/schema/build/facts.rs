//! Reads `generated/types.txt`, for the build scripts of the schemas and of the typed views.

use std::collections::BTreeMap;

/// A name followed by tab-separated `key=value` facts.
#[derive(Default)]
pub struct Line {
    pub name: &'static str,
    facts: BTreeMap<&'static str, &'static str>,
}

impl Line {
    fn parse(text: &'static str) -> Line {
        let mut words = text.trim_start().split('\t');
        let name = words.next().unwrap_or_default();
        Line { name, facts: words.filter_map(|word| word.split_once('=')).collect() }
    }

    pub fn fact(&self, key: &str) -> &'static str {
        self.facts.get(key).copied().unwrap_or_default()
    }

    fn minors(&self) -> impl Iterator<Item = u32> {
        self.fact("releases").split(',').filter_map(|minor| minor.parse().ok())
    }

    fn is_in(&self, minor: u32) -> bool {
        self.fact("releases").is_empty() || self.minors().any(|own| own == minor)
    }
}

pub struct Type {
    pub line: Line,
    /// Sorted by name, each with its position in the Go struct.
    pub fields: Vec<(usize, Line)>,
}

/// The types of one release, sorted by name. Without one, those of all, each field as its newest release has it.
pub fn types(minor: Option<u32>) -> Vec<Type> {
    let mut blocks: Vec<(Line, Vec<Line>)> = Vec::new();
    for text in include_str!("../generated/types.txt").lines().filter(|text| !text.starts_with('#')) {
        match blocks.last_mut() {
            Some((_, fields)) if text.starts_with(' ') => fields.push(Line::parse(text)),
            _ => blocks.push((Line::parse(text), Vec::new())),
        }
    }
    let is_wanted = |line: &Line| minor.is_none_or(|minor| line.is_in(minor));
    let newest = |line: &Line| line.minors().max().unwrap_or(u32::MAX);
    blocks.retain(|(line, _)| is_wanted(line));
    blocks.sort_by_key(|(line, _)| (line.name, std::cmp::Reverse(newest(line))));
    let mut types: Vec<Type> = Vec::new();
    for (line, fields) in blocks {
        let mut owner = types.pop_if(|last| last.line.name == line.name).unwrap_or(Type { line, fields: Vec::new() });
        let mut fields = Vec::from_iter((owner.fields.len()..).zip(fields.into_iter().filter(is_wanted)));
        fields.sort_by_key(|(_, field)| std::cmp::Reverse(newest(field)));
        owner.fields.extend(fields);
        owner.fields.sort_by_key(|(_, field)| field.name);
        owner.fields.dedup_by_key(|(_, field)| field.name);
        types.push(owner);
    }
    types
}

/// `io.k8s.api.core.v1.Pod` lives in module `core_v1` as `Pod`.
pub fn module_and_name(definition: &str) -> (String, &str) {
    let mut parts = definition.rsplit('.');
    let [name, version, group] = [(); 3].map(|()| parts.next().unwrap_or_default());
    (format!("{group}_{version}"), name)
}

/// The name of the static that holds a definition's schema for all releases.
pub fn static_name(definition: &str) -> String {
    let (module, name) = module_and_name(definition);
    format!("{module}_{name}").to_uppercase()
}
