//! Every flag of the server, and what becomes of it.

use super::values::*;
use crate::options::Options;

pub type Apply = fn(&mut Options, &str) -> Result<(), String>;

pub enum Standing {
    Honoured {
        help: &'static str,
        apply: Apply,
    },
    /// Accepted with a warning that gives this reason. Never for a flag that restricts access or protects data.
    WithoutEffect(&'static str),
    /// Stops the start. Names what is not built.
    Refused(&'static str),
}

/// Flags that share a standing. Each is written `name` for a switch or `name VALUE`, either followed by
/// `=default`. The default is what wherry does anyway, so to ask for it is neither warned about nor refused.
pub struct Row {
    pub flags: &'static [&'static str],
    pub standing: Standing,
}

/// An honoured flag whose last value counts (`=`), or whose values add up (`+=`).
macro_rules! honoured {
    ($flag:literal, $($field:ident).+ = $parse:expr, $help:literal) => {
        honoured!(@row $flag, $help, |options, text| $parse(text).map(|value| options.$($field).+ = value))
    };
    ($flag:literal, $($field:ident).+ += $parse:expr, $help:literal) => {
        honoured!(@row $flag, $help, |options, text| $parse(text).map(|values| options.$($field).+.extend(values)))
    };
    (@row $flag:literal, $help:literal, $apply:expr) => {
        Row { flags: &[$flag], standing: Standing::Honoured { help: $help, apply: $apply } }
    };
}

const fn without_effect(reason: &'static str, flags: &'static [&'static str]) -> Row {
    Row { flags, standing: Standing::WithoutEffect(reason) }
}

const fn refused(missing: &'static str, flags: &'static [&'static str]) -> Row {
    Row { flags, standing: Standing::Refused(missing) }
}

/// Where the defaults differ under the name `kube-apiserver`: they are that program's own.
pub const KUBE_APISERVER_DEFAULTS: [(&str, &str); 4] = [
    ("profile", "bare"),
    ("bind-address", "0.0.0.0"),
    ("cert-dir", "/var/run/kubernetes"),
    ("authorization-mode", "AlwaysAllow"),
];

#[rustfmt::skip]
pub static TABLE: &[Row] = &[
    honoured!("profile NAME=standard", profile = profile,
        "Which parts run: bare or standard. WHERRY_PROFILE sets it too."),
    honoured!("data-dir DIR", storage.data_dir = path,
        "The folder for the store and for generated keys. Without this flag, .wherry."),
    honoured!("in-memory", storage.in_memory = boolean,
        "Keep objects in memory only. They are gone when the server stops."),
    honoured!("etcd-servers URLS", storage.etcd_servers += list::<String>,
        "Only the stand-in from `wherry envtest`. It implies --in-memory unless --data-dir is given."),
    honoured!("event-ttl DURATION=1h", storage.event_ttl = duration,
        "How long Events are kept."),

    honoured!("bind-address IP=127.0.0.1", serving.bind_address = parsed,
        "The address to listen on."),
    honoured!("secure-port PORT=6443", serving.port = parsed,
        "The port to listen on. With 0, any free one."),
    honoured!("permit-port-sharing", serving.share_port = boolean,
        "Let other processes listen on the same port."),
    honoured!("tls-cert-file FILE", serving.cert_file = path,
        "The serving certificate and its intermediates. Without this flag or --cert-dir, the server makes \
         its own authority and an administrator's kubeconfig in the data folder."),
    honoured!("tls-private-key-file FILE", serving.key_file = path,
        "The key for --tls-cert-file."),
    honoured!("cert-dir DIR", serving.cert_dir = path,
        "Where apiserver.crt and apiserver.key are, or are made, if --tls-cert-file is not given."),
    honoured!("tls-min-version VERSION=VersionTLS12", serving.tls13_only = needs_tls13,
        "VersionTLS12 or VersionTLS13."),
    honoured!("disable-http2-serving", serving.http1_only = boolean,
        "Speak HTTP/1.1 only."),
    honoured!("request-timeout DURATION=1m", serving.request_timeout = duration,
        "The longest that a request other than a watch may take."),
    honoured!("min-request-timeout SECONDS=1800", serving.min_watch_seconds = parsed,
        "A watch that sets no timeout lasts between this and twice this."),
    honoured!("http2-max-streams-per-connection NUMBER", serving.streams_per_connection = parsed,
        "How many requests one connection may have open. Without this flag, 1000."),

    honoured!("anonymous-auth=true", access.anonymous = boolean,
        "Treat a request without credentials as the user system:anonymous."),
    honoured!("client-ca-file FILE", access.client_ca_file = path,
        "The authorities for client certificates, whose common name is the user and whose organizations are groups."),
    honoured!("token-auth-file FILE", access.token_file = path,
        "Static bearer tokens, as CSV: token,user,uid,\"group,group\"."),
    honoured!("authorization-mode MODES=Node,RBAC", access.modes += list::<wherry_auth::Mode>,
        "The authorizers, in order, out of Node, RBAC, AlwaysAllow and AlwaysDeny."),
    honoured!("service-account-issuer URL=https://kubernetes.default.svc", service_accounts.issuers += one::<String>,
        "The issuer of service account tokens. If repeated, the first issues and all are accepted."),
    honoured!("service-account-key-file FILE", service_accounts.key_files += path,
        "Keys or certificates that verify service account tokens. May be repeated."),
    honoured!("service-account-signing-key-file FILE", service_accounts.signing_key_file = path,
        "The key that signs service account tokens. Without this flag, one is made in the data folder."),

    honoured!("enable-admission-plugins NAMES", admission.enable += list::<String>,
        "Admission plugins to run besides the default ones."),
    honoured!("disable-admission-plugins NAMES", admission.disable += list::<String>,
        "Default admission plugins to leave out."),
    honoured!("allow-privileged", cluster.allow_privileged = boolean,
        "Accept privileged containers."),
    honoured!("advertise-address IP", cluster.advertise_address = one,
        "The address at which the cluster's members reach this server."),
    honoured!("endpoint-reconciler-type TYPE=lease", cluster.endpoint_reconciler = endpoint_reconciler,
        "How the endpoints of the kubernetes Service are kept: lease, master-count or none."),
    honoured!("service-cluster-ip-range CIDRS=10.0.0.0/24", cluster.service_ranges = service_ranges,
        "Where Services get their addresses: one range, or one of each IP family."),
    honoured!("service-node-port-range RANGE=30000-32767", cluster.node_ports = port_range,
        "Where Services get their node ports."),
    honoured!("v LEVEL", verbosity = parsed,
        "How much to log. From 4 on, debugging messages too. Also -v."),

    without_effect("the store is the watch cache, and is loaded before the first request", &[
        "watch-cache=true", "watch-cache-sizes SIZES", "storage-initialization-timeout DURATION",
        "livez-grace-period DURATION", "delete-collection-workers NUMBER",
    ]),
    without_effect("objects are kept in the embedded store, not in etcd", &[
        "storage-backend NAME", "storage-media-type TYPE", "etcd-prefix PREFIX", "etcd-compaction-interval DURATION",
        "etcd-count-metric-poll-period DURATION", "etcd-db-metric-poll-interval DURATION",
        "etcd-healthcheck-timeout DURATION", "etcd-readycheck-timeout DURATION", "lease-reuse-duration-seconds SECONDS",
    ]),
    without_effect("address reuse is always on", &["permit-address-sharing=true"]),
    without_effect("there is no profiling endpoint", &["profiling", "contention-profiling", "debug-socket-path FILE"]),
    without_effect("log lines go to standard error at once, filtered by --v alone", &[
        "vmodule PATTERNS", "log-flush-frequency DURATION", "log-json-info-buffer-size SIZE", "log-json-split-stream",
        "log-text-info-buffer-size SIZE", "log-text-split-stream",
    ]),
    without_effect("metrics are not served yet", &[
        "allow-metric-labels LABELS", "allow-metric-labels-manifest FILE", "disabled-metrics NAMES",
        "show-hidden-metrics-for-version VERSION",
    ]),
    without_effect("the server always ends its watches at once and stops within a second", &[
        "shutdown-delay-duration DURATION=0s", "shutdown-send-retry-after",
        "shutdown-watch-termination-grace-period DURATION=0s",
    ]),
    without_effect("there is only one server to connect to", &["goaway-chance FRACTION=0"]),
    without_effect("the server hands out no URLs of its own yet", &["external-hostname NAME"]),
    without_effect("only Kubernetes 1.34 is served, so nothing is emulated", &[
        "emulation-forward-compatible", "runtime-config-emulation-forward-compatible",
    ]),
    without_effect("coordinated leader election is off", &[
        "coordinated-leadership-lease-duration DURATION", "coordinated-leadership-renew-deadline DURATION",
        "coordinated-leadership-retry-period DURATION",
    ]),

    refused("storage in etcd", &[
        "etcd-cafile FILE", "etcd-certfile FILE", "etcd-keyfile FILE", "etcd-servers-overrides OVERRIDES",
    ]),
    refused("encryption at rest", &["encryption-provider-config FILE", "encryption-provider-config-automatic-reload"]),
    refused("turning garbage collection off", &["enable-garbage-collector=true"]),
    refused("choosing cipher suites", &["tls-cipher-suites NAMES"]),
    refused("choosing a certificate by server name", &["tls-sni-cert-key FILES"]),
    refused("serving to browsers", &["cors-allowed-origins PATTERNS", "strict-transport-security-directives DIRECTIVES"]),
    refused("limiting requests", &[
        "enable-priority-and-fairness", "max-requests-inflight NUMBER=0", "max-mutating-requests-inflight NUMBER=0",
        "max-connection-bytes-per-sec NUMBER=0",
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
    refused("authentication by OpenID Connect", &[
        "authentication-config FILE", "oidc-issuer-url URL", "oidc-client-id ID", "oidc-ca-file FILE",
        "oidc-username-claim CLAIM", "oidc-username-prefix PREFIX", "oidc-groups-claim CLAIM",
        "oidc-groups-prefix PREFIX", "oidc-required-claim CLAIM", "oidc-signing-algs NAMES",
    ]),
    refused("authentication by webhook", &[
        "authentication-token-webhook-config-file FILE", "authentication-token-webhook-cache-ttl DURATION",
        "authentication-token-webhook-version VERSION",
    ]),
    refused("authentication by a front proxy", &[
        "requestheader-client-ca-file FILE", "requestheader-allowed-names NAMES", "requestheader-username-headers NAMES",
        "requestheader-uid-headers NAMES", "requestheader-group-headers NAMES",
        "requestheader-extra-headers-prefix PREFIXES",
    ]),
    refused("authentication by bootstrap token", &["enable-bootstrap-token-auth"]),
    refused("adjusting service account tokens", &[
        "api-audiences NAMES", "service-account-lookup=true", "service-account-extend-token-expiration=true",
        "service-account-max-token-expiration DURATION", "service-account-jwks-uri URL",
        "service-account-signing-endpoint SOCKET",
    ]),
    refused("authorization by webhook or from a file", &[
        "authorization-config FILE", "authorization-policy-file FILE", "authorization-webhook-config-file FILE",
        "authorization-webhook-version VERSION", "authorization-webhook-cache-authorized-ttl DURATION",
        "authorization-webhook-cache-unauthorized-ttl DURATION",
    ]),
    refused("configuring admission plugins", &[
        "admission-control NAMES", "admission-control-config-file FILE",
        "default-not-ready-toleration-seconds SECONDS=300", "default-unreachable-toleration-seconds SECONDS=300",
    ]),
    refused("switching features and API versions", &[
        "feature-gates GATES", "runtime-config APIS", "emulated-version VERSION=1.34",
    ]),
    refused("API aggregation", &[
        "proxy-client-cert-file FILE", "proxy-client-key-file FILE", "enable-aggregator-routing",
        "aggregator-reject-forwarding-redirect=true",
    ]),
    refused("connecting to kubelets", &[
        "kubelet-certificate-authority FILE", "kubelet-client-certificate FILE", "kubelet-client-key FILE",
        "kubelet-preferred-address-types TYPES", "kubelet-timeout DURATION",
    ]),
    refused("routing outgoing connections", &["egress-selector-config-file FILE"]),
    refused("proxying to other API servers", &["peer-advertise-ip IP", "peer-advertise-port PORT", "peer-ca-file FILE"]),
    refused("a node port for the kubernetes Service", &["kubernetes-service-node-port PORT=0"]),
    refused("serving the host's log files", &["enable-logs-handler"]),
    refused("any log format but text", &["logging-format FORMAT=text"]),
    refused("tracing", &["tracing-config-file FILE"]),
];
