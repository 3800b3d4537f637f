//! Probes and lifecycle hooks, which share their actions.

use wherry_object::{FieldErrors, names};
use wherry_validation::validate_not_negative;
use wherry_views::core_v1::{Container, HTTPGetAction, LifecycleHandler, PodSpec, Probe};
use wherry_views::{IntOrText, View};

use crate::checks::{one_of, require, under};

pub(super) fn validate_probes_and_hooks(errs: &mut FieldErrors, container: Container<'_>, spec: PodSpec<'_>) {
    if let Some(lifecycle) = container.lifecycle().if_set() {
        for hook in [lifecycle.post_start(), lifecycle.pre_stop()].into_iter().filter(|hook| hook.is_set()) {
            validate_action(errs, hook, spec);
        }
    }
    let probes =
        [(container.liveness_probe(), false), (container.readiness_probe(), true), (container.startup_probe(), false)];
    for (probe, is_readiness) in probes.into_iter().filter(|(probe, _)| probe.is_set()) {
        validate_probe(errs, probe, spec);
        let grace = probe.termination_grace_period_seconds();
        if is_readiness && grace.is_set() {
            errs.invalid(grace, "must not be set for readinessProbes");
        } else if !is_readiness && probe.success_threshold().get() != 1 {
            errs.invalid(probe.success_threshold(), "must be 1");
        }
    }
}

fn validate_probe(errs: &mut FieldErrors, probe: Probe<'_>, spec: PodSpec<'_>) {
    validate_action(errs, probe.cast(), spec);
    for number in [
        probe.initial_delay_seconds(),
        probe.timeout_seconds(),
        probe.period_seconds(),
        probe.success_threshold(),
        probe.failure_threshold(),
    ] {
        validate_not_negative(errs, number);
    }
    if probe.termination_grace_period_seconds().opt().is_some_and(|seconds| seconds <= 0) {
        errs.invalid(probe.termination_grace_period_seconds(), "must be greater than 0");
    }
}

/// Only probes have `grpc`, and only hooks `sleep`.
fn validate_action(errs: &mut FieldErrors, handler: LifecycleHandler<'_>, spec: PodSpec<'_>) {
    let mut actions = ["exec", "httpGet", "tcpSocket", "grpc", "sleep"]
        .into_iter()
        .filter(|action| !handler.raw()[*action].is_null());
    match actions.next() {
        None => errs.required(handler, "must specify a handler type"),
        Some("exec") if handler.exec().command().is_empty() => errs.required(handler.exec().command(), ""),
        Some("httpGet") => validate_http_get(errs, handler.http_get()),
        Some("tcpSocket") => validate_port(errs, handler.tcp_socket().port()),
        Some("grpc") => {
            let port = handler.cast::<Probe<'_>>().grpc().port();
            errs.invalid_each(port, names::port_number(port.get()));
        }
        Some("sleep") => {
            let (seconds, grace) = (handler.sleep().seconds().get(), spec.termination_grace_period_seconds().get());
            if !(0..=grace).contains(&seconds) {
                errs.invalid(
                    (handler.sleep(), seconds),
                    format_args!("must be non-negative and less than terminationGracePeriodSeconds ({grace})"),
                );
            }
        }
        Some(_) => {}
    }
    actions.for_each(|action| errs.forbidden(under(handler, action), "may not specify more than 1 handler type"));
}

fn validate_http_get(errs: &mut FieldErrors, action: HTTPGetAction<'_>) {
    require(errs, action.path());
    validate_port(errs, action.port());
    one_of(errs, action.scheme(), &["HTTP", "HTTPS"]);
    for name in action.http_headers().iter().map(|header| header.name().get()) {
        errs.invalid_each((action.http_headers(), name), names::http_header_name(name));
    }
}

fn validate_port(errs: &mut FieldErrors, port: IntOrText<'_>) {
    errs.invalid_each(
        port,
        port.as_str().map_or_else(|| names::port_number(port.as_int().unwrap_or(0)), names::port_name),
    );
}
