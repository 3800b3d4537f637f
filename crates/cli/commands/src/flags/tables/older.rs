//! Flags that kube-apiserver has dropped or hides, and OpenShift's, which manifests still carry.

use super::*;

#[rustfmt::skip]
pub static TABLE: &[Row] = &[
    honoured!("openshift-config FILE", admission.openshift_file = path,
        "A KubeAPIServerConfig, for the openshift profile. Its apiServerArguments count as flags, unless the command line has them too."),
    honoured!("service-account-api-audiences NAMES", service_accounts.audiences += list::<String>,
        "The earlier name of --api-audiences."),
    honoured!("audit-webhook-batch-initial-backoff DURATION", audit.webhook_backoff = duration,
        "The earlier name of --audit-webhook-initial-backoff."),
    honoured!(@row "experimental-encryption-provider-config FILE", "The earlier name of --encryption-provider-config.",
        |options, text| path(text).map(|file| options.storage.encryption_file = file.or(options.storage.encryption_file.take()))),
    honoured!("kubelet-port PORT=10250", outgoing.kubelet_port = parsed,
        "The port of a kubelet whose node names none."),
    honoured!("identity-lease-duration-seconds SECONDS=3600", cluster.lease_seconds = parsed,
        "How long the Lease that announces this server lasts."),
    honoured!("identity-lease-renew-interval-seconds SECONDS=900", cluster.lease_renewal_seconds = parsed,
        "How often that Lease is renewed."),

    without_effect("the log goes to standard error, in one format", &[
        "add-dir-header", "alsologtostderr", "log-backtrace-at LINE=:0", "log-dir DIR", "log-file FILE",
        "log-file-max-size MEGABYTES=1800", "logtostderr=true", "one-output", "skip-headers", "skip-log-headers",
        "stderrthreshold LEVEL=2",
    ]),
    without_effect("Kubernetes no longer has what it configured", &[
        "address IP=127.0.0.1", "insecure-bind-address IP=127.0.0.1", "apiserver-count NUMBER=1", "cloud-config FILE",
        "cloud-provider NAME", "cloud-provider-gce-l7lb-src-cidrs CIDRS", "cloud-provider-gce-lb-src-cidrs CIDRS",
        "default-watch-cache-size NUMBER", "deserialization-cache-size NUMBER=0", "enable-swagger-ui",
        "kubelet-read-only-port PORT=0", "target-ram-mb MEGABYTES=0",
    ]),
    refused("plain HTTP", &["insecure-port PORT=0", "port PORT=0", "kubelet-https=true"]),
    refused("tunnelling to nodes over SSH", &["ssh-keyfile FILE", "ssh-user NAME"]),
    refused("filtering the log", &["experimental-logging-sanitization"]),
    refused("another namespace for the kubernetes Service", &["master-service-namespace NAME=default"]),
];
