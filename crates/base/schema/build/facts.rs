//! Reads `generated/types.txt`, for the build scripts of the schemas and of the typed views.

use std::collections::BTreeMap;

/// A name followed by tab-separated `key=value` facts.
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
}

pub struct Type {
    pub line: Line,
    /// Sorted by name, each with its position in the Go struct.
    pub fields: Vec<(usize, Line)>,
}

pub fn types() -> Vec<Type> {
    let mut types: Vec<Type> = Vec::new();
    for text in include_str!("../generated/types.txt").lines().filter(|text| !text.starts_with('#')) {
        match types.last_mut() {
            Some(owner) if text.starts_with(' ') => owner.fields.push((owner.fields.len(), Line::parse(text))),
            _ => types.push(Type { line: Line::parse(text), fields: Vec::new() }),
        }
    }
    types.iter_mut().for_each(|it| it.fields.sort_by_key(|(_, field)| field.name));
    types
}

/// `io.k8s.api.core.v1.Pod` lives in module `core_v1` as `Pod`.
pub fn module_and_name(definition: &str) -> (String, &str) {
    let mut parts = definition.rsplit('.');
    let [name, version, group] = [(); 3].map(|()| parts.next().unwrap_or_default());
    (format!("{group}_{version}"), name)
}

/// The name of the static that holds a definition's schema.
pub fn static_name(definition: &str) -> String {
    let (module, name) = module_and_name(definition);
    format!("{module}_{name}").to_uppercase()
}
