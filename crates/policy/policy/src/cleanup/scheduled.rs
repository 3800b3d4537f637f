//! Cleanup policies and DeletingPolicies. A run that was missed while the server was down is made up for once.

use std::sync::Arc;
use wherry_cache::Collection;
use wherry_cluster::{ListOptions, ObjectRef};
use wherry_policy_pipeline::Evaluation;

use async_trait::async_trait;
use wherry_access::User;
use wherry_cache::Event;
use wherry_cluster::{ApiResource, Client, Cluster, Controller, Progress, Queue, Sources};
use wherry_object::cron::Schedule;
use wherry_object::time::{format_seconds, parse_rfc3339};
use wherry_object::{Status, Value, value};
use wherry_policy_cel::CelPolicy;
use wherry_policy_engine::{CleanupPolicy, Request};

use crate::actor::Actor;
use crate::author::Author;
use crate::events::{APPLIED, ERROR};
use crate::identity::{BOOKKEEPER, Identity};
use crate::secrecy::Seen;
use crate::{Engine, kinds, metrics, resources, status};

/// The classic ones come first.
pub(crate) static RESOURCES: [&ApiResource; 4] = [
    &kinds::CLUSTER_CLEANUP_POLICIES,
    &kinds::CLEANUP_POLICIES,
    &kinds::DELETING_POLICIES,
    &kinds::NAMESPACED_DELETING_POLICIES,
];

pub(crate) enum Compiled {
    Classic(CleanupPolicy),
    Cel(CelPolicy),
}

impl Compiled {
    pub fn new(source: &Value) -> Compiled {
        CelPolicy::compile(source).map_or_else(|| Compiled::Classic(CleanupPolicy::compile(source)), Compiled::Cel)
    }

    pub fn covers(&self, resource: &ApiResource) -> bool {
        wherry_budget::pace();
        match self {
            Compiled::Classic(policy) => policy.kinds().iter().any(|kind| kind.matches(&resources::gvk(resource), "")),
            Compiled::Cel(policy) => policy.criteria().any(|criteria| resources::may_cover(criteria, resource, "")),
        }
    }

    pub fn selects(&self, evaluation: &Evaluation<'_>) -> Result<bool, String> {
        match self {
            Compiled::Classic(policy) => policy.selects(&evaluation.classic),
            Compiled::Cel(policy) => policy.deletes(&evaluation.cel),
        }
    }
}

pub(crate) struct Scheduled(pub Arc<Engine>);

#[async_trait]
impl Controller for Scheduled {
    type Key = ObjectRef;

    fn name(&self) -> &'static str {
        Identity::Cleanup.controller()
    }

    fn user(&self) -> User {
        BOOKKEEPER.clone()
    }

    fn namespace(policy: &ObjectRef) -> &str {
        &policy.key.namespace
    }

    fn sources(&self) -> Sources {
        Sources::Named(RESOURCES.into())
    }

    fn survey(&self, cluster: &dyn Cluster, queue: &Queue<ObjectRef>) {
        for resource in RESOURCES {
            queue.extend(
                cluster.cache(resource).snapshot().range(None, None).map(|it| ObjectRef::new(resource, it.key())),
            );
        }
    }

    fn react(&self, resource: &ApiResource, event: &Event, queue: &Queue<ObjectRef>) {
        queue.add(ObjectRef::new(resource, event.object.key()));
    }

    async fn reconcile(
        &self,
        bookkeeper: &Client<'_>,
        ObjectRef { resource, key }: &ObjectRef,
    ) -> Result<Progress, Status> {
        let Some(resource) = resources::named(&RESOURCES, resource) else { return Ok(Progress::Done) };
        let Some(policy) = bookkeeper.cached(resource, key) else { return Ok(Progress::Done) };
        if policy.is_deleting() && !key.namespace.is_empty() {
            return Ok(Progress::Done);
        }
        let since = policy["status"].get("lastExecutionTime").unwrap_or(&policy.metadata()["creationTimestamp"]);
        let now = bookkeeper.cluster.clock().now();
        let schedule = Schedule::parse(policy["spec"]["schedule"].text()).map_err(Status::bad_request)?;
        match schedule.next_after(parse_rfc3339(since.text()).unwrap_or(now)) {
            None => return Ok(Progress::Done),
            Some(due) if due > now => return Ok(Progress::After(due.duration_since(now).unsigned_abs())),
            Some(_) => self.sweep(&bookkeeper.cluster.cache(resource), &policy).await,
        }
        status::write(bookkeeper, &policy, value!({"lastExecutionTime": format_seconds(now)})).await?;
        Ok(Progress::Done)
    }
}

impl Scheduled {
    /// What fails is told in an event, and is tried again on the next run.
    async fn sweep(&self, stored: &Collection, source: &Value) {
        let cluster = &*self.0.cluster;
        let policy = Compiled::new(source);
        let verb = if matches!(policy, Compiled::Cel(_)) { "deleted" } else { "cleaned up" };
        let actor = Actor::new(cluster, Identity::Cleanup, Author::of(source).as_ref());
        let home = source.namespace();
        let events = self.0.reporter("kyverno-cleanup");
        let is_swept = |it: &ApiResource| policy.covers(it) && it.is_stored() && (it.namespaced || home.is_empty());
        for resource in resources::served(cluster, is_swept) {
            let listed = actor.list(resources::path(&resource), home, &ListOptions::default()).await;
            let listed = listed.inspect_err(|cause| events.failure(source, "", Value::null(), &cause.message));
            for item in listed.unwrap_or_default() {
                if stored.get(home, source.name()).is_none() {
                    return;
                }
                let request = &resources::request_for(cluster, &resource, item.to_value());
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
        resource: &ApiResource,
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
        let evaluation = Evaluation::new(request, exceptions.environment(&session, configuration));
        if !evaluation.resolve(|| policy.selects(&evaluation)).await.map_err(Status::unclassified)? {
            return Ok(false);
        }
        wherry_budget::checkpoint()?;
        let counters = if matches!(policy, Compiled::Cel(_)) { &metrics::DELETING } else { &metrics::CLEANUP };
        let propagation = &source["spec"]["deletionPropagationPolicy"];
        super::delete(actor, resource, &request.object, propagation, counters).await.map(|()| true)
    }
}
