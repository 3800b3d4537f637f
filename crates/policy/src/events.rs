//! Events under Kyverno's reasons. They wait in a bounded queue, so no request waits for them.

use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::mpsc;
use wherry_object::time::{Timestamp, format_micros};
use wherry_object::{Value, gofmt, value};
use wherry_policy_engine::{Outcome, RuleKind, RuleResult};
use wherry_registry::{Client, Registry};

use crate::identity::BOOKKEEPER;
use crate::resources::{describe, reference};
use crate::{Engine, Settings, metrics};

pub(crate) const VIOLATION: &str = "PolicyViolation";
pub(crate) const APPLIED: &str = "PolicyApplied";
pub(crate) const ERROR: &str = "PolicyError";
const SKIPPED: &str = "PolicySkipped";
const PASSED: &str = "Resource Passed";

const MAX_NOTE_BYTES: usize = 1024;
/// Events that are written together share a commit.
const BATCH: usize = 64;

pub(crate) struct Events {
    sender: mpsc::Sender<Value>,
    receiver: Mutex<Option<mpsc::Receiver<Value>>>,
    omitted: Vec<String>,
    per_second: u32,
}

/// Sends the events of one controller, such as `kyverno-scan`.
#[derive(Clone, Copy)]
pub(crate) struct Reporter<'a> {
    events: &'a Events,
    controller: &'static str,
    tells_successes: bool,
}

impl Events {
    pub fn new(settings: &Settings) -> Events {
        let (sender, receiver) = mpsc::channel(settings.max_queued_events.clamp(1, 1 << 20));
        let (omitted, per_second) = (settings.omitted_events.clone(), settings.events_per_second.max(1));
        Events { sender, receiver: Mutex::new(Some(receiver)), omitted, per_second }
    }

    pub fn start(&self, registry: &Arc<Registry>) {
        let Some(mut receiver) = self.receiver.lock().take() else { return };
        let (registry, pause) = (registry.clone(), Duration::from_secs(1) / self.per_second);
        tokio::spawn(async move {
            let mut batch = Vec::new();
            while let count @ 1.. = receiver.recv_many(&mut batch, BATCH).await {
                let client = Client::new(&registry, &BOOKKEEPER, "kyverno");
                // An event that is refused, as in a namespace that is going, is not worth another try.
                futures_util::future::join_all(
                    batch.drain(..).map(|it| client.create(("events.k8s.io/v1", "events"), it)),
                )
                .await;
                tokio::time::sleep(pause * count as u32).await;
            }
        });
    }
}

impl Engine {
    pub(crate) fn reporter(&self, controller: &'static str) -> Reporter<'_> {
        let tells_successes = self.configuration.current().settings.generates_success_events;
        Reporter { events: &self.events, controller, tells_successes }
    }
}

impl Reporter<'_> {
    /// `related` may be null.
    pub fn send(self, reason: &str, action: &str, [regarding, related]: [&Value; 2], note: impl FnOnce() -> String) {
        let Reporter { events, controller, tells_successes } = self;
        if reason == APPLIED && !tells_successes || events.omitted.iter().any(|omitted| omitted == reason) {
            return;
        }
        let Ok(place) = events.sender.try_reserve() else { return metrics::DROPPED_EVENTS.with([]).inc() };
        let (mut note, now) = (note(), Timestamp::now());
        if note.len() > MAX_NOTE_BYTES {
            note.replace_range(note.floor_char_boundary(MAX_NOTE_BYTES - "...".len()).., "...");
        }
        let words = regarding.name().split(|it: char| !it.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
        let stem = gofmt::join(words, "-").to_lowercase();
        let stem = if (1..200).contains(&stem.len()) { &stem } else { "event" };
        let namespace = if regarding.namespace().is_empty() { "default" } else { regarding.namespace() };
        place.send(value!({
            "metadata": {"name": format!("{stem}.{:x}", now.as_nanosecond()), "namespace": namespace},
            "eventTime": format_micros(now),
            "reportingController": controller,
            "reportingInstance": format!("{controller}-wherry"),
            "type": if matches!(reason, APPLIED | SKIPPED) { "Normal" } else { "Warning" },
            "reason": reason,
            "action": action,
            "regarding": reference(regarding),
            "related": (!related.is_null()).then(|| reference(related)),
            "note": note,
        }));
    }

    /// Tells what one policy made of one object.
    pub fn results<'r>(
        self,
        policy: &Value,
        object: &Value,
        results: impl IntoIterator<Item = &'r RuleResult, IntoIter: Clone>,
        is_blocked: bool,
    ) {
        let is_bad = |result: &&RuleResult| matches!(result.outcome, Outcome::Fail | Outcome::Error);
        let results = results.into_iter();
        let is_routine = !self.tells_successes && results.clone().all(|result| result.outcome == Outcome::Pass);
        if is_routine || object.name().is_empty() {
            return;
        }
        for result @ RuleResult { rule, message, .. } in results.clone().filter(is_bad) {
            let outcome = result.outcome.as_str();
            let (action, blocked) = if is_blocked { ("Resource Blocked", " (blocked)") } else { (PASSED, "") };
            self.send(VIOLATION, action, [policy, object], || {
                let rule = if rule.is_empty() { String::new() } else { format!("[{rule}] ") };
                let separator = if message.is_empty() { "" } else { "; " };
                format!("{}: {rule}{outcome}{blocked}{separator}{message}", describe(object))
            });
            if !is_blocked {
                let note = || format!("policy {}/{rule} {outcome}: {message}", policy.name());
                self.send(VIOLATION, PASSED, [object, Value::null()], note);
            }
        }
        if is_blocked || results.clone().any(|it| is_bad(&it)) {
            return;
        }
        match results.clone().find(|result| result.outcome == Outcome::Pass).map(|result| result.kind) {
            Some(RuleKind::Mutate) if policy.api_version().starts_with("kyverno.io/") => {
                self.send(APPLIED, "Resource Mutated", [policy, object], || {
                    format!("{} is successfully mutated", describe(object))
                });
            }
            Some(_) => self.send(APPLIED, PASSED, [policy, object], || format!("{}: pass", describe(object))),
            None => {
                results.clone().filter(|it| !it.exceptions.is_empty()).for_each(|it| self.excepted(policy, object, it))
            }
        }
    }

    fn excepted(self, policy: &Value, object: &Value, RuleResult { rule, exceptions, .. }: &RuleResult) {
        let skipped = || format!("resource {} was skipped from", describe(object).replacen(' ', "/", 1));
        let api_version =
            if policy.api_version().starts_with("kyverno.io/") { "kyverno.io/v2" } else { policy.api_version() };
        for (namespace, name) in exceptions.iter().filter_map(|key| key.split_once('/')) {
            let exception = value!({"apiVersion": api_version, "kind": "PolicyException", "metadata": {"namespace": namespace, "name": name}});
            let key = crate::policies::PolicyId::of(policy).key();
            self.send(SKIPPED, PASSED, [&exception, object], || format!("{} policy rule {key}/{rule}", skipped()));
        }
        let note = || format!("{} rule {rule} due to policy exceptions {}", skipped(), gofmt::join(exceptions, ", "));
        self.send(SKIPPED, PASSED, [policy, object], note);
    }

    /// Tells of background work that failed.
    pub fn failure(self, policy: &Value, rule: &str, related: &Value, cause: &str) {
        let separator = if rule.is_empty() { "" } else { "/" };
        self.send(ERROR, "None", [policy, related], || {
            format!("policy {}{separator}{rule} error: {cause}", policy.name())
        });
    }
}
