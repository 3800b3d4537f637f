//! Where objects are kept.

use super::*;

#[rustfmt::skip]
pub static TABLE: &[Row] = &[
    honoured!("data-dir DIR", storage.data_dir = path,
        "The folder for the store and for generated keys. Without this flag, .wherry."),
    honoured!("in-memory", storage.in_memory = boolean,
        "Keep objects in memory only. They are gone when the server stops."),
    honoured!("etcd-servers URLS", storage.etcd_servers += list::<String>,
        "Only the stand-in from `wherry envtest`. It implies --in-memory unless --data-dir is given."),
    honoured!("event-ttl DURATION=1h", storage.event_ttl = duration,
        "How long Events are kept."),
    honoured!("encryption-provider-config FILE", storage.encryption_file = path,
        "An EncryptionConfiguration, which says what is encrypted in the data folder, and with which keys."),
    honoured!("encryption-provider-config-automatic-reload", storage.reloads_encryption = boolean,
        "Follow changes to that file."),

    without_effect("the store is the watch cache, and is loaded before the first request", &[
        "watch-cache=true", "watch-cache-sizes SIZES", "storage-initialization-timeout DURATION",
        "livez-grace-period DURATION", "delete-collection-workers NUMBER",
    ]),
    without_effect("objects are kept in the embedded store, not in etcd", &[
        "storage-backend NAME", "storage-media-type TYPE", "etcd-prefix PREFIX", "etcd-compaction-interval DURATION",
        "etcd-count-metric-poll-period DURATION", "etcd-db-metric-poll-interval DURATION",
        "etcd-healthcheck-timeout DURATION", "etcd-readycheck-timeout DURATION", "lease-reuse-duration-seconds SECONDS",
    ]),
    refused("storage in etcd", &[
        "etcd-cafile FILE", "etcd-certfile FILE", "etcd-keyfile FILE", "etcd-servers-overrides OVERRIDES",
    ]),
    refused("turning garbage collection off", &["enable-garbage-collector=true"]),
];
