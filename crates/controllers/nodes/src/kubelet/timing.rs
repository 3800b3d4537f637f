//! When a pod's containers entered their states, and when the next change is due.

use foldhash::HashMap;
use wherry_object::time::{SignedDuration, Timestamp, format_seconds, parse_rfc3339};
use wherry_object::{Str, Value};

/// By container. A status has only whole seconds, and serves after a restart.
pub(super) type Marks = HashMap<Str, Timestamp>;

pub(super) struct Timing {
    pub now: Timestamp,
    /// `now`, as a status has it.
    pub stamp: Str,
    pub marks: Marks,
    pub next: Option<Timestamp>,
}

impl Timing {
    pub fn new(now: Timestamp, marks: Marks) -> Timing {
        Timing { now, stamp: format_seconds(now), marks, next: None }
    }

    pub fn mark(&mut self, name: &str) {
        self.marks.insert(name.into(), self.now);
    }

    /// Whether the `span` has passed since the mark. Without a mark it counts from the `stored` time, or from now.
    pub fn has_passed(&mut self, name: &str, stored: &Value, span: SignedDuration) -> bool {
        if span.is_zero() {
            return true;
        }
        let fallback = || parse_rfc3339(stored.text()).unwrap_or(self.now);
        let since = *self.marks.entry(name.into()).or_insert_with(fallback);
        since.checked_add(span).is_ok_and(|due| self.is_due(due))
    }

    pub fn is_due(&mut self, due: Timestamp) -> bool {
        if due > self.now {
            self.next = Some(self.next.map_or(due, |next| next.min(due)));
        }
        due <= self.now
    }
}
