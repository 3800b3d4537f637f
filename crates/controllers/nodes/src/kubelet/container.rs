//! The life of one container.

use wherry_object::time::{SignedDuration, format_duration};
use wherry_object::{Value, format_str, value};
use wherry_views::View;
use wherry_views::core_v1::{Container, Pod};

use super::timing::Timing;
use crate::script::{Behaviour, Script, Subject};

const FIRST_BACK_OFF: SignedDuration = SignedDuration::from_secs(10);
const LONGEST_BACK_OFF: SignedDuration = SignedDuration::from_secs(300);
/// How long a failed pull shows as such, before it shows as a back-off.
const PULL_PAUSE: SignedDuration = SignedDuration::from_secs(1);
pub(super) const KILLED: i64 = 137;
const TERMINATED: i64 = 143;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Role {
    Init,
    Sidecar,
    Main,
    Ephemeral,
}

/// A container with its status, which the methods change.
pub(super) struct Life<'a> {
    pub pod: Pod<'a>,
    pub spec: Container<'a>,
    pub role: Role,
    pub status: Value,
    /// The pod's own first.
    pub scripts: &'a [&'a Script],
    /// The reason and the note of an event.
    pub warning: Option<(&'static str, String)>,
}

pub(super) fn first_status(spec: Container<'_>, reason: &str) -> Value {
    value!({
        "name": spec.name().get(),
        "image": spec.image().get(),
        "imageID": "",
        "ready": false,
        "started": false,
        "restartCount": 0,
        "state": {"waiting": {"reason": reason}},
        "lastState": {},
    })
}

impl<'a> Life<'a> {
    pub fn name(&self) -> &'a str {
        self.spec.name().get()
    }

    pub fn is_running(&self) -> bool {
        !self.status["state"]["running"].is_null()
    }

    pub fn is_ready(&self) -> bool {
        !self.status["ready"].is_zero()
    }

    pub fn has_run(&self) -> bool {
        !self.status["containerID"].is_zero()
    }

    fn exit_code(&self) -> Option<i64> {
        self.status["state"]["terminated"]["exitCode"].as_int()
    }

    /// The code with which it has ended for good.
    pub fn outcome(&self) -> Option<i64> {
        self.exit_code().filter(|code| !self.restarts_after(*code))
    }

    pub fn has_succeeded(&self) -> bool {
        self.exit_code() == Some(0)
    }

    fn restarts(&self) -> i64 {
        self.status["restartCount"].as_int().unwrap_or(0)
    }

    fn behaviour(&self) -> Option<&'a Behaviour> {
        let labels = self.pod.raw().labels();
        let subject =
            Subject { labels, container: self.spec, is_main: self.role == Role::Main, earlier_runs: self.restarts() };
        self.scripts.iter().find_map(|script| script.behaviour(&subject))
    }

    fn policy(&self) -> &'a str {
        match (self.role, self.spec.restart_policy().opt().unwrap_or(self.pod.spec().restart_policy().get())) {
            (Role::Ephemeral, _) => "Never",
            (Role::Init, "Always") => "OnFailure",
            (_, policy) => policy,
        }
    }

    fn restarts_after(&self, code: i64) -> bool {
        let has_rule = self.spec.restart_policy_rules().iter().any(|rule| {
            let is_listed = rule.exit_codes().values().iter().any(|listed| listed.get() == code);
            is_listed == (rule.exit_codes().operator() == "In")
        });
        has_rule || self.policy() == "Always" || self.policy() == "OnFailure" && code != 0
    }

    /// Goes no further than to the next state that a watcher should see.
    pub fn advance(&mut self, timing: &mut Timing) {
        let usual = Behaviour::default();
        if self.is_running() && self.status["image"] != self.spec.image().get() {
            self.replace(timing);
        }
        let behaviour = self.behaviour().unwrap_or(&usual);
        match self.exit_code() {
            Some(code) if self.restarts_after(code) => self.back_off(behaviour, timing),
            Some(_) => {}
            None if self.is_running() => self.run(behaviour, timing),
            None => self.wait(behaviour, timing),
        }
    }

    /// Stops it for a new image or new resources. It starts again whatever its restart policy.
    pub fn replace(&mut self, timing: &mut Timing) {
        self.terminate(0, &Behaviour::default(), timing);
        self.status.set("lastState", self.status["state"].clone());
        self.set_waiting(value!({"reason": "ContainerCreating"}), timing);
    }

    fn set_waiting(&mut self, waiting: Value, timing: &mut Timing) {
        if self.status["state"]["waiting"]["reason"] != waiting["reason"] {
            timing.mark(self.name());
        }
        self.status.set("state", value!({"waiting": waiting}));
    }

    /// The first restart is at once.
    fn delay(&self, behaviour: &Behaviour) -> SignedDuration {
        behaviour.restart_after.unwrap_or_else(|| match self.restarts() {
            ..=0 => SignedDuration::ZERO,
            restarts => LONGEST_BACK_OFF.min(FIRST_BACK_OFF * (1 << (restarts - 1).min(8))),
        })
    }

    fn back_off(&mut self, behaviour: &Behaviour, timing: &mut Timing) {
        self.status.set("lastState", self.status["state"].clone());
        let (delay, pod) = (self.delay(behaviour).min(SignedDuration::from_hours(1 << 20)), self.pod.raw());
        if delay.is_zero() {
            return self.start(timing);
        }
        let (name, pod) = (self.name(), format!("{}_{}({})", pod.name(), pod.namespace(), pod.uid()));
        let message = format!("back-off {} restarting failed container={name} pod={pod}", format_duration(delay));
        self.set_waiting(value!({"reason": "CrashLoopBackOff", "message": message}), timing);
        self.warning = Some(("BackOff", format!("Back-off restarting failed container {name} in pod {pod}")));
        self.wait(behaviour, timing);
    }

    fn wait(&mut self, behaviour: &Behaviour, timing: &mut Timing) {
        let (name, image) = (self.name(), self.spec.image().get());
        let reason = self.status["state"]["waiting"]["reason"].clone();
        let since = &self.status["lastState"]["terminated"]["finishedAt"];
        let since = if since.is_null() { self.pod.status().start_time().raw() } else { since };
        match reason.text() {
            "CrashLoopBackOff" if self.status["image"] == image => {
                if timing.has_passed(name, since, self.delay(behaviour)) {
                    self.start(timing);
                }
            }
            "ImagePullBackOff" | "ErrImagePull" if behaviour.has_pull_error && self.status["image"] == image => {
                if timing.has_passed(name, since, PULL_PAUSE) {
                    let message = format!("Back-off pulling image {image:?}");
                    self.status.set("state", value!({"waiting": {"reason": "ImagePullBackOff", "message": message}}));
                }
            }
            _ if !timing.has_passed(name, since, behaviour.start_after) => {}
            _ if behaviour.has_pull_error => {
                let cause = "the script of this simulated pod says so";
                self.status.set("image", image);
                self.set_waiting(value!({"reason": "ErrImagePull", "message": cause}), timing);
                self.warning = Some(("Failed", format!("Failed to pull image {image:?}: {cause}")));
                timing.has_passed(name, Value::null(), PULL_PAUSE);
            }
            _ => self.start(timing),
        }
    }

    fn start(&mut self, timing: &mut Timing) {
        let (restarts, image) = (self.restarts() + i64::from(self.has_run()), self.spec.image().get());
        self.status.set("restartCount", restarts);
        self.status.set("containerID", format_str!("wherry://{}-{}-{restarts}", self.pod.raw().uid(), self.name()));
        self.status.set("image", image);
        self.status.set("imageID", format_str!("wherry://{image}"));
        self.status.set("started", true);
        self.status.set("state", value!({"running": {"startedAt": &timing.stamp}}));
        if self.status["resources"].is_null() {
            self.take_resources();
        }
        timing.mark(self.name());
        let usual = Behaviour::default();
        let behaviour = self.behaviour().unwrap_or(&usual);
        if self.role == Role::Init && behaviour.exit_code == 0 {
            self.run(behaviour, timing);
        } else {
            self.probe(behaviour, timing);
            // Only for the timer: the exit is reported after the start.
            self.is_over(behaviour, timing);
        }
    }

    pub fn take_resources(&mut self) {
        let resources = self.spec.resources();
        let mut taken = value!({"limits": resources.limits().raw(), "requests": resources.requests().raw()});
        taken.make_map().retain(|_, amounts| !amounts.is_zero());
        self.status.remove("allocatedResources");
        if let Some(requests) = taken.get("requests") {
            self.status.set("allocatedResources", requests);
        }
        self.status.set("resources", taken);
    }

    fn has_run_for(&self, span: SignedDuration, timing: &mut Timing) -> bool {
        timing.has_passed(self.name(), &self.status["state"]["running"]["startedAt"], span)
    }

    fn is_over(&self, behaviour: &Behaviour, timing: &mut Timing) -> bool {
        behaviour.exit_after.map_or_else(|| self.is_task(), |span| self.has_run_for(span, timing))
    }

    /// A lone pod that only names an image is taken for a server, as from `kubectl run --restart=Never`.
    fn is_task(&self) -> bool {
        let metadata = self.pod.metadata();
        let has_purpose = self.role == Role::Init
            || !metadata.owner_references().is_empty()
            || metadata.annotations().contains_key("helm.sh/hook")
            || !self.spec.command().is_empty()
            || !self.spec.args().is_empty();
        has_purpose && self.role != Role::Ephemeral && self.policy() != "Always"
    }

    fn probe(&mut self, behaviour: &Behaviour, timing: &mut Timing) {
        // A container that crashes as it starts is never ready.
        let crashes = behaviour.exit_code != 0 && behaviour.exit_after == Some(SignedDuration::ZERO);
        let serves = matches!(self.role, Role::Main | Role::Sidecar) && !crashes;
        self.status.set("ready", serves && self.has_run_for(behaviour.ready_after, timing));
    }

    fn run(&mut self, behaviour: &Behaviour, timing: &mut Timing) {
        if self.is_over(behaviour, timing) {
            self.terminate(behaviour.exit_code, behaviour, timing);
        } else {
            self.probe(behaviour, timing);
        }
    }

    fn terminate(&mut self, code: i64, behaviour: &Behaviour, timing: &Timing) {
        let mut terminated = value!({
            "containerID": &self.status["containerID"],
            "exitCode": code,
            "reason": behaviour.reason.as_deref().unwrap_or(if code == 0 { "Completed" } else { "Error" }),
            "startedAt": &self.status["state"]["running"]["startedAt"],
            "finishedAt": &timing.stamp,
        });
        if let Some(message) = &behaviour.message {
            terminated.set("message", message);
        }
        self.status.set("state", value!({"terminated": terminated}));
        self.status.set("started", false);
        self.status.set("ready", self.role == Role::Init && code == 0);
    }

    /// How long its script has it take to obey a request to stop.
    pub fn stop_after(&self) -> Option<SignedDuration> {
        self.behaviour()?.stop_after
    }

    /// A server shuts down cleanly, but a task that is cut short has not succeeded.
    pub fn stop(&mut self, timing: &Timing) {
        self.end(if self.policy() == "Always" { 0 } else { TERMINATED }, timing);
    }

    pub fn end(&mut self, code: i64, timing: &Timing) {
        if self.is_running() {
            self.terminate(code, &Behaviour::default(), timing);
        } else if self.exit_code().is_none() && self.has_run() {
            self.status.set("state", self.status["lastState"].clone());
        }
    }
}
