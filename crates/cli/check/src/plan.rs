//! What is to be checked, shared out among threads.

use std::collections::{BTreeMap, HashSet};
use std::sync::atomic::{AtomicUsize, Ordering};

use wherry_auth::User;
use wherry_insight::Applier;
use wherry_repository::Unit;
use wherry_terminal::{Progress, counted};

use crate::loans::Lenders;
use crate::{Checked, Report};

/// A further thread costs a pipeline, and a copy of the cluster's state.
const OBJECTS_PER_THREAD: usize = 200;
const MOST_THREADS: usize = 8;

/// How much is known of what the cluster has.
#[derive(Default)]
pub enum Knowledge {
    #[default]
    Little,
    /// The store has all of it.
    Snapshot,
    /// The store has what the input needs. These are the API versions and kinds that the cluster serves.
    Survey(HashSet<(String, String)>),
}

#[derive(Default)]
pub struct Settings {
    pub user: Option<User>,
    pub namespace: Option<String>,
    /// For what no chart and no object of Flux or Argo CD deploys.
    pub applier: Applier,
    pub knowledge: Knowledge,
    /// Whether a part of the input was not read, and so may bring what others need.
    pub has_gaps: bool,
    pub is_strict: bool,
    pub is_openshift: bool,
    pub knows_service_range: bool,
    /// Otherwise the quotas' use is as the cluster has counted it, with objects that are not here.
    pub counts_quotas: bool,
    pub lists_mutations: bool,
    pub lists_generated: bool,
}

pub struct Plan<'a> {
    pub(crate) settings: Settings,
    /// Applied before each unit, and reported only where it is refused.
    pub(crate) given: &'a Unit,
    pub(crate) units: &'a [Unit],
    pub(crate) lenders: Lenders<'a>,
    next_unit: AtomicUsize,
    done: AtomicUsize,
    total: usize,
    progress: Progress,
}

/// What came of one unit.
pub struct Outcome {
    /// None for what is given.
    pub(crate) unit: Option<usize>,
    pub(crate) objects: Vec<Checked>,
    pub(crate) left_out: Vec<String>,
}

impl<'a> Plan<'a> {
    pub fn new(given: &'a Unit, units: &'a [Unit], settings: Settings) -> Plan<'a> {
        Plan {
            settings,
            given,
            units,
            lenders: Lenders::new(units),
            next_unit: AtomicUsize::new(0),
            done: AtomicUsize::new(0),
            total: units.iter().map(|unit| unit.manifests.len()).sum(),
            progress: Progress::default(),
        }
    }

    pub fn threads(&self, cores: usize) -> usize {
        cores.min(self.units.len()).min(self.total / OBJECTS_PER_THREAD).clamp(1, MOST_THREADS)
    }

    pub(crate) fn take_unit(&self) -> Option<(usize, &'a Unit)> {
        let number = self.next_unit.fetch_add(1, Ordering::Relaxed);
        self.units.get(number).map(|unit| (number, unit))
    }

    pub(crate) fn count_object(&self) {
        let done = self.done.fetch_add(1, Ordering::Relaxed) + 1;
        if done.is_multiple_of(100) {
            self.progress.show(format_args!("{done} of {} objects checked", self.total));
        }
    }

    /// Adds the outcomes of all threads to the report.
    pub fn conclude(self, mut outcomes: Vec<Outcome>, report: &mut Report) {
        outcomes.sort_by_key(|outcome| outcome.unit);
        outcomes.dedup_by_key(|outcome| outcome.unit);
        for Outcome { objects, left_out, .. } in outcomes {
            report.objects.extend(objects);
            report.left_out.extend(left_out);
        }
        let mut reasons = BTreeMap::<&str, BTreeMap<&str, usize>>::new();
        for object in &report.objects {
            if let Some(reason) = object.left_out {
                let kind = object.title.split(' ').next().unwrap_or_default();
                *reasons.entry(reason).or_default().entry(kind).or_default() += 1;
            }
        }
        let describe = |(reason, kinds): (&str, BTreeMap<&str, usize>)| {
            let counts = Vec::from_iter(kinds.iter().map(|(kind, count)| format!("{count} {kind}")));
            format!("{} {reason}: {}", counted(kinds.values().sum(), "object"), counts.join(", "))
        };
        report.left_out.extend(Vec::from_iter(reasons.into_iter().map(describe)));
        let mut seen = HashSet::new();
        report.left_out.retain(|it| seen.insert(it.clone()));
    }
}
