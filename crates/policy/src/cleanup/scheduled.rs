//! Cleanup policies and DeletingPolicies. A run that was missed while the server was down is made up for once.

use std::sync::Arc;

use async_trait::async_trait;
use wherry_auth::User;
use wherry_kinds::Schedule;
use wherry_object::time::{Timestamp, format_seconds, parse_rfc3339};
use wherry_object::{Status, Str, Value, value};
use wherry_policy_cel::CelPolicy;
use wherry_policy_engine::CleanupPolicy;
use wherry_reconcile::{Controller, Progress, Queue, Sources};
use wherry_registry::options::ListOptions;
use wherry_registry::{Client, Registry, Resource};
use wherry_store::{Event, Key};

use crate::events::{APPLIED, ERROR};
use crate::identity::{BOOKKEEPER, Identity};
use crate::policies::Judging;
use crate::{Engine, metrics, resources, status};

const COLLECTIONS: &[&str] = &[
    "clustercleanuppolicies.kyverno.io",
    "cleanuppolicies.kyverno.io",
    "deletingpolicies.policies.kyverno.io",
    "namespaceddeletingpolicies.policies.kyverno.io",
];

pub(crate) enum Compiled {
    Classic(CleanupPolicy),
    Cel(CelPolicy),
}

impl Compiled {
    pub fn new(source: &Value) -> Compiled {
        CelPolicy::compile(source).map_or_else(|| Compiled::Classic(CleanupPolicy::compile(source)), Compiled::Cel)
    }

    pub fn covers(&self, resource: &Resource) -> bool {
        match self {
            Compiled::Classic(policy) => policy.kinds().iter().any(|kind| kind.matches(&resources::gvk(resource), "")),
            Compiled::Cel(policy) => policy.criteria().any(|criteria| resources::may_cover(criteria, resource, "")),
        }
    }

    pub fn selects(&self, judging: &Judging<'_>) -> Result<bool, String> {
        match self {
            Compiled::Classic(policy) => policy.selects(&judging.classic),
            Compiled::Cel(policy) => policy.deletes(&judging.cel),
        }
    }
}

pub(crate) struct Scheduled(pub Arc<Engine>);

#[async_trait]
impl Controller for Scheduled {
    type Key = (Str, Key);

    fn name(&self) -> &'static str {
        Identity::Cleanup.controller()
    }

    fn user(&self) -> User {
        BOOKKEEPER.clone()
    }

    fn sources(&self) -> Sources {
        Sources::Named(COLLECTIONS)
    }

    fn survey(&self, registry: &Registry, queue: &Queue<Self::Key>) {
        for name in COLLECTIONS {
            queue.extend(
                registry
                    .store
                    .collection(name)
                    .snapshot()
                    .range(None, None)
                    .map(|it| (Str::new_static(name), it.key().clone())),
            );
        }
    }

    fn react(&self, collection: &str, event: &Event, queue: &Queue<Self::Key>) {
        queue.add((collection.into(), event.object.key().clone()));
    }

    async fn reconcile(&self, bookkeeper: &Client<'_>, (collection, key): &Self::Key) -> Result<Progress, Status> {
        let Some(policy) = self.0.store.collection(collection).get(&key.namespace, &key.name).map(|it| it.parse())
        else {
            return Ok(Progress::Done);
        };
        let since = policy["status"].get("lastExecutionTime").unwrap_or(&policy.metadata()["creationTimestamp"]);
        let (now, schedule) =
            (Timestamp::now(), Schedule::parse(policy["spec"]["schedule"].text()).map_err(Status::bad_request)?);
        match schedule.next_after(parse_rfc3339(since.text()).unwrap_or(now)) {
            None => return Ok(Progress::Done),
            Some(due) if due > now => return Ok(Progress::After(due.duration_since(now).unsigned_abs())),
            Some(_) => self.sweep(bookkeeper.registry(), &policy).await,
        }
        let plural = collection.split('.').next().unwrap_or_default();
        status::write(bookkeeper, plural, &policy, value!({"lastExecutionTime": format_seconds(now)}))
            .await
            .map(|()| Progress::Done)
    }
}

impl Scheduled {
    /// What fails is told in an event, and is tried again on the next run.
    async fn sweep(&self, registry: &Registry, source: &Value) {
        let policy = Compiled::new(source);
        let (counters, verb) = match policy {
            Compiled::Cel(_) => (&metrics::DELETING, "deleted"),
            Compiled::Classic(_) => (&metrics::CLEANUP, "cleaned up"),
        };
        let (engine, client, home) = (&self.0, Identity::Cleanup.client(registry), source.namespace());
        let (events, set, configured) =
            (engine.reporter("kyverno-cleanup"), engine.policies.current(), engine.configuration.current());
        let is_swept = |it: &Resource| policy.covers(it) && it.storage().is_ok() && (it.namespaced || home.is_empty());
        for resource in resources::served(registry, is_swept) {
            let listed = client.list(resources::path(&resource), home, &ListOptions::default()).await;
            for item in listed
                .inspect_err(|cause| events.failure(source, "", Value::null(), &cause.message))
                .unwrap_or_default()
            {
                let (request, session) =
                    (&resources::request_for(registry, &resource, item.to_value()), &engine.session(Identity::Cleanup));
                let (object, configuration) = (&request.object, &configured.settings);
                if object.is_deleting()
                    || configuration.filters_out(&request.kind, "", &request.namespace, &request.name)
                {
                    continue;
                }
                let judging = Judging::new(request, session, configuration, &set);
                let outcome = match judging.resolve(|| policy.selects(&judging)).await {
                    Ok(false) => continue,
                    Ok(true) => {
                        super::delete(
                            &client,
                            &resource,
                            object,
                            &source["spec"]["deletionPropagationPolicy"],
                            counters,
                        )
                        .await
                    }
                    Err(cause) => Err(Status::unclassified(cause)),
                };
                let target = format!("the target resource {}/{}/{}", object.kind(), object.namespace(), object.name());
                let (reason, action, note) = match outcome {
                    Ok(()) => (APPLIED, "Resource Cleaned Up", format!("successfully {verb} {target}")),
                    Err(cause) => (ERROR, "None", format!("failed to clean up {target}: {cause}")),
                };
                events.send(reason, action, [source, object], || note);
                tokio::task::yield_now().await;
            }
        }
    }
}
