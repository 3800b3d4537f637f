//! Wires storage in etcd.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, anyhow};
use wherry_encryption::Encryption;
use wherry_etcd::{Layout, Settings};
use wherry_extensions::Extensions;
use wherry_registry::Resource;
use wherry_store::{Limits, Store};
use wherry_transport::{ClientTls, Trust};

use super::certificates::{bundle, client_identity};
use super::reload::Reloads;
use crate::options::Storage;

pub async fn connect(storage: &Storage, encryption: Option<Arc<Encryption>>, reloads: &mut Reloads) -> Result<Store> {
    let etcd = &storage.etcd;
    let authorities = etcd.ca_file.as_ref().map(|path| bundle("etcd-cafile", path)).transpose()?;
    let identity = client_identity(["etcd-certfile", "etcd-keyfile"], [&etcd.cert_file, &etcd.key_file], reloads)?;
    let settings = Settings {
        servers: etcd.servers.clone(),
        tls: ClientTls { trust: authorities.map_or(Trust::System, Trust::Bundle), identity, server_name: None },
        compaction_interval: etcd.compaction_interval,
        lease_reuse: Duration::from_secs(etcd.lease_reuse_seconds),
        health_timeout: etcd.health_timeout,
        limits: Limits::default(),
    };
    let layout = Arc::new(Layout::new(&etcd.prefix, builtin_resources(storage), etcd.writes_protobuf, encryption));
    let store = wherry_etcd::connect(settings.clone(), layout.clone())
        .await
        .map_err(|cause| anyhow!("--etcd-servers: {cause}"))?;
    let mut others = Vec::new();
    for entry in &etcd.overrides {
        let other =
            wherry_etcd::connect(Settings { servers: entry.servers.clone(), ..settings.clone() }, layout.clone()).await;
        others.push((
            entry.collection.as_str().into(),
            other.map_err(|cause| anyhow!("--etcd-servers-overrides: {cause}"))?,
        ));
    }
    store.delegate(others);
    Ok(store)
}

/// Values are decoded before there is a store to serve them from, and whether or not their API is switched on.
fn builtin_resources(storage: &Storage) -> Vec<Resource> {
    let settings = wherry_kinds::Settings {
        allow_privileged: false,
        event_ttl: storage.event_ttl,
        service_ranges: Vec::new(),
        node_ports: 0..=0,
        secure_port: 0,
        endpoint_address: None,
    };
    let context = wherry_kinds::Context { store: Store::in_memory(), authenticator: Arc::default(), settings };
    wherry_kinds::resources(&context, vec![Extensions::new(&context.store).resource()])
}
