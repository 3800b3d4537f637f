//! Which requests a webhook, a policy or a binding is about.

use std::cell::LazyCell;

use wherry_object::selector::LabelSelector;
use wherry_object::{Map, Status, Str, Value};

/// What a request is addressed to.
#[derive(Clone, Copy, Debug, Default)]
pub struct Endpoint<'a> {
    /// Such as `CREATE`. Rules for any operation match an empty one.
    pub operation: &'a str,
    pub group: &'a str,
    pub version: &'a str,
    pub resource: &'a str,
    pub subresource: &'a str,
    pub is_namespaced: bool,
    pub name: &'a str,
}

impl Endpoint<'_> {
    fn is_namespace(&self) -> bool {
        self.resource == "namespaces" && self.group.is_empty()
    }
}

/// The version in which rules want to see a request.
#[derive(Clone, Debug, PartialEq)]
pub enum Matched<T> {
    Requested,
    Equivalent(T),
}

pub struct Criteria {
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

    fn covers_resource(&self, endpoint: &Endpoint<'_>) -> bool {
        let is_requested = |(resource, subresource): &(Str, Str)| {
            covers(resource, endpoint.resource) && covers(subresource, endpoint.subresource)
        };
        self.resources.iter().any(is_requested)
            && covers(&self.scope, if endpoint.is_namespaced { "Namespaced" } else { "Cluster" })
    }

    /// Everything but the group and the version, which is all that equivalent resources differ in.
    fn covers_request(&self, endpoint: &Endpoint<'_>) -> bool {
        self.covers_resource(endpoint)
            && (endpoint.operation.is_empty() || any_covers(&self.operations, endpoint.operation))
            && (self.names.is_empty() || self.names.iter().any(|name| name == endpoint.name))
    }

    fn covers_version(&self, (group, version): (&str, &str)) -> bool {
        any_covers(&self.groups, group) && any_covers(&self.versions, version)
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

    /// Whether some request to this resource could match, whatever its operation and its name.
    pub fn may_cover(&self, endpoint: &Endpoint<'_>) -> bool {
        let covers =
            |rule: &Rule| rule.covers_resource(endpoint) && rule.covers_version((endpoint.group, endpoint.version));
        self.rules.as_ref().is_none_or(|rules| rules.iter().any(covers))
    }

    /// Whether the rules match the request in its own version.
    pub fn covers(&self, endpoint: &Endpoint<'_>) -> bool {
        self.target(endpoint, Vec::new, |(): &()| ("", "")).is_some()
    }

    /// `equivalents` gives the other resources that lead to the same objects, and `group_version` tells them apart.
    pub fn target<T: Clone>(
        &self,
        endpoint: &Endpoint<'_>,
        equivalents: impl FnOnce() -> Vec<T>,
        group_version: impl Fn(&T) -> (&str, &str),
    ) -> Option<Matched<T>> {
        let others = LazyCell::new(equivalents);
        let first_match = |rules: &[Rule]| {
            let candidates = || rules.iter().filter(|rule| rule.covers_request(endpoint));
            if candidates().any(|rule| rule.covers_version((endpoint.group, endpoint.version))) {
                return Some(Matched::Requested);
            }
            let equivalent = |rule: &Rule| others.iter().find(|it| rule.covers_version(group_version(it))).cloned();
            candidates().filter(|_| self.takes_equivalents).find_map(equivalent).map(Matched::Equivalent)
        };
        let target = self.rules.as_deref().map_or(Some(Matched::Requested), first_match)?;
        first_match(&self.exclusions).is_none().then_some(target)
    }

    /// Whether both selectors match. If one does not, it does not matter that the other fails.
    /// An object that the operation lacks is null. `namespace_labels` is called only if they are needed.
    pub fn selects(
        &self,
        endpoint: &Endpoint<'_>,
        [object, old]: [&Value; 2],
        namespace_labels: impl FnOnce() -> Result<Map, Status>,
    ) -> Result<bool, Status> {
        match (self.selects_namespace(endpoint, object, namespace_labels), self.selects_object(endpoint, [object, old]))
        {
            (Ok(false), _) | (_, Ok(false)) => Ok(false),
            (namespace, object) => namespace.and(object),
        }
    }

    fn selects_namespace(
        &self,
        endpoint: &Endpoint<'_>,
        object: &Value,
        labels: impl FnOnce() -> Result<Map, Status>,
    ) -> Result<bool, Status> {
        if !endpoint.is_namespaced && !endpoint.is_namespace() {
            return Ok(true);
        }
        let selector = self.namespaces.as_ref().map_err(Status::internal)?;
        if selector.is_empty() || endpoint.is_namespace() && endpoint.subresource.is_empty() && !object.is_null() {
            return Ok(selector.matches(object.labels()));
        }
        Ok(selector.matches(&labels()?))
    }

    fn selects_object(&self, endpoint: &Endpoint<'_>, objects: [&Value; 2]) -> Result<bool, Status> {
        let selector = self.objects.as_ref().map_err(Status::internal)?;
        let mut objects = objects.into_iter().filter(|it| !it.is_null() && endpoint.operation != "CONNECT");
        Ok(selector.is_empty() || objects.any(|it| selector.matches(it.labels())))
    }
}
