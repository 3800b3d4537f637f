//! The optional plugins that need nothing but the request.

use std::collections::{BTreeSet, HashSet};

use async_trait::async_trait;
use wherry_object::{Status, Value, value};
use wherry_registry::admission::{Attempt, Operation, Plugin};

pub(crate) struct AlwaysDeny;

#[async_trait]
impl Plugin for AlwaysDeny {
    fn mutates(&self, _: &Attempt<'_>) -> bool {
        true
    }

    async fn mutate(&self, attempt: &Attempt<'_>, object: &mut Value) -> Result<(), Status> {
        Err(attempt.forbidden(object, "admission control is denying all modifications"))
    }
}

pub(crate) struct DenyServiceExternalIPs;

#[async_trait]
impl Plugin for DenyServiceExternalIPs {
    fn validates(&self, attempt: &Attempt<'_>) -> bool {
        attempt.writes("", "services")
    }

    async fn validate(&self, attempt: &Attempt<'_>, service: &Value) -> Result<(), Status> {
        let held = attempt.old.into_iter().flat_map(|old| old["spec"]["externalIPs"].items());
        let held: HashSet<_> = held.map(Value::text).collect();
        match service["spec"]["externalIPs"].items().iter().all(|address| held.contains(address.text())) {
            true => Ok(()),
            false => Err(attempt.forbidden(service, "Use of external IPs is denied by admission control")),
        }
    }
}

pub(crate) struct LimitPodHardAntiAffinityTopology;

#[async_trait]
impl Plugin for LimitPodHardAntiAffinityTopology {
    fn validates(&self, attempt: &Attempt<'_>) -> bool {
        attempt.writes("", "pods")
    }

    async fn validate(&self, attempt: &Attempt<'_>, pod: &Value) -> Result<(), Status> {
        const ALLOWED: &str = "kubernetes.io/hostname";
        let terms =
            pod["spec"]["affinity"]["podAntiAffinity"]["requiredDuringSchedulingIgnoredDuringExecution"].items();
        match terms.iter().map(|term| term["topologyKey"].text()).find(|key| *key != ALLOWED) {
            None => Ok(()),
            Some(key) => Err(attempt.forbidden(
                pod,
                format_args!("affinity.PodAntiAffinity.RequiredDuringScheduling has TopologyKey {key} but only key {ALLOWED} is allowed"),
            )),
        }
    }
}

/// Lets a pod that asks for a device onto the nodes that are tainted with its name.
pub(crate) struct ExtendedResourceToleration;

#[async_trait]
impl Plugin for ExtendedResourceToleration {
    fn mutates(&self, attempt: &Attempt<'_>) -> bool {
        attempt.writes("", "pods")
    }

    async fn mutate(&self, _: &Attempt<'_>, pod: &mut Value) -> Result<(), Status> {
        let containers = ["containers", "initContainers"].iter().flat_map(|list| pod["spec"][*list].items());
        let requested = containers.flat_map(|container| container["resources"]["requests"].entries().keys());
        let mut untolerated = BTreeSet::from_iter(requested.filter(|name| wherry_quota::is_extended(name)).cloned());
        let toleration = |key: &str| value!({"key": key, "operator": "Exists", "effect": "NoSchedule"});
        for given in pod["spec"]["tolerations"].items().iter().filter(|it| **it == toleration(it["key"].text())) {
            untolerated.remove(given["key"].text());
        }
        for key in untolerated {
            pod.entry("spec").entry("tolerations").make_list().push(toleration(&key));
        }
        Ok(())
    }
}

/// `NamespaceExists`, or with `creates`, `NamespaceAutoProvision`.
pub(crate) struct NamespacePresence {
    pub creates: bool,
}

#[async_trait]
impl Plugin for NamespacePresence {
    fn name(&self) -> &'static str {
        if self.creates { "NamespaceAutoProvision" } else { "NamespaceExists" }
    }

    fn mutates(&self, attempt: &Attempt<'_>) -> bool {
        self.creates
            && attempt.call.resource.namespaced
            && attempt.operation == Operation::Create
            && !attempt.call.is_dry_run()
    }

    fn validates(&self, attempt: &Attempt<'_>) -> bool {
        !self.creates && attempt.call.resource.namespaced && attempt.operation != Operation::Connect
    }

    async fn mutate(&self, attempt: &Attempt<'_>, object: &mut Value) -> Result<(), Status> {
        if self.validate(attempt, object).await.is_ok() {
            return Ok(());
        }
        let user = wherry_auth::User::server();
        let client = wherry_registry::Client::new(attempt.call.registry, &user, "kube-apiserver");
        match client.create(("v1", "namespaces"), value!({"metadata": {"name": attempt.call.namespace}})).await {
            Err(error) if !error.is(wherry_object::Reason::AlreadyExists) => Err(attempt.forbidden(object, error)),
            _ => Ok(()),
        }
    }

    async fn validate(&self, attempt: &Attempt<'_>, _: &Value) -> Result<(), Status> {
        let namespaces = attempt.call.registry.store.collection("namespaces");
        crate::namespace_lifecycle::find_namespace(&namespaces, attempt.call.namespace).map(drop)
    }
}
