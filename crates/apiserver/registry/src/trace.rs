//! What each step did to a request, for those who ask. Otherwise a step costs one branch.

use std::fmt::Display;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use wherry_object::{Status, Value};

use crate::Notes;

const MOST_STEPS: usize = 10_000;

pub struct Step {
    /// Such as `defaults`, `mutation` or `admission`.
    pub stage: &'static str,
    pub name: String,
    pub taken: Duration,
    pub before: Value,
    pub after: Value,
    pub refusal: Option<Status>,
}

/// A violation that only a report or the audit log would show.
pub struct Audit {
    pub by: String,
    pub message: String,
}

#[derive(Default)]
pub struct Trace {
    steps: Mutex<Vec<Step>>,
    audits: Mutex<Vec<Audit>>,
    /// Whether the validating plugins after one that refuses are still asked.
    pub goes_on: bool,
}

impl Trace {
    fn record(&self, step: Step) {
        let mut steps = self.steps.lock();
        if steps.len() < MOST_STEPS {
            steps.push(step);
        }
    }
}

/// A step that has begun.
#[must_use]
pub struct Span<'a>(Option<Box<Begun<'a>>>);

struct Begun<'a> {
    trace: &'a Trace,
    at: Instant,
    before: Value,
    earlier_steps: usize,
}

impl Notes {
    pub fn tracing(goes_on: bool) -> Notes {
        let mut notes = Notes::default();
        notes.trace = Some(Box::new(Trace { goes_on, ..Trace::default() }));
        notes
    }

    pub fn span<'a>(&'a self, before: &Value) -> Span<'a> {
        let begin = |trace: &'a Trace| Begun {
            trace,
            at: Instant::now(),
            before: before.clone(),
            earlier_steps: trace.steps.lock().len(),
        };
        Span(self.trace.as_deref().map(begin).map(Box::new))
    }

    pub fn is_traced(&self) -> bool {
        self.trace.is_some()
    }

    pub fn record(&self, step: Step) {
        if let Some(trace) = &self.trace {
            trace.record(step);
        }
    }

    pub fn record_audit(&self, by: impl Display, message: impl Display) {
        if let Some(mut audits) =
            self.trace.as_ref().map(|trace| trace.audits.lock()).filter(|it| it.len() < MOST_STEPS)
        {
            audits.push(Audit { by: by.to_string(), message: message.to_string() });
        }
    }

    pub fn take_audits(&self) -> Vec<Audit> {
        self.trace.as_ref().map(|trace| std::mem::take(&mut *trace.audits.lock())).unwrap_or_default()
    }

    pub fn take_trace(&self) -> Vec<Step> {
        self.trace.as_ref().map(|trace| std::mem::take(&mut *trace.steps.lock())).unwrap_or_default()
    }
}

impl Span<'_> {
    pub fn end(self, stage: &'static str, name: impl Display, after: &Value, refusal: Option<&Status>) {
        let Some(Begun { trace, at, before, .. }) = self.0.map(|begun| *begun) else { return };
        let name = name.to_string();
        trace.record(Step {
            stage,
            name,
            taken: at.elapsed(),
            before,
            after: after.clone(),
            refusal: refusal.cloned(),
        });
    }

    /// For a plugin, which is left out if the webhooks or policies within it have told all.
    pub(crate) fn end_around(self, stage: &'static str, name: &str, after: &Value, refusal: Option<&Status>) {
        let is_told = self.0.as_ref().is_some_and(|begun| {
            begun
                .trace
                .steps
                .lock()
                .iter()
                .skip(begun.earlier_steps)
                .any(|inner| refusal.is_none() || inner.refusal.is_some())
        });
        if !is_told {
            self.end(stage, name, after, refusal);
        }
    }
}
