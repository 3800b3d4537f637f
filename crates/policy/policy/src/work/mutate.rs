//! Patches the existing objects that a rule targets.

use std::sync::Arc;
use wherry_cache::Item;
use wherry_cluster::{ApiResource, ListOptions};

use foldhash::HashSet;
use wherry_object::{Reason, Status, Str, Value, format_str};
use wherry_policy_cel::CelPolicy;
use wherry_policy_engine::{Gvk, Mutated, Outcome, Request, RuleResult};

use super::run::{Run, succeeded};
use crate::events::APPLIED;
use crate::policies::Body;
use crate::{reports, resources};

/// A patch may not be idempotent, so a clash is tried again here, where it is known which targets are done.
const MAX_CONFLICTS: usize = 10;

impl Run<'_> {
    pub(super) async fn mutate(&self, request: &Request) -> Result<(), Status> {
        let (mut done, mut conflicts) = (HashSet::default(), 0);
        loop {
            let outcome = match &self.policy.body {
                Body::Classic(policy) => {
                    let results =
                        self.evaluate(request, None, |it| policy.mutate_targets(&it.classic, &self.rule.name)).await;
                    wherry_budget::checkpoint()?;
                    self.patch_classic(results, &mut done).await
                }
                Body::Cel(policy) => self.patch_cel(policy, request, &mut done).await,
            };
            match outcome {
                Err(failure) if failure.is(Reason::Conflict) && conflicts < MAX_CONFLICTS => conflicts += 1,
                outcome => return outcome,
            }
        }
    }

    async fn patch_classic(&self, results: Vec<RuleResult>, done: &mut HashSet<Str>) -> Result<(), Status> {
        let (evaluated, mut outcome) = (succeeded(&results), Ok(()));
        for mut result in results {
            let Some(target) = result.target.take() else { continue };
            let [group, version, plural, subresource] =
                ["group", "version", "resource", "subresource"].map(|it| target.found[it].text());
            let api_version = Gvk { group: group.into(), version: version.into(), ..Gvk::default() }.api_version();
            let path = format!("{plural}/{subresource}");
            let path = (api_version.as_str(), path.trim_end_matches('/'));
            outcome = outcome.and(self.store(path, &target.found["object"], target.patched, result, done).await);
            wherry_budget::renew();
        }
        outcome.and(evaluated)
    }

    async fn patch_cel(&self, policy: &CelPolicy, trigger: &Request, done: &mut HashSet<Str>) -> Result<(), Status> {
        let mut outcome = Ok(());
        for (resource, item) in self.cel_targets(policy, trigger).await? {
            outcome = outcome.and(self.patch_target(policy, trigger, &resource, item.to_value(), done).await);
            wherry_budget::checkpoint()?;
            wherry_budget::renew();
        }
        outcome
    }

    async fn patch_target(
        &self,
        policy: &CelPolicy,
        trigger: &Request,
        resource: &ApiResource,
        target: Value,
        done: &mut HashSet<Str>,
    ) -> Result<(), Status> {
        let target = resources::request_for(self.actor.cluster(), resource, target);
        let Some(request) = policy.target_request(target, trigger) else { return Ok(()) };
        let below = format!("{}/{}", resource.plural(), request.subresource);
        if self.configured.settings.filters_out(&request.kind, &request.subresource, &request.namespace, &request.name)
        {
            return Ok(());
        }
        let trigger = (!trigger.subject().is_null()).then_some(trigger);
        let resource = &ApiResource { schema: self.actor.cluster().schema(resource).await?, ..resource.clone() };
        let Mutated { object, mut results } =
            self.evaluate(&request, Some(resource), |it| policy.mutate_target(&it.cel, trigger)).await;
        succeeded(&results)?;
        let Some(result) = results.pop() else { return Ok(()) };
        self.store((&resource.api_version, below.trim_end_matches('/')), &request.object, object, result, done).await
    }

    async fn cel_targets(
        &self,
        policy: &CelPolicy,
        trigger: &Request,
    ) -> Result<Vec<(Arc<ApiResource>, Item)>, Status> {
        let (cluster, home, mut targets) = (self.actor.cluster(), &policy.namespace, Vec::new());
        if policy.computes_targets() {
            let objects =
                self.evaluate(trigger, None, |it| policy.targets(&it.cel)).await.map_err(Status::unclassified)?;
            let with_resource =
                |it: Value| Ok((resources::of_kind(cluster, it.api_version(), it.kind())?, Item::Tree(it)));
            return objects.into_iter().map(with_resource).collect();
        }
        let is_target = |it: &ApiResource| {
            policy.target_subresource(&resources::gvr(it), it.namespaced).is_some()
                && (it.namespaced || home.is_empty())
        };
        for resource in resources::served(cluster, |it| it.is_stored() && is_target(it)) {
            let items = self.actor.list(resources::path(&resource), home, &ListOptions::default()).await?;
            targets.extend(items.into_iter().map(|item| (resource.clone(), item)));
        }
        Ok(targets)
    }

    async fn store(
        &self,
        path: (&str, &str),
        before: &Value,
        patched: Value,
        mut result: RuleResult,
        done: &mut HashSet<Str>,
    ) -> Result<(), Status> {
        let key = format_str!("{}/{}/{}", path.1, before.namespace(), before.name());
        if result.outcome != Outcome::Pass || patched == *before || done.contains(&key) {
            return Ok(());
        }
        if (patched.namespace(), patched.name()) != (before.namespace(), before.name()) {
            return Err(Status::bad_request(format_args!(
                "a mutation may not rename or move {}",
                resources::describe(before)
            )));
        }
        match self.actor.update(path, patched).await {
            Err(failure) if failure.is(Reason::NotFound) => return Ok(()),
            outcome => outcome?,
        };
        done.insert(key);
        let events = self.engine.reporter(self.task.controller());
        events.send(APPLIED, "Resource Mutated", [&self.policy.source, before], || "resource mutated".into());
        if self.policy.id.is_classic() {
            result.properties.insert("patched-target", reports::identify(before));
        }
        self.engine.note_work(before, self.policy, RuleResult { kind: self.rule.kind(), ..result });
        Ok(())
    }
}
