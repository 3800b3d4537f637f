//! The listener, TLS and the life of a request.

use super::*;

#[rustfmt::skip]
pub static TABLE: &[Row] = &[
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
    without_effect("address reuse is always on", &["permit-address-sharing=true"]),
    without_effect("the server always ends its watches at once and stops within a second", &[
        "shutdown-delay-duration DURATION=0s", "shutdown-send-retry-after",
        "shutdown-watch-termination-grace-period DURATION=0s",
    ]),
    without_effect("there is only one server to connect to", &["goaway-chance FRACTION=0"]),
    without_effect("the server hands out no URLs of its own yet", &["external-hostname NAME"]),
    refused("choosing cipher suites", &["tls-cipher-suites NAMES"]),
    refused("choosing a certificate by server name", &["tls-sni-cert-key FILES"]),
    refused("serving to browsers", &["cors-allowed-origins PATTERNS", "strict-transport-security-directives DIRECTIVES"]),
    refused("limiting requests", &[
        "enable-priority-and-fairness", "max-requests-inflight NUMBER=0", "max-mutating-requests-inflight NUMBER=0",
        "max-connection-bytes-per-sec NUMBER=0",
    ]),
];
