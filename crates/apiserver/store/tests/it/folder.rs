//! Restarts, and data folders that cannot be used.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use tempfile::TempDir;
use wherry_store::*;

use crate::support::*;

/// Without the reserve, which holds nothing.
pub fn files(folder: &Path) -> BTreeMap<PathBuf, Vec<u8>> {
    let paths = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    paths
        .filter(|path| !path.ends_with("store.db-reserve"))
        .map(|path| (path.clone(), fs::read(path).unwrap()))
        .collect()
}

async fn folder_with_one_object() -> TempDir {
    let folder = TempDir::new().unwrap();
    let store = Store::open(&folder).unwrap();
    store.write(create(&store, "a", draft("precious"))).await.unwrap();
    folder
}

fn edit_database(folder: &TempDir, edit: impl FnOnce(&mut Vec<u8>)) {
    let path = folder.path().join("store.db");
    let mut bytes = fs::read(&path).unwrap();
    edit(&mut bytes);
    fs::write(path, bytes).unwrap();
}

pub fn assert_refused_untouched(folder: &TempDir, message: &str) {
    let before = files(folder.path());
    let error = Store::open(folder).err().unwrap().to_string();
    assert!(error.contains(message) && error.contains(folder.path().to_str().unwrap()), "{error}");
    assert!(files(folder.path()) == before, "the folder changed");
}

#[tokio::test]
async fn a_restart_keeps_objects_and_the_revision_but_no_history() {
    // The large object's delete is swept out at once, the small one's is replayed.
    for size in [10, 2 << 20] {
        let folder = TempDir::new().unwrap();
        let store = Store::open(&folder).unwrap();
        let kept = store.write(create(&store, "kept", draft("old"))).await.unwrap();
        let kept = rewrite(&store, kept, 1, "new").await;
        let gone = store.write(create(&store, "gone", draft(&"x".repeat(size)))).await.unwrap();
        store.write(delete(&store, &gone)).await.unwrap();
        drop(store);

        let store = Store::open(&folder).unwrap();
        let pods = store.collection("pods");
        let loaded = pods.get("default", "kept").unwrap();
        assert_eq!((store.revision(), pods.snapshot().len()), (5, 1));
        assert_eq!((loaded.json().bytes(), loaded.attributes()), (kept.json().bytes(), kept.attributes()));
        assert!(loaded.equals_draft(&draft("new")));
        for collection in [pods, store.collection("nodes")] {
            assert_eq!(collection.snapshot_at(4, None).err(), Some(HistoryError::TooOld { oldest: 5 }));
            assert!(collection.watch(Start::After(5), Filter::default()).is_ok());
        }
    }
}

#[tokio::test]
async fn expiry_survives_a_restart() {
    let folder = TempDir::new().unwrap();
    let store = Store::open(&folder).unwrap();
    let expires = Some(SystemTime::now() + Duration::from_millis(300));
    store.write(create(&store, "a", Draft { expires, ..draft("") })).await.unwrap();
    drop(store);
    let store = Store::open(&folder).unwrap();
    store.wait_for(3).await;
    assert!(store.collection("pods").snapshot().is_empty());
}

#[tokio::test]
async fn the_size_follows_the_live_data() {
    let folder = TempDir::new().unwrap();
    let size = || files(folder.path()).values().map(Vec::len).sum::<usize>();
    let data = "x".repeat(100_000);
    let store = Store::open(&folder).unwrap();
    let object = store.write(create(&store, "churned", draft(""))).await.unwrap();
    rewrite(&store, object, 200, &data).await;
    assert!(size() < 10 << 20, "{} bytes after 20 MB of updates", size());
    let creates = (0..150).map(|number| create(&store, &number.to_string(), draft(&data)));
    let objects = store.write_all(creates.collect()).await.unwrap();
    store.write_all(objects.iter().map(|object| delete(&store, object)).collect()).await.unwrap();
    store.close();
    assert!(size() < 3 << 20, "{} bytes after deleting 15 MB", size());
}

#[tokio::test]
async fn a_full_database_takes_deletes_and_is_ready_again_after_them() {
    let folder = TempDir::new().unwrap();
    let open =
        || Store::open_with(folder.path(), Limits { database_bytes: Some(2_000_000), ..Limits::default() }).unwrap();
    let store = open();
    let large = |store: &Store, name: &str| create(store, name, draft(&"x".repeat(100_000)));
    let mut stored = Vec::new();
    let refusal = loop {
        match store.write(large(&store, &stored.len().to_string())).await {
            Ok(object) => stored.push(object),
            Err(refusal) => break refusal,
        }
    };
    assert!(refusal.to_string().contains("is full") && stored.len() > 12, "{refusal} after {}", stored.len());
    assert!(store.readiness().unwrap_err().contains("is full"));
    assert_eq!((store.revision(), store.health()), (stored.len() as u64 + 1, Ok(())));
    store.write(create(&store, "small", draft(""))).await.unwrap_err();
    stored[0] = store.write(update(&store, &stored[0], draft(&"y".repeat(100_000)))).await.unwrap();
    store.write(Write { is_essential: true, ..create(&store, "lease", draft("")) }).await.unwrap();
    drop(store);

    let store = open();
    let (refused, deleted) = tokio::join!(store.write(large(&store, "more")), store.write(delete(&store, &stored[0])));
    assert!(refused.is_err() && deleted.is_ok());
    for object in &stored[1..4] {
        store.write(delete(&store, object)).await.unwrap();
    }
    store.write(large(&store, "more")).await.unwrap();
    assert_eq!(store.readiness(), Ok(()));
    drop(store);
    assert_eq!(open().collection("pods").snapshot().len(), stored.len() - 2);
}

#[tokio::test]
async fn a_locked_folder_is_refused() {
    let folder = folder_with_one_object().await;
    let holder = Store::open(&folder).unwrap();
    assert_refused_untouched(&folder, "in use by another process");
    holder.close();
    assert!(Store::open(&folder).is_ok());
}

#[tokio::test]
async fn a_newer_folder_is_refused() {
    let folder = folder_with_one_object().await;
    rusqlite::Connection::open(folder.path().join("store.db")).unwrap().pragma_update(None, "user_version", 2).unwrap();
    assert_refused_untouched(&folder, "newer wherry: it has format 2");
}

#[tokio::test]
async fn a_damaged_record_is_named() {
    let folder = folder_with_one_object().await;
    edit_database(&folder, |bytes| {
        let position = bytes.windows(8).position(|window| window == b"precious").unwrap();
        bytes[position] ^= 1;
    });
    assert_refused_untouched(&folder, r#"the record of "default/a" in "pods" fails its checksum"#);
}

#[tokio::test]
async fn a_damaged_database_is_refused() {
    let damages: [fn(&mut Vec<u8>); 4] = [
        Vec::clear,
        |bytes| bytes.truncate(bytes.len() - 10_000),
        |bytes| bytes.fill(b'?'),
        |bytes| bytes[20_000..].fill(0xff),
    ];
    for damage in damages {
        let folder = folder_with_one_object().await;
        edit_database(&folder, damage);
        assert_refused_untouched(&folder, "is damaged");
    }
}

#[tokio::test]
async fn a_log_without_its_database_is_refused() {
    let folder = TempDir::new().unwrap();
    fs::write(folder.path().join("store.db-wal"), "commits").unwrap();
    assert_refused_untouched(&folder, "store.db is missing");
}
