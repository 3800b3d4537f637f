//! PolicyReports: one for each object that policies have something to say about. Inside a server, each replica
//! builds its own, and builds them again after a restart. A webhook's replicas have [`shared`] ones.

mod in_cluster;
mod native;
mod plan;
mod render;
mod report;
mod scanner;
mod shared;

use std::sync::Arc;
use std::time::Duration;

use foldhash::{HashMap, HashSet};
pub(crate) use in_cluster::InCluster;
use parking_lot::Mutex;
pub(crate) use render::{Heading, identify};
use tokio::sync::Semaphore;
use wherry_cache::{Key, Revision};
use wherry_cluster::{ApiResource, Queue, Runner};
use wherry_object::time::Timestamp;
use wherry_object::{Str, Value};
use wherry_policy_engine::{Operation, RuleKind, RuleResult};

use crate::policies::{Policy, PolicyId};
use crate::{AdmissionRequest, Engine, ReportStorage, resources};

/// Lets the write commit first, and gathers changes that follow each other closely. It ends on a full tenth of a
/// second, so that many reports share one wake-up.
fn delay() -> Duration {
    let past_tenth = Timestamp::now().subsec_microsecond().unsigned_abs() % 100_000;
    Duration::from_micros((500_000 - past_tenth).into())
}

const MOST_AWAITING: usize = 10_000;

/// The name of a resource, and one of its objects.
type Place = (Str, Key);

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
enum Work {
    Object(Place),
    Range(plan::Range),
    /// A policy or an exception that may have changed.
    Policy(Place),
    /// Roles, kinds or native policies have changed.
    Plan,
    /// Looks at everything again, since what rules look up may have changed.
    Interval,
}

#[derive(Clone)]
pub(crate) struct Finding {
    pub policy: Arc<Policy>,
    pub result: RuleResult,
}

/// What policies have found at one request.
#[derive(Clone, Default)]
pub struct Findings(pub(crate) Vec<Finding>);

impl Finding {
    fn line(&self) -> render::Line<'_> {
        render::Line { heading: &self.policy.heading, result: &self.result }
    }

    fn is_found_by_scans(&self) -> bool {
        self.result.kind == RuleKind::Validate && self.policy.runs_in_background()
    }
}

struct Admitted {
    /// As much of the object as a report or an event needs.
    outline: Value,
    policies_version: [u64; 2],
}

/// What is known about an object beyond what a scan can find again.
#[derive(Default)]
struct Subject {
    uid: Str,
    findings: Vec<Finding>,
    /// Present if `findings` are from its creation, and it has not changed since. A scan would then only repeat them.
    admitted: Option<Admitted>,
    /// The name of the stored report, which may be about an earlier object of this name, and a digest of its results.
    report: Option<(Str, u64)>,
    /// Roughly the bytes of that report that namespaced policies account for.
    weight: usize,
    /// For shared reports: the rules whose findings are not stored yet. No name stands for all validations of a policy.
    news: Vec<(PolicyId, Option<Str>)>,
    /// For shared reports: the revision that was last taken in, which is zero if there was no report.
    read_back: Option<Revision>,
}

pub(crate) struct Reports {
    pub storage: Arc<dyn ReportStorage>,
    subjects: Mutex<HashMap<Place, Subject>>,
    /// The sum of the subjects' weights in each namespace.
    weights: Mutex<HashMap<Str, usize>>,
    /// The collections in which each policy has findings that no scan would replace.
    noted: Mutex<HashMap<PolicyId, HashSet<Str>>>,
    queue: Queue<Work>,
    /// Room for findings whose write has yet to show.
    awaiting: Arc<Semaphore>,
}

impl Reports {
    pub fn new(storage: Arc<dyn ReportStorage>) -> Reports {
        Reports {
            storage,
            subjects: Mutex::default(),
            weights: Mutex::default(),
            noted: Mutex::default(),
            queue: Queue::default(),
            awaiting: Arc::new(Semaphore::new(MOST_AWAITING)),
        }
    }
}

pub(crate) fn start(engine: &Arc<Engine>, runner: &Runner) {
    if engine.settings.keeps_reports {
        scanner::Scanner::start(engine, runner);
    }
}

impl Engine {
    /// Without findings it does nothing for an unknown object, unless there may be results `to_retract`.
    fn note(
        &self,
        resource: &ApiResource,
        object: &Value,
        findings: Vec<Finding>,
        to_retract: bool,
        change: impl FnOnce(&mut Subject),
    ) {
        let Some(stored_as) = &resource.stored_as else { return };
        if !self.settings.keeps_reports || object.uid().is_empty() || resource.kind == "Event" {
            return;
        }
        let place = (stored_as.clone(), Key::of(object));
        for finding in findings.iter().filter(|finding| !finding.is_found_by_scans()) {
            self.reports.noted.lock().entry(finding.policy.id.clone()).or_default().insert(place.0.clone());
        }
        let mut subjects = self.reports.subjects.lock();
        if findings.is_empty() && !to_retract && !subjects.contains_key(&place) {
            return;
        }
        let subject = subjects.entry(place.clone()).or_default();
        if subject.uid != object.uid() {
            // A create that is about to fail for its name must not displace what is known of the object that has it.
            let holder = || self.cluster.metadata_cache(resource).get(&place.1.namespace, &place.1.name);
            if !subject.uid.is_empty()
                && self.remote().is_none()
                && holder().is_some_and(|it| it.parse().uid() == subject.uid)
            {
                return;
            }
            *subject = Subject {
                uid: object.uid().into(),
                report: subject.report.take(),
                weight: subject.weight,
                ..Subject::default()
            };
        }
        change(subject);
        for Finding { policy, result } in findings.iter().filter(|it| self.remote().is_some() && self.is_lasting(it)) {
            subject.news.push((policy.id.clone(), Some(result.rule.clone())));
        }
        if !subject.findings.is_empty() {
            let new = HashSet::from_iter(findings.iter().map(|new| (&new.policy.id, &new.result.rule)));
            subject.findings.retain(|old| !new.contains(&(&old.policy.id, &old.result.rule)));
        }
        let earlier = std::mem::replace(&mut subject.findings, findings);
        subject.findings.splice(..0, earlier);
        self.reports.queue.add_after(Work::Object(place), delay());
    }

    pub(crate) fn note_admission(
        self: &Arc<Self>,
        call: &AdmissionRequest<'_>,
        object: &Value,
        policies_version: [u64; 2],
        mut findings: Vec<Finding>,
    ) {
        findings.retain(|it| it.policy.is_reported());
        if self.remote().is_some() {
            self.note_shared_admission(call, object, &mut findings);
            // The rest only spares the first scan. A create that is about to fail for its name must displace nothing.
            let place = (call.resource.cache_name().clone(), Key::of(object));
            if call.operation != Operation::Create || self.reports.subjects.lock().contains_key(&place) {
                return;
            }
        }
        self.note(call.resource, object, findings, false, |subject| {
            subject.findings.retain(|it| it.result.kind != RuleKind::Validate);
            subject.admitted = (call.operation == Operation::Create)
                .then(|| Admitted { outline: resources::outline(object), policies_version });
        });
    }

    /// For a rule that generated for the object, or mutated it in the background.
    pub(crate) fn note_work(&self, object: &Value, policy: &Arc<Policy>, result: RuleResult) {
        if let Some(resource) =
            self.cluster.discovery().by_kind(object.api_version(), object.kind()).filter(|_| policy.is_reported())
        {
            self.note(resource, object, vec![Finding { policy: policy.clone(), result }], false, |_| {});
        }
    }
}
