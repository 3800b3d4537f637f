//! Look-ups of the server's own API, made in process.

use std::sync::Arc;

use wherry_object::selector::LabelSelector;
use wherry_object::{Map, Reason, Status, Value, value};
use wherry_policy_engine::{KindSelector, Method, wildcard};
use wherry_registry::options::{ListOptions, Query};
use wherry_registry::{Client, Item, Resource};

use crate::resources;

/// As JSON. The tree is several times larger.
const MAX_LIST_BYTES: usize = 64 << 20;

type Path<'a> = (&'a str, &'a str);

pub(super) struct Api<'a> {
    pub client: Client<'a>,
    pub may_post: bool,
    /// A cluster-scoped resource ignores the namespace that it is given, so a namespaced policy gets none of them.
    pub is_confined: bool,
}

impl Api<'_> {
    fn resource(&self, (api_version, plural): Path<'_>) -> Result<Arc<Resource>, Status> {
        let (group, version) = api_version.split_once('/').unwrap_or(("", api_version));
        let found = self.client.registry().catalog.find(group, version, plural.split('/').next().unwrap_or(plural));
        match found.ok_or_else(Status::no_such_path)? {
            resource if self.is_confined && !resource.namespaced => {
                Err(Status::forbidden(&resource.id, "", "a namespaced policy may use only namespaced resources"))
            }
            resource => Ok(resource),
        }
    }

    pub async fn get(&self, path: Path<'_>, namespace: &str, name: &str) -> Result<Value, Status> {
        self.resource(path)?;
        self.client.get(path, namespace, name).await
    }

    async fn items(&self, resource: &Resource, namespace: &str, options: &ListOptions) -> Result<Vec<Item>, Status> {
        let items = self.client.list(resources::path(resource), namespace, options).await?;
        if items.iter().map(resources::stored_size).sum::<usize>() > MAX_LIST_BYTES {
            return Err(Status::too_large(format_args!(
                "a policy may list at most {MAX_LIST_BYTES} bytes of {}",
                resource.id
            )));
        }
        Ok(items)
    }

    async fn list(&self, path: Path<'_>, namespace: &str, options: &ListOptions) -> Result<Value, Status> {
        let resource = self.resource(path)?;
        let items = Value::from_iter(self.items(&resource, namespace, options).await?.iter().map(Item::to_value));
        Ok(
            value!({"apiVersion": &resource.kind.api_version, "kind": &resource.list_kind, "metadata": {}, "items": items}),
        )
    }

    pub async fn list_labelled(&self, path: Path<'_>, namespace: &str, labels: &Map) -> Result<Value, Status> {
        self.list(
            path,
            namespace,
            &ListOptions { labels: LabelSelector::from_labels(labels), ..ListOptions::default() },
        )
        .await
    }

    /// The name is that of the object that has the subresource, if `path` names one.
    pub async fn post(&self, path: Path<'_>, [namespace, name]: [&str; 2], body: &Value) -> Result<Value, Status> {
        let (resource, mut object) = (self.resource(path)?, body.clone());
        if !self.may_post {
            return Err(Status::forbidden(
                &resource.id,
                name,
                "a policy may not post while it judges another policy's post",
            ));
        }
        for (field, text) in [("namespace", namespace), ("name", name)].into_iter().filter(|(_, text)| !text.is_empty())
        {
            object.metadata_mut().insert(field, text);
        }
        self.client.create(path, object).await
    }

    /// Takes the path of a resource or an object, with a query string.
    pub async fn follow(&self, method: Method, url: &str, body: &Value) -> Result<Value, Status> {
        let (path, query) = url.split_once('?').unwrap_or((url, ""));
        let path = percent_encoding::percent_decode_str(path).decode_utf8_lossy();
        let segments = Vec::from_iter(path.split('/').filter(|segment| !segment.is_empty()));
        let (api_version, rest) = match segments[..] {
            ["version"] => return Ok(value!({"major": "1", "minor": "34", "gitVersion": "v1.34.3"})),
            ["api", version, ref rest @ ..] if !rest.is_empty() => (version.to_owned(), rest),
            ["apis", group, version, ref rest @ ..] if !rest.is_empty() => (format!("{group}/{version}"), rest),
            _ => {
                return Err(Status::bad_request(format_args!(
                    "a policy can read resources and /version, but not {path:?}"
                )));
            }
        };
        let (namespace, rest) = match rest {
            ["namespaces", namespace, rest @ ..] if !matches!(rest, [] | ["status" | "finalize"]) => (*namespace, rest),
            _ => ("", rest),
        };
        let (plural, name) = match rest {
            [plural] => (plural.to_string(), ""),
            [plural, name] => (plural.to_string(), *name),
            [plural, name, subresource] => (format!("{plural}/{subresource}"), *name),
            _ => return Err(Status::no_such_path()),
        };
        let path = (api_version.as_str(), plural.as_str());
        match (method, name) {
            (Method::Post, _) => self.post(path, [namespace, name], body).await,
            (Method::Get, "") => {
                let options = ListOptions::parse(&Query(form_urlencoded::parse(query.as_bytes()).collect()), false)?;
                self.list(path, namespace, &options).await
            }
            // A policy's own namespace is the one cluster-scoped object that a path confined to it can name.
            (Method::Get, _) if plural == "namespaces" => self.client.get(path, "", name).await,
            (Method::Get, _) => self.get(path, namespace, name).await,
        }
    }

    /// The targets of a mutation.
    pub async fn objects(
        &self,
        kind: &KindSelector,
        [namespace, name]: [&str; 2],
        selector: &Value,
    ) -> Result<Value, Status> {
        let labels =
            if selector.is_null() { Ok(LabelSelector::default()) } else { LabelSelector::from_value(selector) };
        let options = ListOptions { labels: labels.map_err(Status::bad_request)?, ..ListOptions::default() };
        let is_exact = |text: &str| !text.is_empty() && !wildcard::is_pattern(text);
        let fits = |pattern: &str, text: &str| pattern.is_empty() || wildcard::matches(pattern, text);
        let mut found = Vec::new();
        for resource in resources::selected_by(self.client.registry(), kind).iter().filter(|it| it.storage().is_ok()) {
            let (path, subresource) = (resources::path(resource), kind.subresource.as_str());
            let objects = match if is_exact(namespace) { namespace } else { "" } {
                _ if self.is_confined && !resource.namespaced => continue,
                scope if is_exact(name) && (!scope.is_empty() || !resource.namespaced) => {
                    match self.client.get(path, scope, name).await {
                        Err(absence) if absence.is(Reason::NotFound) => continue,
                        object => vec![object?],
                    }
                }
                scope => self.items(resource, scope, &options).await?.iter().map(Item::to_value).collect(),
            };
            let is_wanted = |it: &Value| {
                fits(name, it.name())
                    && (!resource.namespaced || fits(namespace, it.namespace()))
                    && options.labels.matches(it.labels())
            };
            for mut object in objects.into_iter().filter(is_wanted) {
                if !subresource.is_empty() {
                    object = self
                        .client
                        .get((path.0, &format!("{}/{subresource}", path.1)), object.namespace(), object.name())
                        .await?;
                }
                let (group, version) = (&resource.id.group, resource.kind.version());
                found.push(value!({"group": group, "version": version, "resource": path.1, "subresource": subresource, "object": object}));
            }
        }
        Ok(found.into())
    }
}
