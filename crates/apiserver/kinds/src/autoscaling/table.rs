use wherry_views::autoscaling_v2::{HorizontalPodAutoscaler, MetricSpec, MetricStatus};

use crate::prelude::*;

const SPEC: &str = "io.k8s.api.autoscaling.v2.HorizontalPodAutoscalerSpec";
const SHOWN_TARGETS: usize = 2;

pub(super) const COLUMNS: &[Column] = &[
    Column::NAME,
    Column::new("Reference", "string", Description::Field(SPEC, "scaleTargetRef")),
    Column::new("Targets", "string", Description::Field(SPEC, "metrics")),
    Column::new("MinPods", "string", Description::Field(SPEC, "minReplicas")),
    Column::new("MaxPods", "string", Description::Field(SPEC, "maxReplicas")),
    Column::new(
        "Replicas",
        "string",
        Description::Field("io.k8s.api.autoscaling.v2.HorizontalPodAutoscalerStatus", "currentReplicas"),
    ),
    Column::AGE,
];

pub(super) fn row(autoscaler: HorizontalPodAutoscaler<'_>, now: Timestamp) -> Row {
    let (spec, status) = (autoscaler.spec(), autoscaler.status());
    let shown = spec.metrics().iter().take(SHOWN_TARGETS).enumerate();
    let shown = gofmt::join(shown.map(|(index, metric)| progress(metric, status.current_metrics().item(index))), ", ");
    let targets = match spec.metrics().len() {
        0 => "<none>".into(),
        1..=SHOWN_TARGETS => shown,
        count => format!("{shown} + {} more...", count - SHOWN_TARGETS),
    };
    row![
        autoscaler.raw().name(),
        format!("{}/{}", spec.scale_target_ref().kind(), spec.scale_target_ref().name()),
        targets,
        spec.min_replicas().opt().map_or("<unset>".into(), |least| least.to_string()),
        spec.max_replicas().get(),
        status.current_replicas().get(),
        age(autoscaler.raw(), now),
    ]
}

/// The present value of a metric against its target.
fn progress(metric: MetricSpec<'_>, status: MetricStatus<'_>) -> String {
    let source = match metric.type_().get() {
        "Object" => "object",
        "External" => "external",
        "Pods" => "pods",
        "Resource" => "resource",
        "ContainerResource" => "containerResource",
        _ => return "<unknown type>".into(),
    };
    let (spec, current) = (&metric.raw()[source], &status.raw()[source]["current"]);
    let pair = |key: &str| {
        let show = |amount: &Value, absent: &str| match amount {
            Value::Int(percent) => format!("{percent}%"),
            other => other.as_str().unwrap_or(absent).into(),
        };
        format!("{}/{}", show(&current[key], "<unknown>"), show(&spec["target"][key], "<auto>"))
    };
    match (source, spec["target"]["averageValue"].is_null()) {
        ("pods", _) => pair("averageValue"),
        ("object" | "external", false) => format!("{} (avg)", pair("averageValue")),
        ("object" | "external", true) => pair("value"),
        (_, false) => format!("{}: {}", spec["name"].text(), pair("averageValue")),
        (_, true) => format!("{}: {}", spec["name"].text(), pair("averageUtilization")),
    }
}
