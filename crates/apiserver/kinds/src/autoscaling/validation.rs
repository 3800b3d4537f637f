use wherry_views::autoscaling_v2::*;

use crate::checks::{one_of, require_well_formed};
use crate::prelude::*;

const POSITIVE: &str = "must be greater than 0";
const SOURCE_TYPES: &str = "must specify a metric source type";

pub(super) fn validate_spec(
    errs: &mut FieldErrors,
    release: Release,
    spec: HorizontalPodAutoscalerSpec<'_>,
    old: Option<HorizontalPodAutoscalerSpec<'_>>,
) {
    let (least, most) = (spec.min_replicas(), spec.max_replicas());
    let may_be_zero = release.has(Gate::HPAScaleToZero) || old.is_some_and(|old| old.min_replicas().opt() == Some(0));
    let lowest = i64::from(!may_be_zero);
    if least.opt().is_some_and(|least| least < lowest) {
        errs.invalid(least, format_args!("must be greater than or equal to {lowest}"));
    }
    match most.get() {
        1.. => {}
        _ if !release.is_at_least(Version::V1_36) => errs.invalid(most, POSITIVE),
        0 => errs.required(most, "must be set and greater than 0"),
        _ => errs.invalid(most, "must be greater than or equal to 1"),
    }
    if least.is_set() && most.get() < least.get() {
        errs.invalid(most, "must be greater than or equal to `minReplicas`");
    }
    let target = spec.scale_target_ref();
    validate_reference(errs, target);
    let is_unchanged = old.is_some_and(|old| {
        old.scale_target_ref().api_version() == target.api_version().get()
            && old.scale_target_ref().kind() == target.kind().get()
    });
    if !is_unchanged
        && validate_api_version(errs, target)
        && target.kind() != "ReplicationController"
        && target.api_version().get().find('/').is_none_or(|at| at == 0)
    {
        errs.invalid(target.api_version(), "apiVersion must specify API group");
    }
    spec.metrics().iter().for_each(|metric| validate_metric(errs, metric));
    let can_wake = |metric: MetricSpec<'_>| matches!(metric.type_().get(), "Object" | "External");
    if least.opt() == Some(0) && !spec.metrics().iter().any(can_wake) {
        errs.forbidden(
            spec.metrics(),
            "must specify at least one Object or External metric to support scaling to zero replicas",
        );
    }
    for rules in [spec.behavior().scale_up(), spec.behavior().scale_down()].into_iter().filter_map(View::if_set) {
        validate_scaling_rules(errs, rules);
    }
}

fn validate_reference(errs: &mut FieldErrors, reference: CrossVersionObjectReference<'_>) {
    require_well_formed(errs, reference.kind(), names::path_segment_name);
    require_well_formed(errs, reference.name(), names::path_segment_name);
}

fn validate_api_version(errs: &mut FieldErrors, reference: CrossVersionObjectReference<'_>) -> bool {
    let api_version = reference.api_version();
    let is_valid = api_version.get().matches('/').count() < 2;
    if !is_valid {
        errs.invalid(api_version, format_args!("unexpected GroupVersion string: {api_version}"));
    }
    is_valid
}

fn validate_metric(errs: &mut FieldErrors, metric: MetricSpec<'_>) {
    let sources = [
        ("Object", "object"),
        ("External", "external"),
        ("Pods", "pods"),
        ("Resource", "resource"),
        ("ContainerResource", "containerResource"),
    ];
    let present = Vec::from_iter(sources.iter().map(|(_, key)| *key).filter(|key| !metric.raw()[*key].is_null()));
    // Only the first source that is present is looked into.
    match present.first().copied() {
        Some("object") => {
            let object = metric.object();
            validate_reference(errs, object.described_object());
            validate_api_version(errs, object.described_object());
            validate_identifier(errs, object.metric(), object.target());
            if !object.target().value().is_set() && !object.target().average_value().is_set() {
                errs.required(object.target().average_value(), "must set either a target value or averageValue");
            }
        }
        Some("external") => {
            let target = metric.external().target();
            validate_identifier(errs, metric.external().metric(), target);
            match (target.value().is_set(), target.average_value().is_set()) {
                (false, false) => errs
                    .required(target.average_value(), "must set either a target value for metric or a per-pod target"),
                (true, true) => {
                    errs.forbidden(target.value(), "may not set both a target value for metric and a per-pod target")
                }
                _ => {}
            }
        }
        Some("pods") => {
            validate_identifier(errs, metric.pods().metric(), metric.pods().target());
            if !metric.pods().target().average_value().is_set() {
                errs.required(metric.pods().target().average_value(), "must specify a positive target averageValue");
            }
        }
        Some("resource") => validate_resource(errs, metric.resource()),
        Some(_) => validate_container_resource(errs, metric.container_resource()),
        None => {}
    }
    if metric.type_().is_empty() {
        errs.required(metric.type_(), SOURCE_TYPES);
    }
    one_of(errs, metric.type_(), &["ContainerResource", "External", "Object", "Pods", "Resource"]);
    let expected = sources.iter().find(|(name, _)| metric.type_() == *name).map(|(_, key)| *key);
    if let Some(key) = expected.filter(|key| !present.contains(key)) {
        errs.required(metric.field_path().child(key), "must populate information for the given metric source");
    }
    for key in present.iter().filter(|key| present.len() != 1 && expected != Some(key)) {
        errs.forbidden(metric.field_path().child(key), "must populate the given metric source only");
    }
}

fn validate_resource(errs: &mut FieldErrors, source: ResourceMetricSource<'_>) {
    if source.name().is_empty() {
        errs.required(source.name(), "must specify a resource name");
    }
    let target = source.target();
    validate_target(errs, target);
    match (target.average_utilization().is_set(), target.average_value().is_set()) {
        (false, false) => {
            errs.required(target.average_utilization(), "must set either a target raw value or a target utilization")
        }
        (true, true) => {
            errs.forbidden(target.average_value(), "may not set both a target raw value and a target utilization")
        }
        _ => {}
    }
}

fn validate_container_resource(errs: &mut FieldErrors, source: ContainerResourceMetricSource<'_>) {
    validate_resource(errs, source.cast());
    if !source.name().is_empty() {
        crate::pod::resources::validate_container_resource_name(errs, source.name(), source.name().get());
    }
    match source.container().get() {
        "" => errs.required(source.container(), "must specify a container"),
        name => errs.invalid_each(source.container(), names::dns1123_label(name)),
    }
}

fn validate_identifier(errs: &mut FieldErrors, metric: MetricIdentifier<'_>, target: MetricTarget<'_>) {
    match metric.name().get() {
        "" => errs.required(metric.name(), "must specify a metric name"),
        name => errs.invalid_each(metric.name(), names::path_segment_name(name)),
    }
    validate_target(errs, target);
}

fn validate_target(errs: &mut FieldErrors, target: MetricTarget<'_>) {
    if target.type_().is_empty() {
        errs.required(target.type_(), "must specify a metric target type");
    }
    if !matches!(target.type_().get(), "Utilization" | "Value" | "AverageValue") {
        errs.invalid(target.type_(), "must be either Utilization, Value, or AverageValue");
    }
    for amount in [target.value(), target.average_value()]
        .into_iter()
        .filter(|amount| amount.is_set() && amount.get().sign() != 1)
    {
        errs.invalid(amount, "must be positive");
    }
    if matches!(target.average_utilization().opt(), Some(..1)) {
        errs.invalid(target.average_utilization(), POSITIVE);
    }
}

fn validate_scaling_rules(errs: &mut FieldErrors, rules: HPAScalingRules<'_>) {
    match rules.stabilization_window_seconds().get() {
        ..0 => errs.invalid(rules.stabilization_window_seconds(), "must be greater than or equal to zero"),
        3601.. => errs.invalid(rules.stabilization_window_seconds(), "must be less than or equal to 3600"),
        _ => {}
    }
    if rules.tolerance().get().sign() < 0 {
        errs.invalid(rules.tolerance(), "must be greater than or equal to 0");
    }
    if rules.select_policy().is_set() {
        one_of(errs, rules.select_policy(), &["Disabled", "Max", "Min"]);
    }
    if rules.policies().is_empty() {
        errs.required(rules.policies(), "must specify at least one Policy");
    }
    for policy in rules.policies().iter() {
        one_of(errs, policy.type_(), &["Percent", "Pods"]);
        for number in [policy.value(), policy.period_seconds()].into_iter().filter(|number| number.get() <= 0) {
            errs.invalid(number, "must be greater than zero");
        }
        if policy.period_seconds().get() > 1800 {
            errs.invalid(policy.period_seconds(), "must be less than or equal to 1800");
        }
    }
}
