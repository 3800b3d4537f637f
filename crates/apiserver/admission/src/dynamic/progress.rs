//! Which of the mutators with `reinvocationPolicy: IfNeeded` have seen the object as it is.

use std::collections::HashSet;

use wherry_object::{Str, Value};
use wherry_registry::admission::Attempt;

/// The names that together tell a mutator from the others of its plugin.
type Mutator = Vec<Str>;

#[derive(Default)]
pub(super) struct Progress {
    is_second_pass: bool,
    up_to_date: Vec<Mutator>,
    outdated: HashSet<Mutator>,
    last_output: Value,
}

impl Progress {
    pub fn recall(attempt: &Attempt<'_>, plugin: &str, object: &Value) -> Box<Progress> {
        let own = attempt.reinvocation.memory.lock().extract_if(.., |(owner, _)| *owner == plugin).next();
        let mut progress: Box<Progress> = own.and_then(|(_, progress)| progress.downcast().ok()).unwrap_or_default();
        progress.is_second_pass = attempt.reinvocation.is_second_pass();
        if progress.is_second_pass && progress.last_output != *object {
            progress.note_change();
        }
        progress
    }

    pub fn is_due(&self, mutator: &Mutator) -> bool {
        !self.is_second_pass || self.outdated.contains(mutator)
    }

    pub fn note_seen(&mut self, mutator: Mutator) {
        self.up_to_date.push(mutator);
    }

    pub fn note_change(&mut self) {
        self.outdated.extend(self.up_to_date.drain(..));
    }

    pub fn keep(mut self: Box<Self>, attempt: &Attempt<'_>, plugin: &'static str, output: &Value) {
        self.last_output = output.clone();
        attempt.reinvocation.memory.lock().push((plugin, self));
    }
}
