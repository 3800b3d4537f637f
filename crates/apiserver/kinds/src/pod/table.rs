use wherry_object::time::Timestamp;
use wherry_object::{Str, format_str, value};
use wherry_registry::row;
use wherry_registry::table::{self, Column, Description, Row};
use wherry_views::View;
use wherry_views::core_v1::{ContainerStateTerminated, ContainerStatus, Pod};

use super::conditions::{find_condition, is_true};
use super::containers::is_sidecar;
use super::status::is_finished;
use crate::checks::Seen;

const SPEC: &str = "io.k8s.api.core.v1.PodSpec";
const STATUS: &str = "io.k8s.api.core.v1.PodStatus";

pub(super) const COLUMNS: &[Column] = &[
    Column::NAME,
    Column::new("Ready", "string", Description::text("How many of the pod's containers are ready.")),
    Column::new("Status", "string", Description::text("A summary of the states of the pod's containers.")),
    Column::new(
        "Restarts",
        "string",
        Description::text("How often the pod's containers have restarted, and when last."),
    ),
    Column::AGE,
    Column::wide("IP", "string", Description::Field(STATUS, "podIP")),
    Column::wide("Node", "string", Description::Field(SPEC, "nodeName")),
    Column::wide("Nominated Node", "string", Description::Field(STATUS, "nominatedNodeName")),
    Column::wide("Readiness Gates", "string", Description::Field(SPEC, "readinessGates")),
];

#[derive(Clone, Copy, Default)]
struct Restarts {
    count: i64,
    last: Option<Timestamp>,
}

impl Restarts {
    fn add(&mut self, container: ContainerStatus<'_>) {
        self.count += container.restart_count().get();
        self.last = self.last.max(container.last_state().terminated().finished_at().opt());
    }
}

/// What the containers' states add up to.
struct Summary {
    reason: Str,
    ready: usize,
    restarts: Restarts,
}

pub(super) fn row(pod: Pod<'_>, now: Timestamp) -> Row {
    let (spec, status) = (pod.spec(), pod.status());
    let Summary { mut reason, ready, restarts } = summarize(pod);
    if pod.raw().is_deleting() && status.reason() == "NodeLost" {
        reason = "Unknown".into();
    } else if pod.raw().is_deleting() && !is_finished(pod) {
        reason = "Terminating".into();
    }
    let total =
        spec.containers().len() + spec.init_containers().iter().filter(|container| is_sidecar(*container)).count();
    let restarts = match restarts.last.filter(|_| restarts.count != 0) {
        Some(last) => format_str!("{} ({} ago)", restarts.count, table::since(Some(last), now)),
        None => format_str!("{}", restarts.count),
    };
    let gates = spec.readiness_gates();
    let passed: Seen<&str> =
        status.conditions().iter().filter(|it| it.status() == "True").map(|it| it.type_().get()).collect();
    let open = gates.iter().filter(|gate| passed.contains(gate.condition_type().get())).count();
    let or_none = |text: &str| Str::new(if text.is_empty() { "<none>" } else { text });
    let mut row = row![
        pod.raw().name(),
        format_str!("{ready}/{total}"),
        reason,
        restarts,
        table::age(pod.raw(), now),
        or_none(status.pod_ips().item(0).ip().get()),
        or_none(spec.node_name().get()),
        or_none(status.nominated_node_name().get()),
        if gates.is_empty() { or_none("") } else { format_str!("{open}/{}", gates.len()) },
    ];
    if is_finished(pod) {
        let message =
            if status.phase() == "Failed" { "The pod failed." } else { "The pod has completed successfully." };
        row.conditions
            .push(value!({"type": "Completed", "status": "True", "reason": status.phase().get(), "message": message}));
    }
    row
}

fn summarize(pod: Pod<'_>) -> Summary {
    let status = pod.status();
    let reason = match find_condition(status, "PodScheduled") {
        Some(condition) if condition.reason() == "SchedulingGated" => "SchedulingGated",
        _ => status.reason().opt().unwrap_or(status.phase().get()),
    };
    let mut summary = Summary { reason: reason.into(), ready: 0, restarts: Restarts::default() };
    let sidecars: Seen<&str> =
        pod.spec().init_containers().iter().filter(|it| is_sidecar(*it)).map(|it| it.name().get()).collect();
    let (mut sidecar_restarts, mut is_initializing) = (Restarts::default(), false);
    for (index, container) in status.init_container_statuses().iter().enumerate() {
        let (is_sidecar, state) = (sidecars.contains(container.name().get()), container.state());
        summary.restarts.add(container);
        if is_sidecar {
            sidecar_restarts.add(container);
        }
        summary.reason = match (state.terminated().if_set(), state.waiting().reason().get()) {
            (Some(end), _) if end.exit_code().get() == 0 => continue,
            _ if is_sidecar && container.started().get() => {
                summary.ready += usize::from(container.ready().get());
                continue;
            }
            (Some(end), _) => format_str!("Init:{}", ending(end)),
            (None, "" | "PodInitializing") => format_str!("Init:{index}/{}", pod.spec().init_containers().len()),
            (None, waiting) => format_str!("Init:{waiting}"),
        };
        is_initializing = true;
        break;
    }
    if !is_initializing || is_true(status, "Initialized") {
        summary.restarts = sidecar_restarts;
        add_regular_containers(&mut summary, pod);
    }
    summary
}

fn add_regular_containers(summary: &mut Summary, pod: Pod<'_>) {
    let (mut any_runs, mut failure) = (false, None);
    for container in pod.status().container_statuses().iter().rev() {
        let state = container.state();
        summary.restarts.add(container);
        if let Some(waiting) = state.waiting().reason().opt() {
            summary.reason = waiting.into();
        } else if let Some(end) = state.terminated().if_set() {
            summary.reason = ending(end);
            if end.exit_code().get() != 0 {
                failure = Some(ending(end));
            }
        } else if container.ready().get() && state.running().is_set() {
            any_runs = true;
            summary.ready += 1;
        }
    }
    if summary.reason == "Completed" {
        if any_runs && is_true(pod.status(), "Ready") {
            summary.reason = "Running".into();
        } else if let Some(failure) = failure {
            summary.reason = failure;
        } else if any_runs {
            summary.reason = "NotReady".into();
        }
    }
}

fn ending(end: ContainerStateTerminated<'_>) -> Str {
    match (end.reason().opt(), end.signal().opt()) {
        (Some(reason), _) => reason.into(),
        (None, Some(signal)) => format_str!("Signal:{signal}"),
        (None, None) => format_str!("ExitCode:{}", end.exit_code().get()),
    }
}
