//! Carries out one task. Doing so twice does no harm.

use std::sync::Arc;
use wherry_cache::Item;
use wherry_cluster::events::reference;
use wherry_cluster::{ApiResource, ListOptions};
use wherry_policy_pipeline::{Environment, Evaluation, Trigger};

use futures_util::{StreamExt, stream};
use wherry_cache::{Object, Revision};
use wherry_object::{Reason, Status, Value, value};
use wherry_policy_engine::{Gvk, Operation, Outcome, Request, RuleResult};

use super::downstream::{Found, Marks, SOURCE_UID};
use super::triggers::{find_triggers, is_created_since, is_written_since};
use super::{Job, Task, WorkRule};
use crate::actor::Actor;
use crate::configuration::Configured;
use crate::identity::Identity;
use crate::policies::{Body, Policy};
use crate::secrecy::Seen;
use crate::{Engine, resources};

/// Writes in flight together share a commit.
const AT_ONCE: usize = 64;
/// Each trigger may hold what its budget allows.
const AT_ONCE_IN_NAMESPACE: usize = 4;

/// One rule at work.
pub(super) struct Run<'a> {
    pub engine: &'a Arc<Engine>,
    pub actor: &'a Actor<'a>,
    pub task: &'a Task,
    pub policy: &'a Arc<Policy>,
    pub rule: &'a WorkRule,
    pub seen: &'a Arc<Seen>,
    pub configured: Arc<Configured>,
}

/// `seen` is told of the Secrets that an error might quote.
pub(super) async fn run(engine: &Arc<Engine>, task: &Task, seen: &Arc<Seen>) -> Result<(), Status> {
    let generated = |origin| engine.downstream.of(&task.policy, &task.rule, origin);
    let policy = engine.policies.get(&task.policy);
    let rule = policy.iter().flat_map(|policy| &policy.work).find(|rule| rule.name == task.rule);
    let author = policy.as_ref().map_or(&task.author, |policy| &policy.author);
    let mut actor = Actor::new(&*engine.cluster, Identity::Background, author.as_ref());
    actor.account.caller.origin.depth = task.depth + 1;
    let actor = &actor;
    let run = match (&task.job, policy.as_ref().zip(rule)) {
        (Job::Remove(origin), rule) if rule.is_none() || engine.remote().is_none() => {
            return delete_all(actor, generated(Some(origin["uid"].text()))).await;
        }
        (Job::Release(revision), _) => {
            let earlier = generated(None).into_iter().filter(|(_, it)| revision_of(engine, it) <= *revision);
            return release_all(actor, earlier.collect()).await;
        }
        (Job::RemoveAll, None) => {
            let is_taken_along =
                |(_, it): &Found| !task.policy.is_classic() || Marks::Stored(it).get(SOURCE_UID).is_empty();
            return delete_all(actor, generated(None).into_iter().filter(is_taken_along).collect()).await;
        }
        (_, Some((policy, rule))) => {
            Run { engine, actor, task, policy, rule, seen, configured: engine.configuration.current() }
        }
        (_, None) => return Ok(()),
    };
    match &task.job {
        Job::Trigger(subject, request) => {
            Identity::Background.budgeted(&task.namespace(), run.for_trigger(subject, Request::clone(request))).await?
        }
        Job::Restore(subject) => run.for_each_existing(find_triggers(engine, vec![subject.clone()]).await?, true).await,
        Job::RestoreAll => {
            let triggers = generated(None).into_iter().map(|(_, it)| Marks::Stored(&it).trigger());
            run.for_each_existing(find_triggers(engine, triggers.collect()).await?, false).await
        }
        Job::Existing | Job::Missed { .. } | Job::WrittenSince(_) => run.for_all_existing().await,
        Job::Remove(origin) if run.is_still_trigger(origin).await? => Ok(()),
        Job::Remove(origin) => delete_all(actor, generated(Some(origin["uid"].text()))).await,
        // The rule has come back since.
        Job::RemoveAll | Job::Release(_) | Job::Stop(_) => Ok(()),
    }
}

/// The cache of another server counts revisions of its own.
fn revision_of(engine: &Engine, object: &Object) -> Revision {
    match engine.remote() {
        Some(_) => object.parse().resource_version().parse().unwrap_or(Revision::MAX),
        None => object.revision(),
    }
}

pub(super) async fn delete_all(actor: &Actor<'_>, objects: Vec<Found>) -> Result<(), Status> {
    let delete = |(resource, cached): Found| async move {
        let object = cached.parse();
        let deletion =
            actor.delete(resources::path(&resource), &object, value!({"preconditions": {"uid": object.uid()}}));
        match Identity::Background.budgeted(object.namespace(), deletion).await? {
            Err(failure) if failure.is(Reason::NotFound) || failure.is(Reason::Conflict) => Ok(()),
            outcome => outcome,
        }
    };
    let outcomes: Vec<_> = stream::iter(objects).map(delete).buffer_unordered(AT_ONCE).collect().await;
    outcomes.into_iter().collect()
}

async fn release_all(actor: &Actor<'_>, objects: Vec<Found>) -> Result<(), Status> {
    let mut outcome = Ok(());
    for (resource, cached) in &objects {
        let key = cached.key();
        let latest = actor.cluster().latest(resource, &key.namespace, Some(&key.name)).await?;
        let Some(stored) = latest.get(&key.namespace, &key.name) else { continue };
        let mut object = actor.cluster().present(resource, stored.clone()).await?;
        // It may have been generated again since.
        object.entry("metadata").copy_from(cached.parse().metadata(), "resourceVersion");
        super::downstream::release(&mut object);
        let update = Identity::Background.budgeted(&key.namespace, actor.update(resources::path(resource), object));
        outcome = outcome.and(update.await?.map(drop));
    }
    outcome
}

/// The first error among the results.
pub(super) fn succeeded(results: &[RuleResult]) -> Result<(), Status> {
    let failure = results.iter().find(|result| result.outcome == Outcome::Error);
    failure.map_or(Ok(()), |result| Err(Status::unclassified(&result.message)))
}

impl Run<'_> {
    /// With a session of its own, so that it sees the cluster as it is now.
    pub async fn evaluate<T>(
        &self,
        request: &Request,
        resource: Option<&ApiResource>,
        evaluate: impl Fn(&Evaluation<'_>) -> T,
    ) -> T {
        let mut asker = self.engine.asker(Identity::Background).for_author(self.actor.author());
        asker.seen = Some(self.seen.clone());
        self.seen.add_request(request);
        let session = asker.session();
        let exceptions = self.engine.policies.of(request.subject().namespace()).exceptions();
        let schema = resource.and_then(|resource| resource.schema.as_deref());
        let environment = Environment { schema, ..exceptions.environment(&session, &self.configured.settings) };
        let evaluation = Evaluation::new(request, environment);
        evaluation.resolve(|| evaluate(&evaluation)).await
    }

    async fn apply(&self, request: &Request) -> Result<(), Status> {
        if self.rule.generates { self.generate(request).await } else { self.mutate(request).await }
    }

    async fn for_trigger(&self, subject: &Value, mut request: Request) -> Result<(), Status> {
        let cluster = self.actor.cluster();
        if let Some((held, storage)) = self.task.held.as_ref().zip(self.engine.storage()) {
            held.read_into(storage, &mut request)?;
        }
        if let Some(author) = self.actor.author() {
            let resource = resources::of_kind(cluster, subject.api_version(), subject.kind())?;
            author.may(cluster, "get", &resource, ["", subject["name"].text()]).await?;
        }
        request.parent_kind = Gvk::of(subject);
        request.namespace_object = resources::namespace_object(cluster, request.subject().namespace());
        if request.object.is_null() && request.operation != Operation::Delete {
            let Some((resource, object)) = find_triggers(self.engine, vec![subject.clone()]).await?.pop() else {
                return Ok(());
            };
            request.object = self.engine.cluster.present(&resource, object).await?;
            request.namespace_object = resources::namespace_object(cluster, request.object.namespace());
            if request.object.is_deleting() && self.rule.generates {
                return Ok(());
            }
            // A webhook cannot tell its update from one that won over it, nor order its work with other replicas'.
            let is_in_doubt = request.operation == Operation::Update || self.rule.synchronizes;
            if is_in_doubt && self.engine.remote().is_some() && !self.is_triggered_by(&request).await {
                return Ok(());
            }
        }
        self.apply(&request).await
    }

    async fn is_triggered_by(&self, request: &Request) -> bool {
        let trigger = |evaluation: &Evaluation<'_>| self.policy.rules().trigger(&self.rule.name, evaluation);
        self.evaluate(request, None, trigger).await == Trigger::Matches
    }

    /// Whether the write that was to end its match has failed after all, or has been undone.
    async fn is_still_trigger(&self, origin: &Value) -> Result<bool, Status> {
        let Some((resource, object)) = find_triggers(self.engine, vec![origin.clone()]).await?.pop() else {
            return Ok(false);
        };
        let trigger = self.engine.cluster.present(&resource, object).await?;
        Identity::Background
            .budgeted(trigger.namespace(), self.matching_request(&resource, &trigger))
            .await
            .map(|it| it.is_some())
            .map_err(Status::from)
    }

    async fn for_all_existing(&self) -> Result<(), Status> {
        if matches!(&self.policy.body, Body::Cel(policy) if !self.rule.generates && !policy.computes_targets()) {
            return Identity::Background.budgeted(&self.task.namespace(), self.mutate(&Request::default())).await?;
        }
        let is_covered = |resource: &ApiResource| match &self.policy.body {
            Body::Classic(policy) => {
                let mut kinds =
                    policy.rules().iter().filter(|rule| *rule.name() == self.rule.name).flat_map(|rule| rule.kinds());
                kinds.any(|kind| kind.matches(&resources::gvk(resource), ""))
            }
            Body::Cel(_) => self.policy.may_cover(&[self.rule.kind()], resource, ""),
        };
        let home = &self.policy.id.namespace;
        let mut triggers = Vec::new();
        for resource in resources::served(self.actor.cluster(), |it| {
            it.is_stored() && is_covered(it) && (it.namespaced || home.is_empty())
        }) {
            let (namespace, since) = match &self.task.job {
                // The revisions of another etcd say nothing about the stop.
                Job::Missed { namespace, since }
                    if self.engine.storage().is_some_and(|it| it.has_revisions_of(&self.engine.cache(&resource))) =>
                {
                    (Some(namespace.as_str()), *since)
                }
                Job::Missed { namespace, .. } => (Some(namespace.as_str()), 0),
                _ => {
                    let probe = ListOptions { limit: Some(1), ..ListOptions::default() };
                    let _may_list: Vec<Item> = self.actor.list(resources::path(&resource), home, &probe).await?;
                    ((!home.is_empty()).then_some(home.as_str()), 0)
                }
            };
            let all = self.engine.objects(&resource, namespace.unwrap_or_default(), None).await?;
            let written = all.range(namespace, None).filter(|object| match self.task.job {
                Job::Missed { .. } => object.revision() > since,
                Job::WrittenSince(time) => is_written_since(&object.parse(), time),
                _ => true,
            });
            triggers.extend(written.map(|object| (resource.clone(), object.clone())));
        }
        self.for_each_existing(triggers, false).await
    }

    /// A trigger that fails gets a task of its own, unless this `is_own_task`.
    async fn for_each_existing(
        &self,
        triggers: Vec<(Arc<ApiResource>, Arc<Object>)>,
        is_own_task: bool,
    ) -> Result<(), Status> {
        let one = |(resource, object): (Arc<ApiResource>, Arc<Object>)| async move {
            // A policy that has been deleted costs no more.
            if self.engine.policies.get(&self.policy.id).is_none() {
                return Ok(());
            }
            let trigger = self.engine.cluster.present(&resource, object).await?;
            let outcome =
                Identity::Background.budgeted(trigger.namespace(), self.for_existing(&resource, &trigger)).await;
            match outcome.unwrap_or_else(|exhausted| Err(exhausted.into())) {
                Err(_) if !is_own_task => {
                    let own = Task { is_bounded: true, ..self.task.with(Job::Restore(reference(&trigger))) };
                    super::enqueue(self.engine, &[own]).await
                }
                outcome => outcome,
            }
        };
        let at_once = if self.actor.author().is_some() { AT_ONCE_IN_NAMESPACE } else { AT_ONCE };
        let outcomes: Vec<_> = stream::iter(triggers).map(one).buffer_unordered(at_once).collect().await;
        outcomes.into_iter().collect()
    }

    /// Labels can be forged, so the trigger must match in any case.
    async fn for_existing(&self, resource: &ApiResource, trigger: &Value) -> Result<(), Status> {
        if let Some(author) = self.actor.author() {
            let is_at_home = trigger.namespace() == author.namespace;
            if !is_at_home || author.may(self.actor.cluster(), "get", resource, ["", trigger.name()]).await.is_err() {
                return Ok(());
            }
        }
        match self.matching_request(resource, trigger).await {
            Some(request) => self.apply(&request).await,
            None => Ok(()),
        }
    }

    /// As if the trigger were being created, or else updated.
    async fn matching_request(&self, resource: &ApiResource, trigger: &Value) -> Option<Request> {
        let created = resources::request_for(self.actor.cluster(), resource, trigger.clone());
        if trigger.is_deleting()
            || self.configured.settings.filters_out(&created.kind, "", &created.namespace, &created.name)
        {
            return None;
        }
        let updated = Request { operation: Operation::Update, old_object: trigger.clone(), ..created.clone() };
        let requests = match self.task.job {
            Job::Existing => vec![created],
            Job::WrittenSince(time) if !is_created_since(trigger, time) => vec![updated],
            _ => vec![created, updated],
        };
        for request in requests {
            if self.is_triggered_by(&request).await {
                return Some(request);
            }
        }
        None
    }
}
