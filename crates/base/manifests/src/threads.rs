//! Work on many documents at once.

use std::thread::{self, Scope, ScopedJoinHandle};

use anyhow::Result;

/// Room for the deepest object that is accepted. Only the pages that are touched take memory.
pub const STACK_BYTES: usize = 16 << 20;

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
    let cores = thread::available_parallelism().map_or(1, usize::from);
    let mut shares = items.chunks(items.len().div_ceil(cores).max(SMALLEST_SHARE));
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
