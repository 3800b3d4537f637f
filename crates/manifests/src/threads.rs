//! Work on many documents at once.

use anyhow::Result;

/// Objects and rules may nest as deep as they may in the server.
pub const STACK_BYTES: usize = 16 << 20;

pub fn join<T>(thread: std::thread::ScopedJoinHandle<'_, T>) -> T {
    thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
}

/// Has `work` take a share of `items` on each core, and keeps their order.
pub fn in_parallel<T: Sync, R: Send>(items: &[T], work: impl Fn(&[T]) -> Result<Vec<R>> + Sync) -> Result<Vec<R>> {
    const SMALLEST_SHARE: usize = 128;
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    let mut shares = items.chunks(items.len().div_ceil(cores).max(SMALLEST_SHARE));
    let first = shares.next().unwrap_or_default();
    std::thread::scope(|scope| {
        let work = &work;
        let spawn =
            |share| std::thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, move || work(share));
        let others = shares.map(spawn).collect::<Result<Vec<_>, _>>()?;
        let mut results = work(first)?;
        for other in others {
            results.extend(join(other)?);
        }
        Ok(results)
    })
}
