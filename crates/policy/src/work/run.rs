//! Carries out one task. Doing so twice does no harm.

use std::collections::BTreeMap;
use std::sync::Arc;

use futures_util::{StreamExt, stream};
use wherry_object::{Reason, Status, Str, Value, value};
use wherry_policy_engine::{Gvk, Operation, Outcome, Request, RuleResult};
use wherry_registry::options::{DeleteOptions, ListOptions};
use wherry_registry::{Client, Item, Resource};
use wherry_store::Object;

use super::downstream::{Marks, SOURCE_UID};
use super::{Job, Task, WorkRule};
use crate::configuration::Configured;
use crate::identity::Identity;
use crate::policies::{Body, Judging, Policy, PolicySet};
use crate::{Engine, resources};

/// Writes in flight together share a commit.
const AT_ONCE: usize = 64;

/// One rule at work.
pub(super) struct Run<'a> {
    pub engine: &'a Arc<Engine>,
    pub client: &'a Client<'a>,
    pub task: &'a Task,
    pub policy: &'a Arc<Policy>,
    pub rule: &'a WorkRule,
    set: &'a PolicySet,
    configured: Arc<Configured>,
}

pub(super) async fn run(engine: &Arc<Engine>, client: &Client<'_>, task: &Task) -> Result<(), Status> {
    let generated = |origin| engine.downstream.of(&task.policy, &task.rule, origin);
    let set = engine.policies.current();
    let policy = set.get(&task.policy);
    let found = policy.and_then(|policy| Some((policy, policy.work.iter().find(|rule| rule.name == task.rule)?)));
    let run = match (&task.job, found) {
        (Job::Remove(origin), _) => return delete_all(client, generated(Some(origin["uid"].text()))).await,
        (Job::Release(revision), _) => {
            return release_all(
                client,
                generated(None).into_iter().filter(|(_, it)| it.revision() <= *revision).collect(),
            )
            .await;
        }
        (Job::RemoveAll, None) => {
            let is_taken_along = |(_, it): &(Str, Arc<Object>)| {
                !task.policy.is_classic() || Marks::Stored(it).get(SOURCE_UID).is_empty()
            };
            return delete_all(client, generated(None).into_iter().filter(is_taken_along).collect()).await;
        }
        (_, Some((policy, rule))) => {
            Run { engine, client, task, policy, rule, set: &set, configured: engine.configuration.current() }
        }
        (_, None) => return Ok(()),
    };
    match &task.job {
        Job::Trigger(subject, request) => run.for_trigger(subject, Request::clone(request)).await,
        Job::Restore(subject) => run.for_each_existing(run.find_triggers([subject.clone()]), true).await,
        Job::RestoreAll => {
            let triggers = generated(None).into_iter().map(|(_, it)| Marks::Stored(&it).trigger());
            run.for_each_existing(run.find_triggers(triggers), false).await
        }
        Job::Existing => run.for_all_existing().await,
        // The rule has come back since.
        Job::Remove(_) | Job::RemoveAll | Job::Release(_) => Ok(()),
    }
}

pub(super) async fn delete_all(client: &Client<'_>, objects: Vec<(Str, Arc<Object>)>) -> Result<(), Status> {
    let catalog = &client.registry().catalog.snapshot();
    let delete = |(collection, object): (Str, Arc<Object>)| async move {
        let Some(resource) = catalog.by_collection(&collection) else { return Ok(()) };
        let (key, options) =
            (object.key(), DeleteOptions::new(value!({"preconditions": {"uid": object.parse().uid()}}))?);
        match client.delete(resources::path(resource), &key.namespace, &key.name, &options).await {
            Err(failure) if failure.is(Reason::NotFound) || failure.is(Reason::Conflict) => Ok(()),
            outcome => outcome,
        }
    };
    let outcomes: Vec<_> = stream::iter(objects).map(delete).buffer_unordered(AT_ONCE).collect().await;
    outcomes.into_iter().collect()
}

async fn release_all(client: &Client<'_>, objects: Vec<(Str, Arc<Object>)>) -> Result<(), Status> {
    let (catalog, mut outcome) = (client.registry().catalog.snapshot(), Ok(()));
    for (resource, stored) in
        objects.iter().filter_map(|(collection, it)| Some((catalog.by_collection(collection)?, it)))
    {
        let mut object = resources::read(resource, stored.clone()).await?;
        super::downstream::release(&mut object);
        outcome = outcome.and(client.update(resources::path(resource), object).await.map(drop));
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
        resource: Option<&Resource>,
        evaluate: impl Fn(&Judging<'_>) -> T,
    ) -> T {
        let session = self.engine.session(Identity::Background);
        let judging = Judging::new(request, &session, &self.configured.settings, self.set);
        let judging = if let Some(resource) = resource { judging.with_schema(&resource.kind.schema) } else { judging };
        judging.resolve(|| evaluate(&judging)).await
    }

    async fn apply(&self, request: &Request) -> Result<(), Status> {
        if self.rule.generates { self.generate(request).await } else { self.mutate(request).await }
    }

    async fn for_trigger(&self, subject: &Value, mut request: Request) -> Result<(), Status> {
        let registry = self.client.registry();
        request.parent_kind = Gvk::of(subject);
        request.namespace_object = resources::namespace_object(registry, request.subject().namespace());
        if request.object.is_null() && request.operation != Operation::Delete {
            let Some((resource, object)) = self.find_triggers([subject.clone()]).pop() else { return Ok(()) };
            request.object = resources::read(&resource, object).await?;
            request.namespace_object = resources::namespace_object(registry, request.object.namespace());
            if request.object.is_deleting() && self.rule.generates {
                return Ok(());
            }
        }
        self.apply(&request).await
    }

    /// Those of the referenced objects that still exist.
    fn find_triggers(&self, references: impl IntoIterator<Item = Value>) -> Vec<(Arc<Resource>, Arc<Object>)> {
        let mut by_place: BTreeMap<[Str; 4], foldhash::HashSet<Str>> = BTreeMap::new();
        for reference in references {
            let place = ["apiVersion", "kind", "namespace", "name"].map(|field| reference[field].text().into());
            by_place.entry(place).or_default().insert(reference["uid"].text().into());
        }
        let (catalog, mut found) = (self.client.registry().catalog.snapshot(), Vec::new());
        for ([api_version, kind, namespace, name], uids) in by_place {
            let Some(resource) = catalog.by_kind(&api_version, &kind) else { continue };
            let Ok(all) = resource.storage().map(|storage| storage.collection.snapshot()) else { continue };
            // Labels hold no trigger's name. One UID is found faster in the bytes than by parsing each object.
            let only =
                uids.iter().next().filter(|_| uids.len() == 1).map(|uid| memchr::memmem::Finder::new(uid.as_bytes()));
            let is_wanted = |it: &&Arc<Object>| {
                only.as_ref().is_none_or(|uid| uid.find(it.json()).is_some()) && uids.contains(it.parse().uid())
            };
            let candidates: Vec<_> = match name.as_str() {
                "" => all.range(Some(&namespace), None).filter(is_wanted).collect(),
                name => all.get(&namespace, name).filter(is_wanted).into_iter().collect(),
            };
            found.extend(candidates.into_iter().map(|object| (resource.clone(), object.clone())));
        }
        found
    }

    async fn for_all_existing(&self) -> Result<(), Status> {
        if matches!(&self.policy.body, Body::Cel(policy) if !self.rule.generates && !policy.computes_targets()) {
            return self.mutate(&Request::default()).await;
        }
        let is_covered = |resource: &Resource| match &self.policy.body {
            Body::Classic(policy) => {
                let mut kinds =
                    policy.rules().iter().filter(|rule| *rule.name() == self.rule.name).flat_map(|rule| rule.kinds());
                kinds.any(|kind| kind.matches(&resources::gvk(resource), ""))
            }
            Body::Cel(_) => self.policy.may_cover(&[self.rule.kind()], resource, ""),
        };
        let (home, mut triggers) = (&self.policy.id.namespace, Vec::new());
        for resource in
            resources::served(self.client.registry(), |it| is_covered(it) && (it.namespaced || home.is_empty()))
        {
            let Ok(all) = resource.storage().map(|storage| storage.collection.snapshot()) else { continue };
            let probe = ListOptions { limit: Some(1), ..ListOptions::default() };
            let _may_list: Vec<Item> = self.client.list(resources::path(&resource), home, &probe).await?;
            triggers.extend(
                all.range((!home.is_empty()).then_some(home), None).map(|object| (resource.clone(), object.clone())),
            );
        }
        self.for_each_existing(triggers, false).await
    }

    /// A trigger that fails gets a task of its own, unless this `is_own_task`.
    async fn for_each_existing(
        &self,
        triggers: Vec<(Arc<Resource>, Arc<Object>)>,
        is_own_task: bool,
    ) -> Result<(), Status> {
        let one = |(resource, object): (Arc<Resource>, Arc<Object>)| async move {
            let trigger = resources::read(&resource, object).await?;
            match self.for_existing(&resource, &trigger).await {
                Err(_) if !is_own_task => {
                    super::enqueue(self.engine, &[self.task.with(Job::Restore(resources::reference(&trigger)))]).await
                }
                outcome => outcome,
            }
        };
        let outcomes: Vec<_> = stream::iter(triggers).map(one).buffer_unordered(AT_ONCE).collect().await;
        outcomes.into_iter().collect()
    }

    /// As if the trigger were being created, or else updated. Labels can be forged, so it must match in any case.
    async fn for_existing(&self, resource: &Resource, trigger: &Value) -> Result<(), Status> {
        let created = resources::request_for(self.client.registry(), resource, trigger.clone());
        if trigger.is_deleting()
            || self.configured.settings.filters_out(&created.kind, "", &created.namespace, &created.name)
        {
            return Ok(());
        }
        let updated = Request { operation: Operation::Update, old_object: trigger.clone(), ..created.clone() };
        let is_triggered = |judging: &Judging<'_>| super::is_triggered(self.policy, self.rule, judging);
        for request in [created].into_iter().chain((!matches!(self.task.job, Job::Existing)).then_some(updated)) {
            if self.evaluate(&request, None, is_triggered).await {
                return self.apply(&request).await;
            }
        }
        Ok(())
    }
}
