//! Replaces `fsync` for this test program, to see what a disk would hold if the power failed.

use std::ffi::c_int;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Mutex};

use tempfile::TempDir;
use wherry_store::*;

use crate::support::*;

/// A folder whose files reach `platter` only when they are synced.
struct Disk {
    folder: TempDir,
    platter: Mutex<TempDir>,
    syncs: AtomicUsize,
    failing: AtomicBool,
}

static DISKS: Mutex<Vec<(PathBuf, std::sync::Weak<Disk>)>> = Mutex::new(Vec::new());

// Reason for `unsafe`: only the linker can show the syncs that SQLite really makes.
#[allow(unsafe_code)]
#[unsafe(no_mangle)]
extern "C" fn fsync(descriptor: c_int) -> c_int {
    let path = fs::read_link(format!("/proc/self/fd/{descriptor}")).unwrap();
    let disk =
        DISKS.lock().unwrap().iter().find(|(folder, _)| path.starts_with(folder)).map(|(_, disk)| disk.upgrade());
    disk.flatten().map_or(0, |disk| disk.sync(&path))
}

#[allow(unsafe_code)]
#[unsafe(no_mangle)]
extern "C" fn fdatasync(descriptor: c_int) -> c_int {
    fsync(descriptor)
}

impl Disk {
    fn new() -> Arc<Disk> {
        let [folder, platter] = [(); 2].map(|()| TempDir::new().unwrap());
        let disk = Arc::new(Disk { folder, platter: platter.into(), syncs: 0.into(), failing: false.into() });
        DISKS.lock().unwrap().push((disk.folder.path().canonicalize().unwrap(), Arc::downgrade(&disk)));
        disk
    }

    fn sync(&self, path: &Path) -> c_int {
        if self.failing.load(SeqCst) {
            return -1;
        }
        self.syncs.fetch_add(1, SeqCst);
        if path.is_file() {
            let final_name = path.file_name().unwrap().to_str().unwrap().replace(".new", ".db");
            fs::copy(path, self.platter.lock().unwrap().path().join(final_name)).unwrap();
        }
        0
    }

    fn after_power_loss(&self) -> Snapshot {
        let copy = TempDir::new().unwrap();
        let platter = self.platter.lock().unwrap();
        for entry in fs::read_dir(platter.path()).unwrap().map(Result::unwrap) {
            fs::copy(entry.path(), copy.path().join(entry.file_name())).unwrap();
        }
        drop(platter);
        Store::open(&copy).unwrap().collection("pods").snapshot()
    }
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn each_acknowledgement_follows_a_sync() {
    let disk = Disk::new();
    let store = Store::open(&disk.folder).unwrap();
    let mut writers = tokio::task::JoinSet::new();
    for writer in 0..4 {
        let (disk, store) = (disk.clone(), store.clone());
        writers.spawn(async move {
            for round in 0..8 {
                let name = format!("{writer}-{round}");
                let object = store.write(create(&store, &name, draft(&"x".repeat(100_000)))).await.unwrap();
                assert_eq!(
                    disk.after_power_loss().get("default", &name).unwrap().json().bytes(),
                    object.json().bytes()
                );
                let deletion = store.write(delete(&store, &object)).await.unwrap();
                let survived = disk.after_power_loss();
                assert!(survived.get("default", &name).is_none() && survived.revision() >= deletion.revision());
            }
        });
    }
    writers.join_all().await;
}

#[tokio::test]
async fn a_stalled_disk_shows_nothing_early_and_groups_what_waits() {
    let disk = Disk::new();
    let store = Store::open(&disk.folder).unwrap();
    store.write(create(&store, "first", draft(""))).await.unwrap();
    let syncs_to_start = disk.syncs.load(SeqCst);
    assert!(syncs_to_start <= 4, "{syncs_to_start} syncs to create a store and commit once");

    let mut writes: Vec<_> =
        (0..50).map(|n| Box::pin(store.write(create(&store, &n.to_string(), draft(""))))).collect();
    {
        let _stall = disk.platter.lock().unwrap();
        let mut cx = std::task::Context::from_waker(std::task::Waker::noop());
        assert!(writes.iter_mut().all(|write| write.as_mut().poll(&mut cx).is_pending()));
        assert_eq!((store.revision(), store.collection("pods").snapshot().len()), (2, 1));
    }
    for write in writes {
        write.await.unwrap();
    }
    assert!(disk.syncs.load(SeqCst) - syncs_to_start <= 2);
}

#[tokio::test]
async fn a_failed_sync_stops_writes_for_good() {
    let disk = Disk::new();
    let store = Store::open(&disk.folder).unwrap();
    store.write(create(&store, "before", draft(""))).await.unwrap();
    for failing in [true, false] {
        disk.failing.store(failing, SeqCst);
        assert!(matches!(store.write(create(&store, "after", draft(""))).await, Err(WriteError::Unavailable(_))));
    }
    assert!(store.health().unwrap_err().contains("storage failed"));
    assert_eq!(store.collection("pods").snapshot().len(), 1);
    assert!(disk.after_power_loss().get("default", "before").is_some());
}
