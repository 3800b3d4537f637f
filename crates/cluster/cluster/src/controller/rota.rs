//! Shares a controller's workers among namespaces.

use std::collections::VecDeque;

use foldhash::HashMap;
use wherry_object::Str;

/// Namespaces take turns. One starts a key only while it has fewer in work than there are workers free, so some are
/// always left for the next. Keys without a namespace may have them all.
pub(crate) struct Rota<K> {
    namespace: fn(&K) -> &str,
    free_workers: usize,
    lanes: HashMap<Str, Lane<K>>,
    /// The namespaces that have keys waiting.
    turns: VecDeque<Str>,
}

struct Lane<K> {
    waiting: VecDeque<K>,
    in_work: usize,
}

impl<K> Default for Rota<K> {
    fn default() -> Self {
        Rota { namespace: |_| "", free_workers: usize::MAX, lanes: HashMap::default(), turns: VecDeque::new() }
    }
}

impl<K> Rota<K> {
    /// For the time before any key is started.
    pub fn share_out(&mut self, workers: usize, namespace: fn(&K) -> &str) {
        let before = std::mem::replace(self, Rota { namespace, free_workers: workers, ..Rota::default() });
        for key in before.lanes.into_values().flat_map(|lane| lane.waiting) {
            self.push(key);
        }
    }

    pub fn push(&mut self, key: K) {
        let namespace = Str::new((self.namespace)(&key));
        let lane = self.lanes.entry(namespace.clone()).or_insert(Lane { waiting: VecDeque::new(), in_work: 0 });
        if lane.waiting.is_empty() {
            self.turns.push_back(namespace);
        }
        lane.waiting.push_back(key);
    }

    pub fn may_start(&self) -> bool {
        self.next_turn().is_some()
    }

    pub fn start(&mut self) -> Option<K> {
        let namespace = self.turns.remove(self.next_turn()?)?;
        let lane = self.lanes.get_mut(&namespace)?;
        let key = lane.waiting.pop_front()?;
        lane.in_work += 1;
        self.free_workers -= 1;
        if !lane.waiting.is_empty() {
            self.turns.push_back(namespace);
        }
        Some(key)
    }

    pub fn finish(&mut self, key: &K) {
        let namespace = (self.namespace)(key);
        let Some(lane) = self.lanes.get_mut(namespace) else { return };
        lane.in_work -= 1;
        self.free_workers += 1;
        if lane.in_work == 0 && lane.waiting.is_empty() {
            self.lanes.remove(namespace);
        }
    }

    /// Passes over no more namespaces than there are workers.
    fn next_turn(&self) -> Option<usize> {
        if self.free_workers == 0 {
            return None;
        }
        let has_room = |namespace: &Str| self.lanes.get(namespace).is_some_and(|it| it.in_work < self.free_workers);
        self.turns.iter().position(|namespace| namespace.is_empty() || has_room(namespace))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn started(rota: &mut Rota<&'static str>) -> Vec<&'static str> {
        std::iter::from_fn(|| rota.start()).collect()
    }

    #[test]
    fn a_crowded_namespace_leaves_workers_for_the_next() {
        let mut rota = Rota::default();
        for key in ["a1", "a2", "a3", "a4", "a5"] {
            rota.push(key);
        }
        rota.share_out(4, |key| &key[..1]);
        assert_eq!(started(&mut rota), ["a1", "a2"]);
        rota.push("b1");
        assert_eq!(started(&mut rota), ["b1"]);
        for key in ["a1", "b1"] {
            rota.finish(&key);
        }
        assert_eq!(started(&mut rota), ["a3"]);
    }

    #[test]
    fn keys_without_a_namespace_get_all_workers() {
        let mut rota = Rota::default();
        rota.share_out(2, |_| "");
        for key in ["x", "y", "z"] {
            rota.push(key);
        }
        assert_eq!(started(&mut rota), ["x", "y"]);
    }
}
