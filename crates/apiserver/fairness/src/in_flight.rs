use std::sync::Arc;

use tokio::sync::{OwnedSemaphorePermit, Semaphore};

/// What limits requests while priority and fairness is off: so many reads and so many writes at once, and no queue.
pub struct InFlight {
    reads: Arc<Semaphore>,
    writes: Arc<Semaphore>,
}

impl InFlight {
    /// Zero sets no limit.
    pub fn new(reads: u32, writes: u32) -> InFlight {
        let limit = |most| Arc::new(Semaphore::new(if most == 0 { Semaphore::MAX_PERMITS } else { most as usize }));
        InFlight { reads: limit(reads), writes: limit(writes) }
    }

    pub fn enter(&self, is_write: bool) -> Option<OwnedSemaphorePermit> {
        if is_write { &self.writes } else { &self.reads }.clone().try_acquire_owned().ok()
    }
}
