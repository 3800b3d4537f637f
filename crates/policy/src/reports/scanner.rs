//! Keeps each object's report up to date: when the object changes, when policies do, and on the interval.

use std::sync::Arc;
use std::time::Instant;

use async_trait::async_trait;
use foldhash::HashMap;
use parking_lot::RwLock;
use wherry_object::{Status, Str, Value};
use wherry_policy_cel::Sort;
use wherry_policy_engine::{Outcome, RuleKind, RuleResult};
use wherry_reconcile::{Controller, Leadership, Progress, Queue, Runner, Sources};
use wherry_registry::{Client, Registry, Resource};
use wherry_store::{Event, EventKind, Object, Revision, Write};

use super::native::{self, NativePolicy};
use super::render::{self, Line};
use super::{Admitted, Finding, Place, Subject, Work, delay};
use crate::identity::Identity;
use crate::policies::{self, Body, Judging, Policy, PolicySet};
use crate::{Engine, metrics, resources};

const SCANNED: &[RuleKind] = &[RuleKind::Validate, RuleKind::VerifyImages, RuleKind::Mutate];
const ROLES: [&str; 2] = ["clusterroles.rbac.authorization.k8s.io", "clusterrolebindings.rbac.authorization.k8s.io"];

/// What is scanned, and with what.
#[derive(Default)]
struct Plan {
    /// The versions of the policies, of the native ones and of the catalog that it was made for.
    basis: (u64, Revision, u64),
    set: Arc<PolicySet>,
    native: Vec<NativePolicy>,
    /// Only collections that the reports identity may list.
    by_collection: HashMap<Str, Vec<Version>>,
}

/// A version of a resource, and the policies that see its objects in that version.
type Version = (Arc<Resource>, Vec<Arc<Policy>>);

pub(super) struct Scanner {
    engine: Arc<Engine>,
    leadership: Leadership,
    plan: RwLock<Arc<Plan>>,
}

#[async_trait]
impl Controller for Scanner {
    type Key = Work;

    fn name(&self) -> &'static str {
        Identity::Reports.controller()
    }

    /// Scanning is all computation, so more at once would only crowd out requests.
    fn concurrency(&self) -> usize {
        2
    }

    fn sources(&self) -> Sources {
        Sources::All
    }

    fn survey(&self, _: &Registry, queue: &Queue<Work>) {
        queue.add_after(Work::Interval, delay());
    }

    fn react(&self, collection: &str, event: &Event, queue: &Queue<Work>) {
        let decides_plan = [policies::COLLECTIONS, native::COLLECTIONS.as_flattened(), &ROLES]
            .iter()
            .any(|it| it.contains(&collection));
        if decides_plan || collection.starts_with("customresourcedefinitions.") {
            queue.add_after(Work::Policies, delay());
        }
        let place = (Str::from(collection), event.object.key().clone());
        let mut subjects = self.engine.reports.subjects.lock();
        let known = subjects.get_mut(&place).map(|it| it.admitted.take_if(|_| event.kind != EventKind::Added));
        if known.is_some() || self.plan.read().by_collection.contains_key(collection) {
            queue.add_after(Work::Object(place), delay());
        }
    }

    async fn reconcile(&self, client: &Client<'_>, work: &Work) -> Result<Progress, Status> {
        match work {
            Work::Object(place) => self.report_on(client.registry(), place).await?,
            Work::Policies => self.replan(client.registry(), false).await,
            Work::Interval => {
                self.replan(client.registry(), true).await;
                return Ok(Progress::After(self.engine.settings.scan_interval));
            }
        }
        Ok(Progress::Done)
    }
}

impl Scanner {
    pub fn new(engine: &Arc<Engine>, runner: &Runner) -> Scanner {
        Scanner { engine: engine.clone(), leadership: runner.leadership.clone(), plan: RwLock::default() }
    }

    async fn make_plan(&self, registry: &Registry) -> Plan {
        let (set, catalog, settings) =
            (self.engine.policies.current(), registry.catalog.snapshot(), &self.engine.settings);
        let native_change =
            native::COLLECTIONS.as_flattened().iter().map(|it| registry.store.collection(it).last_change()).max();
        let basis = (set.version, native_change.unwrap_or(0), catalog.generation());
        let mut plan =
            Plan { basis, native: NativePolicy::all(registry, settings), set: set.clone(), ..Plan::default() };
        if !settings.scans || set.all.is_empty() && plan.native.is_empty() {
            return plan;
        }
        let mut all = Vec::from_iter(catalog.iter().filter(|it| it.kind.name != "Event"));
        all.sort_by_key(|it| std::cmp::Reverse(wherry_registry::maturity(it.kind.version())));
        for resource in all {
            let Some(storage) = resource.storage().ok().filter(|it| it.own_store.is_none()) else { continue };
            let planned = plan.by_collection.get(storage.collection.name());
            let is_planned = |policy| {
                planned.into_iter().flatten().any(|(_, chosen)| chosen.iter().any(|it| Arc::ptr_eq(it, policy)))
            };
            let chosen =
                Vec::from_iter(set.all.iter().filter(|it| is_scanned(it, resource) && !is_planned(it)).cloned());
            let is_wanted = !chosen.is_empty()
                || plan.native.iter().any(|it| resources::may_cover(&it.head().criteria, resource, ""));
            if is_wanted && Identity::Reports.lacks(registry, &["list"], resource, [""; 3]).await.is_empty() {
                plan.by_collection
                    .entry(storage.collection.name().clone())
                    .or_default()
                    .push((resource.clone(), chosen));
            }
        }
        plan
    }

    async fn replan(&self, registry: &Registry, is_due: bool) {
        let plan = Arc::new(self.make_plan(registry).await);
        let old = std::mem::replace(&mut *self.plan.write(), plan.clone());
        let is_all_due = is_due || (old.basis.0, old.basis.1) != (plan.basis.0, plan.basis.1);
        let queue = &self.engine.reports.queue;
        for collection in plan.by_collection.keys().filter(|it| is_all_due || !old.by_collection.contains_key(*it)) {
            let all = registry.store.collection(collection).snapshot();
            queue.extend(all.range(None, None).map(|it| Work::Object((collection.clone(), it.key().clone()))));
        }
        if is_all_due {
            let known = Vec::from_iter(self.engine.reports.subjects.lock().keys().cloned());
            queue.extend(known.into_iter().map(Work::Object));
        }
    }

    async fn report_on(&self, registry: &Registry, place: &Place) -> Result<(), Status> {
        let (plan, subjects) = (self.plan.read().clone(), &self.engine.reports.subjects);
        let stored = registry.store.collection(&place.0).get(&place.1.namespace, &place.1.name);
        if let Some((outline, findings)) = stored.as_ref().and_then(|it| self.take_if_complete(place, it, &plan)) {
            return self.report_as_admitted(place, &outline, &findings).await;
        }
        let object = stored.as_ref().map(|it| it.parse()).unwrap_or_default();
        let (mut findings, is_as_admitted) =
            subjects.lock().get_mut(place).map(|it| self.take_findings(it, &object, &plan)).unwrap_or_default();
        let mut scanned = Vec::new();
        for (resource, policies) in plan.by_collection.get(&place.0).into_iter().flatten() {
            let Some(stored) = &stored else { break };
            let is_as_stored = object.api_version() == resource.kind.api_version;
            let object = if is_as_stored { object.clone() } else { resources::read(resource, stored.clone()).await? };
            let (request, configured) =
                (&resources::request_for(registry, resource, object), self.engine.configuration.current());
            if !self.engine.settings.scan_skips_filters
                && configured.settings.filters_out(&request.kind, "", &request.namespace, &request.name)
            {
                break;
            }
            let session = self.engine.session(Identity::Reports);
            let judging =
                Judging::new(request, &session, &configured.settings, &plan.set).with_schema(&resource.kind.schema);
            let judging = &judging.with_exceptions(&plan.set.scan_exceptions);
            for policy in policies.iter().filter(|policy| policy.reaches(&request.namespace)) {
                let is_own = |it: &Finding| it.policy.id == policy.id && it.result.kind == RuleKind::Validate;
                let admitted =
                    findings.extract_if(.., |it| is_as_admitted && is_own(it) && Arc::ptr_eq(&it.policy, policy));
                let mut results = Vec::from_iter(admitted.map(|it| it.result));
                if results.is_empty() {
                    results = scan(policy, judging).await;
                }
                findings.retain(|it| {
                    results.is_empty() || !is_own(it) && (policy.id.is_classic() || it.policy.id != policy.id)
                });
                scanned.push((&*policy.heading, results));
            }
            scanned.extend(plan.native.iter().map(|it| (&*it.heading, it.scan(registry, &judging.cel))));
        }
        let found = scanned.iter().flat_map(|(heading, results)| results.iter().map(|result| Line { heading, result }));
        let lines = findings.iter().map(Finding::line).chain(found).collect();
        if self.publish(place, &object, lines).await? && self.leadership.leads() {
            let events = self.engine.reporter("kyverno-scan");
            scanned.iter().for_each(|(heading, results)| events.results(&heading.policy, &object, results, false));
        }
        Ok(())
    }

    /// For an object that admission has just put to every policy of the plan, and that need not be read again.
    fn take_if_complete(&self, place: &Place, stored: &Object, plan: &Plan) -> Option<(Value, Vec<Finding>)> {
        let [(resource, policies)] = &plan.by_collection.get(&place.0)?[..] else { return None };
        let (version, mut subjects) = (self.engine.policies.current().version, self.engine.reports.subjects.lock());
        let subject = subjects.get_mut(place)?;
        // Both are in the order in which policies run.
        let mut judges = subject.findings.iter().filter(|it| it.is_found_by_scans()).map(|it| &it.policy);
        let is_complete = |admitted: &mut Admitted| {
            [admitted.policies_version, plan.basis.0] == [version; 2]
                && plan.native.is_empty()
                && admitted.outline.api_version() == resource.kind.api_version
                // Nobody else knew the new UID, so no other object can hold it.
                && memchr::memmem::find(stored.json(), subject.uid.as_bytes()).is_some()
                && (policies.iter().filter(|policy| policy.reaches(&place.1.namespace)))
                    .all(|policy| judges.any(|judge| Arc::ptr_eq(judge, policy)))
        };
        let admitted = subject.admitted.take_if(is_complete)?;
        let lasting = subject.findings.iter().filter(|it| !it.is_found_by_scans()).cloned().collect();
        Some((admitted.outline, std::mem::replace(&mut subject.findings, lasting)))
    }

    async fn report_as_admitted(&self, place: &Place, outline: &Value, findings: &[Finding]) -> Result<(), Status> {
        if self.publish(place, outline, findings.iter().map(Finding::line).collect()).await? && self.leadership.leads()
        {
            let events = self.engine.reporter("kyverno-scan");
            let by_policy = findings.chunk_by(|a, b| Arc::ptr_eq(&a.policy, &b.policy));
            for own in by_policy.filter(|own| own[0].is_found_by_scans()) {
                events.results(&own[0].policy.source, outline, own.iter().map(|it| &it.result), false);
            }
        }
        Ok(())
    }

    /// The findings that still hold. Those that a scan can find again are not kept any longer.
    fn take_findings(&self, subject: &mut Subject, object: &Value, plan: &Plan) -> (Vec<Finding>, bool) {
        let (set, is_same_object) = (self.engine.policies.current(), subject.uid == object.uid());
        subject.findings.retain(|Finding { policy, result }| {
            let holds = |now: &Arc<Policy>| {
                now.source.uid() == policy.source.uid()
                    && now.is_reported()
                    && (result.kind != RuleKind::Validate || now.source["spec"] == policy.source["spec"])
            };
            is_same_object && set.get(&policy.id).is_some_and(|now| Arc::ptr_eq(now, policy) || holds(now))
        });
        let (findings, is_as_admitted) = (subject.findings.clone(), subject.admitted.take().is_some());
        let is_planned = plan.basis.0 == set.version
            && plan.by_collection.values().flatten().any(|(it, _)| it.kind.name == object.kind());
        if is_as_admitted && is_planned {
            subject.findings.retain(|it| !it.is_found_by_scans());
            subject.findings.shrink_to_fit();
        }
        (findings, is_as_admitted && is_planned)
    }

    /// Whether the report had to change.
    async fn publish(&self, place: &Place, object: &Value, mut lines: Vec<Line<'_>>) -> Result<bool, Status> {
        let (reports, namespace) = (&self.engine.reports, &place.1.namespace);
        let collection = reports.store.collection(if namespace.is_empty() {
            "clusterpolicyreports.wgpolicyk8s.io"
        } else {
            "policyreports.wgpolicyk8s.io"
        });
        lines.retain(|line| self.engine.settings.reports(line.result.kind, line.result.outcome));
        let wanted = (!lines.is_empty()).then(|| (Str::from(object.uid()), render::digest(&mut lines)));
        let earlier = reports.subjects.lock().get(place).and_then(|subject| subject.report.clone());
        let (current, mut writes) = (collection.get(namespace, object.uid()), Vec::new());
        if let Some((name, _)) = earlier.as_ref().filter(|(name, _)| wanted.is_none() || name != object.uid()) {
            writes.extend(collection.get(namespace, name).map(|stale| Write::removing(&collection, &stale)));
        }
        if wanted.is_some() && (wanted != earlier || current.is_none()) {
            writes.push(render::report(&collection, object, &lines, current.as_ref()));
        }
        let has_changed = !writes.is_empty();
        if has_changed {
            reports.store.write_all(writes).await.map_err(Status::internal)?;
        }
        let mut subjects = reports.subjects.lock();
        let subject =
            subjects.entry(place.clone()).or_insert_with(|| Subject { uid: object.uid().into(), ..Subject::default() });
        subject.report = wanted;
        if subject.report.is_none() && subject.findings.is_empty() {
            subjects.remove(place);
        }
        Ok(has_changed)
    }
}

fn is_scanned(policy: &Policy, resource: &Resource) -> bool {
    let kinds = if policy.id.is_classic() { &SCANNED[..2] } else { SCANNED };
    policy.runs_in_background() && policy.is_reported() && policy.may_cover(kinds, resource, "")
}

async fn scan(policy: &Policy, judging: &Judging<'_>) -> Vec<RuleResult> {
    let started = Instant::now();
    let results = match &policy.body {
        // A scan changes nothing. It tells whether the object is as the policy would make it.
        Body::Cel(cel) if cel.sort == Sort::Mutating => {
            let mutated = policy.mutate(judging).await;
            let judge = |result: RuleResult| match result.outcome {
                Outcome::Pass if mutated.object != judging.request().object => {
                    RuleResult { outcome: Outcome::Fail, message: "mutation is not applied".into(), ..result }
                }
                _ => result,
            };
            mutated.results.iter().cloned().map(judge).collect()
        }
        _ => policy.validate(judging).await,
    };
    metrics::count_results(policy, judging.request(), &results, "background_scan", started);
    results
}
