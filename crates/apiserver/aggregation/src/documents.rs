//! What an aggregated server says about its API.

use wherry_object::{Map, Value, value};
use wherry_store::Store;

use crate::Backend;

#[derive(Clone, Default, PartialEq)]
pub struct Documents {
    /// In the form of aggregated discovery. They stay while the server is away.
    pub resources: Vec<Value>,
    pub is_current: bool,
    /// With the hash that its server gave it.
    pub openapi_v3_url: Option<String>,
    /// Its `paths`, and the `definitions` and `parameters` that they may refer to.
    pub openapi_v2: Value,
}

impl Backend {
    pub(crate) fn path(&self) -> String {
        format!("/apis/{}/{}", self.group(), self.version())
    }

    /// A server need not publish OpenAPI, so failing to get it is no error.
    pub(crate) async fn describe(&self, store: &Store, resource_list: &Value) -> Documents {
        let (path, known) = (self.path(), self.documents());
        let index = self.fetch(store, "/openapi/v3").await.unwrap_or_default();
        let url = index["paths"][&path[1..]]["serverRelativeURL"].as_str();
        let openapi_v3_url = url.filter(|url| url.starts_with(&format!("/openapi/v3{path}"))).map(String::from);
        let is_unchanged =
            openapi_v3_url.is_some() && openapi_v3_url == known.openapi_v3_url && !known.openapi_v2.is_null();
        let openapi_v2 = match is_unchanged {
            true => known.openapi_v2.clone(),
            false => self.fetch(store, "/openapi/v2").await.map(|whole| own_part(&whole, &path)).unwrap_or_default(),
        };
        Documents { resources: resources(resource_list), is_current: true, openapi_v3_url, openapi_v2 }
    }
}

fn own_part(document: &Value, prefix: &str) -> Value {
    let is_own = |path: &str| path.strip_prefix(prefix).is_some_and(|rest| rest.starts_with('/'));
    let paths =
        document["paths"].entries().iter().filter(|(path, _)| is_own(path)).map(|(path, item)| (path.clone(), item));
    value!({"paths": Map::from_iter(paths), "definitions": &document["definitions"], "parameters": &document["parameters"]})
}

/// From an `APIResourceList`, in which a subresource is an entry named `resource/subresource`.
fn resources(list: &Value) -> Vec<Value> {
    let kind = |entry: &Value| value!({"group": entry["group"].text(), "version": entry["version"].text(), "kind": entry["kind"].text()});
    let texts = |list: &Value| Value::from_iter(list.items().iter().map(Value::text));
    let mut resources = Vec::<Value>::new();
    for entry in list["resources"].items() {
        let (name, part) = entry["name"].text().split_once('/').unwrap_or((entry["name"].text(), ""));
        let place = resources.iter().position(|known| known["resource"] == name).unwrap_or_else(|| {
            let scope = if entry["namespaced"].is_zero() { "Cluster" } else { "Namespaced" };
            resources.push(value!({"resource": name, "responseKind": kind(Value::null()), "scope": scope, "singularResource": "", "verbs": []}));
            resources.len() - 1
        });
        let resource = &mut resources[place];
        if !part.is_empty() {
            let part = value!({"subresource": part, "responseKind": kind(entry), "verbs": texts(&entry["verbs"])});
            resource.entry("subresources").make_list().push(part);
            continue;
        }
        resource.set("responseKind", kind(entry));
        resource.set("singularResource", entry["singularName"].text());
        for field in ["verbs", "shortNames", "categories"].into_iter().filter(|field| !entry[*field].is_zero()) {
            resource.set(field, texts(&entry[field]));
        }
    }
    resources
}
