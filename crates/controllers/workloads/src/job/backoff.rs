//! How long a Job waits before it replaces a failed pod.

use wherry_object::time::Timestamp;
use wherry_views::core_v1::Pod;

use crate::pass::seconds_after;
use crate::pod::sidecar_statuses;

const FIRST_SECONDS: i64 = 10;
const LONGEST_SECONDS: i64 = 600;

/// The failures since the last success.
#[derive(Clone, Copy, Default)]
pub(crate) struct Backoff {
    pub failures: i64,
    pub last_failure: Timestamp,
}

impl Backoff {
    /// Takes in pods that have ended: when, and whether they succeeded.
    pub fn after(mut self, mut endings: Vec<(Timestamp, bool)>) -> Backoff {
        endings.sort_unstable();
        for (time, has_succeeded) in endings {
            self = if has_succeeded {
                Backoff::default()
            } else {
                Backoff { failures: self.failures + 1, last_failure: time }
            };
        }
        self
    }

    pub fn ends(self) -> Timestamp {
        match self.failures {
            ..=0 => Timestamp::MIN,
            failures => seconds_after(self.last_failure, (FIRST_SECONDS << (failures - 1).min(8)).min(LONGEST_SECONDS)),
        }
    }
}

/// The best that a pod tells of when it ended, or was told to.
pub(super) fn ended_at(pod: Pod<'_>) -> Timestamp {
    let containers = pod.status().container_statuses().iter().chain(sidecar_statuses(pod));
    let finished: Option<Vec<Timestamp>> = containers.map(|it| it.state().terminated().finished_at().opt()).collect();
    let unready = pod.status().conditions().iter().find(|it| it.type_() == "Ready" && it.status() == "False");
    let metadata = pod.metadata();
    let grace = metadata.deletion_grace_period_seconds().get();
    let candidates = [
        finished.and_then(|times| times.into_iter().max()),
        unready.and_then(|condition| condition.last_transition_time().opt()),
        metadata.deletion_timestamp().opt().map(|deadline| seconds_after(deadline, grace.saturating_neg())),
        metadata.creation_timestamp().opt(),
    ];
    candidates.into_iter().flatten().next().unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_wait_doubles_up_to_a_limit_and_a_success_ends_it() {
        let start = Timestamp::UNIX_EPOCH;
        let wait = |failures| Backoff::default().after(vec![(start, false); failures]).ends().as_second();
        assert_eq!([1, 2, 3, 7, 100].map(wait), [10, 20, 40, 600, 600]);
        let later = seconds_after(start, 1);
        assert_eq!(Backoff::default().after(vec![(later, true), (start, false)]).ends(), Timestamp::MIN);
    }
}
