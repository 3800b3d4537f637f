//! Folders that a crash has left behind, with a write-ahead log that is damaged or only torn.

use std::fs;

use tempfile::TempDir;
use wherry_store::*;

use crate::folder::{assert_refused_untouched, files};
use crate::support::*;

const LOG: &str = "store.db-wal";
const NOTE: &str = "store.db-acknowledged";
const HEADER: usize = 32;
const FRAME: usize = 24 + (16 << 10);

/// The files as they would be after a kill.
fn crashed(running: &TempDir) -> TempDir {
    let copy = TempDir::new().unwrap();
    for (path, bytes) in files(running.path()) {
        fs::write(copy.path().join(path.file_name().unwrap()), bytes).unwrap();
    }
    copy
}

fn edit(folder: &TempDir, name: &str, edit: impl FnOnce(&mut Vec<u8>)) {
    let path = folder.path().join(name);
    let mut bytes = fs::read(&path).unwrap();
    edit(&mut bytes);
    fs::write(path, bytes).unwrap();
}

fn log_bytes(folder: &TempDir) -> usize {
    fs::read(folder.path().join(LOG)).unwrap().len()
}

async fn running_with(objects: usize, size: usize) -> (Store, TempDir) {
    let folder = TempDir::new().unwrap();
    let store = Store::open(&folder).unwrap();
    for number in 0..objects {
        store.write(create(&store, &format!("m{number}"), draft(&"x".repeat(size)))).await.unwrap();
    }
    (store, folder)
}

fn count(store: &Store) -> usize {
    store.collection("pods").snapshot().len()
}

#[tokio::test]
async fn any_changed_byte_or_cut_is_refused_and_recovery_reuses_no_revision() {
    let (store, running) = running_with(8, 3000).await;
    let mut random = fastrand::Rng::with_seed(1);
    let length = log_bytes(&running);
    let frames = (HEADER..length).step_by(FRAME);
    let places = frames.flat_map(|start| [start + random.usize(..24), start + random.usize(24..FRAME)]);
    for at in (0..HEADER).step_by(4).chain(places).chain([length - 1]) {
        for is_cut in [false, true] {
            let folder = crashed(&running);
            edit(&folder, LOG, |log| if is_cut { log.truncate(at) } else { log[at] ^= 1 });
            assert_refused_untouched(&folder, "has lost acknowledged writes");
            let Recovery { kept, resumed, .. } = recover(folder.path()).unwrap();
            let recovered = Store::open(&folder).unwrap();
            assert!(kept < store.revision() && resumed > store.revision());
            assert_eq!((recovered.revision(), count(&recovered) as u64), (resumed, kept - 1));
        }
    }
}

#[tokio::test]
async fn a_deleted_log_or_database_is_refused() {
    let (_store, running) = running_with(3, 10).await;
    let folder = crashed(&running);
    fs::remove_file(folder.path().join(LOG)).unwrap();
    assert_refused_untouched(&folder, "it ends at revision 1, and had reached 4");
    assert_refused_untouched(&folder, "wherry snapshot recover --data-dir");
    fs::remove_file(folder.path().join("store.db")).unwrap();
    assert_refused_untouched(&folder, "store.db is missing");
}

/// As after a power failure, and in a folder of the first release.
#[tokio::test]
async fn without_the_note_damage_before_the_last_commit_is_refused() {
    let (store, running) = running_with(6, 10).await;
    for (at, place) in
        [(0, "the header"), (17, "the header"), (HEADER + FRAME + 9, "frame 2"), (HEADER + 99, "frame 1")]
    {
        let folder = crashed(&running);
        fs::remove_file(folder.path().join(NOTE)).unwrap();
        edit(&folder, LOG, |log| log[at] ^= 1);
        assert_refused_untouched(&folder, &format!("{place} of the write-ahead log store.db-wal is damaged"));
        assert!(recover(folder.path()).unwrap().resumed > store.revision());
    }
}

#[tokio::test]
async fn a_torn_commit_that_was_not_acknowledged_is_dropped() {
    let (store, running) = running_with(3, 10).await;
    let before = crashed(&running);
    store.write(create(&store, "torn", draft(&"x".repeat(60_000)))).await.unwrap();
    for at in (log_bytes(&before)..log_bytes(&running)).step_by(FRAME / 2) {
        for is_cut in [false, true] {
            let folder = crashed(&running);
            fs::copy(before.path().join(NOTE), folder.path().join(NOTE)).unwrap();
            edit(&folder, LOG, |log| if is_cut { log.truncate(at) } else { log[at] ^= 1 });
            let reopened = Store::open(&folder).unwrap();
            assert_eq!((reopened.revision(), count(&reopened)), (4, 3));
            // What is left of the torn commit now lies behind a shorter one.
            reopened.write(create(&reopened, "next", draft(""))).await.unwrap();
            assert_eq!(count(&Store::open(crashed(&folder)).unwrap()), 4);
        }
    }
}

#[tokio::test]
async fn frames_from_before_a_checkpoint_do_not_count() {
    let (_store, running) = running_with(45, 100_000).await;
    let folder = crashed(&running);
    edit(&folder, LOG, |log| log[HEADER + 200 * FRAME + 99] ^= 1);
    assert_eq!(count(&Store::open(&folder).unwrap()), 45);
}

#[tokio::test]
async fn recovery_just_after_a_checkpoint_keeps_the_newer_database() {
    let (store, running) = running_with(3, 10).await;
    store.write(create(&store, "large", draft(&"x".repeat(5 << 20)))).await.unwrap();
    let folder = crashed(&running);
    edit(&folder, LOG, |log| log[HEADER + FRAME + 99] ^= 1);
    assert_refused_untouched(&folder, "frame 2");
    assert_eq!(recover(folder.path()).unwrap().kept, 5);
    assert_eq!(count(&Store::open(&folder).unwrap()), 4);
}
