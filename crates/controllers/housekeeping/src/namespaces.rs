use std::collections::BTreeMap;
use std::sync::Arc;

use async_trait::async_trait;
use futures_util::future::join_all;
use wherry_cache::{Collection, Event, EventKind, Key, Object};
use wherry_cluster::resources::{NAMESPACES, PODS};
use wherry_cluster::{
    ApiResource, Client, Cluster, Controller, Progress, Queue, Sources, WriteRequest, rest_after_reading,
};
use wherry_object::{Status, Str, Value, gofmt, time, value};

use crate::{Setup, done, survey_with};

const FINALIZER: &str = "kubernetes";

/// Empties a namespace that is being deleted, and then lets it go.
pub(crate) struct NamespaceDeletion {
    namespaces: Collection,
}

impl NamespaceDeletion {
    pub fn new(setup: &Setup) -> NamespaceDeletion {
        NamespaceDeletion { namespaces: setup.runner.cluster.cache(&NAMESPACES) }
    }
}

fn name_if_terminating(namespace: &Object) -> Option<Str> {
    (namespace.field("status.phase") == Some("Terminating")).then(|| namespace.key().name.clone())
}

/// The resources that have objects in a namespace, each once, with those objects.
type Contents = Vec<(Arc<ApiResource>, Vec<Arc<Object>>)>;

/// Not from a cache, since what that lacked would outlive its namespace.
async fn contents(cluster: &dyn Cluster, namespace: &str) -> Result<Contents, Status> {
    let mut contents = Vec::new();
    for resource in cluster.discovery().stored().filter(|resource| resource.namespaced) {
        let objects = cluster.latest(resource, namespace, None).await?;
        let objects = Vec::from_iter(objects.range(Some(namespace), None).cloned());
        if !objects.is_empty() {
            contents.push((resource.clone(), objects));
        }
    }
    contents.sort_by(|(one, _), (other, _)| one.name.cmp(&other.name));
    Ok(contents)
}

async fn has_pods(cluster: &dyn Cluster, namespace: &str) -> Result<bool, Status> {
    Ok(cluster.latest(&PODS, namespace, None).await?.range(Some(namespace), None).next().is_some())
}

/// What `kubectl describe` shows of a namespace that is stuck.
fn conditions(namespace: &Value, left: &Contents, failures: &[Status]) -> Value {
    let mut finalizers = BTreeMap::<Str, usize>::new();
    for object in left.iter().flat_map(|(_, objects)| objects) {
        object.parse().finalizers().iter().for_each(|name| *finalizers.entry(name.text().into()).or_default() += 1);
    }
    let resources = left
        .iter()
        .map(|(it, objects)| format!("{}.{} has {} resource instances", it.plural(), it.group(), objects.len()));
    let finalizers = finalizers.iter().map(|(name, count)| format!("{name} in {count} resource instances"));
    let failed = format!("Failed to delete all resource types, {} remaining", failures.len());
    let condition = |kind: &str, [good, bad]: [&str; 2], all_clear: &str, lead: &str, details: String| {
        let (status, reason, message) = if details.is_empty() {
            ("False", good, all_clear.into())
        } else {
            ("True", bad, format!("{lead}: {details}"))
        };
        let known =
            namespace["status"]["conditions"].items().iter().find(|it| it["type"] == kind && it["status"] == status);
        let since = known.map_or_else(|| time::now().into(), |known| known["lastTransitionTime"].clone());
        value!({"type": kind, "status": status, "reason": reason, "message": message, "lastTransitionTime": since})
    };
    value!([
        condition(
            "NamespaceDeletionContentFailure",
            ["ContentDeleted", "ContentDeletionFailed"],
            "All content successfully deleted, may be waiting on finalization",
            &failed,
            gofmt::join(failures, ", "),
        ),
        condition(
            "NamespaceContentRemaining",
            ["ContentRemoved", "SomeResourcesRemain"],
            "All content successfully removed",
            "Some resources are remaining",
            gofmt::join(resources, ", "),
        ),
        condition(
            "NamespaceFinalizersRemaining",
            ["ContentHasNoFinalizers", "SomeFinalizersRemain"],
            "All content-preserving finalizers finished",
            "Some content in the namespace has finalizers remaining",
            gofmt::join(finalizers, ", "),
        ),
    ])
}

#[async_trait]
impl Controller for NamespaceDeletion {
    type Key = Str;

    fn name(&self) -> &'static str {
        "namespace-controller"
    }

    fn namespace(name: &Str) -> &str {
        name
    }

    fn sources(&self) -> Sources {
        Sources::All(vec![&NAMESPACES])
    }

    fn survey(&self, _: &dyn Cluster, queue: &Queue<Str>) {
        survey_with(&self.namespaces, queue, name_if_terminating);
    }

    fn react(&self, resource: &ApiResource, event: &Event, queue: &Queue<Str>) {
        let namespace = &event.object.key().namespace;
        if resource.is(&NAMESPACES) {
            queue.extend(name_if_terminating(&event.object));
        } else if event.kind != EventKind::Modified && !namespace.is_empty() {
            queue.extend(self.namespaces.get("", namespace).and_then(|it| name_if_terminating(&it)));
        }
    }

    async fn reconcile(&self, client: &Client<'_>, name: &Str) -> Result<Progress, Status> {
        let cluster = client.cluster;
        let Some(mut namespace) = client.cached(&NAMESPACES, &Key::new("", name.clone())) else {
            return Ok(Progress::Done);
        };
        if !namespace.is_deleting() || !namespace["spec"]["finalizers"].items().iter().any(|it| *it == FINALIZER) {
            return Ok(Progress::Done);
        }
        let options = value!({"propagationPolicy": "Background"});
        let mut failures = Vec::new();
        if has_pods(cluster, name).await? {
            failures.extend(client.delete_collection(&PODS, name, options.clone()).await.err());
        }
        // The rest waits for the pods, so that none runs on without its network policies.
        if !has_pods(cluster, name).await? {
            let due = contents(cluster, name).await?;
            let deletes = due.iter().map(|(resource, _)| client.delete_collection(resource, name, options.clone()));
            failures.extend(join_all(deletes).await.into_iter().filter_map(Result::err));
        }
        let left = contents(cluster, name).await?;
        if left.is_empty() {
            let others: Value = namespace["spec"]["finalizers"].items().iter().filter(|it| **it != FINALIZER).collect();
            namespace.entry("spec").set("finalizers", others);
            return done(client.write(NAMESPACES.at("finalize"), WriteRequest::Update(namespace)).await);
        }
        let conditions = conditions(&namespace, &left, &failures);
        if conditions != namespace["status"]["conditions"] {
            namespace.entry("status").set("conditions", conditions);
            done(client.update_status(&NAMESPACES, namespace).await)?;
        }
        rest_after_reading(left.into_iter().map(|(_, objects)| objects.len()).sum()).await;
        failures.pop().map_or(Ok(Progress::Done), Err)
    }
}
