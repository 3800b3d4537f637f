//! Which requests a webhook, a policy or a binding is about.

use std::cell::LazyCell;

use wherry_object::selector::LabelSelector;
use wherry_object::{Status, Str, Value};
use wherry_registry::Resource;
use wherry_registry::admission::{Attempt, Operation};
use wherry_store::Collection;

use super::target::{Target, equivalents, namespace_of};
use crate::namespace_lifecycle::find_namespace;

pub(super) struct Criteria {
    /// Without a list, every resource matches.
    rules: Option<Vec<Rule>>,
    exclusions: Vec<Rule>,
    takes_equivalents: bool,
    namespaces: Result<LabelSelector, String>,
    objects: Result<LabelSelector, String>,
}

struct Rule {
    operations: Vec<Str>,
    groups: Vec<Str>,
    versions: Vec<Str>,
    /// Each with its subresource.
    resources: Vec<(Str, Str)>,
    scope: Str,
    names: Vec<Str>,
}

fn covers(pattern: &str, actual: &str) -> bool {
    pattern == "*" || pattern == actual
}

fn any_covers(patterns: &[Str], actual: &str) -> bool {
    patterns.iter().any(|pattern| covers(pattern, actual))
}

impl Rule {
    fn compile_all(rules: &Value) -> Vec<Rule> {
        let texts = |list: &Value| list.items().iter().map(|item| item.text().into()).collect();
        let split = |item: &Value| {
            let (resource, subresource) = item.text().split_once('/').unwrap_or((item.text(), ""));
            (resource.into(), subresource.into())
        };
        let compile = |rule: &Value| Rule {
            operations: texts(&rule["operations"]),
            groups: texts(&rule["apiGroups"]),
            versions: texts(&rule["apiVersions"]),
            resources: rule["resources"].items().iter().map(split).collect(),
            scope: rule["scope"].as_str().unwrap_or("*").into(),
            names: texts(&rule["resourceNames"]),
        };
        rules.items().iter().map(compile).collect()
    }

    /// Everything but the group and the version, which is all that equivalent resources differ in.
    fn covers_request(&self, attempt: &Attempt<'_>) -> bool {
        let call = &attempt.call;
        let is_requested = |(resource, subresource): &(Str, Str)| {
            covers(resource, &call.resource.id.resource) && covers(subresource, call.subresource_name())
        };
        self.resources.iter().any(is_requested)
            && any_covers(&self.operations, attempt.operation.as_str())
            && covers(&self.scope, if call.resource.namespaced { "Namespaced" } else { "Cluster" })
            && (self.names.is_empty() || self.names.iter().any(|name| name == attempt.name))
    }

    fn covers_version(&self, resource: &Resource) -> bool {
        any_covers(&self.groups, &resource.id.group) && any_covers(&self.versions, resource.kind.version())
    }
}

impl Criteria {
    pub fn of_webhook(webhook: &Value) -> Criteria {
        Criteria { rules: Some(Rule::compile_all(&webhook["rules"])), ..Criteria::of_match_resources(webhook) }
    }

    pub fn of_match_resources(source: &Value) -> Criteria {
        let selector = |key| match &source[key] {
            Value::Null => Ok(LabelSelector::default()),
            selector => LabelSelector::from_value(selector).map_err(|error| error.to_string()),
        };
        Criteria {
            rules: Some(Rule::compile_all(&source["resourceRules"])).filter(|rules| !rules.is_empty()),
            exclusions: Rule::compile_all(&source["excludeResourceRules"]),
            takes_equivalents: source["matchPolicy"] != "Exact",
            namespaces: selector("namespaceSelector"),
            objects: selector("objectSelector"),
        }
    }

    /// The version in which the rules want to see the request, if they want to.
    pub fn target(&self, attempt: &Attempt<'_>) -> Option<Target> {
        let target = self.rules.as_ref().map_or(Some(Target::Requested), |rules| self.first_match(rules, attempt))?;
        self.first_match(&self.exclusions, attempt).is_none().then_some(target)
    }

    fn first_match(&self, rules: &[Rule], attempt: &Attempt<'_>) -> Option<Target> {
        let candidates = || rules.iter().filter(|rule| rule.covers_request(attempt));
        if candidates().any(|rule| rule.covers_version(attempt.call.resource)) {
            return Some(Target::Requested);
        }
        if !self.takes_equivalents {
            return None;
        }
        let others = LazyCell::new(|| equivalents(&attempt.call));
        candidates().find_map(|rule| others.iter().find(|it| rule.covers_version(it)).cloned()).map(Target::Equivalent)
    }

    /// Whether both selectors match. If one does not, it does not matter that the other fails.
    pub fn selects(&self, namespaces: &Collection, attempt: &Attempt<'_>, object: &Value) -> Result<bool, Status> {
        match (self.selects_namespace(namespaces, attempt, object), self.selects_object(attempt, object)) {
            (Ok(false), _) | (_, Ok(false)) => Ok(false),
            (namespace, object) => namespace.and(object),
        }
    }

    fn selects_namespace(&self, all: &Collection, attempt: &Attempt<'_>, object: &Value) -> Result<bool, Status> {
        if !attempt.call.resource.namespaced && !attempt.concerns("", "namespaces") {
            return Ok(true);
        }
        let selector = self.namespaces.as_ref().map_err(Status::internal)?;
        if selector.is_empty() || attempt.writes("", "namespaces") {
            return Ok(selector.matches(object.labels()));
        }
        let namespace = find_namespace(all, namespace_of(attempt))?;
        Ok(selector.matches_with(|key| namespace.attributes().label(key)))
    }

    fn selects_object(&self, attempt: &Attempt<'_>, object: &Value) -> Result<bool, Status> {
        let selector = self.objects.as_ref().map_err(Status::internal)?;
        let can_have_labels = |it: &&Value| !it.is_null() && attempt.operation != Operation::Connect;
        let mut objects = [Some(object), attempt.old].into_iter().flatten().filter(can_have_labels);
        Ok(selector.is_empty() || objects.any(|it| selector.matches(it.labels())))
    }
}
