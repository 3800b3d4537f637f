//! FlowSchemas, compiled.

use std::hash::BuildHasher;
use std::sync::{Arc, OnceLock};

use foldhash::fast::RandomState;
use http::HeaderValue;
use wherry_auth::{Attributes, User};
use wherry_budget::Tenant;
use wherry_object::{Str, Value};
use wherry_store::{Revision, Snapshot};

use crate::Flow;
use crate::metrics::FlowMetrics;
use crate::seating::Place;

#[derive(Default)]
pub(crate) struct Plan {
    pub revision: Revision,
    /// In the order in which they are tried.
    schemas: Vec<Arc<FlowSchema>>,
    hasher: RandomState,
}

pub struct FlowSchema {
    pub name: Str,
    pub uid: HeaderValue,
    pub level: Place,
    precedence: i64,
    distinguisher: Str,
    rules: Vec<Rule>,
    metrics: OnceLock<FlowMetrics>,
}

struct Rule {
    subjects: Vec<Subject>,
    resources: Vec<ResourceRule>,
    /// Verbs and paths.
    paths: Vec<(Names, Names)>,
}

enum Subject {
    Anyone,
    User(Str),
    Group(Str),
    /// What the names of a namespace's service accounts start with.
    Accounts(String),
}

struct ResourceRule {
    verbs: Names,
    groups: Names,
    resources: Names,
    namespaces: Names,
    covers_cluster: bool,
}

struct Names(Vec<Str>);

impl Names {
    fn of(list: &Value) -> Names {
        Names(list.items().iter().map(|name| Str::new(name.text())).collect())
    }

    fn any(&self, matches: impl Fn(&str) -> bool) -> bool {
        self.0.iter().any(|name| name == "*" || matches(name))
    }

    fn has(&self, wanted: &str) -> bool {
        self.any(|name| name == wanted)
    }
}

impl Plan {
    /// A schema whose level does not exist is passed over.
    pub fn new(revision: Revision, schemas: &Snapshot, levels: &[Place]) -> Plan {
        let mut schemas =
            Vec::from_iter(schemas.range(None, None).filter_map(|it| FlowSchema::new(&it.parse(), levels)));
        // They come sorted by name, which settles ties.
        schemas.sort_by_key(|schema| schema.precedence);
        Plan { revision, schemas, hasher: RandomState::default() }
    }

    pub fn classify(&self, request: &Attributes<'_>) -> Option<Flow> {
        let matching = self.schemas.iter().find(|schema| schema.rules.iter().any(|rule| rule.matches(request)));
        let schema = matching.or_else(|| self.schemas.iter().find(|schema| schema.name == "catch-all"))?;
        let distinguisher = match schema.distinguisher.as_str() {
            "ByUser" => &request.user.name,
            "ByNamespace" => request.namespace,
            _ => "",
        };
        let tenant = Tenant::new(&request.user.name, "");
        Some(Flow { hash: self.hasher.hash_one((&schema.name, distinguisher)), tenant, schema: schema.clone() })
    }
}

impl FlowSchema {
    fn new(object: &Value, levels: &[Place]) -> Option<Arc<FlowSchema>> {
        let spec = &object["spec"];
        Some(Arc::new(FlowSchema {
            name: object.name().into(),
            uid: object.uid().try_into().ok()?,
            level: levels.iter().find(|level| level.name == spec["priorityLevelConfiguration"]["name"].text())?.clone(),
            precedence: spec["matchingPrecedence"].as_int().unwrap_or_default(),
            distinguisher: spec["distinguisherMethod"]["type"].text().into(),
            rules: spec["rules"].items().iter().map(Rule::new).collect(),
            metrics: OnceLock::new(),
        }))
    }

    pub(crate) fn metrics(&self) -> &FlowMetrics {
        self.metrics.get_or_init(|| FlowMetrics::new(&self.name, &self.level.name))
    }
}

impl Rule {
    fn new(rule: &Value) -> Rule {
        let resources = rule["resourceRules"].items().iter().map(|it| ResourceRule {
            verbs: Names::of(&it["verbs"]),
            groups: Names::of(&it["apiGroups"]),
            resources: Names::of(&it["resources"]),
            namespaces: Names::of(&it["namespaces"]),
            covers_cluster: it["clusterScope"].as_bool() == Some(true),
        });
        let paths = rule["nonResourceRules"]
            .items()
            .iter()
            .map(|it| (Names::of(&it["verbs"]), Names::of(&it["nonResourceURLs"])));
        let subjects = rule["subjects"].items().iter().map(Subject::new);
        Rule { subjects: subjects.collect(), resources: resources.collect(), paths: paths.collect() }
    }

    fn matches(&self, request: &Attributes<'_>) -> bool {
        // Any path covers what lies below it.
        let covers = |path: &str| {
            let rest = request.path.strip_prefix(path.trim_end_matches('*').trim_end_matches('/'));
            path == request.path || rest.is_some_and(|rest| rest.starts_with('/'))
        };
        self.subjects.iter().any(|subject| subject.includes(request.user))
            && match request.is_resource {
                true => self.resources.iter().any(|rule| rule.matches(request)),
                false => self.paths.iter().any(|(verbs, paths)| verbs.has(request.verb) && paths.any(covers)),
            }
    }
}

impl Subject {
    fn new(subject: &Value) -> Subject {
        let account = &subject["serviceAccount"];
        match (subject["kind"].text(), subject["user"]["name"].text(), subject["group"]["name"].text()) {
            ("User", "*", _) | ("Group", _, "*") => Subject::Anyone,
            ("User", name, _) => Subject::User(name.into()),
            ("Group", _, name) => Subject::Group(name.into()),
            _ => match (format!("system:serviceaccount:{}:", account["namespace"].text()), account["name"].text()) {
                (prefix, "*") => Subject::Accounts(prefix),
                (prefix, name) => Subject::User((prefix + name).into()),
            },
        }
    }

    fn includes(&self, user: &User) -> bool {
        match self {
            Subject::Anyone => true,
            Subject::User(name) => user.name == *name,
            Subject::Group(name) => user.is_in(name),
            Subject::Accounts(prefix) => user.name.starts_with(prefix),
        }
    }
}

impl ResourceRule {
    fn matches(&self, request: &Attributes<'_>) -> bool {
        let target = (request.resource, request.subresource);
        self.verbs.has(request.verb)
            && self.groups.has(request.group)
            && self.resources.any(|name| name.split_once('/').unwrap_or((name, "")) == target)
            && if request.namespace.is_empty() { self.covers_cluster } else { self.namespaces.has(request.namespace) }
    }
}
