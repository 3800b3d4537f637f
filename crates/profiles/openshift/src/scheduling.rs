//! The two plugins that decide which nodes a pod may ask for.

use async_trait::async_trait;
use serde::Deserialize;
use wherry_config::{Document, Problem};
use wherry_object::{Map, Status, Value, gofmt};
use wherry_registry::admission::{Attempt, Plugin};
use wherry_views::core_v1::{Pod, PodMut};
use wherry_views::{Edit, View};

use crate::api::Scheduler;
use crate::find;
use crate::plugins::{creates_pod, may, namespace_of};

/// Inert until it is configured.
pub(crate) struct PodNodeConstraints(Option<Constraints>);

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
struct Constraints {
    node_selector_label_blacklist: Vec<String>,
}

impl Document for Constraints {
    const KIND: &'static str = "PodNodeConstraintsConfig";
    const API_VERSIONS: &'static [&'static str] = &["scheduling.openshift.io/v1", "v1"];
}

impl PodNodeConstraints {
    pub fn new(configuration: Option<&Value>) -> Result<PodNodeConstraints, Problem> {
        configuration.map(wherry_config::from_value).transpose().map(PodNodeConstraints)
    }
}

#[async_trait]
impl Plugin for PodNodeConstraints {
    fn validates(&self, attempt: &Attempt<'_>) -> bool {
        self.0.is_some() && creates_pod(attempt)
    }

    async fn validate(&self, attempt: &Attempt<'_>, pod: &Value) -> Result<(), Status> {
        let call = &attempt.call;
        let spec = Pod::of(pod).spec();
        let node = spec.node_name().opt();
        let listed = self.0.iter().flat_map(|it| &it.node_selector_label_blacklist);
        let labels = Vec::from_iter(listed.filter(|key| spec.node_selector().contains_key(key)));
        let mut means = Vec::new();
        if node.is_some() {
            means.push("nodeName".into());
        }
        if !labels.is_empty() {
            means.push(format!("label(s) {}", gofmt::slice(labels)));
        }
        let means = means.join(" and ");
        let is_own_mirror = node.is_some()
            && call.user.node_name() == node
            && pod.annotations().contains_key("kubernetes.io/config.mirror");
        if means.is_empty() || is_own_mirror || may(call, "create", "", "pods/binding").await {
            return Ok(());
        }
        Err(attempt.forbidden(pod, format_args!("node selection by {means} is prohibited by policy for your role")))
    }
}

/// Holds the cluster's default selector, if the configuration file gives one.
pub(crate) struct OriginPodNodeEnvironment(pub Option<String>);

impl OriginPodNodeEnvironment {
    /// The labels of the project's selector that the pod lacks.
    fn missing(&self, attempt: &Attempt<'_>, pod: &Value) -> Result<Map, Status> {
        let namespace = namespace_of(&attempt.call)?;
        // PodNodeSelector looks after this one.
        if namespace.annotations().contains_key("scheduler.alpha.kubernetes.io/node-selector") {
            return Ok(Map::new());
        }
        let scheduler = find(&attempt.call.registry.store, "schedulers.config.openshift.io", "cluster");
        let own = namespace.annotations().get("openshift.io/node-selector").map(Value::text);
        let selector =
            own.or(self.0.as_deref()).unwrap_or(Scheduler::of(&scheduler).spec().default_node_selector().get());
        if !selector.is_empty() && !selector.split(',').all(|pair| pair.contains('=')) {
            return Err(Status::unclassified("unable to parse requirement: found '', expected: '='"));
        }
        let mut wanted = wherry_admission::parse_labels(selector)?;
        let given = Pod::of(pod).spec().node_selector();
        if wanted.iter().any(|(key, value)| given.get(key).is_some_and(|own| own.raw() != value)) {
            return Err(
                attempt.forbidden(pod, "pod node label selector conflicts with its project node label selector")
            );
        }
        wanted.retain(|key, _| !given.contains_key(key));
        Ok(wanted)
    }
}

#[async_trait]
impl Plugin for OriginPodNodeEnvironment {
    fn mutates(&self, attempt: &Attempt<'_>) -> bool {
        creates_pod(attempt)
    }

    fn validates(&self, attempt: &Attempt<'_>) -> bool {
        creates_pod(attempt)
    }

    async fn mutate(&self, attempt: &Attempt<'_>, pod: &mut Value) -> Result<(), Status> {
        for (key, value) in self.missing(attempt, pod)? {
            PodMut::of(pod).spec().ensure().node_selector().insert(key, value);
        }
        Ok(())
    }

    async fn validate(&self, attempt: &Attempt<'_>, pod: &Value) -> Result<(), Status> {
        if self.missing(attempt, pod)?.is_empty() {
            return Ok(());
        }
        Err(attempt.forbidden(pod, "pod node label selector does not extend project node label selector"))
    }
}
