//! Wires storage in etcd.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, anyhow};
use wherry_encryption::Encryption;
use wherry_etcd::{Layout, Settings};
use wherry_object::json;
use wherry_release::{Release, Version};
use wherry_store::{Key, Limits, Store};
use wherry_transport::{ClientTls, Trust};

use super::certificates::{bundle, client_identity};
use super::release;
use super::reload::Reloads;
use crate::options::Storage;

/// `choose` gets the release of the stored state.
pub async fn connect(
    storage: &Storage,
    encryption: Option<Arc<Encryption>>,
    reloads: &mut Reloads,
    choose: impl FnOnce(Option<Version>) -> Result<Release>,
) -> Result<Store> {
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
    let layout_of = |release: Release| {
        let resources = release::builtin_resources(storage, release);
        Arc::new(Layout::new(&etcd.prefix, release.version(), resources, etcd.writes_protobuf, encryption.clone()))
    };
    let layout = layout_of(choose(stored_version(&settings, layout_of(Release::default())).await?)?);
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
    layout.misfit().map_or(Ok(()), release::refuse)?;
    Ok(store)
}

async fn stored_version(settings: &Settings, layout: Arc<Layout>) -> Result<Option<Version>> {
    let marks = release::MARKS.map(|(collection, name)| (collection, Key::new("", name)));
    let mut found =
        wherry_etcd::peek(settings, layout, marks).await.map_err(|cause| anyhow!("--etcd-servers: {cause}"))?;
    let has_state = found.pop().flatten().is_some();
    let record =
        found.pop().flatten().transpose().map_err(|cause| anyhow!("cannot read the stored release: {cause}"))?;
    release::of_state(record.map(|record| json::parse_stored(&record.json)).transpose()?, has_state)
}
