//! Reports that several replicas share in another server's cluster.
//!
//! The leader scans. Whichever replica has a result that no scan would find writes it into the report, and it is read
//! back from there whenever the report is made again.

use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use foldhash::HashSet;
use wherry_cache::{Event, EventKind, Object};
use wherry_cluster::resources::SECRETS;
use wherry_cluster::{ApiResource, Client, Cluster, Progress};
use wherry_object::{Reason, Status, Str, Value};
use wherry_policy_engine::{Operation, Outcome, RuleKind, RuleResult};

use super::scanner::Scanner;
use super::{Finding, Place, Subject, Work, delay, in_cluster};
use crate::identity::BOOKKEEPER;
use crate::policies::{Body, Policy, PolicyId, PolicySet};
use crate::remote::{Awaited, Fate};
use crate::{AdmissionRequest, Engine};

/// Soon enough that the report is written once, together with the scan's results.
const FIRST_LOOK: Duration = Duration::from_millis(50);

impl Engine {
    /// Whether no scan would find it again.
    pub(super) fn is_lasting(&self, finding: &Finding) -> bool {
        !self.settings.scans || !finding.is_found_by_scans()
    }

    /// The kind of a rule whose results no scan would find again.
    fn lasting_kind(&self, policy: &Policy, rule: &str) -> Option<RuleKind> {
        let kind = match &policy.body {
            Body::Classic(classic) => classic.rules().iter().find(|it| it.name() == rule)?.kind(),
            Body::Cel(_) => {
                let kinds = [RuleKind::Generate, RuleKind::Mutate, RuleKind::VerifyImages, RuleKind::Validate];
                kinds.into_iter().find(|kind| policy.rules().have_any(&[*kind]))?
            }
        };
        let is_scanned = self.settings.scans && policy.runs_in_background();
        (!is_scanned || !matches!(kind, RuleKind::Validate | RuleKind::VerifyImages)).then_some(kind)
    }

    pub(super) fn has_lasting_results(&self, policy: &Policy) -> bool {
        use RuleKind::{Generate, Mutate, MutateExisting};
        !self.settings.scans
            || !policy.runs_in_background()
            || policy.rules().have_any(&[Mutate, MutateExisting, Generate])
    }

    /// An object whose name is still to be generated cannot be found again, and gets no result.
    pub(crate) fn note_mutation(
        self: &Arc<Self>,
        call: &AdmissionRequest<'_>,
        object: &Value,
        mut findings: Vec<Finding>,
    ) {
        findings.retain(|it| it.policy.is_reported() && self.lasting_kind(&it.policy, &it.result.rule).is_some());
        let is_reported = self.settings.keeps_reports && self.settings.reports_admission;
        if is_reported && !call.dry_run && call.subresource.is_empty() && !object.name().is_empty() {
            self.note_once_committed(call, object, findings, HashSet::default());
        }
    }

    pub(super) fn note_shared_admission(
        self: &Arc<Self>,
        call: &AdmissionRequest<'_>,
        object: &Value,
        findings: &mut Vec<Finding>,
    ) {
        let applicable = self.policies.of(call.namespace).applicable(call);
        let policies = applicable.validating.iter().map(|(policy, _)| policy);
        let unscanned = policies.filter(|policy| !self.settings.scans || !policy.runs_in_background());
        let judges = unscanned.filter(|_| call.operation == Operation::Update).map(|policy| policy.id.clone());
        let mut lasting = Vec::from_iter(findings.extract_if(.., |finding| self.is_lasting(finding)));
        lasting.retain(|it| self.lasting_kind(&it.policy, &it.result.rule).is_some());
        self.note_once_committed(call, object, lasting, judges.collect());
    }

    /// What the `judges` had found before no longer holds.
    fn note_once_committed(
        self: &Arc<Self>,
        call: &AdmissionRequest<'_>,
        object: &Value,
        findings: Vec<Finding>,
        judges: HashSet<PolicyId>,
    ) {
        if findings.is_empty() && judges.is_empty() {
            return;
        }
        let Some(awaited) = Awaited::of(call, object) else { return };
        let Ok(room) = self.reports.awaiting.clone().try_acquire_owned() else { return };
        let (engine, resource) = (self.clone(), call.resource.clone());
        tokio::spawn(async move {
            let mut pause = FIRST_LOOK;
            let object = loop {
                tokio::time::sleep(pause).await;
                match awaited.fate(&engine).await {
                    Ok(Fate::Committed(object)) => break object,
                    Ok(Fate::Pending(next)) => pause = next,
                    Ok(Fate::Failed) | Err(_) => return,
                }
            };
            engine.note(&resource, &object, findings, !judges.is_empty(), |subject| {
                subject.findings.retain(|it| it.result.kind != RuleKind::Validate || !judges.contains(&it.policy.id));
                subject.news.extend(judges.iter().map(|id| (id.clone(), None)));
            });
            drop(room);
        });
    }

    /// Reads back one entry of a report's `results`.
    fn finding_in(&self, set: &PolicySet, line: &Value) -> Option<Finding> {
        let kind = match line["source"].text() {
            "kyverno" => "Policy",
            source => source.strip_prefix("Kyverno")?,
        };
        let (namespace, name) = line["policy"].text().split_once('/').unwrap_or(("", line["policy"].text()));
        let policy = set.get(&PolicyId::new(kind, namespace, name))?;
        let rule = line["rule"].text();
        let kind = self.lasting_kind(policy, rule)?;
        let mut result = RuleResult::new(rule, kind, Outcome::parse(line["result"].text())?, line["message"].text());
        result.properties = line["properties"].entries().clone();
        result.properties.remove("process");
        let exceptions = result.properties.remove("exceptions").unwrap_or_default();
        result.exceptions = exceptions.text().split(',').filter(|it| !it.is_empty()).map(Str::from).collect();
        Some(Finding { policy: policy.clone(), result })
    }
}

impl Subject {
    /// Whether this replica knows better than the stored report.
    fn has_news_of(&self, Finding { policy, result }: &Finding) -> bool {
        self.news.iter().any(|(id, rule)| {
            *id == policy.id && rule.as_ref().map_or(result.kind == RuleKind::Validate, |rule| *rule == result.rule)
        })
    }
}

impl Scanner {
    pub(super) async fn report_shared(&self, cluster: &dyn Cluster, place: &Place) -> Result<Progress, Status> {
        let subjects = &self.engine.reports.subjects;
        let news = subjects.lock().get(place).map_or(0, |subject| subject.news.len());
        if news == 0 && !self.leadership.leads() {
            self.forget(place, 0);
            return Ok(Progress::Done);
        }
        if !self.is_planned.load(Ordering::Acquire) {
            return Ok(Progress::Waiting);
        }
        let stored = match self.find(cluster, place, news > 0).await {
            Err(refusal) if refusal.is(Reason::Forbidden) => {
                self.forget(place, news);
                return Ok(Progress::Done);
            }
            stored => stored?,
        };
        self.read_back(cluster, place, stored.as_deref()).await?;
        self.report_on(cluster, place, stored).await?;
        if let Some(subject) = subjects.lock().get_mut(place) {
            subject.news.drain(..news.min(subject.news.len()));
        }
        if !self.leadership.leads() {
            self.forget(place, 0);
        }
        Ok(Progress::Done)
    }

    /// Unless there is more than this much `news`.
    fn forget(&self, place: &Place, news: usize) {
        let reports = &self.engine.reports;
        let mut subjects = reports.subjects.lock();
        if subjects.get(place).is_some_and(|subject| subject.news.len() <= news)
            && let Some(subject) = subjects.remove(place)
            && let Some(weight) = reports.weights.lock().get_mut(&place.1.namespace)
        {
            *weight = weight.saturating_sub(subject.weight);
        }
    }

    async fn find(
        &self,
        cluster: &dyn Cluster,
        (collection, key): &Place,
        is_new: bool,
    ) -> Result<Option<Arc<Object>>, Status> {
        let Some(resource) = cluster.discovery().storage_version(collection).cloned() else { return Ok(None) };
        if let Some(cache) = self.following.get().and_then(|it| it.cache(collection)) {
            cluster.wait_for_sync(&cache).await?;
            match cache.get(&key.namespace, &key.name) {
                Some(_) if resource.is(&SECRETS) => {}
                None if is_new => {}
                cached => return Ok(cached),
            }
        }
        let latest = cluster.latest(&resource, &key.namespace, Some(&key.name)).await?;
        Ok(latest.get(&key.namespace, &key.name).cloned())
    }

    /// Takes in what the stored report says, unless that version of it is known.
    async fn read_back(&self, cluster: &dyn Cluster, place: &Place, stored: Option<&Object>) -> Result<(), Status> {
        let engine = &self.engine;
        let namespace = &place.1.namespace;
        let resource = &engine.settings.report_resources()[usize::from(!namespace.is_empty())];
        let reports = cluster.metadata_cache(resource);
        cluster.wait_for_sync(&reports).await?;
        let uid = Str::from(stored.map(Object::parse).unwrap_or_default().uid());
        let report = reports.get(namespace, &uid).filter(|report| in_cluster::is_own(report));
        let revision = report.as_ref().map_or(0, |report| report.revision());
        let is_known = engine.reports.subjects.lock().get(place).is_some_and(|it| it.read_back == Some(revision));
        let set = engine.policies.of(namespace);
        let mut lines = Value::Null;
        if !is_known && report.is_some() && set.all().any(|policy| engine.has_lasting_results(policy)) {
            lines = match Client::new(cluster, &BOOKKEEPER, "kyverno").get(resource, namespace, &uid).await {
                Err(absence) if absence.is(Reason::NotFound) => Value::Null,
                report => report?["results"].clone(),
            };
        }
        let mut subjects = engine.reports.subjects.lock();
        let subject = subjects.entry(place.clone()).or_default();
        if subject.uid != uid {
            *subject = Subject {
                uid: uid.clone(),
                report: subject.report.take(),
                weight: subject.weight,
                ..Subject::default()
            };
        }
        let mut findings = std::mem::take(&mut subject.findings);
        findings.retain(|it| subject.admitted.is_some() || engine.is_lasting(it));
        if !is_known && report.is_some() {
            findings.retain(|it| !engine.is_lasting(it) || subject.has_news_of(it));
            let written = lines.items().iter().filter_map(|line| engine.finding_in(&set, line));
            findings.extend(written.filter(|it| !subject.has_news_of(it)));
            subject.report = Some((uid, 0));
        }
        subject.findings = findings;
        subject.read_back = Some(revision);
        Ok(())
    }

    /// Follows the objects that are scanned and their reports, for as long as this replica leads.
    pub(super) fn follow_scanned(&self, cluster: &dyn Cluster) {
        let Some(following) = self.following.get() else { return };
        if !self.leadership.leads() {
            return following.set(Vec::new());
        }
        let discovery = cluster.discovery();
        let plan = self.plan.read().clone();
        let scanned =
            plan.listable.keys().filter(|it| self.scans(it, None)).filter_map(|it| discovery.storage_version(it));
        let cache = |it: &ApiResource| if it.is(&SECRETS) { cluster.metadata_cache(it) } else { cluster.cache(it) };
        let mut caches = Vec::from_iter(scanned.map(|resource| (resource.clone(), cache(resource))));
        for resource in self.engine.settings.report_resources() {
            caches.push((Arc::new(resource.clone()), cluster.metadata_cache(resource)));
        }
        following.set(caches);
    }

    /// Looks at the subject of a report that was there before, that another replica has made, or that is gone.
    pub(super) fn notice_report(&self, report: &Object, is_gone: bool) {
        if !in_cluster::is_own(report) {
            return;
        }
        let metadata = report.parse();
        let owner = &metadata.metadata()["ownerReferences"][0];
        let discovery = self.engine.cluster.discovery();
        let Some(resource) = discovery.by_kind(owner.api_version(), owner.kind()) else { return };
        let key = wherry_cache::Key::new(metadata.namespace(), owner["name"].text());
        let place = (resource.cache_name().clone(), key);
        if is_gone || !self.engine.reports.subjects.lock().contains_key(&place) {
            self.engine.reports.queue.add_after(Work::Object(place), delay());
        }
    }

    pub(super) fn react_to_report(&self, resource: &ApiResource, event: &Event) -> bool {
        let is_report =
            self.following.get().is_some() && self.engine.settings.report_resources().iter().any(|it| it.is(resource));
        if is_report {
            self.notice_report(&event.object, event.kind == EventKind::Deleted);
        }
        is_report
    }
}
