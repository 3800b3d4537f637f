//! The kyverno CLI's own files, which stand in for what a cluster would supply.

use std::path::Path;

use anyhow::Result;
use wherry_manifests::{Document, read_single};
use wherry_object::{Map, Str, Value, value};
use wherry_policy_engine::{Gvk, Operation};

/// The one document of a file of a `cli.kyverno.io` kind.
pub fn read(path: &Path, kind: &str, fields: &[&str]) -> Result<Document> {
    let mut document = read_single(path)?;
    let found = document.value.kind();
    if document.value.as_map().is_none() || !found.is_empty() && found != kind && kind != "Values" {
        return Err(document.error("kind", format_args!("a {kind} is needed here")));
    }
    document.value = checked(&document, &[fields, &["apiVersion", "kind", "metadata"]].concat())?;
    Ok(document)
}

/// Refuses unknown fields, and respells those that differ from a known one in case alone.
/// `a.b` is a field of the object `a`, and `a[].b` one of each object in the list `a`.
pub fn checked(document: &Document, known: &[&str]) -> Result<Value> {
    let fields = Vec::from_iter(known.iter().filter_map(|path| path.split(['.', '[']).next()));
    let entry = |(key, value): (&Str, &Value)| {
        let Some(&field) = fields.iter().find(|field| field.eq_ignore_ascii_case(key)) else {
            let nearest = fields.iter().find(|field| strsim::levenshtein(field, key) <= 2);
            let hint = nearest.map(|field| format!("; did you mean {field:?}?")).unwrap_or_default();
            return Err(document.error(key, format_args!("unknown field {key:?}{hint}")));
        };
        let below = |step| Vec::from_iter(known.iter().filter_map(|path| path.strip_prefix(field)?.strip_prefix(step)));
        let value = match (&below(".")[..], &below("[].")[..]) {
            _ if value.is_null() => Value::Null,
            ([], []) => value.clone(),
            (inner, []) => checked(&document.part(key, value.clone()), inner)?,
            _ if value.as_list().is_none() => return Err(document.error(key, format_args!("{field} must be a list"))),
            (_, inner) => document.items(key).iter().map(|item| checked(item, inner)).collect::<Result<_>>()?,
        };
        Ok((field, value))
    };
    let map = document.value.as_map().ok_or_else(|| document.error("", "an object is needed here"))?;
    map.iter().map(entry).collect::<Result<Map>>().map(Value::Map)
}

/// `{userInfo, roles, clusterRoles}`
pub fn read_user(path: &Path) -> Result<Value> {
    let fields = ["userInfo.username", "userInfo.uid", "userInfo.groups", "userInfo.extra", "roles", "clusterRoles"];
    Ok(read(path, "UserInfo", &fields)?.value)
}

/// A Values file, with what `--set` adds.
#[derive(Default)]
pub struct Values {
    source: Value,
    overrides: Map,
}

impl Values {
    const FIELDS: [&'static str; 12] = [
        "globalValues",
        "policies[].name",
        "policies[].resources[].name",
        "policies[].resources[].values",
        "policies[].rules[].name",
        "policies[].rules[].values",
        "policies[].rules[].foreachValues",
        "namespaceSelector[].name",
        "namespaceSelector[].labels",
        "namespaces",
        "subresources[].subresource",
        "subresources[].parentResource",
    ];

    pub fn new(source: Value, overrides: Map) -> Values {
        Values { source, overrides }
    }

    pub fn read(path: &Path) -> Result<Value> {
        Values::with_known_operation(&read(path, "Values", &Values::FIELDS)?)
    }

    /// The `values` of a test.
    pub fn read_inline(document: &Document) -> Result<Value> {
        let mut document = document.clone();
        document.value = checked(&document, &Values::FIELDS)?;
        Values::with_known_operation(&document)
    }

    fn with_known_operation(document: &Document) -> Result<Value> {
        let operation = &document.value["globalValues"]["request.operation"];
        if !operation.is_zero() && Operation::parse(operation.text()).is_none() {
            let problem = format_args!("request.operation must be CREATE, UPDATE, DELETE or CONNECT, not {operation}");
            return Err(document.error("globalValues", problem));
        }
        Ok(document.value.clone())
    }

    fn of_policy<'a>(&'a self, policy: &str, list: &str) -> impl Iterator<Item = &'a Value> {
        let entries = self.source["policies"].items().iter().filter(move |entry| entry["name"] == policy);
        entries.flat_map(move |entry| entry[list].items())
    }

    /// By dotted path. Later ones win.
    pub fn for_resource(&self, policy: &str, resource: &str) -> Map {
        let own = self.of_policy(policy, "resources").filter(|entry| entry["name"] == resource);
        let maps =
            [self.source["globalValues"].entries()].into_iter().chain(own.map(|entry| entry["values"].entries()));
        maps.chain([&self.overrides]).flat_map(Map::clone).collect()
    }

    /// Of `foreachValues` only the first counts, for every element.
    pub fn for_rules(&self, policy: &str) -> Vec<(Str, Map)> {
        let values = |rule: &Value| {
            let firsts = rule["foreachValues"].entries().iter().map(|(path, list)| (path.clone(), list[0].clone()));
            rule["values"].entries().clone().into_iter().chain(firsts).collect()
        };
        self.of_policy(policy, "rules").map(|rule| (rule["name"].text().into(), values(rule))).collect()
    }

    /// The Namespace, or null if it is not described.
    pub fn namespace(&self, name: &str) -> Value {
        let whole = self.source["namespaces"].items().iter().find(|namespace| namespace.name() == name).cloned();
        let selector = self.source["namespaceSelector"].items().iter().find(|entry| entry["name"] == name);
        let labelled = |it: &Value| value!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name, "labels": &it["labels"]}});
        whole.or(selector.map(labelled)).into()
    }

    /// If objects of `kind` are sent to a subresource: its parent's kind and its name.
    pub fn parent_of(&self, kind: &Gvk) -> Option<(Gvk, Str)> {
        let gvk = |it: &Value| Gvk {
            group: it["group"].text().into(),
            version: it["version"].text().into(),
            kind: it.kind().into(),
        };
        let entry = self.source["subresources"].items().iter().find(|entry| gvk(&entry["subresource"]) == *kind)?;
        Some((gvk(&entry["parentResource"]), entry["subresource"]["name"].text().split_once('/')?.1.into()))
    }
}
