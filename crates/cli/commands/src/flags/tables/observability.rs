//! Logs, metrics, traces and auditing.

use super::*;

#[rustfmt::skip]
pub static TABLE: &[Row] = &[
    honoured!("v LEVEL", observability.verbosity = parsed,
        "How much to log. From 3 on, each request and debugging messages too. Also -v."),
    honoured!("logging-format FORMAT=text", observability.logs_json = is_json,
        "text or json."),
    honoured!("disabled-metrics NAMES", observability.disabled_metrics += list::<String>,
        "Metrics to leave out of /metrics."),
    honoured!("tracing-config-file FILE", observability.tracing_file = path,
        "A TracingConfiguration, which names an OpenTelemetry collector."),

    without_effect("no metric is hidden, and the number of series is bounded anyway", &[
        "allow-metric-labels LABELS", "allow-metric-labels-manifest FILE", "show-hidden-metrics-for-version VERSION",
    ]),
    without_effect("there is no profiling endpoint", &["profiling", "contention-profiling", "debug-socket-path FILE"]),
    without_effect("log lines go to standard error at once, filtered by --v alone", &[
        "vmodule PATTERNS", "log-flush-frequency DURATION", "log-json-info-buffer-size SIZE", "log-json-split-stream",
        "log-text-info-buffer-size SIZE", "log-text-split-stream",
    ]),
    refused("serving the host's log files", &["enable-logs-handler"]),
];
