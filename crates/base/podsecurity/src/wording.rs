//! The phrases that the controls' messages share.

use std::collections::BTreeSet;

use wherry_object::{Value, gofmt};

use crate::{Holder, Offence};

/// Upstream escapes nothing here.
pub(crate) fn quoted<T: AsRef<str>>(items: impl IntoIterator<Item = T>) -> String {
    gofmt::join(items.into_iter().map(|item| format!("\"{}\"", item.as_ref())), ", ")
}

pub(crate) fn noun(singular: &str, count: usize) -> String {
    format!("{singular}{}", if count == 1 { "" } else { "s" })
}

/// The offending values, sorted, each once.
pub(crate) fn values<'a, 'b: 'a>(offences: impl IntoIterator<Item = &'a Offence<'b>>) -> BTreeSet<String> {
    let each = offences.into_iter().flat_map(|it| it.value.as_list().unwrap_or(std::slice::from_ref(&it.value)));
    each.map(|value: &Value| value.as_str().map_or_else(|| value.to_string(), String::from)).collect()
}

/// The offending containers or volumes.
pub(crate) struct Culprits<'a> {
    kind: &'static str,
    pub names: Vec<&'a str>,
}

impl<'a> Culprits<'a> {
    pub fn of<'o>(offences: impl IntoIterator<Item = &'o Offence<'a>>) -> Culprits<'a>
    where
        'a: 'o,
    {
        let (mut kind, mut found) = ("container", Vec::new());
        for offence in offences {
            match offence.holder {
                Holder::Container { list, index, container } => found.push((list, index, container["name"].text())),
                Holder::Volume { index, name } => {
                    kind = "volume";
                    found.push(("volumes", index, name));
                }
                Holder::Pod | Holder::Annotation(_) => {}
            }
        }
        found.sort_by_key(|(list, index, _)| (*list != "initContainers", *list == "ephemeralContainers", *index));
        found.dedup();
        Culprits { kind, names: found.into_iter().map(|(_, _, name)| name).collect() }
    }

    /// `containers "a", "b"`
    pub fn phrase(&self) -> String {
        format!("{} {}", noun(self.kind, self.names.len()), quoted(&self.names))
    }

    /// `container "a" uses hostPorts`
    pub fn using(&self, thing: &str, count: usize) -> String {
        format!("{} {} {}", self.phrase(), if self.names.len() == 1 { "uses" } else { "use" }, noun(thing, count))
    }
}

/// `pod and container "a" and annotations`, with those of the three that offend.
pub(crate) fn setters(offences: &[Offence<'_>]) -> String {
    let containers = Culprits::of(offences);
    let annotations = offences.iter().filter(|offence| matches!(offence.holder, Holder::Annotation(_))).count();
    let parts = [
        offences.iter().any(|offence| offence.holder == Holder::Pod).then(|| "pod".to_owned()),
        (!containers.names.is_empty()).then(|| containers.phrase()),
        (annotations > 0).then(|| noun("annotation", annotations)),
    ];
    gofmt::join(parts.into_iter().flatten(), " and ")
}

/// `key="value"` for each offending annotation.
pub(crate) fn annotations(offences: &[Offence<'_>]) -> Vec<String> {
    let pair = |offence: &Offence<'_>| match offence.holder {
        Holder::Annotation(key) => Some(format!("{key}={}", gofmt::Quoted(offence.value.text()))),
        _ => None,
    };
    let mut pairs = Vec::from_iter(offences.iter().filter_map(pair));
    pairs.sort();
    pairs
}

pub(crate) fn added_capabilities<'a, 'b: 'a>(offences: impl Iterator<Item = &'a Offence<'b>> + Clone) -> String {
    let (containers, added) = (Culprits::of(offences.clone()).phrase(), quoted(values(offences)));
    format!("{containers} must not include {added} in securityContext.capabilities.add")
}

pub(crate) fn set_to(offences: &[Offence<'_>], field: &str) -> String {
    format!("{} must not set {field} to {}", setters(offences), quoted(values(offences)))
}
