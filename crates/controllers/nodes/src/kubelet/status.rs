//! The next status of a pod, from those of its containers.

use foldhash::HashMap;
use wherry_cluster::conditions::set_pod_condition;
use wherry_object::time::{SignedDuration, Timestamp};
use wherry_object::{Value, gofmt, value};
use wherry_views::View;
use wherry_views::core_v1::{Container, Pod};

use super::container::{KILLED, Life, Role, first_status};
use super::timing::Timing;
use crate::script::Script;

/// In the order in which a kubelet lists them, after all others.
const OWN_CONDITIONS: [&str; 5] =
    ["PodReadyToStartContainers", "Initialized", "Ready", "ContainersReady", "PodScheduled"];
/// The mark of the request to stop. No container can have this name.
const STOP: &str = "";
/// Long enough that whoever has deleted a pod, or watches it, sees it terminating.
const USUAL_STOP: SignedDuration = SignedDuration::from_millis(100);

pub(super) struct Containers<'a> {
    pod: Pod<'a>,
    /// Init containers, then the main ones, then ephemeral ones.
    pub lives: Vec<Life<'a>>,
}

impl<'a> Containers<'a> {
    pub fn new(pod: Pod<'a>, scripts: &'a [&'a Script]) -> Containers<'a> {
        let (spec, status) = (pod.spec(), pod.status());
        let lists =
            [status.init_container_statuses(), status.container_statuses(), status.ephemeral_container_statuses()];
        let known = HashMap::from_iter(lists.iter().flat_map(|list| list.iter()).map(|it| (it.name().get(), it.raw())));
        let waiting = if spec.init_containers().is_empty() { "ContainerCreating" } else { "PodInitializing" };
        let life = |spec: Container<'a>, role| {
            let status = known.get(spec.name().get()).map_or_else(|| first_status(spec, waiting), |it| (*it).clone());
            Life { pod, spec, role, status, scripts, warning: None }
        };
        let init = spec.init_containers().iter();
        let lives = (init.map(|it| life(it, if it.restart_policy() == "Always" { Role::Sidecar } else { Role::Init })))
            .chain(spec.containers().iter().map(|it| life(it, Role::Main)))
            .chain(spec.ephemeral_containers().iter().map(|it| life(it.cast(), Role::Ephemeral)));
        Containers { pod, lives: lives.collect() }
    }

    fn in_role(&self, roles: &'static [Role]) -> impl Iterator<Item = &Life<'a>> {
        self.lives.iter().filter(|life| roles.contains(&life.role))
    }

    fn uninitialized(&self) -> impl Iterator<Item = &Life<'a>> {
        self.lives.iter().filter(|life| holds_up_others(life))
    }

    /// Moves the containers on, and writes all that follows into `next`.
    pub fn advance(&mut self, next: &mut Value, timing: &mut Timing) {
        let phase = if self.pod.raw().is_deleting() {
            self.stop(timing)
        } else if self.deadline(next).is_some_and(|deadline| timing.is_due(deadline)) {
            next.entry("status").set("reason", "DeadlineExceeded");
            next.entry("status").set("message", "Pod was active on the node longer than the specified deadline");
            "Failed"
        } else {
            self.run(timing)
        };
        if matches!(phase, "Succeeded" | "Failed") {
            for life in &mut self.lives {
                life.stop(timing);
            }
            timing.next = None;
        }
        self.report(next, phase, timing.now);
    }

    fn deadline(&self, next: &Value) -> Option<Timestamp> {
        let seconds = self.pod.spec().active_deadline_seconds().opt()?;
        Pod::of(next).status().start_time().opt()?.checked_add(SignedDuration::from_secs(seconds)).ok()
    }

    fn run(&mut self, timing: &mut Timing) -> &'static str {
        let (mut is_held_up, mut was_held_up) = (false, false);
        for life in &mut self.lives {
            if !is_held_up || life.role == Role::Ephemeral {
                // Its turn has only just come.
                if was_held_up && !life.has_run() {
                    timing.mark(life.name());
                }
                was_held_up |= holds_up_others(life);
                life.advance(timing);
                is_held_up |= holds_up_others(life);
            }
            wherry_budget::pace();
        }
        let main = || self.in_role(&[Role::Main]);
        if self.in_role(&[Role::Init]).any(|life| life.outcome().is_some_and(|code| code != 0)) {
            "Failed"
        } else if !main().all(Life::has_run) {
            "Pending"
        } else if main().any(|life| life.outcome().is_none()) {
            "Running"
        } else {
            self.verdict()
        }
    }

    fn verdict(&self) -> &'static str {
        if self.in_role(&[Role::Main]).all(Life::has_succeeded) { "Succeeded" } else { "Failed" }
    }

    /// Each container has the grace period in which to stop, and is then killed.
    fn stop(&mut self, timing: &mut Timing) -> &'a str {
        let metadata = self.pod.metadata();
        let grace = SignedDuration::from_secs(metadata.deletion_grace_period_seconds().get());
        let end = metadata.deletion_timestamp().opt().unwrap_or(timing.now);
        // The stored time is rounded down, so a request that has just come counts from now.
        let asked = end.checked_sub(grace).and_then(|it| it.checked_add(SignedDuration::from_secs(1)));
        timing.marks.entry(STOP.into()).or_insert(asked.map_or(timing.now, |asked| asked.min(timing.now)));
        // A sidecar without a time of its own ends with the pod.
        let takes_time =
            |life: &Life<'_>| life.is_running() && (life.role != Role::Sidecar || life.stop_after().is_some());
        for life in self.lives.iter_mut().filter(|life| takes_time(life)) {
            let needed = life.stop_after().unwrap_or(USUAL_STOP);
            if !timing.has_passed(STOP, Value::null(), needed.min(grace)) {
                continue;
            }
            if needed > grace {
                life.end(KILLED, timing);
            } else {
                life.stop(timing);
            }
        }
        if self.lives.iter().any(takes_time) { self.pod.status().phase().get() } else { self.verdict() }
    }

    fn report(&self, next: &mut Value, phase: &str, now: Timestamp) {
        let status = next.entry("status");
        status.set("phase", phase);
        for (field, roles) in [
            ("initContainerStatuses", &[Role::Init, Role::Sidecar][..]),
            ("containerStatuses", &[Role::Main][..]),
            ("ephemeralContainerStatuses", &[Role::Ephemeral][..]),
        ] {
            let statuses = Value::from_iter(self.in_role(roles).map(|life| &life.status));
            if !statuses.is_zero() {
                status.set(field, statuses);
            }
        }
        let ending = match phase {
            "Succeeded" => Some(value!({"status": "False", "reason": "PodCompleted"})),
            "Failed" => Some(value!({"status": "False", "reason": "PodFailed"})),
            _ => None,
        };
        let has_sandbox = value!({"status": if ending.is_none() { "True" } else { "False" }});
        let mut initialized = naming(self.uninitialized(), "ContainersNotInitialized", "incomplete");
        if phase == "Succeeded" {
            initialized.set("reason", "PodCompleted");
        }
        let unready = self.in_role(&[Role::Sidecar, Role::Main]).filter(|life| !life.is_ready());
        let containers_ready = ending.unwrap_or_else(|| naming(unready, "ContainersNotReady", "unready"));
        let ready = if containers_ready["status"] == "True" { self.gates() } else { containers_ready.clone() };
        let conditions = [has_sandbox, initialized, ready, containers_ready, value!({"status": "True"})];
        for (kind, mut condition) in OWN_CONDITIONS.into_iter().zip(conditions) {
            condition.set("type", kind);
            set_pod_condition(next, condition, now);
        }
        let conditions = next.entry("status").entry("conditions").make_list().make_mut();
        conditions.sort_by_key(|condition| OWN_CONDITIONS.iter().position(|own| condition["type"] == *own));
    }

    fn gates(&self) -> Value {
        let conditions = self.pod.status().conditions().iter().map(|it| (it.type_().get(), it.status().get()));
        let conditions = HashMap::from_iter(conditions);
        let unmet = self.pod.spec().readiness_gates().iter().filter_map(|gate| {
            let kind = gate.condition_type().get();
            match conditions.get(kind) {
                Some(&"True") => None,
                Some(status) => {
                    Some(format!("the status of pod readiness gate {kind:?} is not \"True\", but {status}"))
                }
                None => Some(format!("corresponding condition of pod readiness gate {kind:?} does not exist.")),
            }
        });
        match gofmt::join(unmet, ", ") {
            message if message.is_empty() => value!({"status": "True"}),
            message => value!({"status": "False", "reason": "ReadinessGatesNotReady", "message": message}),
        }
    }
}

fn holds_up_others(life: &Life<'_>) -> bool {
    match life.role {
        Role::Init => !life.has_succeeded(),
        Role::Sidecar => !life.has_run(),
        Role::Main | Role::Ephemeral => false,
    }
}

/// A condition that holds unless some containers are `faulty`.
fn naming<'s, 'a: 's>(faulty: impl Iterator<Item = &'s Life<'a>>, reason: &str, adjective: &str) -> Value {
    let names = Vec::from_iter(faulty.map(Life::name));
    if names.is_empty() {
        return value!({"status": "True"});
    }
    let message = format!("containers with {adjective} status: {}", gofmt::slice(names));
    value!({"status": "False", "reason": reason, "message": message})
}
