//! The listener, TLS and the life of a request.

use super::*;

#[rustfmt::skip]
pub static TABLE: &[Row] = &[
    honoured!("bind-address IP=127.0.0.1", serving.bind_address = one,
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
    honoured!("tls-sni-cert-key FILES", serving.named_certificates += one::<crate::options::NamedCertificate>,
        "CERTIFICATE,KEY[:NAMES], for clients that ask for one of the names or dial one of the addresses. Without \
         names, the certificate's own. May be repeated."),
    honoured!("tls-cipher-suites NAMES", serving.cipher_suites += list::<String>,
        "The suites for TLS 1.2. Those without forward secrecy or with CBC are left out, with a warning."),
    honoured!("external-hostname NAME", serving.external_hostname = one,
        "The host in the default of --service-account-jwks-uri."),
    honoured!("enable-priority-and-fairness=true", serving.is_fair = boolean,
        "Queue requests as the FlowSchemas and priority levels say. Otherwise the next two flags are plain \
         limits."),
    honoured!("max-requests-inflight NUMBER=400", serving.most_reads = parsed,
        "How many reads may run at once; 0 for any number. With fairness, this and the next add up to the seats."),
    honoured!("max-mutating-requests-inflight NUMBER=200", serving.most_writes = parsed,
        "How many writes may run at once; 0 for any number."),
    honoured!("goaway-chance FRACTION=0", serving.goaway_chance = goaway_chance,
        "The share of HTTP/2 requests after which the client is asked to reconnect, up to 0.02."),
    honoured!("cors-allowed-origins PATTERNS", serving.cors_origins += list::<String>,
        "Regular expressions for the origins of web pages that may call the server."),
    honoured!("strict-transport-security-directives DIRECTIVES", serving.strict_transport += list::<String>,
        "The directives of a Strict-Transport-Security header."),
    honoured!("shutdown-delay-duration DURATION=0s", serving.shutdown.delay = duration,
        "How long the server goes on serving, with /readyz failing, after it is told to stop."),
    honoured!("shutdown-send-retry-after", serving.shutdown.sends_retry_after = boolean,
        "After that delay, answer new requests with 429 until those under way are done."),
    honoured!("shutdown-watch-termination-grace-period DURATION=0s", serving.shutdown.watch_grace = duration,
        "Spread the ends of watches over this time."),

    refused("limiting the bandwidth of streams", &["max-connection-bytes-per-sec NUMBER=0"]),
    without_effect("address reuse is always on", &["permit-address-sharing=true"]),
];
