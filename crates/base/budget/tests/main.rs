#![expect(clippy::unwrap_used, reason = "the helpers of tests fail as tests do")]

use std::alloc::System;
use std::hint::black_box;
use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::task::Poll;
use std::time::{Duration, Instant};

use tokio::task::{JoinHandle, yield_now};
use wherry_budget::{Budget, Counting, Exhausted, Limits, Tenant, begin_commit, checkpoint, spend_lookup, unmetered};

#[global_allocator]
static ALLOCATOR: Counting<System> = Counting(System);

const MIB: usize = 1 << 20;

fn budget(limits: Limits) -> Budget {
    Budget::with_limits(Tenant::new("alice", &format!("{limits:?}")), limits)
}

fn spin() -> Exhausted {
    std::iter::repeat_with(checkpoint).find_map(Result::err).unwrap()
}

/// Work that never yields until it is told to end.
#[derive(Clone, Default)]
struct Hogs {
    started: Arc<AtomicUsize>,
    ends: Arc<AtomicBool>,
}

impl Hogs {
    fn start(&self, tenant: Tenant) -> JoinHandle<()> {
        let hogs = self.clone();
        let work = async move {
            wherry_budget::leave_worker();
            hogs.started.fetch_add(1, SeqCst);
            while !hogs.ends.load(SeqCst) {
                // On a busy machine the first hand-over may fail.
                wherry_budget::pace();
                std::thread::sleep(Duration::from_millis(1));
            }
        };
        tokio::spawn(async move { Budget::unlimited(Some(tenant)).run(work).await })
    }

    async fn until_started(&self, count: usize) {
        while self.started.load(SeqCst) < count {
            tokio::time::sleep(Duration::from_millis(1)).await;
        }
    }
}

#[tokio::test]
async fn cpu_runs_out_and_then_nothing_commits() {
    let cpu = Duration::from_millis(5);
    let budget = budget(Limits { cpu, ..Limits::default() });
    let outcome = budget.run(async { (spin(), begin_commit().err(), unmetered(checkpoint)) }).await;
    assert_eq!(outcome, (Exhausted::Cpu(cpu), Some(Exhausted::Cpu(cpu)), Ok(())));
    assert_eq!(checkpoint(), Ok(()));
}

#[tokio::test]
async fn memory_counts_across_polls_unless_it_is_freed_or_shared() {
    let work = async {
        let _shared = unmetered(|| black_box(vec![0u8; 64 * MIB]));
        let mut kept = Vec::new();
        while begin_commit().is_ok() {
            drop(black_box(vec![0u8; 4 * MIB]));
            kept.push(black_box(vec![0u8; MIB]));
            yield_now().await;
        }
        kept.len()
    };
    let budget = budget(Limits { memory: 8 * MIB, ..Limits::default() });
    assert_eq!(budget.run(work).await, 8);
    assert_eq!(budget.exhausted(), Some(Exhausted::Memory(8 * MIB)));
}

#[tokio::test]
async fn an_inner_budget_alone_is_charged() {
    let limits = Limits { lookups: 3, ..Limits::default() };
    let count = || std::iter::repeat_with(spend_lookup).take_while(Result::is_ok).count();
    let work = async { [budget(limits).run(async { count() }).await, count()] };
    assert_eq!(budget(limits).run(work).await, [3, 3]);
}

#[tokio::test]
async fn a_deadline_waits_for_a_commit_and_allows_no_other() {
    let budget = Budget::until(Instant::now() + Duration::from_secs(3600));
    let commit = budget.run(async { begin_commit() }).await;
    assert_eq!(budget.expire(), Poll::Pending);
    assert_eq!(budget.run(async { begin_commit().err() }).await, Some(Exhausted::Deadline));
    drop(commit);
    assert_eq!(budget.expire(), Poll::Ready(Exhausted::Deadline));
}

#[tokio::test(flavor = "multi_thread", worker_threads = 1)]
async fn a_long_poll_gives_up_the_only_worker() {
    let work = async {
        let other = tokio::spawn(async {});
        while !other.is_finished() {
            checkpoint()?;
        }
        Ok::<(), Exhausted>(())
    };
    assert_eq!(tokio::spawn(async { budget(Limits::default()).run(work).await }).await.unwrap(), Ok(()));
}

#[test]
fn a_hand_over_that_finds_no_thread_is_made_again() {
    let runtime = tokio::runtime::Builder::new_multi_thread()
        .worker_threads(1)
        .max_blocking_threads(1)
        .enable_all()
        .build()
        .unwrap();
    let (release, released) = std::sync::mpsc::channel::<()>();
    runtime.spawn_blocking(move || released.recv());
    let work = async move {
        wherry_budget::leave_worker();
        drop(release);
        let other = tokio::spawn(async {});
        while !other.is_finished() {
            checkpoint()?;
        }
        Ok::<(), Exhausted>(())
    };
    assert_eq!(runtime.block_on(runtime.spawn(async { budget(Limits::default()).run(work).await })).unwrap(), Ok(()));
}

#[tokio::test(flavor = "multi_thread", worker_threads = 1)]
async fn a_tenant_has_two_turns_whatever_accounts_it_uses() {
    let hogs = Hogs::default();
    let account = |number| Tenant::new(&format!("system:serviceaccount:shop:{number}"), "shop");
    let mut tasks = Vec::from_iter((0..10).map(|number| hogs.start(account(number))));
    hogs.until_started(2).await;
    tasks.push(hogs.start(Tenant::new("admin", "shop")));
    hogs.until_started(3).await;
    tokio::spawn(yield_now()).await.unwrap();
    assert_eq!(hogs.started.load(SeqCst), 3);
    tasks.remove(2).abort();
    hogs.ends.store(true, SeqCst);
    for task in tasks {
        task.await.unwrap();
    }
}

#[tokio::test]
async fn a_tenant_that_holds_much_memory_begins_nothing_new() {
    let tenant = Tenant::new("alice", "memory");
    let (release, released) = tokio::sync::oneshot::channel::<()>();
    let holding = async {
        let _held = black_box(vec![0u8; 200 * MIB]);
        released.await.unwrap();
    };
    let large = tokio::spawn(async move { Budget::new(tenant).run(holding).await });
    yield_now().await;
    let small = tokio::spawn(async move { Budget::new(tenant).run(async {}).await });
    yield_now().await;
    assert!(!small.is_finished());
    release.send(()).unwrap();
    large.await.unwrap();
    small.await.unwrap();
}
