//! The events that wait to be written. A repeat is counted in the one that waits, and namespaces take turns.

use std::collections::VecDeque;

use foldhash::HashMap;
use wherry_object::{Str, Value};

pub(super) struct Occurrence {
    /// As it was last seen.
    pub event: Value,
    pub count: i64,
}

pub(super) struct Waiting {
    capacity: usize,
    by_name: HashMap<Str, Occurrence>,
    by_tenant: HashMap<Str, VecDeque<Str>>,
    turns: VecDeque<Str>,
}

impl Waiting {
    pub fn new(capacity: usize) -> Waiting {
        Waiting { capacity, by_name: HashMap::default(), by_tenant: HashMap::default(), turns: VecDeque::new() }
    }

    /// Returns whether an event was dropped. That is one of the tenant that has the most.
    pub fn push(&mut self, tenant: &str, name: Str, event: impl FnOnce() -> Value) -> bool {
        if let Some(waiting) = self.by_name.get_mut(&name) {
            waiting.count += 1;
            waiting.event = event();
            return false;
        }
        let is_full = self.by_name.len() >= self.capacity;
        if is_full && !self.make_room_for(tenant) {
            return true;
        }
        let names = self.by_tenant.entry(tenant.into()).or_default();
        if names.is_empty() {
            self.turns.push_back(tenant.into());
        }
        names.push_back(name.clone());
        self.by_name.insert(name, Occurrence { event: event(), count: 1 });
        is_full
    }

    fn make_room_for(&mut self, tenant: &str) -> bool {
        let own = self.by_tenant.get(tenant).map_or(0, VecDeque::len);
        if own * self.by_tenant.len() >= self.capacity {
            return false;
        }
        let longest = self.by_tenant.values_mut().max_by_key(|names| names.len());
        let Some(dropped) = longest.filter(|names| names.len() > own + 1).and_then(VecDeque::pop_back) else {
            return false;
        };
        self.by_name.remove(&dropped);
        true
    }

    pub fn pop(&mut self) -> Option<Occurrence> {
        let tenant = self.turns.pop_front()?;
        let names = self.by_tenant.get_mut(&tenant)?;
        let name = names.pop_front()?;
        if names.is_empty() {
            self.by_tenant.remove(&tenant);
        } else {
            self.turns.push_back(tenant);
        }
        self.by_name.remove(&name)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_flood_crowds_out_only_its_own_events() {
        let mut waiting = Waiting::new(4);
        let mut push = |tenant: &str, name: &str| waiting.push(tenant, name.into(), || name.into());
        let dropped = ["a1", "a2", "a1", "a3", "a4", "a5"].map(|name| push("a", name));
        assert_eq!(dropped, [false, false, false, false, false, true]);
        assert!(push("b", "b1"));
        let written = std::iter::from_fn(|| waiting.pop()).map(|it| format!("{}x{}", it.event.text(), it.count));
        assert_eq!(Vec::from_iter(written), ["a1x2", "b1x1", "a2x1", "a3x1"]);
    }
}
