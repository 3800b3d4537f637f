//! Where objects are kept.

use super::*;

#[rustfmt::skip]
pub static TABLE: &[Row] = &[
    honoured!("data-dir DIR", storage.data_dir = path,
        "The folder for the store and for generated keys. Without this flag, .wherry."),
    honoured!("in-memory", storage.in_memory = boolean,
        "Keep objects in memory only. They are gone when the server stops."),
    honoured!("from-snapshot FILE", storage.snapshot = path,
        "Start in memory, with the objects of this snapshot. The file is left as it is."),
    honoured!("etcd-servers URLS", storage.etcd.servers += list::<String>,
        "Keep objects in this etcd. With the stand-in from `wherry envtest`, the embedded store is used in its folder."),
    honoured!("etcd-servers-overrides OVERRIDES", storage.etcd.overrides += list::<crate::options::Override>,
        "Resources that have an etcd of their own, each as group/resource#URL;URL."),
    honoured!("etcd-cafile FILE", storage.etcd.ca_file = path,
        "The authorities of etcd's certificates. Without this flag, the system's."),
    honoured!("etcd-certfile FILE", storage.etcd.cert_file = path,
        "The certificate to show to etcd."),
    honoured!("etcd-keyfile FILE", storage.etcd.key_file = path,
        "That certificate's key."),
    honoured!("etcd-prefix PREFIX=/registry", storage.etcd.prefix = parsed,
        "What every key in etcd starts with."),
    honoured!("etcd-compaction-interval DURATION=5m0s", storage.etcd.compaction_interval = duration,
        "How often etcd is told to forget old revisions. 0 leaves that to others."),
    honoured!("etcd-healthcheck-timeout DURATION=2s", storage.etcd.health_timeout = duration,
        "How long etcd may take to answer before the health checks fail."),
    honoured!("lease-reuse-duration-seconds SECONDS=60", storage.etcd.lease_reuse_seconds = parsed,
        "How much longer than --event-ttl an Event may stay in etcd, so that many share a lease."),
    honoured!("storage-media-type TYPE=application/vnd.kubernetes.protobuf", storage.etcd.writes_protobuf = is_protobuf,
        "How built-in kinds are written to etcd: as protobuf, or application/json. Both are read."),
    honoured!("event-ttl DURATION=1h", storage.event_ttl = duration,
        "How long Events are kept."),
    honoured!("encryption-provider-config FILE", storage.encryption_file = path,
        "An EncryptionConfiguration, which says what is encrypted in storage and in snapshots, and with which keys."),
    honoured!("encryption-provider-config-automatic-reload", storage.reloads_encryption = boolean,
        "Follow changes to that file."),

    without_effect("the store is the watch cache, and is loaded before the first request", &[
        "watch-cache=true", "watch-cache-sizes SIZES", "storage-initialization-timeout DURATION",
        "livez-grace-period DURATION", "delete-collection-workers NUMBER",
    ]),
    without_effect("objects are counted in memory, and etcd reports its own size", &[
        "etcd-count-metric-poll-period DURATION", "etcd-db-metric-poll-interval DURATION",
    ]),
    without_effect("the health check's timeout holds for readiness too", &["etcd-readycheck-timeout DURATION=2s"]),
    refused("a backend other than etcd3", &["storage-backend NAME=etcd3"]),
    refused("turning garbage collection off", &["enable-garbage-collector=true"]),
];
