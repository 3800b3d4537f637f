//! Makes the report on one object.

use std::sync::Arc;
use std::time::Instant;
use wherry_cluster::{ApiResource, Cluster};
use wherry_policy_pipeline::{Environment, Evaluation, Host, Rules, Step};

use foldhash::{HashMap, HashSet};
use wherry_budget::Exhausted;
use wherry_cache::{Object, Write};
use wherry_object::{Status, Str, Value};
use wherry_policy_engine::{Outcome, Request, RuleKind, RuleResult};

use super::plan::{Plan, Version};
use super::render::{self, Line};
use super::scanner::Scanner;
use super::{Admitted, Finding, Place, Subject, native};
use crate::identity::Identity;
use crate::policies::{Policy, PolicySet};
use crate::{Engine, metrics, resources, secrecy};

/// What the results of a namespace's own policies may take in all of its reports.
const MAX_NAMESPACE_BYTES: usize = 32 << 20;

impl Scanner {
    pub async fn report_on(
        &self,
        cluster: &dyn Cluster,
        place: &Place,
        stored: Option<Arc<Object>>,
    ) -> Result<(), Status> {
        let (collection, key) = place;
        let plan = self.plan.read().clone();
        let set = self.engine.policies.of(&key.namespace);
        let versions = if stored.is_some() { plan.versions(&set, collection) } else { Vec::new() };
        let complete = stored.as_ref().and_then(|stored| self.take_if_complete(place, stored, &plan, &set, &versions));
        if let Some((outline, findings)) = complete {
            return self.report_as_admitted(place, &outline, &findings).await;
        }
        let object = stored.as_ref().map(|it| it.parse()).unwrap_or_default();
        let take = |subject| take_findings(subject, &object, &set, !versions.is_empty());
        let (mut findings, is_as_admitted) =
            self.engine.reports.subjects.lock().get_mut(place).map(take).unwrap_or_default();
        let mut admitted = HashMap::<_, Vec<RuleResult>>::default();
        for finding in findings.iter().filter(|it| is_as_admitted && it.result.kind == RuleKind::Validate) {
            admitted.entry(Arc::as_ptr(&finding.policy).addr()).or_default().push(finding.result.clone());
        }
        let mut scanned = Vec::new();
        let mut of_native = Vec::new();
        for (resource, policies) in &versions {
            let Some(stored) = &stored else { break };
            let is_as_stored = object.api_version() == resource.api_version;
            let object = if is_as_stored { object.clone() } else { cluster.present(resource, stored.clone()).await? };
            let request = &resources::request_for(cluster, resource, object);
            let configuration = &self.engine.configuration.current().settings;
            if !self.engine.settings.scan_skips_filters
                && configuration.filters_out(&request.kind, "", &request.namespace, &request.name)
            {
                break;
            }
            let mutates = policies.iter().any(|it| it.id.kind == "MutatingPolicy") || !plan.native.is_empty();
            let resource = match resource.schema {
                None if mutates => {
                    &Arc::new(ApiResource { schema: cluster.schema(resource).await?, ..(***resource).clone() })
                }
                _ => *resource,
            };
            let mut due = Vec::new();
            for policy in policies {
                match admitted.remove(&Arc::as_ptr(policy).addr()) {
                    Some(results) => scanned.push((*policy, results)),
                    None => due.push(*policy),
                }
            }
            // Apart, so that a namespace's policies cannot spend what those of the cluster need.
            let (everywhere, own): (Vec<_>, Vec<_>) = due.into_iter().partition(|policy| policy.author.is_none());
            for group in [everywhere, own].iter().filter(|group| !group.is_empty()) {
                scanned.extend(self.scan_all(cluster, resource, request, &set, group).await);
            }
            if !plan.native.is_empty() {
                let session = self.engine.asker(Identity::Reports).session();
                let schema = resource.schema.as_deref();
                let environment = Environment { schema, ..Environment::new(&session, configuration) };
                let scan = async {
                    let results = native::scan(cluster, &plan.native, request, environment).await;
                    of_native.extend(plan.native.iter().map(|it| &*it.heading).zip(results));
                };
                // A policy that is cut short has an error for its result.
                _ = Identity::Reports.budgeted(&key.namespace, scan).await;
            }
        }
        let rescanned =
            HashSet::from_iter(scanned.iter().filter(|(_, it)| !it.is_empty()).map(|(policy, _)| &policy.id));
        findings.retain(|Finding { policy, result }| {
            !rescanned.contains(&policy.id) || policy.id.is_classic() && result.kind != RuleKind::Validate
        });
        let scanned =
            Vec::from_iter(scanned.into_iter().map(|(policy, results)| (&*policy.heading, results)).chain(of_native));
        let found = scanned.iter().flat_map(|(heading, results)| results.iter().map(|result| Line { heading, result }));
        let lines = findings.iter().map(Finding::line).chain(found).collect();
        if self.publish(place, &object, lines).await? && self.leadership.leads() {
            let events = self.engine.reporter("kyverno-scan");
            for (heading, results) in &scanned {
                events.results(&heading.policy, &object, results, false);
            }
        }
        Ok(())
    }

    /// Under one budget. The policies that it does not last for have an error as their result.
    async fn scan_all<'p>(
        &self,
        cluster: &dyn Cluster,
        resource: &ApiResource,
        request: &Request,
        set: &PolicySet,
        policies: &[&'p Arc<Policy>],
    ) -> Vec<(&'p Arc<Policy>, Vec<RuleResult>)> {
        let configuration = &self.engine.configuration.current().settings;
        let exceptions = &set.exceptions();
        let session = self.engine.asker(Identity::Reports).session();
        let environment = Environment {
            exceptions: &exceptions.classic_in_scans,
            schema: resource.schema.as_deref(),
            ..exceptions.environment(&session, configuration)
        };
        let mut host = Scanning { engine: &self.engine, resource, scanned: Vec::with_capacity(policies.len()) };
        let scan = wherry_policy_pipeline::run(&mut host, &[Step::Scan], policies, request, environment);
        let outcome = Identity::Reports.budgeted(&request.namespace, scan).await;
        let mut scanned = host.scanned;
        if let Err(exhausted) = outcome.flatten() {
            let result = RuleResult::new("", RuleKind::Validate, Outcome::Error, exhausted.to_string());
            for policy in &policies[scanned.len()..] {
                let may_list = match &policy.author {
                    Some(author) => author.may(cluster, "list", resource, [""; 2]).await.is_ok(),
                    None => true,
                };
                scanned.push((*policy, Vec::from_iter(may_list.then(|| result.clone()))));
            }
        }
        scanned
    }

    /// For an object that admission has just put to every policy that scans it, and that need not be read again.
    fn take_if_complete(
        &self,
        place: &Place,
        stored: &Object,
        plan: &Plan,
        set: &PolicySet,
        versions: &[Version<'_>],
    ) -> Option<(Value, Vec<Finding>)> {
        let [(resource, policies)] = versions else { return None };
        let mut subjects = self.engine.reports.subjects.lock();
        let subject = subjects.get_mut(place)?;
        // Both are in the order in which policies run.
        let mut judges = subject.findings.iter().filter(|it| it.is_found_by_scans()).map(|it| &it.policy);
        let is_complete = |admitted: &mut Admitted| {
            admitted.policies_version == set.version()
                && plan.native.is_empty()
                && admitted.outline.api_version() == resource.api_version
                // Nobody else knew the new UID, so no other object can hold it.
                && stored.mentions(&subject.uid)
                && policies.iter().all(|policy| judges.any(|judge| Arc::ptr_eq(judge, policy)))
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

    /// Leaves out the lines of namespaced policies if their namespace has no room for them.
    fn make_room(&self, place: &Place, lines: &mut Vec<Line<'_>>) {
        let reports = &self.engine.reports;
        let mut subjects = reports.subjects.lock();
        let subject = subjects.get_mut(place);
        let earlier = subject.as_ref().map_or(0, |subject| subject.weight);
        let mut weight: usize = lines.iter().map(|line| line.weight()).sum();
        if weight == earlier {
            return;
        }
        let mut weights = reports.weights.lock();
        let others = weights.remove(&place.1.namespace).unwrap_or(0).saturating_sub(earlier);
        if others + weight > MAX_NAMESPACE_BYTES {
            if let Some(line) = lines.iter().find(|line| line.weight() > 0) {
                let limit = MAX_NAMESPACE_BYTES >> 20;
                let cause = format!("results are left out of reports: a namespace's own policies may fill {limit} MiB");
                self.engine.reporter("kyverno-scan").failure(&line.heading.policy, "", Value::null(), &cause);
            }
            lines.retain(|line| line.weight() == 0);
            weight = 0;
        }
        if others + weight > 0 {
            weights.insert(place.1.namespace.clone(), others + weight);
        }
        match subject {
            Some(subject) => {
                subject.findings.retain(|finding| weight > 0 || finding.policy.author.is_none());
                subject.weight = weight;
            }
            None => drop(subjects.insert(place.clone(), Subject { weight, ..Subject::default() })),
        }
    }

    /// Whether the report had to change.
    async fn publish(&self, place: &Place, object: &Value, mut lines: Vec<Line<'_>>) -> Result<bool, Status> {
        let (reports, namespace) = (&self.engine.reports, &place.1.namespace);
        let [cluster_scoped, namespaced] = self.engine.settings.report_resources();
        let resource = if namespace.is_empty() { cluster_scoped } else { namespaced };
        let of_scope = resource.name.as_str();
        let collection = reports.storage.collection(of_scope);
        lines
            .retain(|line| !line.is_unmatched() && self.engine.settings.reports(line.result.kind, line.result.outcome));
        let foreign = |name: &str| reports.storage.foreign(of_scope, namespace, name);
        if let Some(report) = foreign(object.uid()) {
            match report.attributes().label("app.kubernetes.io/managed-by") {
                Some("kyverno") => reports.storage.remove_foreign(of_scope, &report).await.map_err(Status::internal)?,
                // Another tool's report has the name.
                _ => lines.clear(),
            }
        }
        self.make_room(place, &mut lines);
        let wanted = (!lines.is_empty()).then(|| (Str::from(object.uid()), render::digest(&mut lines)));
        let earlier = reports.subjects.lock().get(place).and_then(|subject| subject.report.clone());
        let (current, mut writes) = (collection.get(namespace, object.uid()), Vec::new());
        if let Some((name, _)) = earlier.as_ref().filter(|(name, _)| wanted.is_none() || name != object.uid()) {
            let stale = collection.get(namespace, name).filter(|_| foreign(name).is_none());
            writes.extend(stale.map(|stale| Write::removing(&collection, &stale)));
        }
        if wanted.is_some() && (wanted != earlier || current.is_none()) {
            writes.push(render::report(&collection, resource, object, &lines, current.as_ref()));
        }
        let read_back = reports.subjects.lock().get(place).and_then(|subject| subject.read_back);
        if !writes.is_empty() && read_back.is_some_and(|it| it != current.map_or(0, |report| report.revision())) {
            return Err(Status::new(wherry_object::Reason::Conflict, "another replica has changed the report"));
        }
        let has_changed = !writes.is_empty() && reports.storage.write_all(writes).await.map_err(Status::internal)?;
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

/// The findings that still hold, and whether they are from the object's creation. Those that a
/// scan can find again are not kept any longer.
fn take_findings(subject: &mut Subject, object: &Value, set: &PolicySet, is_scanned: bool) -> (Vec<Finding>, bool) {
    let is_same_object = subject.uid == object.uid();
    let mut is_same_spec = HashMap::default();
    subject.findings.retain(|Finding { policy, result }| {
        let Some(now) = set.get(&policy.id).filter(|_| is_same_object) else { return false };
        let compare = || now.source["spec"] == policy.source["spec"];
        Arc::ptr_eq(now, policy)
            || now.source.uid() == policy.source.uid()
                && now.is_reported()
                && (result.kind != RuleKind::Validate
                    || *is_same_spec.entry(Arc::as_ptr(policy)).or_insert_with(compare))
    });
    let findings = subject.findings.clone();
    let is_as_admitted = subject.admitted.take().is_some() && is_scanned;
    if is_as_admitted {
        subject.findings.retain(|it| !it.is_found_by_scans());
        subject.findings.shrink_to_fit();
    }
    (findings, is_as_admitted)
}

struct Scanning<'a, 'p> {
    engine: &'a Arc<Engine>,
    resource: &'a ApiResource,
    scanned: Vec<(&'p Arc<Policy>, Vec<RuleResult>)>,
}

impl<'p> Host for Scanning<'_, 'p> {
    type Policy = &'p Arc<Policy>;
    type Error = Exhausted;

    fn rules<'a>(&'a self, policy: &'a &'p Arc<Policy>, _: Step) -> Option<Rules<'a>> {
        Some(policy.rules())
    }

    async fn apply(
        &mut self,
        policy: &&'p Arc<Policy>,
        step: Step,
        shared: &Evaluation<'_>,
    ) -> Result<Option<Value>, Exhausted> {
        let started = Instant::now();
        let request = shared.request();
        let mut results = match &policy.author {
            None => policy.rules().apply(step, shared).await.results,
            Some(author) if author.may(&*self.engine.cluster, "list", self.resource, [""; 2]).await.is_ok() => {
                let session = &self.engine.asker(Identity::Reports).for_author(Some(author)).session();
                let own = Evaluation::new(request, Environment { session, ..shared.environment });
                policy.rules().apply(step, &own).await.results
            }
            Some(_) => Vec::new(),
        };
        wherry_budget::checkpoint()?;
        metrics::count_results(policy, request, &results, "background_scan", started);
        secrecy::conceal(&mut results, request);
        self.scanned.push((policy, results));
        Ok(None)
    }
}
