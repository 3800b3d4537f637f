//! Cleanup policies and DeletingPolicies. A run that was missed while the server was down is made up for once.

use std::sync::Arc;

use async_trait::async_trait;
use wherry_auth::User;
use wherry_object::cron::Schedule;
use wherry_object::time::{Timestamp, format_seconds, parse_rfc3339};
use wherry_object::{Status, Str, Value, value};
use wherry_policy_cel::CelPolicy;
use wherry_policy_engine::{CleanupPolicy, Request};
use wherry_reconcile::{Controller, Progress, Queue, Sources};
use wherry_registry::options::ListOptions;
use wherry_registry::{Client, Registry, Resource};
use wherry_store::{Event, Key};

use crate::actor::Actor;
use crate::author::Author;
use crate::events::{APPLIED, ERROR};
use crate::identity::{BOOKKEEPER, Identity};
use crate::policies::Judging;
use crate::secrecy::Seen;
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
        wherry_budget::pace();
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

    fn namespace((_, key): &Self::Key) -> &str {
        &key.namespace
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

    async fn reconcile(&self, bookkeeper: &Client<'_>, place: &Self::Key) -> Result<Progress, Status> {
        let (collection, key) = place;
        let Some(policy) = self.0.store.collection(collection).get(&key.namespace, &key.name).map(|it| it.parse())
        else {
            return Ok(Progress::Done);
        };
        if policy.is_deleting() && !key.namespace.is_empty() {
            return Ok(Progress::Done);
        }
        let since = policy["status"].get("lastExecutionTime").unwrap_or(&policy.metadata()["creationTimestamp"]);
        let (now, schedule) =
            (Timestamp::now(), Schedule::parse(policy["spec"]["schedule"].text()).map_err(Status::bad_request)?);
        match schedule.next_after(parse_rfc3339(since.text()).unwrap_or(now)) {
            None => return Ok(Progress::Done),
            Some(due) if due > now => return Ok(Progress::After(due.duration_since(now).unsigned_abs())),
            Some(_) => self.sweep(bookkeeper.registry(), place, &policy).await,
        }
        let plural = collection.split('.').next().unwrap_or_default();
        status::write(bookkeeper, plural, &policy, value!({"lastExecutionTime": format_seconds(now)}))
            .await
            .map(|()| Progress::Done)
    }
}

impl Scheduled {
    /// What fails is told in an event, and is tried again on the next run.
    async fn sweep(&self, registry: &Registry, (collection, key): &(Str, Key), source: &Value) {
        let policy = Compiled::new(source);
        let verb = if matches!(policy, Compiled::Cel(_)) { "deleted" } else { "cleaned up" };
        let actor = Actor::new(registry, Identity::Cleanup, Author::of(source).as_ref());
        let home = source.namespace();
        let events = self.0.reporter("kyverno-cleanup");
        let stored = self.0.store.collection(collection);
        let is_swept = |it: &Resource| policy.covers(it) && it.storage().is_ok() && (it.namespaced || home.is_empty());
        for resource in resources::served(registry, is_swept) {
            let listed = actor.list(resources::path(&resource), home, &ListOptions::default()).await;
            let listed = listed.inspect_err(|cause| events.failure(source, "", Value::null(), &cause.message));
            for item in listed.unwrap_or_default() {
                if stored.get(&key.namespace, &key.name).is_none() {
                    return;
                }
                let request = &resources::request_for(registry, &resource, item.to_value());
                let object = &request.object;
                let sweep = self.sweep_one(&actor, &policy, source, &resource, request);
                let outcome = Identity::Cleanup.budgeted(object.namespace(), sweep).await;
                let target =
                    || format!("the target resource {}/{}/{}", object.kind(), object.namespace(), object.name());
                match outcome.unwrap_or_else(|exhausted| Err(exhausted.into())) {
                    Ok(false) => {}
                    Ok(true) => events.send(APPLIED, "Resource Cleaned Up", [source, object], || {
                        format!("successfully {verb} {}", target())
                    }),
                    Err(cause) => {
                        let cause = Seen::of(request).conceal(&cause.to_string());
                        events.send(ERROR, "None", [source, object], || {
                            format!("failed to clean up {}: {cause}", target())
                        });
                    }
                }
                tokio::task::yield_now().await;
            }
        }
    }

    /// Whether the object was deleted.
    async fn sweep_one(
        &self,
        actor: &Actor<'_>,
        policy: &Compiled,
        source: &Value,
        resource: &Resource,
        request: &Request,
    ) -> Result<bool, Status> {
        let configuration = &self.0.configuration.current().settings;
        if request.object.is_deleting()
            || configuration.filters_out(&request.kind, "", &request.namespace, &request.name)
        {
            return Ok(false);
        }
        let session = self.0.asker(Identity::Cleanup).for_author(actor.author()).session();
        let exceptions = self.0.policies.of(&request.namespace).exceptions();
        let judging = Judging::new(request, &session, configuration, &exceptions);
        if !judging.resolve(|| policy.selects(&judging)).await.map_err(Status::unclassified)? {
            return Ok(false);
        }
        wherry_budget::checkpoint()?;
        let counters = if matches!(policy, Compiled::Cel(_)) { &metrics::DELETING } else { &metrics::CLEANUP };
        let propagation = &source["spec"]["deletionPropagationPolicy"];
        super::delete(actor, resource, &request.object, propagation, counters).await.map(|()| true)
    }
}
