//! Nobody may grant what they do not hold.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::{self, Display};

use wherry_object::Str;
use wherry_object::gofmt::{self, Quoted};

use super::Rule;

/// A rule's lists multiply, so a small role can stand for more permissions than can be checked.
const MOST_PERMISSIONS: usize = 200_000;

/// Why some rules are not covered.
#[derive(Debug, PartialEq, Eq)]
pub enum Uncovered {
    /// A description of each missing permission, sorted.
    Permissions(BTreeSet<String>),
    TooMany,
}

impl Display for Uncovered {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Uncovered::Permissions(missing) => out.write_str(&gofmt::join(missing, "\n")),
            Uncovered::TooMany => write!(out, "more than {MOST_PERMISSIONS} permissions, which is too many to check"),
        }
    }
}

/// Whether `held` allows everything that `wanted` does.
pub fn covers(held: &[Rule], wanted: &[Rule]) -> Result<(), Uncovered> {
    if Rule::everything().iter().all(|rule| held.contains(rule)) {
        return Ok(());
    }
    if wanted.iter().map(permission_count).fold(0, usize::saturating_add) > MOST_PERMISSIONS {
        return Err(Uncovered::TooMany);
    }
    let mut missing = BTreeSet::new();
    let mut missing_verbs = BTreeMap::<Target<'_>, Vec<&str>>::new();
    for rule in wanted.iter().filter(|rule| !rule.verbs.is_empty()) {
        for target in targets(rule) {
            let lacking = unheld_verbs(rule, held.iter().filter(|own| target.is_in(own)));
            if !lacking.is_empty() {
                missing_verbs.entry(target).or_default().extend(lacking);
            }
        }
        for path in &rule.non_resource_urls {
            for verb in
                unheld_verbs(rule, held.iter().filter(|own| own.has_path(path) && own.resource_names.is_empty()))
            {
                missing.insert(format!("{{NonResourceURLs:[{}], Verbs:[{}]}}", Quoted(path), Quoted(verb)));
            }
        }
    }
    missing.extend(missing_verbs.iter().map(|(target, verbs)| target.describe(verbs)));
    if missing.is_empty() { Ok(()) } else { Err(Uncovered::Permissions(missing)) }
}

fn unheld_verbs<'a, 'b>(wanted: &'a Rule, relevant: impl Iterator<Item = &'b Rule>) -> Vec<&'a str> {
    let relevant: Vec<_> = relevant.collect();
    wanted.verbs.iter().map(Str::as_str).filter(|verb| !relevant.iter().any(|own| own.has_verb(verb))).collect()
}

fn permission_count(rule: &Rule) -> usize {
    let lengths = [rule.api_groups.len(), rule.resources.len(), rule.resource_names.len().max(1)];
    let targets = lengths.into_iter().fold(1, usize::saturating_mul);
    targets.saturating_add(rule.non_resource_urls.len()).saturating_mul(rule.verbs.len())
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Target<'a> {
    group: &'a str,
    resource: &'a str,
    /// Absent for all objects.
    name: Option<&'a str>,
}

fn targets(rule: &Rule) -> impl Iterator<Item = Target<'_>> {
    let names = || {
        let listed = rule.resource_names.iter().map(|name| Some(name.as_str()));
        listed.chain(rule.resource_names.is_empty().then_some(None))
    };
    rule.api_groups.iter().flat_map(move |group| {
        rule.resources.iter().flat_map(move |resource| names().map(move |name| Target { group, resource, name }))
    })
}

impl Target<'_> {
    fn is_in(&self, rule: &Rule) -> bool {
        let (resource, subresource) = self.resource.split_once('/').unwrap_or((self.resource, ""));
        rule.has_resource(self.group, resource, subresource)
            && self.name.map_or(rule.resource_names.is_empty(), |name| rule.has_name(name))
    }

    fn describe(&self, verbs: &[&str]) -> String {
        let (group, resource) = (Quoted(self.group), Quoted(self.resource));
        let names = self.name.map(|name| format!("ResourceNames:[{}], ", Quoted(name))).unwrap_or_default();
        let mut seen = BTreeSet::new();
        let verbs = gofmt::slice(verbs.iter().filter(|verb| seen.insert(**verb)).map(|verb| Quoted(verb)));
        format!("{{APIGroups:[{group}], Resources:[{resource}], {names}Verbs:{verbs}}}")
    }
}
