//! PolicyReports: one for each object that policies have something to say about. They are kept in a store of their
//! own, in memory, so each server builds its own and builds them again after a restart.

mod native;
mod render;
mod scanner;

use std::sync::Arc;
use std::time::Duration;

use foldhash::HashMap;
use parking_lot::Mutex;
pub(crate) use render::{Heading, identify};
use wherry_object::time::Timestamp;
use wherry_object::{Str, Value, value};
use wherry_policy_engine::{RuleKind, RuleResult};
use wherry_reconcile::{Leadership, Queue, Runner};
use wherry_registry::admission::Operation;
use wherry_registry::{Registry, Resource};
use wherry_store::{Key, Limits, Store};

use crate::Engine;
use crate::policies::Policy;

const HISTORY_BYTES: usize = 8 << 20;

/// Lets the write commit first, and gathers changes that follow each other closely. It ends on a full tenth of a
/// second, so that many reports share one wake-up.
fn delay() -> Duration {
    let past_tenth = Timestamp::now().subsec_microsecond().unsigned_abs() % 100_000;
    Duration::from_micros((500_000 - past_tenth).into())
}

/// A collection, and an object in it.
type Place = (Str, Key);

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
enum Work {
    Object(Place),
    /// Looks at everything again if policies have changed.
    Policies,
    /// Looks at everything again, since what rules look up may have changed.
    Interval,
}

#[derive(Clone)]
pub(crate) struct Finding {
    pub policy: Arc<Policy>,
    pub result: RuleResult,
}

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
    policies_version: u64,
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
}

pub(crate) struct Reports {
    pub store: Store,
    subjects: Mutex<HashMap<Place, Subject>>,
    queue: Queue<Work>,
}

impl Reports {
    pub fn new() -> Reports {
        let first_revision = Timestamp::now().as_microsecond().unsigned_abs();
        let store = Store::in_memory_from(first_revision, Limits { history_bytes: HISTORY_BYTES, ..Limits::default() });
        Reports { store, subjects: Mutex::default(), queue: Queue::default() }
    }

    pub fn serve(&self, resources: Vec<Resource>) -> Vec<Resource> {
        resources.into_iter().map(|it| it.with_storage(|stored| stored.own_store = Some(self.store.clone()))).collect()
    }
}

pub(crate) fn start(engine: &Arc<Engine>, runner: &Runner) {
    if engine.settings.keeps_reports {
        let scanner = scanner::Scanner::new(engine, runner);
        Runner { leadership: Leadership::sole(), ..runner.clone() }
            .start_on(Arc::new(scanner), engine.reports.queue.clone());
    }
}

impl Engine {
    fn note(&self, resource: &Resource, object: &Value, findings: Vec<Finding>, change: impl FnOnce(&mut Subject)) {
        let Ok(storage) = resource.storage() else { return };
        if !self.settings.keeps_reports || object.uid().is_empty() || resource.kind.name == "Event" {
            return;
        }
        let place = (storage.collection.name().clone(), Key::new(object.namespace(), object.name()));
        let mut subjects = self.reports.subjects.lock();
        if findings.is_empty() && !subjects.contains_key(&place) {
            return;
        }
        let subject = subjects.entry(place.clone()).or_default();
        if subject.uid != object.uid() {
            // A create that is about to fail for its name must not displace what is known of the object that has it.
            let holder = || storage.collection.get(&place.1.namespace, &place.1.name);
            if !subject.uid.is_empty() && holder().is_some_and(|it| it.parse().uid() == subject.uid) {
                return;
            }
            *subject = Subject { uid: object.uid().into(), report: subject.report.take(), ..Subject::default() };
        }
        change(subject);
        let is_replaced = |old: &Finding| {
            findings.iter().any(|new| new.policy.id == old.policy.id && new.result.rule == old.result.rule)
        };
        subject.findings.retain(|old| !is_replaced(old));
        let earlier = std::mem::replace(&mut subject.findings, findings);
        subject.findings.splice(..0, earlier);
        self.reports.queue.add_after(Work::Object(place), delay());
    }

    pub(crate) fn note_admission(
        &self,
        resource: &Resource,
        object: &Value,
        operation: Operation,
        policies_version: u64,
        mut findings: Vec<Finding>,
    ) {
        let outline = || {
            let metadata = value!({"name": object.name(), "namespace": object.namespace(), "uid": object.uid()});
            value!({"apiVersion": object.api_version(), "kind": object.kind(), "metadata": metadata})
        };
        findings.retain(|it| it.policy.is_reported());
        self.note(resource, object, findings, |subject| {
            subject.findings.retain(|it| it.result.kind != RuleKind::Validate);
            subject.admitted =
                (operation == Operation::Create).then(|| Admitted { outline: outline(), policies_version });
        });
    }

    /// For a rule that generated for the object, or mutated it in the background.
    pub(crate) fn note_work(&self, registry: &Registry, object: &Value, policy: &Arc<Policy>, result: RuleResult) {
        if let Some(resource) =
            registry.catalog.snapshot().by_kind(object.api_version(), object.kind()).filter(|_| policy.is_reported())
        {
            self.note(resource, object, vec![Finding { policy: policy.clone(), result }], |_| {});
        }
    }
}
