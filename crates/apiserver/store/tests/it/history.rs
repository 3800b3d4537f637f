//! Namespaces share history fairly.

use std::sync::Arc;
use std::time::Duration;

use wherry_store::*;

use crate::support::*;

const KIB: usize = 1024;

fn small_store() -> Store {
    Store::in_memory_with(Limits { history_bytes: 32 * KIB, ..Limits::default() })
}

/// Writes an object, and then `updates` more states of it.
async fn burst(store: &Store, collection: &str, namespace: &str, updates: usize, bytes: usize) -> Arc<Object> {
    let collection = store.collection(collection);
    let mut stored = collection.get(namespace, "a");
    for _ in 0..=updates {
        let write = Write::putting(&collection, Key::new(namespace, "a"), draft(&"x".repeat(bytes)), stored.as_deref());
        stored = store.write(write).await.ok();
    }
    stored.unwrap()
}

fn resumed(store: &Store, collection: &str, namespace: Option<&str>, after: Revision) -> Option<usize> {
    let filter = Filter { namespace: namespace.map(Into::into), ..Filter::default() };
    let mut watch = store.collection(collection).watch(Start::After(after), filter).ok()?;
    Some(drain(&mut watch).len())
}

#[tokio::test]
async fn a_burst_expires_nothing_in_other_namespaces_and_resources() {
    let store = small_store();
    burst(&store, "configmaps", "quiet", 110, 10).await;
    burst(&store, "secrets", "noisy", 3, 10).await;
    burst(&store, "configmaps", "noisy", 500, 2 * KIB).await;
    assert_eq!(resumed(&store, "configmaps", Some("noisy"), 1), None);
    assert_eq!(resumed(&store, "configmaps", None, 1), None);
    assert_eq!(resumed(&store, "configmaps", Some("quiet"), 1), Some(111));
    assert_eq!(resumed(&store, "configmaps", Some("empty"), 1), Some(0));
    assert_eq!(resumed(&store, "secrets", None, 1), Some(4));
    let page = store.collection("configmaps").snapshot_at(5, Some("quiet")).unwrap();
    assert_eq!(page.get("quiet", "a").unwrap().revision(), 5);
}

#[tokio::test]
async fn a_few_large_changes_expire_nothing_at_all() {
    let store = small_store();
    burst(&store, "configmaps", "noisy", 60, KIB).await;
    assert_eq!(resumed(&store, "configmaps", None, 1), Some(61));
}

#[tokio::test]
async fn the_pages_of_all_namespaces_outlast_a_burst() {
    let store = small_store();
    let first = burst(&store, "configmaps", "noisy", 0, 10).await.revision();
    let collection = store.collection("configmaps");
    collection.hold_for_next_page(&collection.snapshot());
    burst(&store, "configmaps", "noisy", 500, 2 * KIB).await;
    assert_eq!(collection.snapshot_at(first, None).unwrap().get("noisy", "a").unwrap().revision(), first);
    collection.release_after_last_page(first);
    assert!(collection.snapshot_at(first, None).is_err());
}

#[tokio::test]
async fn a_stuck_watcher_lets_go_even_if_nothing_more_concerns_it() {
    let store = small_store();
    let filter = Filter { namespace: Some("first".into()), ..Filter::default() };
    let (_, mut stuck) = store.collection("configmaps").snapshot_and_watch(filter);
    burst(&store, "configmaps", "first", 50, 2 * KIB).await;
    burst(&store, "configmaps", "second", 50, 2 * KIB).await;
    assert_eq!(stuck.next().await.unwrap_err(), WatchEnd::TooSlow);
}

#[tokio::test]
async fn a_retired_collection_goes_once_nobody_holds_it() {
    let store = Store::in_memory_with(Limits { history_age: Duration::from_secs(1), ..Limits::default() });
    let last = burst(&store, "boats", "shop", 0, 10).await;
    let boats = store.collection("boats");
    store.write(Write::removing(&boats, &last)).await.unwrap();
    boats.retire();
    let is_kept = async || {
        tokio::time::sleep(Duration::from_millis(5)).await;
        burst(&store, "secrets", "shop", 0, 10).await;
        store.collections().iter().any(|collection| collection.name() == "boats")
    };
    assert!(is_kept().await);
    drop(boats);
    assert!(!is_kept().await);
    assert_eq!(resumed(&store, "boats", None, 1), None);
}
