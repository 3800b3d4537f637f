use tokio::sync::watch;
use wherry_object::time::{SignedDuration, Timestamp};

/// The time by which controllers tell what is due. Clones are one clock.
#[derive(Clone, Default)]
pub struct Clock(watch::Sender<SignedDuration>);

impl Clock {
    pub fn now(&self) -> Timestamp {
        Timestamp::now().saturating_add(*self.0.borrow()).unwrap_or(Timestamp::MAX)
    }

    /// For tests. Every controller then looks at all of its work again.
    pub fn advance(&self, by: SignedDuration) {
        self.0.send_modify(|offset| *offset += by);
    }

    pub(crate) fn jumps(&self) -> watch::Receiver<SignedDuration> {
        self.0.subscribe()
    }
}
