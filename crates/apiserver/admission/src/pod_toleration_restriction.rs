//! Gives pods the default tolerations of their namespace, and refuses those that it does not list as allowed.

use async_trait::async_trait;
use serde::Deserialize;
use wherry_config::{Document, Problem, Tree};
use wherry_object::{Status, Value, json, value};
use wherry_registry::admission::{Attempt, Operation, Plugin};
use wherry_schema::Numbers;
use wherry_store::Collection;
use wherry_views::View;
use wherry_views::core_v1::{Pod, Toleration};

use crate::Setup;
use crate::namespace_lifecycle::find_namespace;
use crate::tolerations::{covers, without_redundant};

const DEFAULTS: &str = "scheduler.alpha.kubernetes.io/defaultTolerations";
const ALLOWED: &str = "scheduler.alpha.kubernetes.io/tolerationsWhitelist";

pub(crate) struct PodTolerationRestriction {
    namespaces: Collection,
    /// These two are for the namespaces without their annotation.
    defaults: Vec<Value>,
    allowed: Vec<Value>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Configuration {
    default: Tree,
    whitelist: Tree,
}

impl Document for Configuration {
    const KIND: &'static str = "Configuration";
    const API_VERSIONS: &'static [&'static str] = &["podtolerationrestriction.admission.k8s.io/v1alpha1"];
}

impl PodTolerationRestriction {
    pub fn new(setup: &Setup, configuration: Option<&Value>) -> Result<PodTolerationRestriction, Problem> {
        let read: Configuration = crate::configuration::read(configuration)?;
        Ok(PodTolerationRestriction {
            namespaces: setup.store.collection("namespaces"),
            defaults: normalized(&read.default.0).map_err(|cause| Problem::at("default", cause))?,
            allowed: normalized(&read.whitelist.0).map_err(|cause| Problem::at("whitelist", cause))?,
        })
    }

    fn listed_in(&self, annotation: &str, attempt: &Attempt<'_>) -> Result<Option<Vec<Value>>, Status> {
        let namespace = find_namespace(&self.namespaces, attempt.call.namespace)?.tree();
        let parse = |text: &Value| match text.text() {
            "" => Ok(Vec::new()),
            text => normalized(&json::parse(text.as_bytes()).map_err(|error| error.to_string())?),
        };
        let listed = namespace.annotations().get(annotation).map(parse).transpose();
        listed.map_err(|cause| Status::unclassified(format_args!("the namespace's annotation {annotation}: {cause}")))
    }
}

fn normalized(list: &Value) -> Result<Vec<Value>, String> {
    let mut tolerations = list.as_list().or(list.is_null().then_some(&[])).ok_or("it is not a list")?.to_vec();
    for toleration in &mut tolerations {
        wherry_schema::normalize(Toleration::schema(), toleration, Numbers::Exact).map_err(|it| it.to_string())?;
    }
    Ok(tolerations)
}

#[async_trait]
impl Plugin for PodTolerationRestriction {
    fn mutates(&self, attempt: &Attempt<'_>) -> bool {
        attempt.writes("", "pods")
    }

    fn validates(&self, attempt: &Attempt<'_>) -> bool {
        self.mutates(attempt)
    }

    async fn mutate(&self, attempt: &Attempt<'_>, pod: &mut Value) -> Result<(), Status> {
        let is_new = attempt.operation == Operation::Create;
        let mut added = if is_new {
            self.listed_in(DEFAULTS, attempt)?.unwrap_or_else(|| self.defaults.clone())
        } else {
            Vec::new()
        };
        if wherry_views::qos_class(Pod::of(pod).spec()) != "BestEffort" {
            added.push(
                value!({"key": "node.kubernetes.io/memory-pressure", "operator": "Exists", "effect": "NoSchedule"}),
            );
        }
        if !added.is_empty() {
            let all = without_redundant(
                pod["spec"]["tolerations"].items().iter().chain(&added).map(Toleration::of).collect(),
            );
            pod.entry("spec").set("tolerations", all);
        }
        self.validate(attempt, pod).await
    }

    async fn validate(&self, attempt: &Attempt<'_>, pod: &Value) -> Result<(), Status> {
        let own = self.listed_in(ALLOWED, attempt)?;
        let (scope, allowed) = own.as_ref().map_or(("cluster", &self.allowed), |own| ("namespace", own));
        let is_allowed = |own| allowed.iter().any(|wide| covers(Toleration::of(wide), own));
        if allowed.is_empty() || Pod::of(pod).spec().tolerations().iter().all(is_allowed) {
            return Ok(());
        }
        Err(Status::unclassified(format_args!(
            "pod tolerations (possibly merged with namespace default tolerations) conflict with its {scope} whitelist"
        )))
    }
}
