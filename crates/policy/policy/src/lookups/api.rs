//! Look-ups of the cluster's API.

use wherry_cache::Item;
use wherry_cluster::{ApiResource, ListOptions};
use wherry_object::selector::{FieldSelector, LabelSelector};
use wherry_object::{Map, Reason, Status, Value, value};
use wherry_policy_engine::{ApiPath, KindSelector, Method, wildcard};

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

fn list_options(path: &ApiPath) -> Result<ListOptions, Status> {
    let limit = match path.parameter("limit").as_str() {
        "" => 0,
        text => {
            text.parse::<i64>().map_err(|_| Status::bad_request(format_args!("the limit {text:?} is no number")))?
        }
    };
    Ok(ListOptions {
        labels: LabelSelector::parse(&path.parameter("labelSelector")).map_err(Status::bad_request)?,
        fields: FieldSelector::parse(&path.parameter("fieldSelector")).map_err(Status::bad_request)?,
        limit: usize::try_from(limit).ok().filter(|limit| *limit > 0),
    })
}

impl Api<'_> {
    async fn items(&self, resource: &ApiResource, namespace: &str, options: &ListOptions) -> Result<Vec<Item>, Status> {
        let items = self.actor.list(resources::path(resource), namespace, options).await?;
        if items.iter().map(resources::stored_size).sum::<usize>() > MAX_LIST_BYTES {
            return Err(Status::too_large(format_args!(
                "a policy may list at most {MAX_LIST_BYTES} bytes of {}",
                resource.name
            )));
        }
        Ok(items)
    }

    async fn list(&self, path: Path<'_>, namespace: &str, options: &ListOptions) -> Result<Value, Status> {
        let resource = self.actor.resource(path)?;
        let items = parse(&self.items(&resource, namespace, options).await?)?;
        Ok(
            value!({"apiVersion": &resource.api_version, "kind": format!("{}List", resource.kind), "metadata": {}, "items": items}),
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
                &resource.id(),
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
        if url.split('?').next().is_some_and(|path| path.trim_matches('/') == "version") {
            return self.actor.account.cluster.version().await;
        }
        let Some(asked) = ApiPath::parse(url) else {
            return Err(Status::bad_request(format_args!("a policy can read resources and /version, but not {url:?}")));
        };
        let below = format!("{}/{}", asked.resource, asked.subresource);
        let path = (asked.api_version.as_str(), below.trim_end_matches('/'));
        match method {
            Method::Post => self.post(path, [&asked.namespace, &asked.name], body).await,
            Method::Get if asked.name.is_empty() => self.list(path, &asked.namespace, &list_options(&asked)?).await,
            Method::Get => self.actor.get(path, &asked.namespace, &asked.name).await,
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
        for resource in resources::selected_by(self.actor.cluster(), kind).iter().filter(|it| it.is_stored()) {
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
                let (group, version) = (resource.group(), resource.version());
                found.push(value!({"group": group, "version": version, "resource": path.1, "subresource": subresource, "object": object}));
            }
        }
        Ok(found.into())
    }
}
