//! Makes the objects that a rule generates for one trigger, and keeps them as the rule wants them.

use std::time::Instant;

use wherry_cluster::ApiResource;
use wherry_object::{Reason, Status, Value, gofmt};
use wherry_policy_engine::{Generated, Outcome, Request, RuleResult};
use wherry_policy_pipeline::Evaluation;

use super::Job;
use super::downstream::{CLONE_SOURCE, Marks, TRIGGER_UID};
use super::run::{Run, delete_all, succeeded};
use crate::events::APPLIED;
use crate::policies::Body;
use crate::{metrics, reports, resources};

impl Run<'_> {
    pub(super) async fn generate(&self, request: &Request) -> Result<(), Status> {
        let evaluate = |evaluation: &Evaluation<'_>| match &self.policy.body {
            Body::Classic(policy) => policy.generate(&evaluation.classic, &self.rule.name),
            Body::Cel(policy) => Vec::from_iter(policy.generate(&evaluation.cel)),
        };
        let started = Instant::now();
        let (results, trigger) = (self.evaluate(request, None, evaluate).await, request.subject());
        metrics::count_results(self.policy, request, &results, "background_scan", started);
        wherry_budget::checkpoint()?;
        // One object that cannot be made does not hold up the others.
        let (mut outcome, mut created) = (succeeded(&results), Vec::new());
        for wanted in results.iter().flat_map(|result| &result.generated) {
            outcome = outcome.and(
                self.put(wanted, trigger).await.map(|object| created.extend(object.as_ref().map(resources::outline))),
            );
            wherry_budget::renew();
        }
        self.tell_of_created(trigger, &results, &created);
        if let Err(failure) = &outcome {
            let rule = if self.policy.id.is_classic() { &self.rule.name } else { &self.policy.id.name };
            let result =
                RuleResult::new(rule.clone(), self.rule.kind(), Outcome::Error, self.seen.conceal(&failure.message));
            self.engine.note_work(trigger, self.policy, result);
        }
        outcome?;
        let has_passed = results.iter().any(|result| result.outcome == Outcome::Pass && result.exceptions.is_empty());
        if has_passed
            && self.rule.synchronizes
            && (!self.policy.id.is_classic() || !self.rule.listed_sources.is_empty())
        {
            self.prune(trigger, &results).await?;
        }
        Ok(())
    }

    /// The object, if it had to be created.
    async fn put(&self, Generated { object, source }: &Generated, trigger: &Value) -> Result<Option<Value>, Status> {
        let resource = resources::of_kind(self.actor.cluster(), object.api_version(), object.kind())?;
        let path = resources::path(&resource);
        let mut object = object.clone();
        object.set("apiVersion", &resource.api_version);
        if !resource.namespaced {
            object.metadata_mut().remove("namespace");
        }
        if !source.is_null() {
            if (source.namespace(), source.name()) == (object.namespace(), object.name()) {
                return Ok(None);
            }
            self.tag_source(&resource, source).await;
            let is_elsewhere = source.namespace() != object.namespace();
            object.metadata_mut().retain(|key, _| !(is_elsewhere && key == "ownerReferences"));
        }
        self.engine.downstream.label(&mut object, &self.policy.id, &self.rule.name, trigger, source);
        let existing = match self.actor.get(path, object.namespace(), object.name()).await {
            Ok(existing) if !self.may_replace(&existing, trigger) => return Ok(None),
            Ok(existing) if existing.is_deleting() => {
                return Err(Status::conflict(&resource.id(), existing.name(), "it is still being deleted"));
            }
            Err(failure) if !failure.is(Reason::NotFound) && !object.name().is_empty() => return Err(failure),
            existing => existing.ok(),
        };
        let is_new = existing.is_none();
        let written = match existing {
            _ if self.applies_on_server() => self.apply_on_server(&resource, object).await,
            None => self.actor.create(path, object).await,
            Some(existing) => self.actor.update(path, replacement(object, &existing)).await,
        };
        Ok(Some(written?).filter(|_| is_new))
    }

    fn may_replace(&self, existing: &Value, trigger: &Value) -> bool {
        if self.policy.id.is_classic() {
            return self.rule.synchronizes;
        }
        let marks = Marks::Tree(existing);
        let is_own = self.engine.downstream.is_from(marks, &self.policy.id, &self.rule.name)
            && marks.get(TRIGGER_UID) == trigger.uid();
        match &self.task.job {
            // The edit that is to be undone may have taken the labels.
            Job::Restore(_) => self.rule.synchronizes && (is_own || !marks.is_generated()),
            Job::Trigger(..) => is_own && (self.rule.synchronizes || self.applies_on_server()),
            _ => is_own && self.rule.synchronizes,
        }
    }

    fn applies_on_server(&self) -> bool {
        self.policy.source["spec"]["useServerSideApply"].as_bool() == Some(true)
    }

    async fn apply_on_server(&self, resource: &ApiResource, object: Value) -> Result<Value, Status> {
        let mut actor = self.actor.clone();
        actor.account.caller.field_manager = "kyverno-generate".into();
        actor.account.caller.force = true;
        actor.apply(resources::path(resource), &object).await
    }

    /// The label is only for people to see, so a source that may not be changed is cloned all the same.
    async fn tag_source(&self, resource: &ApiResource, source: &Value) {
        if self.policy.id.is_classic() && !source.labels().contains_key(CLONE_SOURCE) {
            let mut tagged = source.clone();
            tagged.entry("metadata").entry("labels").set(CLONE_SOURCE, "");
            _ = self.actor.update(resources::path(resource), tagged).await;
        }
    }

    /// Deletes what the rule generated for the trigger before, and no longer does.
    async fn prune(&self, trigger: &Value, results: &[RuleResult]) -> Result<(), Status> {
        let mut wanted = foldhash::HashSet::default();
        for Generated { object, .. } in results.iter().flat_map(|result| &result.generated) {
            // A cluster-scoped object loses the namespace that it was given.
            wanted.extend([object.namespace(), ""].map(|namespace| (object.kind(), namespace, object.name())));
        }
        let mut stale = self.engine.downstream.of(&self.policy.id, &self.rule.name, Some(trigger.uid()));
        stale.retain(|(_, stored)| {
            let object = stored.parse();
            wherry_budget::pace();
            let is_wanted = wanted.contains(&(object.kind(), object.namespace(), object.name()));
            Marks::Stored(stored).get(TRIGGER_UID) == trigger.uid() && !is_wanted
        });
        delete_all(self.actor, stale).await
    }

    fn tell_of_created(&self, trigger: &Value, results: &[RuleResult], created: &[Value]) {
        let (events, policy) = (self.engine.reporter(self.task.controller()), &self.policy.source);
        for object in created {
            let note = || {
                format!(
                    "Created {} {} as a result of applying policy {}/{}",
                    object.kind(),
                    object.name(),
                    policy.name(),
                    self.rule.name
                )
            };
            events.send(APPLIED, "None", [object, Value::null()], note);
            events.send(APPLIED, "Resource Generated", [policy, object], || "resource generated".into());
        }
        let is_annotated = |result: &RuleResult| !self.policy.id.is_classic() && !result.properties.is_empty();
        let is_news =
            |result: &&RuleResult| !created.is_empty() || !result.exceptions.is_empty() || is_annotated(result);
        for result in results.iter().filter(is_news) {
            let mut result = RuleResult {
                generated: Vec::new(),
                message: self.seen.conceal(&result.message).into(),
                ..result.clone()
            };
            if !created.is_empty() {
                result
                    .properties
                    .insert("generated-resources", gofmt::join(created.iter().map(reports::identify), "; "));
            }
            self.engine.note_work(trigger, self.policy, result);
        }
    }
}

/// What the server and other controllers need of an object stays, so that they are not fought over it.
fn replacement(mut wanted: Value, existing: &Value) -> Value {
    let metadata = wanted.entry("metadata");
    metadata.copy_from(existing.metadata(), "resourceVersion");
    if metadata["finalizers"].is_zero() {
        metadata.copy_from(existing.metadata(), "finalizers");
    }
    wanted
}
