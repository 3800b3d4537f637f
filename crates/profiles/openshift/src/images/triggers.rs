//! A workload can ask that a container's image follow a stream's tag, and may leave that image blank.

use async_trait::async_trait;
use wherry_admission::template_path;
use wherry_cluster::resources::{CRON_JOBS, DAEMON_SETS, DEPLOYMENTS, STATEFUL_SETS};
use wherry_cluster::{ApiResource, Client, Cluster, Controller, ObjectRef, Progress, Queue, Sources, done};
use wherry_object::{Status, Value, json};
use wherry_store::{Event, Key};
use wherry_views::View;

use super::streams::{API_VERSION, STREAM_COLLECTION};
use crate::api::{DeploymentConfig, ImageStream};
use crate::is_deployment_config;

const ANNOTATION: &str = "image.openshift.io/triggers";
const REGISTRY: &str = "image-registry.openshift-image-registry.svc:5000";

static STREAMS: ApiResource = ApiResource::in_namespaces(STREAM_COLLECTION, API_VERSION, "ImageStream");
static WORKLOADS: [&ApiResource; 4] = [&DEPLOYMENTS, &STATEFUL_SETS, &DAEMON_SETS, &CRON_JOBS];

struct Trigger {
    stream: Key,
    tag: String,
    /// Its name, or in the annotation also its index.
    container: String,
    is_init: Option<bool>,
    is_paused: bool,
}

impl Trigger {
    fn new(workload: &Value, from: &Value, container: &str) -> Trigger {
        let (stream, tag) = from["name"].text().split_once(':').unwrap_or((from["name"].text(), "latest"));
        let namespace = if from["namespace"].is_zero() { workload.namespace() } else { from["namespace"].text() };
        Trigger {
            stream: Key::new(namespace, stream),
            tag: tag.into(),
            container: container.into(),
            is_init: None,
            is_paused: false,
        }
    }

    /// Its `fieldPath` is such as `spec.template.spec.containers[?(@.name=="web")].image`.
    fn annotated(workload: &Value, entry: &Value) -> Option<Trigger> {
        let (list, selector) = entry["fieldPath"].text().strip_suffix("].image")?.rsplit_once('[')?;
        let container = selector.split(['"', '\'']).nth(1).unwrap_or(selector);
        let is_paused = entry["paused"].as_bool() == Some(true) || entry["paused"] == "true";
        let is_init = Some(list.ends_with("initContainers"));
        Some(Trigger { is_init, is_paused, ..Trigger::new(workload, &entry["from"], container) })
    }

    fn all_of(workload: &Value) -> Vec<Trigger> {
        let annotation =
            json::parse(workload.metadata()["annotations"][ANNOTATION].text().as_bytes()).unwrap_or_default();
        let mut triggers = Vec::from_iter(annotation.items().iter().filter_map(|it| Trigger::annotated(workload, it)));
        for trigger in
            DeploymentConfig::of(workload).spec().triggers().iter().filter(|_| is_deployment_config(workload))
        {
            let parameters = trigger.image_change_params();
            triggers.extend(
                parameters.container_names().texts().map(|name| Trigger::new(workload, parameters.from().raw(), name)),
            );
        }
        triggers
    }
}

/// `image_for` gets each trigger with its container's present image.
fn with_images(workload: &Value, image_for: impl Fn(&Trigger, &str) -> Option<String>) -> Value {
    let path =
        template_path("batch", if workload.kind() == "CronJob" { "cronjobs" } else { "jobs" }).unwrap_or_default();
    let mut changed = workload.clone();
    for trigger in Trigger::all_of(workload) {
        for (list, is_init) in [("containers", false), ("initContainers", true)] {
            let containers = path.iter().chain(&["spec", list]).try_fold(&mut changed, |value, key| value.get_mut(key));
            for (index, container) in
                containers.and_then(Value::as_list_mut).into_iter().flat_map(|it| it.make_mut()).enumerate()
            {
                let is_meant = container["name"] == &*trigger.container || trigger.container.parse() == Ok(index);
                if is_meant
                    && trigger.is_init.is_none_or(|it| it == is_init)
                    && let Some(image) = image_for(&trigger, container["image"].text())
                {
                    container.set("image", image);
                }
            }
        }
    }
    changed
}

/// With the name in the internal registry for each blank image that a trigger will fill in.
pub fn with_triggered_images(workload: &Value) -> Value {
    with_images(workload, |Trigger { stream, tag, .. }, present| {
        present.trim().is_empty().then(|| format!("{REGISTRY}/{}/{}:{tag}", stream.namespace, stream.name))
    })
}

pub(crate) struct ImageTriggers;

#[async_trait]
impl Controller for ImageTriggers {
    type Key = ObjectRef;

    fn name(&self) -> &'static str {
        "image-trigger-controller"
    }

    fn namespace(workload: &ObjectRef) -> &str {
        &workload.key.namespace
    }

    fn sources(&self) -> Sources {
        Sources::Named(WORKLOADS.into_iter().chain([&STREAMS]).collect())
    }

    fn survey(&self, cluster: &dyn Cluster, queue: &Queue<ObjectRef>) {
        for resource in WORKLOADS {
            let all = cluster.cache(resource).snapshot();
            queue.extend(
                all.range(None, None).filter(|it| it.mentions(ANNOTATION)).map(|it| ObjectRef::new(resource, it.key())),
            );
        }
    }

    fn react(&self, resource: &ApiResource, event: &Event, queue: &Queue<ObjectRef>) {
        if resource.is(&STREAMS) {
            queue.resurvey();
        } else if event.object.mentions(ANNOTATION) {
            queue.add(ObjectRef::new(resource, event.object.key()));
        }
    }

    async fn reconcile(&self, client: &Client<'_>, reference: &ObjectRef) -> Result<Progress, Status> {
        let resource = WORKLOADS.into_iter().find(|it| it.name == reference.resource);
        let Some((resource, workload)) = resource.and_then(|it| Some((it, client.cached(it, &reference.key)?))) else {
            return Ok(Progress::Done);
        };
        let changed = with_images(&workload, |trigger, _| {
            let stream = client.cached(&STREAMS, &trigger.stream).filter(|_| !trigger.is_paused)?;
            let history = ImageStream::of(&stream).status().tags().iter().find(|it| it.tag() == &*trigger.tag)?;
            history.items().item(0).docker_image_reference().opt().map(String::from)
        });
        if changed == workload { Ok(Progress::Done) } else { done(client.update(resource, changed).await) }
    }
}
