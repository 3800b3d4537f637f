//! Events under Kyverno's reasons.

use std::sync::Arc;

use wherry_cluster::Cluster;
use wherry_cluster::events::{Event, Recorder};
use wherry_object::{Value, gofmt, value};
use wherry_policy_engine::{Outcome, RuleKind, RuleResult};

use crate::identity::BOOKKEEPER;
use crate::resources::{describe, outline};
use crate::{Engine, Settings, metrics};

pub(crate) const VIOLATION: &str = "PolicyViolation";
pub(crate) const APPLIED: &str = "PolicyApplied";
pub(crate) const ERROR: &str = "PolicyError";
const SKIPPED: &str = "PolicySkipped";
const PASSED: &str = "Resource Passed";
const BLOCKED: &str = "Resource Blocked";
/// The actions that go with [`APPLIED`].
const SUCCESSES: [&str; 5] = [PASSED, "Resource Mutated", "Resource Generated", "Resource Cleaned Up", "None"];

pub(crate) struct Events {
    recorder: Recorder,
    omitted: Vec<String>,
}

/// Sends the events of one controller, such as `kyverno-scan`.
#[derive(Clone, Copy)]
pub(crate) struct Reporter<'a> {
    events: &'a Events,
    controller: &'static str,
    /// For each of [`SUCCESSES`], whether it has events.
    told: [bool; SUCCESSES.len()],
    topic: [&'a str; 3],
    tenant: &'a str,
}

impl Events {
    pub fn new(settings: &Settings) -> Events {
        let recorder = Recorder::new(settings.max_queued_events.clamp(1, 1 << 20));
        Events { recorder, omitted: settings.omitted_events.clone() }
    }

    pub fn start(&self, cluster: &Arc<dyn Cluster>, settings: &Settings) {
        self.recorder.start(cluster, BOOKKEEPER.clone(), "kyverno", settings.events_per_second);
    }
}

impl Engine {
    pub(crate) fn reporter(&self, controller: &'static str) -> Reporter<'_> {
        let settings = &self.configuration.current().settings;
        let told = SUCCESSES.map(|action| {
            let chosen = &settings.success_event_actions;
            settings.generates_success_events && (chosen.is_empty() || chosen.iter().any(|it| it == action))
        });
        Reporter { events: &self.events, controller, told, topic: [""; 3], tenant: "" }
    }
}

/// Kyverno's events name a CEL policy by this version, whichever it was read in, and field selectors match on that.
fn under_kyvernos_version(object: &Value) -> Option<Value> {
    (object.api_version() == "policies.kyverno.io/v1").then(|| {
        let mut renamed = outline(object);
        renamed.set("apiVersion", "policies.kyverno.io/v1beta1");
        renamed
    })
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
        let is_told = || SUCCESSES.into_iter().zip(self.told).any(|(success, is_told)| is_told && success == action);
        if reason == APPLIED && !is_told() || self.events.omitted.iter().any(|omitted| omitted == reason) {
            return;
        }
        // Each refused create has a new UID, and may have a new name.
        let generated = related.metadata()["generateName"].text();
        let related_name = if action == BLOCKED && !generated.is_empty() { generated } else { related.name() };
        let topic = [self.topic, [related.kind(), related.namespace(), related_name], [self.tenant, "", ""]];
        let tenant = [self.tenant, related.namespace(), regarding.namespace()].into_iter().find(|it| !it.is_empty());
        let renamed = under_kyvernos_version(regarding);
        let event = Event {
            controller: self.controller,
            is_warning: !matches!(reason, APPLIED | SKIPPED),
            reason,
            action,
            regarding: renamed.as_ref().unwrap_or(regarding),
            related,
            topic: topic.as_flattened(),
            tenant: tenant.unwrap_or_default(),
        };
        if self.events.recorder.record(&event, note).is_err() {
            metrics::DROPPED_EVENTS.with([]).inc();
        }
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
        let is_routine = !self.told.contains(&true) && results.clone().all(|result| result.outcome == Outcome::Pass);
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
            Some(RuleKind::Mutate) if !policy.kind().ends_with("AdmissionPolicy") => {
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
