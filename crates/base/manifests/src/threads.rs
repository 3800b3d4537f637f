//! Work on many documents at once.

use std::sync::LazyLock;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread::{self, Scope, ScopedJoinHandle};

use anyhow::Result;

/// Room for the deepest object that is accepted. Only the pages that are touched take memory.
pub const STACK_BYTES: usize = 16 << 20;

/// Asking the system reads several files.
pub static CORES: LazyLock<usize> = LazyLock::new(|| thread::available_parallelism().map_or(1, usize::from));

fn spawn<'scope, R: Send + 'scope>(
    scope: &'scope Scope<'scope, '_>,
    work: impl FnOnce() -> R + Send + 'scope,
) -> std::io::Result<ScopedJoinHandle<'scope, R>> {
    thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, work)
}

fn join<R>(thread: ScopedJoinHandle<'_, R>) -> R {
    thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
}

/// The stack of the main thread is as large as the user's shell says.
pub fn on_large_stack<R: Send>(work: impl FnOnce() -> Result<R> + Send) -> Result<R> {
    thread::scope(|scope| join(spawn(scope, work)?))
}

/// Has `work` take a share of `items` on each core, and keeps their order.
pub fn in_parallel<T: Sync, R: Send>(items: &[T], work: impl Fn(&[T]) -> Result<Vec<R>> + Sync) -> Result<Vec<R>> {
    const SMALLEST_SHARE: usize = 128;
    let mut shares = items.chunks(items.len().div_ceil(*CORES).max(SMALLEST_SHARE));
    let first = shares.next().unwrap_or_default();
    thread::scope(|scope| {
        let work = &work;
        let others = shares.map(|share| spawn(scope, move || work(share))).collect::<Result<Vec<_>, _>>()?;
        let mut results = work(first)?;
        for other in others {
            results.extend(join(other)?);
        }
        Ok(results)
    })
}

/// Runs `work` on this thread, with the number 0, and on `count - 1` others.
pub fn on_threads<R: Send>(count: usize, work: impl Fn(usize) -> R + Sync) -> Result<Vec<R>> {
    thread::scope(|scope| {
        let work = &work;
        let others = (1..count).map(|number| spawn(scope, move || work(number))).collect::<Result<Vec<_>, _>>()?;
        Ok([work(0)].into_iter().chain(others.into_iter().map(join)).collect())
    })
}

/// For items whose costs differ widely: each core takes the next one when it is free. Keeps their order.
pub fn each_in_parallel<T: Sync, R: Send>(items: &[T], work: impl Fn(&T) -> R + Sync) -> Result<Vec<R>> {
    let next = AtomicUsize::new(0);
    let take_next = || {
        let at = next.fetch_add(1, Ordering::Relaxed);
        items.get(at).map(|item| (at, work(item)))
    };
    let shares = on_threads(CORES.min(items.len()), |_| Vec::from_iter(std::iter::from_fn(take_next)))?;
    let mut results = Vec::from_iter(shares.into_iter().flatten());
    results.sort_by_key(|(at, _)| *at);
    Ok(results.into_iter().map(|(_, result)| result).collect())
}
