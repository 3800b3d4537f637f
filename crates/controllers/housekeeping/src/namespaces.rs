use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use async_trait::async_trait;
use futures_util::future::join_all;
use wherry_object::{Status, Str, Value, gofmt, time, value};
use wherry_reconcile::{Controller, Progress, Queue, Sources, rest_after_reading};
use wherry_registry::options::DeleteOptions;
use wherry_registry::{Client, Registry, Resource};
use wherry_store::{Collection, Event, EventKind, Key, Object};

use crate::{Setup, done, read, survey_with};

const FINALIZER: &str = "kubernetes";

/// Empties a namespace that is being deleted, and then lets it go.
pub(crate) struct NamespaceDeletion {
    namespaces: Collection,
}

impl NamespaceDeletion {
    pub fn new(setup: &Setup) -> NamespaceDeletion {
        NamespaceDeletion { namespaces: setup.runner.registry.store.collection("namespaces") }
    }
}

fn name_if_terminating(namespace: &Object) -> Option<Str> {
    (namespace.field("status.phase") == Some("Terminating")).then(|| namespace.key().name.clone())
}

/// The resources that have objects in a namespace, each once, with those objects.
type Contents = Vec<(Arc<Resource>, Vec<Arc<Object>>)>;

fn contents(registry: &Registry, namespace: &str) -> Contents {
    let catalog = registry.catalog.snapshot();
    let stored = catalog.iter().filter(|resource| resource.namespaced).filter_map(|resource| resource.storage().ok());
    let occupied = stored.filter(|it| it.collection.snapshot().range(Some(namespace), None).next().is_some());
    let names = BTreeSet::from_iter(occupied.map(|stored| stored.collection.name()));
    let with_objects = |name: &Str| {
        let resource = catalog.by_collection(name)?;
        let objects = resource.storage().ok()?.collection.snapshot().range(Some(namespace), None).cloned().collect();
        Some((Arc::clone(resource), objects))
    };
    names.into_iter().filter_map(with_objects).collect()
}

/// What `kubectl describe` shows of a namespace that is stuck.
fn conditions(namespace: &Value, left: &Contents, failures: &[Status]) -> Value {
    let mut finalizers = BTreeMap::<Str, usize>::new();
    for object in left.iter().flat_map(|(_, objects)| objects) {
        object.parse().finalizers().iter().for_each(|name| *finalizers.entry(name.text().into()).or_default() += 1);
    }
    let resources = left
        .iter()
        .map(|(it, objects)| format!("{}.{} has {} resource instances", it.id.resource, it.id.group, objects.len()));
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
        Sources::All
    }

    fn survey(&self, registry: &Registry, queue: &Queue<Str>) {
        survey_with(registry, "namespaces", queue, name_if_terminating);
    }

    fn react(&self, collection: &str, event: &Event, queue: &Queue<Str>) {
        let namespace = &event.object.key().namespace;
        if collection == "namespaces" {
            queue.extend(name_if_terminating(&event.object));
        } else if event.kind != EventKind::Modified && !namespace.is_empty() {
            queue.extend(self.namespaces.get("", namespace).and_then(|it| name_if_terminating(&it)));
        }
    }

    async fn reconcile(&self, client: &Client<'_>, name: &Str) -> Result<Progress, Status> {
        let (registry, key) = (client.registry(), Key::new("", name.clone()));
        let Some(mut namespace) = read(registry, "namespaces", &key) else { return Ok(Progress::Done) };
        if !namespace.is_deleting() || !namespace["spec"]["finalizers"].items().iter().any(|it| *it == FINALIZER) {
            return Ok(Progress::Done);
        }
        let options = DeleteOptions::new(value!({"propagationPolicy": "Background"}))?;
        let (pods, mut failures) = (registry.store.collection("pods"), Vec::new());
        let has_pods = || pods.snapshot().range(Some(name), None).next().is_some();
        if has_pods() {
            failures.extend(client.delete_collection(("v1", "pods"), name, &options).await.err());
        }
        // The rest waits for the pods, so that none runs on without its network policies.
        if !has_pods() {
            let due = contents(registry, name);
            let deletes = due
                .iter()
                .map(|(it, _)| client.delete_collection((&it.kind.api_version, &it.id.resource), name, &options));
            failures.extend(join_all(deletes).await.into_iter().filter_map(Result::err));
        }
        let left = contents(registry, name);
        if left.is_empty() {
            let others: Value = namespace["spec"]["finalizers"].items().iter().filter(|it| **it != FINALIZER).collect();
            namespace.entry("spec").set("finalizers", others);
            return done(client.update(("v1", "namespaces/finalize"), namespace).await);
        }
        let conditions = conditions(&namespace, &left, &failures);
        if conditions != namespace["status"]["conditions"] {
            namespace.entry("status").set("conditions", conditions);
            done(client.update(("v1", "namespaces/status"), namespace).await)?;
        }
        rest_after_reading(left.into_iter().map(|(_, objects)| objects.len()).sum()).await;
        failures.pop().map_or(Ok(Progress::Done), Err)
    }
}
