//! Logs, metrics, traces and auditing.

use super::*;

#[rustfmt::skip]
pub static TABLE: &[Row] = &[
    honoured!("v LEVEL", verbosity = parsed,
        "How much to log. From 4 on, debugging messages too. Also -v."),
    without_effect("there is no profiling endpoint", &["profiling", "contention-profiling", "debug-socket-path FILE"]),
    without_effect("log lines go to standard error at once, filtered by --v alone", &[
        "vmodule PATTERNS", "log-flush-frequency DURATION", "log-json-info-buffer-size SIZE", "log-json-split-stream",
        "log-text-info-buffer-size SIZE", "log-text-split-stream",
    ]),
    without_effect("metrics are not served yet", &[
        "allow-metric-labels LABELS", "allow-metric-labels-manifest FILE", "disabled-metrics NAMES",
        "show-hidden-metrics-for-version VERSION",
    ]),
    refused("auditing", &[
        "audit-policy-file FILE", "audit-log-path FILE", "audit-log-format FORMAT", "audit-log-version VERSION",
        "audit-log-mode MODE", "audit-log-compress", "audit-log-maxage DAYS", "audit-log-maxbackup NUMBER",
        "audit-log-maxsize MEGABYTES", "audit-log-batch-buffer-size NUMBER", "audit-log-batch-max-size NUMBER",
        "audit-log-batch-max-wait DURATION", "audit-log-batch-throttle-burst NUMBER", "audit-log-batch-throttle-enable",
        "audit-log-batch-throttle-qps RATE", "audit-log-truncate-enabled", "audit-log-truncate-max-batch-size BYTES",
        "audit-log-truncate-max-event-size BYTES", "audit-webhook-config-file FILE", "audit-webhook-version VERSION",
        "audit-webhook-mode MODE", "audit-webhook-initial-backoff DURATION", "audit-webhook-batch-buffer-size NUMBER",
        "audit-webhook-batch-max-size NUMBER", "audit-webhook-batch-max-wait DURATION",
        "audit-webhook-batch-throttle-burst NUMBER", "audit-webhook-batch-throttle-enable",
        "audit-webhook-batch-throttle-qps RATE", "audit-webhook-truncate-enabled",
        "audit-webhook-truncate-max-batch-size BYTES", "audit-webhook-truncate-max-event-size BYTES",
    ]),
    refused("serving the host's log files", &["enable-logs-handler"]),
    refused("any log format but text", &["logging-format FORMAT=text"]),
    refused("tracing", &["tracing-config-file FILE"]),
];
