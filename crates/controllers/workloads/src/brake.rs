//! Slows down a workload whose pods keep ending, which would otherwise replace them as fast as the server can write.

use wherry_object::Value;
use wherry_object::time::{SignedDuration, Timestamp};

use crate::pass::Pass;

/// The pace that kube-controller-manager's client allows.
const PER_POD: SignedDuration = SignedDuration::from_millis(50);
/// So many may be replaced at once, on top of twice the replicas.
const SPARE: i64 = 20;

#[derive(Default)]
pub(crate) struct Brake {
    generation: i64,
    /// When the pods created for this generation will have been paid for, at that pace.
    paid_at: Timestamp,
}

impl Brake {
    pub fn allows(&mut self, pass: &Pass<'_>, workload: &Value) -> bool {
        if self.generation != workload.generation() {
            *self = Brake { generation: workload.generation(), ..Brake::default() };
        }
        let credit = pace(2 * workload["spec"]["replicas"].as_int().unwrap_or(0) + SPARE);
        pass.has_come(self.paid_at.saturating_sub(credit).unwrap_or(Timestamp::MIN))
    }

    pub fn charge(&mut self, pass: &Pass<'_>, pods: usize) {
        self.paid_at = self.paid_at.max(pass.now).saturating_add(pace(pods as i64)).unwrap_or(Timestamp::MAX);
    }
}

fn pace(pods: i64) -> SignedDuration {
    PER_POD * i32::try_from(pods).unwrap_or(i32::MAX)
}
