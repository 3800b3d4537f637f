//! Look-ups of the server's own API, made in process.

use wherry_object::selector::LabelSelector;
use wherry_object::{Map, Reason, Status, Value, value};
use wherry_policy_engine::{KindSelector, Method, wildcard};
use wherry_registry::options::{ListOptions, Query};
use wherry_registry::{Item, Resource};

use crate::actor::{Actor, Path};
use crate::resources;

/// As JSON. The tree is several times larger.
const MAX_LIST_BYTES: usize = 64 << 20;

pub(super) struct Api<'a> {
    pub actor: Actor<'a>,
    pub may_post: bool,
}

fn parse(items: &[Item]) -> Result<Vec<Value>, Status> {
    let mut objects = Vec::with_capacity(items.len());
    for item in items {
        wherry_budget::checkpoint()?;
        objects.push(item.to_value());
    }
    Ok(objects)
}

impl Api<'_> {
    async fn items(&self, resource: &Resource, namespace: &str, options: &ListOptions) -> Result<Vec<Item>, Status> {
        let items = self.actor.list(resources::path(resource), namespace, options).await?;
        if items.iter().map(resources::stored_size).sum::<usize>() > MAX_LIST_BYTES {
            return Err(Status::too_large(format_args!(
                "a policy may list at most {MAX_LIST_BYTES} bytes of {}",
                resource.id
            )));
        }
        Ok(items)
    }

    async fn list(&self, path: Path<'_>, namespace: &str, options: &ListOptions) -> Result<Value, Status> {
        let resource = self.actor.resource(path)?;
        let items = parse(&self.items(&resource, namespace, options).await?)?;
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
        let (resource, mut object) = (self.actor.resource(path)?, body.clone());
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
        self.actor.create(path, object).await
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
            (Method::Get, _) => self.actor.get(path, namespace, name).await,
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
        for resource in resources::selected_by(self.actor.registry(), kind).iter().filter(|it| it.storage().is_ok()) {
            wherry_budget::checkpoint()?;
            let (path, subresource) = (resources::path(resource), kind.subresource.as_str());
            let objects = match if is_exact(namespace) { namespace } else { "" } {
                _ if self.actor.author().is_some() && !resource.namespaced => continue,
                scope if is_exact(name) && (!scope.is_empty() || !resource.namespaced) => {
                    match self.actor.get(path, scope, name).await {
                        Err(absence) if absence.is(Reason::NotFound) => continue,
                        object => vec![object?],
                    }
                }
                scope => parse(&self.items(resource, scope, &options).await?)?,
            };
            let is_wanted = |it: &Value| {
                wherry_budget::pace();
                fits(name, it.name())
                    && (!resource.namespaced || fits(namespace, it.namespace()))
                    && options.labels.matches(it.labels())
            };
            for mut object in objects.into_iter().filter(is_wanted) {
                if !subresource.is_empty() {
                    object = self
                        .actor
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
