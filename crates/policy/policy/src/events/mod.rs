//! Events under Kyverno's reasons. They wait in a bounded queue, so no request waits for them.
//!
//! An event is named after what it is about, so each repeat is counted in the `series` of the same object.

mod queue;

use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use queue::{Occurrence, Waiting};
use tokio::sync::Notify;
use wherry_object::time::{Timestamp, format_micros};
use wherry_object::{Status, Value, format_str, gofmt, value};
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
const BLOCKED: &str = "Resource Blocked";

const MAX_NOTE_BYTES: usize = 1024;
/// Events that are written together share a commit.
const BATCH: usize = 64;

pub(crate) struct Events {
    queue: Arc<(Mutex<Waiting>, Notify)>,
    omitted: Vec<String>,
    per_second: u32,
}

/// Sends the events of one controller, such as `kyverno-scan`.
#[derive(Clone, Copy)]
pub(crate) struct Reporter<'a> {
    events: &'a Events,
    controller: &'static str,
    tells_successes: bool,
    topic: [&'a str; 3],
    tenant: &'a str,
}

impl Events {
    pub fn new(settings: &Settings) -> Events {
        let waiting = Waiting::new(settings.max_queued_events.clamp(1, 1 << 20));
        Events {
            queue: Arc::new((Mutex::new(waiting), Notify::new())),
            omitted: settings.omitted_events.clone(),
            per_second: settings.events_per_second.max(1),
        }
    }

    pub fn start(&self, registry: &Arc<Registry>) {
        let queue = self.queue.clone();
        let registry = registry.clone();
        let pause = Duration::from_secs(1) / self.per_second;
        tokio::spawn(async move {
            let (waiting, has_grown) = &*queue;
            loop {
                let batch = Vec::from_iter(std::iter::from_fn(|| waiting.lock().pop()).take(BATCH));
                if batch.is_empty() {
                    has_grown.notified().await;
                    continue;
                }
                let rest = pause * batch.len() as u32;
                let client = Client::new(&registry, &BOOKKEEPER, "kyverno");
                // An event that is refused, as in a namespace that is going, is not worth another try.
                futures_util::future::join_all(batch.into_iter().map(|it| write(&client, it))).await;
                tokio::time::sleep(rest).await;
            }
        });
    }
}

async fn write(client: &Client<'_>, Occurrence { mut event, count }: Occurrence) -> Result<Value, Status> {
    let observed = event["eventTime"].clone();
    let series = |count: i64| value!({"count": count.min(i32::MAX.into()), "lastObservedTime": observed});
    let Some(stored) = client.registry().store.collection("events").get(event.namespace(), event.name()) else {
        if count > 1 {
            event.set("series", series(count));
        }
        return client.create(("events.k8s.io/v1", "events"), event).await;
    };
    // Only the older API lets the message follow.
    let mut earlier = stored.parse();
    earlier.set("series", series(earlier["series"]["count"].as_int().unwrap_or(1) + count));
    earlier.set("message", &event["note"]);
    earlier.copy_from(&event, "related");
    client.update(("v1", "events"), earlier).await
}

impl Engine {
    pub(crate) fn reporter(&self, controller: &'static str) -> Reporter<'_> {
        let tells_successes = self.configuration.current().settings.generates_success_events;
        Reporter { events: &self.events, controller, tells_successes, topic: [""; 3], tenant: "" }
    }
}

impl<'a> Reporter<'a> {
    /// Keeps these events apart from others that have the same objects and reason.
    pub fn about(self, topic: &'a str) -> Reporter<'a> {
        Reporter { topic: [topic, self.topic[0], self.topic[1]], ..self }
    }

    /// For events whose objects do not tell which namespace has caused them.
    pub fn on_behalf_of(self, tenant: &'a str) -> Reporter<'a> {
        Reporter { tenant, ..self }
    }

    /// `related` may be null.
    pub fn send(self, reason: &str, action: &str, [regarding, related]: [&Value; 2], note: impl FnOnce() -> String) {
        if reason == APPLIED && !self.tells_successes || self.events.omitted.iter().any(|omitted| omitted == reason) {
            return;
        }
        // Each refused create has a new UID, and may have a new name.
        let generated = related.metadata()["generateName"].text();
        let related_name = if action == BLOCKED && !generated.is_empty() { generated } else { related.name() };
        let identity = [
            [self.controller, reason, action],
            self.topic,
            [regarding.kind(), regarding.namespace(), regarding.name()],
            [related.kind(), related.namespace(), related_name],
            [regarding.uid(), self.tenant, ""],
        ];
        let digest = ring::digest::digest(&ring::digest::SHA256, identity.as_flattened().join("\n").as_bytes());
        let digest = digest.as_ref().first_chunk().copied().map_or(0, u64::from_be_bytes);
        let words = regarding.name().split(|it: char| !it.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
        let stem = gofmt::join(words, "-").to_lowercase();
        let name = format_str!("{}.{digest:016x}", if (1..200).contains(&stem.len()) { &stem } else { "event" });
        let namespace = if regarding.namespace().is_empty() { "default" } else { regarding.namespace() };
        let event = || {
            let mut note = note();
            if note.len() > MAX_NOTE_BYTES {
                note.replace_range(note.floor_char_boundary(MAX_NOTE_BYTES - "...".len()).., "...");
            }
            value!({
                "metadata": {"name": &name, "namespace": namespace},
                "eventTime": format_micros(Timestamp::now()),
                "reportingController": self.controller,
                "reportingInstance": format!("{}-wherry", self.controller),
                "type": if matches!(reason, APPLIED | SKIPPED) { "Normal" } else { "Warning" },
                "reason": reason,
                "action": action,
                "regarding": reference(regarding),
                "related": (!related.is_null()).then(|| reference(related)),
                "note": note,
            })
        };
        let tenant = [self.tenant, related.namespace(), regarding.namespace()].into_iter().find(|it| !it.is_empty());
        let (waiting, has_grown) = &*self.events.queue;
        if waiting.lock().push(tenant.unwrap_or_default(), name.clone(), event) {
            metrics::DROPPED_EVENTS.with([]).inc();
        }
        has_grown.notify_one();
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
            let (action, blocked) = if is_blocked { (BLOCKED, " (blocked)") } else { (PASSED, "") };
            wherry_budget::pace();
            let events = self.about(policy.name()).about(rule).about(outcome);
            events.send(VIOLATION, action, [policy, object], || {
                let rule = if rule.is_empty() { String::new() } else { format!("[{rule}] ") };
                let separator = if message.is_empty() { "" } else { "; " };
                format!("{}: {rule}{outcome}{blocked}{separator}{message}", describe(object))
            });
            if !is_blocked {
                let note = || format!("policy {}/{rule} {outcome}: {message}", policy.name());
                events.send(VIOLATION, PASSED, [object, Value::null()], note);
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
        let events = self.about(policy.name()).about(rule);
        let skipped = || format!("resource {} was skipped from", describe(object).replacen(' ', "/", 1));
        let api_version =
            if policy.api_version().starts_with("kyverno.io/") { "kyverno.io/v2" } else { policy.api_version() };
        for (namespace, name) in exceptions.iter().filter_map(|key| key.split_once('/')) {
            let exception = value!({"apiVersion": api_version, "kind": "PolicyException", "metadata": {"namespace": namespace, "name": name}});
            let key = crate::policies::PolicyId::of(policy).key();
            events.send(SKIPPED, PASSED, [&exception, object], || format!("{} policy rule {key}/{rule}", skipped()));
        }
        let note = || format!("{} rule {rule} due to policy exceptions {}", skipped(), gofmt::join(exceptions, ", "));
        events.send(SKIPPED, PASSED, [policy, object], note);
    }

    /// Tells of background work that failed.
    pub fn failure(self, policy: &Value, rule: &str, related: &Value, cause: &str) {
        let separator = if rule.is_empty() { "" } else { "/" };
        self.about(rule).send(ERROR, "None", [policy, related], || {
            format!("policy {}{separator}{rule} error: {cause}", policy.name())
        });
    }
}
