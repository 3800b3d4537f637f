//! What the write path measures, under upstream's names.

use std::time::Instant;

use wherry_metrics::Histogram;

use crate::admission::Attempt;

const ADMISSION_SECONDS: &[f64] = &[0.005, 0.025, 0.1, 0.5, 1.0, 2.5];
const STORAGE_SECONDS: &[f64] =
    &[0.005, 0.025, 0.05, 0.1, 0.2, 0.4, 0.6, 0.8, 1.0, 1.25, 1.5, 2.0, 3.0, 4.0, 5.0, 8.0, 10.0, 15.0, 30.0, 60.0];

static PLUGINS: Histogram<4> = Histogram::with_buckets(
    "apiserver_admission_controller_admission_duration_seconds",
    "How long each admission plugin took on the requests that it matches.",
    ["name", "type", "operation", "rejected"],
    ADMISSION_SECONDS,
);
static STEPS: Histogram<3> = Histogram::with_buckets(
    "apiserver_admission_step_admission_duration_seconds",
    "How long all mutating or all validating plugins took.",
    ["type", "operation", "rejected"],
    ADMISSION_SECONDS,
);
pub(crate) static COMMITS: Histogram<3> = Histogram::with_buckets(
    "etcd_request_duration_seconds",
    "How long the store took to make a write durable.",
    ["operation", "group", "resource"],
    STORAGE_SECONDS,
);

/// Times one pass over the admission plugins.
pub(crate) struct AdmissionClock<'a> {
    attempt: &'a Attempt<'a>,
    step: &'static str,
    began: Instant,
    last: Instant,
}

impl<'a> AdmissionClock<'a> {
    pub fn start(attempt: &'a Attempt<'a>, step: &'static str) -> AdmissionClock<'a> {
        let now = Instant::now();
        AdmissionClock { attempt, step, began: now, last: now }
    }

    pub fn plugin_ran(&mut self, name: &'static str, rejected: bool) {
        let now = Instant::now();
        let taken = now - std::mem::replace(&mut self.last, now);
        PLUGINS.with([name, self.step, self.attempt.operation.as_str(), label(rejected)]).observe(taken.as_secs_f64());
        self.attempt.call.notes.spent(name, taken);
        if rejected {
            self.finish(true);
        }
    }

    pub fn finish(&self, rejected: bool) {
        let taken = self.last - self.began;
        STEPS.with([self.step, self.attempt.operation.as_str(), label(rejected)]).observe(taken.as_secs_f64());
    }
}

fn label(rejected: bool) -> &'static str {
    if rejected { "true" } else { "false" }
}
