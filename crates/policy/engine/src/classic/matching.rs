//! `match` and `exclude`.

use wherry_object::selector::LabelSelector;
use wherry_object::{Map, Str, Value, format_str};

use super::{pod_template_path, strings};
use crate::{KindSelector, Operation, Request, wildcard};

pub const REQUESTER_FIELDS: [&str; 3] = ["roles", "clusterRoles", "subjects"];

/// A list of this length is not worth a checkpoint.
const FEW: usize = 16;

/// One `match` or `exclude`. An empty one matches nothing.
pub struct Matcher {
    blocks: Vec<Block>,
    needs_all: bool,
}

struct Block {
    is_empty: bool,
    operations: Vec<Str>,
    kinds: Vec<KindSelector>,
    names: Vec<Str>,
    namespaces: Vec<Str>,
    annotations: Map,
    selector: Option<Selector>,
    /// Whether `selector` is about the labels of the object's pod template.
    selects_template: bool,
    namespace_selector: Option<Selector>,
    roles: Vec<Str>,
    cluster_roles: Vec<Str>,
    users: Vec<Str>,
    groups: Vec<Str>,
}

/// A label selector whose `matchLabels` may hold wildcards.
struct Selector {
    labels: Map,
    expressions: LabelSelector,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    /// With nobody asking, what it says of requesters is left aside.
    Match,
    Exclude,
    /// A namespace selector does not keep a Namespace out.
    Exception,
}

/// The blocks of a `match` or `exclude`, each with its path below that.
pub fn blocks(source: &Value) -> Vec<(String, &Value)> {
    match ["any", "all"].into_iter().find(|list| !source[*list].is_zero()) {
        Some(list) => {
            source[list].items().iter().enumerate().map(|(at, block)| (format!(".{list}[{at}]"), block)).collect()
        }
        None => vec![(String::new(), source)],
    }
}

/// The `kinds` of all blocks, as written.
pub fn kinds(source: &Value) -> impl Iterator<Item = &str> {
    blocks(source).into_iter().flat_map(|(_, block)| block["resources"]["kinds"].items()).map(Value::text)
}

impl Matcher {
    pub fn compile(source: &Value) -> Matcher {
        let blocks = blocks(source).into_iter().map(|(_, block)| Block::compile(block)).collect();
        Matcher { blocks, needs_all: source["any"].is_zero() }
    }

    /// For a rule that autogen derived.
    #[must_use]
    pub fn selecting_templates(mut self) -> Matcher {
        self.blocks.iter_mut().for_each(|block| block.selects_template = true);
        self
    }

    /// A block without kinds gives `*`.
    pub fn kinds(&self) -> Vec<KindSelector> {
        let mut kinds: Vec<_> = self.blocks.iter().flat_map(|block| block.kinds.clone()).collect();
        let is_open = |block: &Block| block.kinds.is_empty() && !block.is_empty;
        let is_any_kind =
            if self.needs_all { self.blocks.iter().all(is_open) } else { self.blocks.iter().any(is_open) };
        kinds.extend(is_any_kind.then(|| KindSelector::parse("*/*")));
        kinds
    }

    pub fn names_operation(&self, operation: Operation) -> bool {
        self.blocks.iter().flat_map(|block| &block.operations).any(|named| named == operation.as_str())
    }

    fn holds(&self, test: impl Fn(&Block) -> bool) -> bool {
        let is_long = self.blocks.len() > FEW;
        let test = |block: &Block| (!is_long || wherry_budget::checkpoint().is_ok()) && test(block);
        if self.needs_all { self.blocks.iter().all(test) } else { self.blocks.iter().any(test) }
    }

    pub fn selects_namespaces(&self) -> bool {
        !self.holds(|block| block.namespaces.is_empty() && block.namespace_selector.is_none())
    }

    pub fn may_match_in(&self, namespace: &Value) -> bool {
        self.holds(|block| {
            (block.namespaces.is_empty() || wildcard::any_matches(&block.namespaces, namespace.name()))
                && block.namespace_selector.as_ref().is_none_or(|selector| selector.matches(namespace.labels()))
        })
    }

    /// `object` stands in for the request's own, which a mutation may have changed.
    pub fn matches(&self, request: &Request, object: &Value, role: Role) -> bool {
        self.holds(|block| block.matches(request, object, role))
    }
}

impl Block {
    fn compile(source: &Value) -> Block {
        let resources = &source["resources"];
        let subjects =
            |kind: &'static str| source["subjects"].items().iter().filter(move |subject| subject.kind() == kind);
        let name = |subject: &Value| Str::from(subject["name"].text());
        let account = |it: &Value| format_str!("system:serviceaccount:{}:{}", it["namespace"].text(), name(it));
        let selector = |field: &str| resources[field].as_map().map(|_| Selector::compile(&resources[field]));
        let is_given =
            |(field, value): (&Str, &Value)| !value.is_zero() || field.ends_with("elector") && !value.is_null();
        let mut names = strings(&resources["names"]);
        names.extend(resources["name"].as_str().filter(|name| !name.is_empty()).map(Str::from));
        Block {
            is_empty: !resources.entries().iter().any(is_given)
                && REQUESTER_FIELDS.iter().all(|field| source[*field].is_zero()),
            operations: strings(&resources["operations"]),
            kinds: resources["kinds"].items().iter().map(|kind| KindSelector::parse(kind.text())).collect(),
            names,
            namespaces: strings(&resources["namespaces"]),
            annotations: resources["annotations"].entries().clone(),
            selector: selector("selector"),
            selects_template: false,
            namespace_selector: selector("namespaceSelector"),
            roles: strings(&source["roles"]),
            cluster_roles: strings(&source["clusterRoles"]),
            users: subjects("User").map(name).chain(subjects("ServiceAccount").map(account)).collect(),
            groups: subjects("Group").map(name).collect(),
        }
    }

    fn matches(&self, request: &Request, object: &Value, role: Role) -> bool {
        let is_kind = |kind: &KindSelector| kind.covers(&request.parent_kind, &request.subresource);
        let is_namespace = || object.kind() == "Namespace";
        let name = || if object.name().is_empty() { object.metadata()["generateName"].text() } else { object.name() };
        let namespace = || if is_namespace() { object.name() } else { object.namespace() };
        let labelled = || {
            let way = pod_template_path(object.kind()).filter(|_| self.selects_template).unwrap_or_default();
            way.iter().fold(object, |inner, key| &inner[*key])
        };
        let selects_namespace = |selector: &Selector| match is_namespace() {
            true => role == Role::Exception,
            false => selector.matches(request.namespace_labels()),
        };
        !self.is_empty
            && (self.kinds.is_empty() || self.kinds.iter().any(is_kind))
            && (self.operations.is_empty() || self.operations.iter().any(|named| named == request.operation.as_str()))
            && (self.names.is_empty() || wildcard::any_matches(&self.names, name()))
            && (self.namespaces.is_empty() || wildcard::any_matches(&self.namespaces, namespace()))
            && (self.annotations.is_empty() || has_all(&self.annotations, object.annotations()))
            && self.selector.as_ref().is_none_or(|selector| selector.matches(labelled().labels()))
            && self.namespace_selector.as_ref().is_none_or(selects_namespace)
            && (self.matches_requester(request) || role == Role::Match && is_anonymous(request))
    }

    fn matches_requester(&self, request: &Request) -> bool {
        let overlap = |wanted: &[Str], held: &[Str]| wanted.is_empty() || wanted.iter().any(|role| held.contains(role));
        let is_subject = self.users.is_empty() && self.groups.is_empty()
            || wildcard::any_matches(&self.users, request.username())
            || request.groups().any(|group| wildcard::any_matches(&self.groups, group));
        is_subject && overlap(&self.roles, &request.roles) && overlap(&self.cluster_roles, &request.cluster_roles)
    }
}

fn is_anonymous(request: &Request) -> bool {
    request.user_info.is_zero() && request.roles.is_empty() && request.cluster_roles.is_empty()
}

/// Keys and values of `wanted` may hold wildcards.
fn has_all(wanted: &Map, found: &Map) -> bool {
    wanted.iter().all(|(key, value)| {
        let is_wanted = |text: &Value| wildcard::matches(value.text(), text.text());
        if !wildcard::is_pattern(key) {
            return found.get(key).is_some_and(is_wanted);
        }
        let mut entries = found.iter().take_while(|_| wherry_budget::checkpoint().is_ok());
        entries.any(|(name, text)| wildcard::matches(key, name) && is_wanted(text))
    })
}

impl Selector {
    fn compile(source: &Value) -> Selector {
        let mut expressions = source.clone();
        let labels = expressions.remove("matchLabels").unwrap_or_default().entries().clone();
        Selector {
            labels,
            expressions: LabelSelector::from_value(&expressions).unwrap_or_else(|_| LabelSelector::nothing()),
        }
    }

    fn matches(&self, labels: &Map) -> bool {
        has_all(&self.labels, labels) && self.expressions.matches(labels)
    }
}
