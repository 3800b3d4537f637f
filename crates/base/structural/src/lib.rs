//! A structural schema, compiled, and all that it does to an object.

mod bundled;
mod collections;
mod defaults;
mod embedded;
mod field_path;
mod outline;
mod ownership;
mod prune;
mod rules;
mod values;

use std::sync::Arc;

use wherry_cel::{Env, Shape};
use wherry_object::{FieldErrors, FieldPath, Map, Str, Value, formats};
use wherry_regex::Regex;

pub use self::bundled::{Bundled, Column, SchemaChecker, Served};
pub use self::field_path::resolve_field_path;
pub use self::outline::{Outline, OutlineError};
pub use self::rules::Rule;

/// Gives the libraries that an expression may use.
pub type Libraries<'a> = &'a dyn Fn(&str) -> Env;

/// One level of a schema. Its plain keywords are read from `keywords`; the rest is prepared.
#[derive(Default)]
pub struct Node {
    /// The schema as written, without its descriptions and the schemas below it.
    pub keywords: Value,
    /// Sorted by name.
    pub properties: Vec<(Str, Node)>,
    pub additional: Option<Box<Node>>,
    pub items: Option<Box<Node>>,
    /// Those of `allOf`, `anyOf`, `oneOf` and `not` that are present.
    alternatives: Vec<(&'static str, Vec<Node>)>,
    pattern: Option<Regex>,
    format: Option<fn(&str) -> bool>,
    /// Whether this is a whole object, with a kind and metadata: the root, or an embedded resource.
    pub is_resource: bool,
    pub rules: Vec<Rule>,
    /// How CEL sees the value. Present where a rule here or above may read it.
    pub shape: Option<Arc<Shape>>,
    /// Whether there is a default, or a rule, here or anywhere below.
    has_defaults: bool,
    pub has_rules: bool,
}

impl Node {
    pub fn root(schema: &Value, libraries: Libraries<'_>) -> Node {
        Node::new(schema, true, false, libraries)
    }

    fn new(schema: &Value, is_root: bool, is_under_rule: bool, libraries: Libraries<'_>) -> Node {
        let needs_shape = is_under_rule || !schema["x-kubernetes-validations"].is_zero();
        let child = |schema: &Value| Node::new(schema, false, needs_shape, libraries);
        let boxed =
            |key| schema.get(key).filter(|child| child.as_map().is_some()).map(|schema| Box::new(child(schema)));
        let alternatives = ["anyOf", "oneOf", "allOf", "not"].into_iter().filter_map(|key| {
            let schemas = schema.get(key).map(|it| it.as_list().unwrap_or(std::slice::from_ref(it)))?;
            Some((key, schemas.iter().map(|schema| Node::new(schema, false, false, libraries)).collect()))
        });
        let is_kept = |key: &str, value: &Value| match key {
            "description" | "properties" | "items" | "example" | "anyOf" | "oneOf" | "allOf" | "not" => false,
            "additionalProperties" => value.as_bool().is_some(),
            _ => true,
        };
        let mut node = Node {
            keywords: Value::Map(Map::from_iter(
                schema
                    .entries()
                    .iter()
                    .filter(|(key, value)| is_kept(key, value))
                    .map(|(key, value)| (key.clone(), value)),
            )),
            properties: schema["properties"]
                .entries()
                .iter()
                .map(|(name, schema)| (name.clone(), child(schema)))
                .collect(),
            additional: boxed("additionalProperties"),
            items: boxed("items"),
            alternatives: alternatives.collect(),
            pattern: schema["pattern"].as_str().and_then(|pattern| Regex::cached(pattern).0.ok()),
            format: schema["format"].as_str().and_then(formats::find),
            is_resource: is_root || schema["x-kubernetes-embedded-resource"] == Value::Bool(true),
            ..Node::default()
        };
        node.shape = needs_shape.then(|| Arc::new(node.to_shape()));
        node.rules = node.compile_rules(libraries);
        node.has_defaults = node.default_value().is_some() || node.children().any(|child| child.has_defaults);
        node.has_rules = !node.rules.is_empty() || node.children().any(|child| child.has_rules);
        node
    }

    fn children(&self) -> impl Iterator<Item = &Node> {
        self.properties.iter().map(|(_, child)| child).chain(self.additional.as_deref()).chain(self.items.as_deref())
    }

    pub fn type_name(&self) -> &str {
        self.keywords["type"].text()
    }

    fn is(&self, flag: &str) -> bool {
        self.keywords[flag] == Value::Bool(true)
    }

    pub fn default_value(&self) -> Option<&Value> {
        self.keywords.get("default")
    }

    pub fn list_type(&self) -> &str {
        self.keywords["x-kubernetes-list-type"].text()
    }

    fn list_keys(&self) -> impl Iterator<Item = &str> {
        self.keywords["x-kubernetes-list-map-keys"].items().iter().map(Value::text)
    }

    pub fn property(&self, name: &str) -> Option<&Node> {
        Str::position(&self.properties, |(known, _)| known, name).map(|at| &self.properties[at].1)
    }

    /// The schema of what an object holds under `key`.
    fn member(&self, key: &str) -> Option<&Node> {
        self.property(key).or(self.additional.as_deref())
    }

    /// Visits each member or item that has a schema, with its path and its counterpart in the old value.
    fn visit<'v>(
        &self,
        path: &Place<'_>,
        value: &'v Value,
        old: Option<&'v Value>,
        mut visit: impl FnMut(&Node, &Place<'_>, &'v Value, Option<&'v Value>),
    ) {
        for (key, member) in value.entries() {
            let step = if self.property(key).is_some() { Place::Property(path, key) } else { Place::Key(path, key) };
            if let Some(node) = self.member(key) {
                visit(node, &step, member, old.and_then(|old| old.get(key)));
            }
        }
        if let Some(node) = &self.items {
            let counterparts = self.index_items(old);
            for (index, item) in value.items().iter().enumerate() {
                let counterpart =
                    counterparts.as_ref().and_then(|known| known.get(&self.identity(item).to_string()).copied());
                visit(node, &Place::Index(path, index), item, counterpart);
            }
        }
    }
}

/// A path that costs nothing until an error needs it.
pub enum Place<'a> {
    Root(&'a FieldPath),
    Property(&'a Place<'a>, &'a str),
    Key(&'a Place<'a>, &'a str),
    Index(&'a Place<'a>, usize),
}

impl wherry_object::Field for Place<'_> {
    fn field_path(&self) -> FieldPath {
        match self {
            Place::Root(path) => (*path).clone(),
            Place::Property(parent, name) => parent.field_path().child(name),
            Place::Key(parent, key) => parent.field_path().key(key),
            Place::Index(parent, index) => parent.field_path().index(*index),
        }
    }
}

/// Rules may assume the types and the sizes that the schema promises, so they do not run on an object that breaks them.
pub fn blocks_rules(errs: &FieldErrors) -> bool {
    use wherry_object::FieldErrorKind::*;
    errs.iter().any(|error| matches!(error.kind, NotSupported | Required | TooLong | TooMany | TypeInvalid))
}
