//! The queues of one priority level. Each flow is dealt a few of them, and the one that has had the least goes first.

use std::collections::{BTreeMap, VecDeque};

/// What a request is charged for each seat until its real length is known, in seconds.
pub(crate) const ESTIMATE: f64 = 0.003;

#[derive(Clone, Copy)]
pub(crate) struct Shape {
    pub queues: usize,
    pub hand: usize,
    pub length: usize,
}

struct Queue<T> {
    /// With the seats that each needs.
    waiting: VecDeque<(usize, T)>,
    /// The seat-seconds that it has had, on the level's clock.
    served: f64,
}

/// Only queues with somebody in them exist, so an idle level takes no memory.
pub(crate) struct Queues<T> {
    busy: BTreeMap<usize, Queue<T>>,
    /// Where a queue starts, so that being idle earns it no credit.
    clock: f64,
}

impl<T> Default for Queues<T> {
    fn default() -> Self {
        Queues { busy: BTreeMap::new(), clock: 0.0 }
    }
}

impl<T> Queues<T> {
    pub fn is_empty(&self) -> bool {
        self.busy.is_empty()
    }

    /// Joins the shortest queue of the flow's hand, and returns its number unless that one is full.
    pub fn join(&mut self, shape: Shape, flow: u64, seats: usize, waiter: T) -> Option<usize> {
        let mut dealer = fastrand::Rng::with_seed(flow);
        let mut hand = Vec::new();
        while hand.len() < shape.hand.min(shape.queues) {
            hand.extend(Some(dealer.usize(..shape.queues)).filter(|number| !hand.contains(number)));
        }
        let length = |number: &usize| self.busy.get(number).map_or(0, |queue| queue.waiting.len());
        let number = hand.into_iter().min_by_key(length).filter(|number| length(number) < shape.length)?;
        let queue = self.busy.entry(number).or_insert(Queue { waiting: VecDeque::new(), served: self.clock });
        queue.waiting.push_back((seats, waiter));
        Some(number)
    }

    /// Takes the waiter whose turn it is, with its seats, if there is room. Those that are not due are passed over.
    pub fn next(&mut self, room: usize, is_due: impl Fn(usize, &T) -> bool) -> Option<(usize, T)> {
        let firsts = self.busy.iter_mut().filter_map(|(number, queue)| {
            let place = queue.waiting.iter().position(|(seats, waiter)| is_due(*seats, waiter))?;
            let seats = queue.waiting[place].0;
            Some((queue.served + seats as f64 * ESTIMATE, seats, *number, place, queue))
        });
        let first = firsts.min_by(|left, right| left.0.total_cmp(&right.0));
        let (_, _, number, place, queue) = first.filter(|(_, seats, ..)| *seats <= room)?;
        let (seats, waiter) = queue.waiting.remove(place)?;
        self.clock = self.clock.max(queue.served);
        queue.served += seats as f64 * ESTIMATE;
        if queue.waiting.is_empty() {
            self.busy.remove(&number);
        }
        Some((seats, waiter))
    }

    /// Corrects a queue's account once a request's real length is known.
    pub fn charge(&mut self, number: usize, seat_seconds: f64) {
        self.busy.entry(number).and_modify(|queue| queue.served += seat_seconds);
    }

    /// Whether the waiter was still there.
    pub fn leave(&mut self, number: usize, is_it: impl Fn(&T) -> bool) -> bool {
        let Some(queue) = self.busy.get_mut(&number) else { return false };
        let left =
            queue.waiting.iter().position(|(_, waiter)| is_it(waiter)).and_then(|place| queue.waiting.remove(place));
        if queue.waiting.is_empty() {
            self.busy.remove(&number);
        }
        left.is_some()
    }
}
