//! Opens the store, and keeps its encryption up to date.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, ensure};
use parking_lot::Mutex;
use rustix::process::Signal;
use tokio::runtime::Handle;
use tokio::signal::unix::{SignalKind, signal};
use wherry_encryption::Encryption;
use wherry_release::{Release, Version};
use wherry_server::Check;
use wherry_store::{Archive, Durability, Limits, Sealer, Store};

use super::files::load;
use super::release;
use super::reload::Reloads;
use crate::options::{Options, Storage};

const KMS_POLL_PERIOD: Duration = Duration::from_secs(20);
const FAILING_KMS_POLL_PERIOD: Duration = Duration::from_secs(1);

pub fn read_encryption(storage: &Storage) -> Result<Option<Arc<Encryption>>> {
    let Some(path) = &storage.encryption_file else { return Ok(None) };
    let encryption = Arc::default();
    configure(&encryption, path).map(|()| Some(encryption))
}

fn configure(encryption: &Arc<Encryption>, path: &Path) -> Result<()> {
    load("encryption-provider-config", path, |contents| encryption.configure(&wherry_config::parse(contents)?))
}

/// Opens the store, and settles the release by the flags and by what is stored. Also returns warnings.
pub async fn open_in_release(
    options: &mut Options,
    encryption: Option<Arc<Encryption>>,
    reloads: &mut Reloads,
) -> Result<(Store, Vec<String>)> {
    let (storage, mut warnings) = (options.storage.clone(), Vec::new());
    let choose = |stored| {
        warnings = options.choose_release(stored)?;
        Ok(options.release)
    };
    Ok((open(&storage, encryption, reloads, choose).await?, warnings))
}

/// `choose` gets the release of the stored state, and gives the one that the state must fit.
pub async fn open(
    storage: &Storage,
    encryption: Option<Arc<Encryption>>,
    reloads: &mut Reloads,
    choose: impl FnOnce(Option<Version>) -> Result<Release>,
) -> Result<Store> {
    if !storage.etcd.servers.is_empty() {
        ensure!(!storage.in_memory, "--in-memory cannot be combined with --etcd-servers");
        ensure!(
            storage.snapshot.is_none(),
            "--from-snapshot cannot be combined with --etcd-servers; use `wherry snapshot restore`"
        );
        return super::etcd::connect(storage, encryption, reloads, choose).await;
    }
    let store = open_embedded(storage, encryption).await?;
    let stored = release::of_store(&store)?;
    let release = choose(stored)?;
    if stored.is_some_and(|stored| stored != release.version()) {
        release::confirm_fits(&store, storage, release)?;
    }
    Ok(store)
}

async fn open_embedded(storage: &Storage, encryption: Option<Arc<Encryption>>) -> Result<Store> {
    let sealer = encryption.map(|it| it as Arc<dyn Sealer>);
    if storage.is_in_folder() {
        // Once this is caught, a write beyond the limit on a file's size fails, and no longer ends the process.
        drop(signal(SignalKind::from_raw(Signal::XFSZ.as_raw()))?);
        let durability = if storage.skips_sync { Durability::Unsynced } else { Durability::Synced };
        return Ok(Store::open_sealed(storage.folder(), Limits::default(), sealer, durability)?);
    }
    let store = Store::in_memory();
    if let Some(path) = &storage.snapshot {
        load("from-snapshot", path, |file| Archive::verify(file)?.open(sealer.as_deref()))?
            .restore(&store, drop)
            .await?;
    }
    Ok(store)
}

/// Follows the file and any KMS plugin. Returns the health check for the plugins, if there can be any.
pub fn follow_encryption(
    storage: &Storage,
    encryption: Arc<Encryption>,
    store: &Store,
    reloads: &mut Reloads,
) -> Option<Check> {
    encryption.end_start();
    let (store, runtime) = (store.clone(), Handle::current());
    // After any commit, even an empty one, the store encrypts its stale records anew.
    let reseal = move || {
        let store = store.clone();
        runtime.spawn(async move { store.write_all(Vec::new()).await.is_ok() });
    };
    if let Some(path) = storage.encryption_file.clone().filter(|_| storage.reloads_encryption) {
        let (encryption, reseal) = (encryption.clone(), reseal.clone());
        reloads.follow(&storage.encryption_file, move || {
            configure(&encryption, &path)?;
            encryption.end_start();
            reseal();
            Ok(())
        });
    } else if !encryption.uses_kms() {
        return None;
    }
    let health = Arc::new(Mutex::new(Ok(())));
    let last = health.clone();
    tokio::spawn(async move {
        loop {
            let period = if health.lock().is_ok() { KMS_POLL_PERIOD } else { FAILING_KMS_POLL_PERIOD };
            tokio::time::sleep(period).await;
            let (polled, epoch) = (encryption.clone(), encryption.epoch());
            let outcome = tokio::task::spawn_blocking(move || polled.poll_plugins()).await;
            *health.lock() = outcome.unwrap_or_else(|error| Err(error.to_string()));
            if encryption.epoch() != epoch {
                reseal();
            }
        }
    });
    Some(Check::new("kms-providers", &["healthz", "readyz"], move || last.lock().clone()))
}
