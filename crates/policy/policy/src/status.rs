//! The status that tools wait for. A policy is in force before it is Ready.

use std::sync::Arc;
use wherry_cluster::ObjectRef;

use async_trait::async_trait;
use wherry_access::{Attributes, User};
use wherry_cache::{Event, Key};
use wherry_cluster::{ApiResource, Client, Cluster, Controller, Progress, Queue, Sources};
use wherry_object::{Reason, Status, Value, time, value};
use wherry_policy_cel::{CelPolicy, Sort, autogen};

use crate::identity::{BOOKKEEPER, Identity};
use crate::policies::{self, Body, PolicyId};
use crate::remote::Enforcement;
use crate::{Engine, NAMESPACE, kinds, metrics, native, resources, work};

/// The condition as it should be, with the time at which it became so if it is among `known`.
pub(crate) fn condition(known: &Value, name: &str, holds: bool, message: &str) -> Value {
    let (status, reason) = if holds { ("True", "Succeeded") } else { ("False", "Failed") };
    let same = known.items().iter().find(|it| it["type"] == name && it["status"] == status);
    let since = same.map_or_else(|| time::now().into(), |it| it["lastTransitionTime"].clone());
    value!({"type": name, "status": status, "reason": reason, "message": message, "lastTransitionTime": since})
}

pub(crate) async fn write(client: &Client<'_>, object: &Value, status: Value) -> Result<(), Status> {
    if object["status"] == status {
        return Ok(());
    }
    let discovery = client.cluster.discovery();
    let Some(resource) = discovery.by_kind(object.api_version(), object.kind()) else { return Ok(()) };
    let mut changed = object.clone();
    changed.set("status", status);
    match client.update_status(resource, changed).await {
        Err(failure) if !failure.is(Reason::NotFound) => Err(failure),
        _ => Ok(()),
    }
}

/// Whether a change is more than one of the status or the metadata.
pub(crate) fn changes_spec(event: &Event) -> bool {
    event.kind != wherry_cache::EventKind::Modified
        || event.previous.as_ref().is_none_or(|it| it.parse().generation() != event.object.parse().generation())
}

/// Of the resources that one policy names, so many are checked for reports.
const MOST_CHECKED: usize = 256;

pub(crate) struct StatusWriter(pub Arc<Engine>);

#[async_trait]
impl Controller for StatusWriter {
    type Key = ObjectRef;

    fn name(&self) -> &'static str {
        "kyverno"
    }

    fn user(&self) -> User {
        BOOKKEEPER.clone()
    }

    fn namespace(policy: &ObjectRef) -> &str {
        &policy.key.namespace
    }

    /// Stops are stored as UpdateRequests.
    fn sources(&self) -> Sources {
        Sources::Named([&policies::RESOURCES[..], &[&kinds::UPDATE_REQUESTS]].concat())
    }

    fn survey(&self, cluster: &dyn Cluster, queue: &Queue<ObjectRef>) {
        for resource in policies::RESOURCES.into_iter().filter(|resource| !policies::is_exception(resource)) {
            queue.extend(
                cluster.cache(resource).snapshot().range(None, None).map(|it| ObjectRef::new(resource, it.key())),
            );
        }
    }

    fn react(&self, resource: &ApiResource, event: &Event, queue: &Queue<ObjectRef>) {
        if resource.is(&kinds::UPDATE_REQUESTS) {
            let count = self.0.cluster.cache(resource).snapshot().len();
            metrics::UPDATE_REQUESTS.with([NAMESPACE]).set(count as f64);
            let stopped = work::stopped_policy(&event.object).and_then(|policy| policy.stored_at());
            return queue.extend(stopped.map(|(resource, key)| ObjectRef::new(resource, &key)));
        }
        if !policies::is_exception(resource) {
            return queue.add(ObjectRef::new(resource, event.object.key()));
        }
        // Exceptions are written into the native policies that are generated.
        let named = |resource: &ApiResource, name: &Value| ObjectRef::new(resource, &Key::new("", name.text()));
        for exception in event.states().map(|it| it.parse()) {
            let spec = &exception["spec"];
            queue
                .extend(spec["exceptions"].items().iter().map(|it| named(&kinds::CLUSTER_POLICIES, &it["policyName"])));
            for resource in [&kinds::VALIDATING_POLICIES, &kinds::MUTATING_POLICIES] {
                queue.extend(spec["policyRefs"].items().iter().map(|it| named(resource, &it["name"])));
            }
        }
    }

    async fn reconcile(
        &self,
        client: &Client<'_>,
        ObjectRef { resource, key }: &ObjectRef,
    ) -> Result<Progress, Status> {
        let Some(resource) = resources::named(&policies::RESOURCES, resource) else { return Ok(Progress::Done) };
        let Some(object) = client.cached(resource, key) else {
            return native::remove(client, resource, &key.name).await.map(|()| Progress::Done);
        };
        let Some(policy) = self.0.policies.get(&PolicyId::of(&object)) else { return Ok(Progress::Done) };
        let expiry = native::next_expiry(&self.0, &policy);
        let (generated, message) = native::keep_in_step(&self.0, client, &policy, resource).await?;
        let unenforced = match self.0.enforcement(&policy) {
            Enforcement::InForce => None,
            Enforcement::Pending => return Ok(Progress::Done),
            Enforcement::Failed(problem) => Some(problem),
        };
        let stopped = unenforced.clone().or_else(|| self.0.backlog.complaint(&policy));
        let status = match &policy.body {
            Body::Classic(classic) => {
                let mut status = classic.status_fields();
                // Tools compare these rules with Go's encoding of them, which never leaves out a struct.
                for rule in
                    status.entry("autogen").get_mut("rules").into_iter().flat_map(|it| it.make_list().make_mut())
                {
                    rule.entry("match").entry("resources").make_map();
                }
                let said = stopped.as_deref().unwrap_or("Ready");
                status.set(
                    "conditions",
                    vec![condition(&object["status"]["conditions"], "Ready", stopped.is_none(), said)],
                );
                status.set("validatingadmissionpolicy", value!({"generated": generated, "message": message}));
                status
            }
            Body::Cel(cel) => {
                let mut status = cel_status(client.cluster, cel, &object["status"], generated, message).await;
                if let Some(complaint) = &stopped {
                    let known = &object["status"]["conditionStatus"]["conditions"];
                    let summary = status.entry("conditionStatus");
                    let name = if unenforced.is_some() { "WebhookConfigured" } else { "BackgroundWork" };
                    let others = summary["conditions"].items().iter().filter(|it| it["type"] != name).cloned();
                    let conditions = Value::from_iter(others.chain([condition(known, name, false, complaint)]));
                    summary.set("conditions", conditions);
                    summary.set("ready", false);
                    summary.set("message", complaint);
                }
                status
            }
        };
        let is_waiting = status["conditionStatus"]["ready"].as_bool() == Some(false);
        write(client, &object, status).await?;
        Ok(if is_waiting { Progress::Waiting } else { expiry.map_or(Progress::Done, Progress::After) })
    }
}

/// What the reports identity may not do to the resources that the rules name outright.
async fn missing_for_reports(cluster: &dyn Cluster, policy: &CelPolicy) -> Vec<String> {
    fn all<'a>(rule: &'a Value, list: &str) -> Vec<&'a str> {
        rule[list].items().iter().map(Value::text).filter(|it| !it.contains(['*', '/'])).collect()
    }
    let mut named = Vec::new();
    for rule in policy.spec()["matchConstraints"]["resourceRules"].items() {
        let [groups, versions, resources] = ["apiGroups", "apiVersions", "resources"].map(|list| all(rule, list));
        let pairs = groups.iter().flat_map(|group| versions.iter().map(move |version| (*group, *version)));
        let pairs = pairs.take(MOST_CHECKED);
        let triples = pairs.flat_map(|(group, version)| resources.iter().map(move |it| [group, version, *it]));
        named.extend(triples.take(MOST_CHECKED - named.len()));
    }
    let mut missing = Vec::new();
    for [group, version, resource] in named {
        for verb in ["get", "list", "watch"] {
            if cluster
                .authorize(&Attributes::for_resource(Identity::Reports.user(), verb, group, resource))
                .await
                .is_err()
            {
                missing.push(format!("{verb} {group}/{version}, Resource={resource}: "));
            }
        }
    }
    missing
}

async fn cel_status(
    cluster: &dyn Cluster,
    policy: &CelPolicy,
    known: &Value,
    generated: bool,
    message: String,
) -> Value {
    let known = &known["conditionStatus"]["conditions"];
    let missing = if policy.runs_in_background() { missing_for_reports(cluster, policy).await } else { Vec::new() };
    let reporting = match missing.is_empty() {
        true => "Policy is ready for reporting.".into(),
        false => format!("Policy is not ready for reporting, missing permissions: {}.", missing.join("; ")),
    };
    let admits = policy.runs_at_admission().then(|| condition(known, "WebhookConfigured", true, "Webhook configured."));
    let conditions = Value::from_iter(admits.into_iter().chain([condition(
        known,
        "RBACPermissionsGranted",
        missing.is_empty(),
        &reporting,
    )]));
    let mut status =
        value!({"conditionStatus": {"conditions": conditions, "ready": missing.is_empty(), "message": message}});
    if policy.sort != Sort::Generating {
        let configs = autogen::configs(policy.sort, policy.spec());
        status.set(
            "autogen",
            if configs.is_empty() { Value::empty_map() } else { value!({"configs": Value::Map(configs)}) },
        );
        status.set("generated", generated);
    }
    status
}
