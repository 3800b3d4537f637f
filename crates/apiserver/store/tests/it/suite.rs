//! What every backend must do.

use std::cell::Cell;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use wherry_store::*;

use crate::backends::*;
use crate::support::*;

on_each_backend!(
    an_object_carries_its_revision,
    a_transaction_is_all_or_nothing,
    a_write_needs_its_guards_unchanged,
    a_retry_after_a_conflict_makes_progress,
    an_abandoned_write_completes,
    history_is_bounded_and_a_quiet_collection_stays_watchable,
    history_ages_out,
    a_slow_watcher_ends_and_a_quick_one_does_not,
    objects_expire_unless_renewed,
    second_encodings_share_a_budget,
    closing_ends_watches_and_refuses_writes,
);

async fn an_object_carries_its_revision(open: Open) {
    let Fixture { store, .. } = &open(Limits::default());
    assert_eq!(store.revision(), 1);
    let object = store.write(create(store, "a", draft("x"))).await.unwrap();
    assert_eq!(object.tree().resource_version(), "2");
    assert!(object.equals_draft(&draft("x")) && !object.equals_draft(&draft("y")));
    assert_eq!(object.to_draft().json, draft("x").json);
    let last_state = store.write(delete(store, &object)).await.unwrap();
    assert_eq!(last_state.parse().resource_version(), "3");
}

async fn a_transaction_is_all_or_nothing(open: Open) {
    let Fixture { store, .. } = &open(Limits::default());
    let creates = |names: [&str; 3]| names.map(|name| create(store, name, draft(""))).into();
    assert_eq!(store.write_all(creates(["a", "b", "a"])).await.unwrap_err(), WriteError::Exists);
    assert_eq!((store.revision(), store.collection("pods").snapshot().len()), (1, 0));
    let objects = store.write_all(creates(["a", "b", "c"])).await.unwrap();
    let revisions = Vec::from_iter(objects.iter().map(|object| object.revision()));
    assert_eq!(revisions, if store.is_shared() { [3, 4, 2] } else { [2, 3, 4] });
    let mut resumed = store.collection("pods").watch(Start::After(2), Filter::default()).unwrap();
    assert_eq!(Vec::from_iter(drain(&mut resumed).iter().map(|event| event.object.revision())), [3, 4]);
}

async fn a_write_needs_its_guards_unchanged(open: Open) {
    let Fixture { store, .. } = &open(Limits::default());
    let guarded = |name, parent: &Object| {
        let guard =
            Guard { collection: store.collection("pods"), key: parent.key().clone(), revision: parent.revision() };
        Write { guards: vec![guard], ..create(store, name, draft("")) }
    };
    let first = store.write(create(store, "parent", draft(""))).await.unwrap();
    store.write(guarded("a", &first)).await.unwrap();
    let (second, racing) =
        tokio::join!(store.write(update(store, &first, draft("x"))), store.write(guarded("b", &first)));
    let second = second.unwrap();
    assert!(racing.map_or_else(|error| error == WriteError::Conflict, |it| it.revision() < second.revision()));
    let charged = vec![create(store, "charge", draft("")), guarded("c", &first)];
    assert_eq!(store.write_all(charged).await.unwrap_err(), WriteError::Conflict);
    store.write(delete(store, &second)).await.unwrap();
    assert_eq!(store.write(guarded("c", &second)).await.unwrap_err(), WriteError::Conflict);
    assert!(["charge", "c"].iter().all(|name| store.collection("pods").get("default", name).is_none()));
}

async fn a_retry_after_a_conflict_makes_progress(open: Open) {
    let Fixture { store, .. } = &open(Limits::default());
    store.write(create(store, "counter", draft("0"))).await.unwrap();
    let read = |store: &Store| store.collection("pods").get("default", "counter").unwrap();
    let mut tasks = tokio::task::JoinSet::new();
    for store in vec![store.clone(); 8] {
        tasks.spawn(async move {
            let mut done = 0;
            while done < 10 {
                let old = read(&store);
                let count: u32 = old.parse()["data"].text().parse().unwrap();
                match store.write(update(&store, &old, draft(&(count + 1).to_string()))).await {
                    Ok(_) => done += 1,
                    Err(error) => assert!(error == WriteError::Conflict && read(&store).revision() > old.revision()),
                }
            }
        });
    }
    tasks.join_all().await;
    assert_eq!(read(store).parse()["data"], "80");
}

async fn an_abandoned_write_completes(open: Open) {
    let Fixture { store, .. } = &open(Limits::default());
    tokio::select! { biased; _ = store.write(create(store, "a", draft(""))) => {}, () = async {} => {} }
    store.wait_for(2).await;
    assert!(store.collection("pods").get("default", "a").is_some());
}

async fn history_is_bounded_and_a_quiet_collection_stays_watchable(open: Open) {
    let Fixture { store, .. } = &open(Limits { history_bytes: 10_000, history_floor: 0, ..Limits::default() });
    let object = store.write(create(store, "a", draft(""))).await.unwrap();
    rewrite(store, object, 30, &"x".repeat(1000)).await;
    let pods = store.collection("pods");
    let Err(HistoryError::TooOld { oldest }) = pods.watch(Start::After(2), Filter::default()) else { panic!() };
    assert!((22..30).contains(&oldest), "{oldest}");
    assert_eq!(pods.snapshot_at(oldest, None).unwrap().get("default", "a").unwrap().revision(), oldest);
    assert_eq!(pods.snapshot_at(oldest - 1, None).err(), Some(HistoryError::TooOld { oldest }));
    assert_eq!(pods.snapshot_at(33, None).err(), Some(HistoryError::TooNew));
    assert_eq!(store.collection("nodes").watch(Start::After(1), Filter::default()).unwrap().progress(), 32);
}

async fn history_ages_out(open: Open) {
    let Fixture { store, .. } = &open(Limits { history_age: Duration::from_millis(1), ..Limits::default() });
    let object = store.write(create(store, "a", draft(""))).await.unwrap();
    tokio::time::sleep(Duration::from_millis(5)).await;
    rewrite(store, object, 1, "x").await;
    assert_eq!(store.collection("pods").snapshot_at(1, None).err(), Some(HistoryError::TooOld { oldest: 2 }));
}

async fn a_slow_watcher_ends_and_a_quick_one_does_not(open: Open) {
    let Fixture { store, .. } = &open(Limits { history_bytes: 10_000, history_floor: 0, ..Limits::default() });
    let mut object = store.write(create(store, "a", draft(""))).await.unwrap();
    let [mut slow, mut quick] = [(); 2].map(|()| store.collection("pods").snapshot_and_watch(Filter::default()).1);
    for _ in 0..30 {
        object = rewrite(store, object, 1, &"x".repeat(1000)).await;
        assert_eq!(quick.next().await.unwrap().object.revision(), object.revision());
    }
    assert_eq!(slow.next().await.unwrap_err(), WatchEnd::TooSlow);
    assert_eq!((slow.progress(), quick.progress()), (2, 32));
}

async fn objects_expire_unless_renewed(open: Open) {
    let Fixture { store, .. } = &open(Limits::default());
    let lasting = |millis| Draft { expires: Some(SystemTime::now() + Duration::from_millis(millis)), ..draft("") };
    let (_, mut watch) = store.collection("pods").snapshot_and_watch(Filter::default());
    let renewal = Write { expect: Expect::Revision(2), ..create(store, "renewed", lasting(3_600_000)) };
    if store.is_shared() {
        store.write(create(store, "renewed", lasting(3000))).await.unwrap();
        store.write(renewal).await.unwrap();
    } else {
        store.write_all(vec![create(store, "renewed", lasting(10)), renewal]).await.unwrap();
    }
    store.write(create(store, "brief", lasting(if store.is_shared() { 4000 } else { 30 }))).await.unwrap();
    store.wait_for(5).await;
    let last = drain(&mut watch).pop().unwrap();
    assert_eq!((last.kind, last.object.key().name.as_str()), (EventKind::Deleted, "brief"));
    assert!(store.collection("pods").get("default", "renewed").is_some());
}

async fn second_encodings_share_a_budget(open: Open) {
    let Fixture { store, .. } = &open(Limits { alternate_bytes: 50_000, history_bytes: 0, ..Limits::default() });
    let encodings_for_two_reads = |object: &Arc<Object>, size: usize| {
        let count = Cell::new(0);
        for _ in 0..2 {
            let encode = || (count.set(count.get() + 1), vec![7; size]).1;
            assert_eq!(object.alternate(encode).bytes(), vec![7; size]);
        }
        count.get()
    };
    let write = async |name| store.write(create(store, name, draft(""))).await.unwrap();
    let (first, second, small) = (write("a").await, write("b").await, write("c").await);
    assert_eq!(encodings_for_two_reads(&first, 50_000), 1);
    assert_eq!(encodings_for_two_reads(&second, 50_000), 2);
    assert_eq!(encodings_for_two_reads(&small, 100), 1, "a recent change is shared even over the budget");
    store.write(delete(store, &first)).await.unwrap();
    drop(first);
    assert_eq!(encodings_for_two_reads(&second, 50_000), 1);
}

async fn closing_ends_watches_and_refuses_writes(open: Open) {
    let Fixture { store, .. } = &open(Limits::default());
    let (_, mut watch) = store.collection("pods").snapshot_and_watch(Filter::default());
    store.write(create(store, "a", draft(""))).await.unwrap();
    assert_eq!(store.health(), Ok(()));
    store.close();
    assert_eq!(watch.next().await.unwrap().kind, EventKind::Added);
    assert_eq!(watch.next().await.unwrap_err(), WatchEnd::Closed);
    assert!(matches!(store.write(create(store, "b", draft(""))).await, Err(WriteError::Unavailable(_))));
    assert!(store.health().is_err());
}

#[test]
fn attributes_keep_any_text_apart() {
    let long = "é".repeat(5000);
    let attributes = Attributes::new([("a", ""), ("b", &*long)].into_iter(), [("a", "\0\u{7f}")].into_iter());
    assert_eq!([attributes.label("a"), attributes.label("b"), attributes.label("c")], [Some(""), Some(&*long), None]);
    assert_eq!([attributes.field("a"), attributes.field("b")], [Some("\0\u{7f}"), None]);
    assert_eq!(Attributes::default().label("a"), None);
}
