//! What is wrong with this replica, and whether it should get requests.

use std::collections::BTreeMap;
use std::fmt::{self, Display};
use std::sync::atomic::{AtomicBool, Ordering};

use parking_lot::Mutex;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Problem {
    pub problem: String,
    pub remedy: String,
}

impl Problem {
    pub(crate) fn new(problem: impl Display, remedy: impl Display) -> Problem {
        Problem { problem: problem.to_string(), remedy: remedy.to_string() }
    }
}

impl Display for Problem {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}; {}", self.problem, self.remedy)
    }
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Topic {
    Connection,
    Prerequisites,
    Certificates,
    Policies,
    Registration,
}

/// A replica that has once been ready stays so, since one with old policies is better than none.
#[derive(Default)]
pub(crate) struct Health {
    is_ready: AtomicBool,
    problems: Mutex<BTreeMap<Topic, Vec<Problem>>>,
}

impl Health {
    pub fn set_ready(&self, is_ready: bool) {
        self.is_ready.store(is_ready, Ordering::Release);
    }

    pub fn is_ready(&self) -> bool {
        self.is_ready.load(Ordering::Acquire)
    }

    /// These take the place of the topic's earlier problems. Each is logged once.
    pub fn report(&self, topic: Topic, problems: impl IntoIterator<Item = Problem>) {
        let problems = Vec::from_iter(problems);
        let earlier = self.problems.lock().insert(topic, problems.clone()).unwrap_or_default();
        for Problem { problem, remedy } in problems.iter().filter(|it| !earlier.contains(it)) {
            tracing::error!(?problem, ?remedy, "needs attention");
        }
    }

    pub fn describe(&self) -> String {
        let mut text = String::from(if self.is_ready() { "ok\n" } else { "not ready\n" });
        for problem in self.problems.lock().values().flatten() {
            text += &format!("{problem}\n");
        }
        text
    }
}
