//! Decides what history forgets: whatever is old, and past the limits, the oldest changes of whoever holds the most.

use std::collections::VecDeque;
use std::task::Waker;
use std::time::Instant;

use foldhash::HashMap;
use wherry_object::Str;

use crate::collection::Collections;
use crate::history::{Change, Log};
use crate::{Collection, Limits, Revision};

/// Age is measured in this many steps.
const STEPS: u32 = 300;

#[derive(Default)]
pub struct Retention {
    /// When each step began, and the last revision in it.
    steps: VecDeque<(Instant, Revision)>,
    /// How much more may be written before a limit can have been passed.
    room: usize,
    is_due: bool,
}

impl Retention {
    pub fn add(&mut self, change: &Change) {
        self.is_due |= change.weight() > self.room;
        self.room = self.room.saturating_sub(change.weight());
    }

    /// Call it after each commit.
    pub fn trim(&mut self, collections: &Collections, limits: &Limits, wakers: &mut Vec<Waker>) {
        let now = Instant::now();
        let revision = collections.clock.revision();
        match self.steps.back_mut() {
            Some((began, last)) if now - *began < limits.history_age / STEPS => *last = revision,
            _ => {
                let old =
                    std::iter::from_fn(|| self.steps.pop_front_if(|(began, _)| now - *began > limits.history_age));
                if let Some((_, expired)) = old.last() {
                    for collection in collections.all() {
                        collection.forget_up_to(expired, limits, wakers);
                    }
                }
                self.steps.push_back((now, revision));
                collections.drop_unused();
            }
        }
        if std::mem::take(&mut self.is_due) {
            let all = collections.all();
            let surplus = |log: &Log| log.surplus(limits.history_floor);
            let room = share_out(&all, limits.history_bytes, &surplus, limits, wakers);
            self.room = room.min(share_out(&all, limits.most_history_bytes(), &Log::weight, limits, wakers));
        }
    }
}

/// Brings the sum of `measure` over all logs well under `limit`, so that this is not needed again soon. Returns the room left.
fn share_out(
    collections: &[Collection],
    limit: usize,
    measure: &dyn Fn(&Log) -> usize,
    limits: &Limits,
    wakers: &mut Vec<Waker>,
) -> usize {
    // A cluster-scoped resource counts as a tenant of its own.
    let mut tenants = HashMap::<(Str, &str), Vec<(&Collection, usize)>>::default();
    for collection in collections {
        for (namespace, weight) in collection.measure_history(measure) {
            let resource = if namespace.is_empty() { collection.name().as_str() } else { "" };
            tenants.entry((namespace, resource)).or_default().push((collection, weight));
        }
    }
    let weights = |logs: &[(&Collection, usize)]| Vec::from_iter(logs.iter().map(|(_, weight)| *weight));
    let totals = Vec::from_iter(tenants.values().map(|logs| weights(logs).iter().sum()));
    let target = (limit - limit / 8).min(totals.iter().sum());
    let share = fair_share(totals, target);
    for ((namespace, _), logs) in &tenants {
        let share = fair_share(weights(logs), share);
        for (collection, weight) in logs {
            if *weight > share {
                collection.shed(namespace, weight - share, limits, wakers);
            }
        }
    }
    limit - target
}

/// The most that any may keep so that all fit into `room`. What the small ones do not need goes to the others.
fn fair_share(mut wants: Vec<usize>, mut room: usize) -> usize {
    wants.sort_unstable();
    for (served, want) in wants.iter().enumerate() {
        let share = room / (wants.len() - served);
        if *want > share {
            return share;
        }
        room -= want;
    }
    usize::MAX
}

#[test]
fn what_small_wants_leave_is_shared_by_the_large() {
    assert_eq!(fair_share(vec![500, 10, 300, 20], 230), 100);
    assert_eq!(fair_share(vec![10, 20], 30), usize::MAX);
    assert_eq!(fair_share(vec![10, 20], 0), 0);
}
