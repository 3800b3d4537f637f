//! The flags that only `wherry policy serve` has, under Kyverno's names. They come before those for policies.

use super::*;

#[rustfmt::skip]
pub static TABLE: &[Row] = &[
    honoured!("kubeconfig FILE", webhook.kubeconfig = path,
        "The cluster. Without it: $KUBECONFIG, ~/.kube/config, or the pod's account."),
    honoured!("shadow=false", webhook.is_shadow = boolean,
        "Only compare with the Kyverno that runs in the cluster; refuse and change nothing."),
    honoured!("webhookServerHost HOST", webhook.host = parsed, "The address to listen on. Without it, all."),
    honoured!("webhookServerPort PORT=9443", webhook.port = parsed, "The port for reviews and probes."),
    honoured!("serverIP HOST:PORT", webhook.address = address,
        "Where the API server reaches a replica outside the cluster. Without it, it uses the Service."),
    honoured!("serviceName NAME=wherry", webhook.service = name, "The Service, in the namespace kyverno. Also $KYVERNO_SVC."),
    honoured!("servicePort PORT=443", webhook.service_port = parsed, "The Service's port."),
    honoured!("webhookTimeout SECONDS=10", webhook.timeout_seconds = timeout, "For policies that give no timeout."),
    honoured!("shutdownDelay DURATION=5s", webhook.shutdown_delay = duration,
        "How long a replica still answers after it is told to stop."),
    honoured!("tlsSecretName NAME=wherry-tls-pair", webhook.certificate_secret = name, "The Secret with the certificate."),
    honoured!("caSecretName NAME=wherry-tls-ca", webhook.authority_secret = name, "The Secret with its authority."),
    honoured!("renewBefore DURATION=360h", webhook.renew_before = renewal, "How long before its end a certificate is renewed."),
    honoured!("disableCertManagerController=false", webhook.leaves_certificates = boolean,
        "Only read the two Secrets, and wait for them if they are missing."),
    honoured!("metricsHost HOST", webhook.metrics_host = parsed, "The address for /metrics. Without it, all."),
    honoured!("metricsPort PORT=8000", webhook.metrics_port = parsed, "The port for /metrics."),
    honoured!("disableMetrics=false", webhook.has_no_metrics = boolean, "Do not listen for /metrics."),
    honoured!("v LEVEL", observability.verbosity = parsed, "How much to log. Also -v."),
    honoured!("loggingFormat FORMAT=text", observability.logs_json = is_json, "text or json."),
    without_effect("it backs off when the API server says so", &["clientRateLimitQPS COUNT", "clientRateLimitBurst COUNT"]),
    without_effect("caches follow their watches, and discovery follows the definitions", &[
        "resyncPeriod DURATION", "crdWatcher=true",
    ]),
    without_effect("results go straight into the reports", &[
        "maxAdmissionReports COUNT", "maxBackgroundReports COUNT", "aggregationWorkers COUNT",
        "backgroundScanWorkers COUNT", "maxAuditWorkers COUNT", "maxAuditCapacity COUNT",
    ]),
    without_effect("context entries are always loaded on first use, from the API server", &[
        "enableDeferredLoading=true", "enableConfigMapCaching=false",
    ]),
    without_effect("what is missing is named and waited for", &[
        "webhookRegistrationTimeout DURATION", "reportsCRDsSanityChecks=true", "leaderElectionRetryPeriod DURATION",
    ]),
    without_effect("one process with two ports does it all", &[
        "cleanupServerHost HOST", "cleanupServerPort PORT", "controllerRuntimeMetricsAddress ADDRESS=0",
    ]),
    without_effect("this is no Go program", &["autoMemLimitEnabled=false", "autoMemLimitRatio RATIO", "profile=false"]),
    without_effect("the log has one form, and never holds objects", &[
        "disableLogColor=true", "loggingtsFormat FORMAT", "dumpPayload=false", "dumpPatches=false",
    ]),
    without_effect("keys are always ECDSA", &["tlsKeyAlgorithm NAME=ECDSA"]),
    refused("other accounts than Kyverno's stock ones", &[
        "backgroundServiceAccountName NAME=system:serviceaccount:kyverno:kyverno-background-controller",
        "reportsServiceAccountName NAME=system:serviceaccount:kyverno:kyverno-reports-controller",
    ]),
    refused("webhooks that are not made from the policies", &["autoUpdateWebhooks=true"]),
    refused("this; leave Nodes and signing requests out with the ConfigMap's matchConditions", &["excludeBootstrapResources=false"]),
    refused("ephemeral reports", &["aggregateReports=true"]),
    refused("OpenTelemetry, and TLS for metrics", &[
        "enableTracing=false", "tracingAddress HOST", "tracingPort PORT=4317", "tracingCreds FILE",
        "otelConfig NAME=prometheus", "otelCollector HOST", "transportCreds FILE", "metricsTLSSecretName NAME",
        "metricsCASecretName NAME",
    ]),
];

fn name(text: &str) -> Result<String, String> {
    wherry_object::names::dns1123_subdomain(text)
        .first()
        .map_or_else(|| Ok(text.into()), |cause| Err(cause.to_string()))
}

fn address(text: &str) -> Result<String, String> {
    let is_valid = text.is_empty() || !text.contains('@') && text.parse::<http::uri::Authority>().is_ok();
    if is_valid { Ok(text.into()) } else { Err("it must be HOST or HOST:PORT".into()) }
}

fn timeout(text: &str) -> Result<u8, String> {
    parsed(text).ok().filter(|seconds| (1..=30).contains(seconds)).ok_or_else(|| "it must be from 1 to 30".into())
}

/// A certificate lasts a year.
fn renewal(text: &str) -> Result<std::time::Duration, String> {
    let hours = 2..=180 * 24;
    Some(duration(text)?)
        .filter(|it| hours.contains(&(it.as_secs() / 3600)))
        .ok_or_else(|| "it must be from 2h to 4320h".into())
}
