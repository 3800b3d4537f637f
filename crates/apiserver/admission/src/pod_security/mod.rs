//! Holds pods to the standard that their namespace's labels name, and warns about workloads that would break it.

mod namespaces;
mod policy;

use std::sync::Arc;

use async_trait::async_trait;
use wherry_config::Problem;
use wherry_object::gofmt::Quoted;
use wherry_object::{Status, Value};
use wherry_podsecurity::{Standard, explain};
use wherry_registry::Call;
use wherry_registry::admission::{Attempt, Operation, Plugin};
use wherry_store::Collection;

use self::policy::{Configuration, Exemptions, Policy};
use crate::Setup;
use crate::namespace_lifecycle::find_namespace;

pub(crate) struct PodSecurity {
    namespaces: Collection,
    pods: Collection,
    defaults: Policy,
    exemptions: Exemptions,
    pub completion: Option<Arc<dyn CompletesTemplates>>,
}

/// Fills in what a profile's admission will give a workload's pods, so that no warning is about that.
#[async_trait]
pub trait CompletesTemplates: Send + Sync {
    async fn complete(&self, call: &Call<'_>, template: &Value) -> Value;
}

/// Where the objects of a resource keep their pod template.
pub fn template_path(group: &str, resource: &str) -> Option<&'static [&'static str]> {
    match (group, resource) {
        ("", "pods") => Some(&[]),
        ("", "podtemplates") => Some(&["template"]),
        ("", "replicationcontrollers")
        | ("apps", "replicasets" | "deployments" | "statefulsets" | "daemonsets")
        | ("batch", "jobs") => Some(&["spec", "template"]),
        ("batch", "cronjobs") => Some(&["spec", "jobTemplate", "spec", "template"]),
        _ => None,
    }
}

fn annotate(attempt: &Attempt<'_>, key: &str, text: impl Into<String>) {
    attempt.call.notes.annotate(wherry_object::format_str!("pod-security.kubernetes.io/{key}"), text);
}

/// A running pod is judged again only if it gets another image.
fn images(pod: &Value) -> impl Iterator<Item = (&Value, &Value)> {
    let containers = ["containers", "initContainers", "ephemeralContainers"].into_iter();
    containers.flat_map(|list| pod["spec"][list].items()).map(|container| (&container["name"], &container["image"]))
}

impl PodSecurity {
    pub fn new(Setup { store, .. }: &Setup, configuration: Option<&Value>) -> Result<PodSecurity, Problem> {
        let read: Configuration = crate::configuration::read(configuration)?;
        let (namespaces, pods) = (store.collection("namespaces"), store.collection("pods"));
        Ok(PodSecurity {
            namespaces,
            pods,
            defaults: read.default_policy(),
            exemptions: read.exemptions,
            completion: None,
        })
    }

    /// Only a pod itself is ever refused.
    fn judge(&self, attempt: &Attempt<'_>, pod: &Value, is_pod: bool) -> Result<(), Status> {
        if let Some(reason) = self.exemptions.reason(attempt.call.namespace, &attempt.call.user.name, pod) {
            annotate(attempt, "exempt", reason);
            return Ok(());
        }
        let namespace = find_namespace(&self.namespaces, attempt.call.namespace)?;
        let (policy, errs) = self.defaults.with_labels(|key| namespace.attributes().label(key));
        let is_same_pod = is_pod && attempt.old.is_some_and(|old| images(old).eq(images(pod)));
        if is_same_pod && !policy.is_privileged() {
            return Ok(());
        }
        if !errs.is_empty() {
            annotate(attempt, "error", format!("Failed to parse policy: {errs}"));
        }
        let complaint = |standard: Standard| {
            let violations = standard.check(attempt.call.release().version().minor(), pod);
            (!violations.is_empty())
                .then(|| format!("PodSecurity {}: {}", Quoted(&standard.to_string()), explain(&violations)))
        };
        if let Some(complaint) = complaint(policy.audit) {
            attempt.call.notes.record_audit("PodSecurity", format_args!("would violate {complaint}"));
            annotate(attempt, "audit-violations", format!("would violate {complaint}"));
        }
        if is_pod {
            annotate(attempt, "enforce-policy", policy.enforce.to_string());
            if let Some(complaint) = complaint(policy.enforce) {
                return Err(attempt.forbidden(pod, format_args!("violates {complaint}")));
            }
        }
        if let Some(complaint) = (!is_pod || policy.warn != policy.enforce).then(|| complaint(policy.warn)).flatten() {
            attempt.call.warn(format!("would violate {complaint}"));
        }
        Ok(())
    }
}

#[async_trait]
impl Plugin for PodSecurity {
    fn validates(&self, attempt: &Attempt<'_>) -> bool {
        let id = &attempt.call.resource.id;
        matches!(attempt.operation, Operation::Create | Operation::Update)
            && match attempt.call.subresource_name() {
                "" => attempt.concerns("", "namespaces") || template_path(&id.group, &id.resource).is_some(),
                "binding" | "eviction" | "status" => false,
                _ => attempt.concerns("", "pods"),
            }
    }

    async fn validate(&self, attempt: &Attempt<'_>, object: &Value) -> Result<(), Status> {
        let id = &attempt.call.resource.id;
        let Some(path) = template_path(&id.group, &id.resource) else { return self.judge_namespace(attempt, object) };
        let pod = path.iter().fold(object, |value, key| &value[*key]);
        match &self.completion {
            Some(completion) if !path.is_empty() => {
                self.judge(attempt, &completion.complete(&attempt.call, pod).await, false)
            }
            _ => self.judge(attempt, pod, path.is_empty()),
        }
    }
}
