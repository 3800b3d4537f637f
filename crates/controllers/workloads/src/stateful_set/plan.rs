//! Which pods a StatefulSet creates and deletes next. Has no effects.

use std::collections::BTreeMap;
use std::ops::Range;

#[derive(Clone, Copy)]
pub(super) struct Member {
    pub has_ended: bool,
    pub is_deleting: bool,
    pub is_available: bool,
    pub is_updated: bool,
}

impl Member {
    fn is_healthy(self) -> bool {
        self.is_available && !self.is_deleting && !self.has_ended
    }
}

pub(super) struct Layout {
    pub wanted: Range<i64>,
    pub members: BTreeMap<i64, Member>,
    pub is_parallel: bool,
    /// The ordinals that a rolling update replaces. Empty under `OnDelete`.
    pub rolled: Range<i64>,
    /// None for one at a time, each after its successor is available.
    pub most_unavailable: Option<usize>,
}

#[derive(Default, Debug, PartialEq)]
pub(super) struct Plan {
    pub create: Vec<i64>,
    pub delete: Vec<i64>,
}

impl Layout {
    /// Creates no more than `most` pods.
    pub fn plan(&self, most: usize) -> Plan {
        if self.is_parallel { self.in_parallel(most) } else { self.in_order() }
    }

    fn surplus(&self) -> impl DoubleEndedIterator<Item = (i64, Member)> {
        self.members.iter().map(|(ordinal, member)| (*ordinal, *member)).filter(|(it, _)| !self.wanted.contains(it))
    }

    fn is_healthy(&self, ordinal: i64) -> bool {
        self.members.get(&ordinal).is_some_and(|member| member.is_healthy())
    }

    fn in_order(&self) -> Plan {
        let deleting = |ordinal| Plan { create: Vec::new(), delete: vec![ordinal] };
        if let Some(ordinal) = self.wanted.clone().find(|ordinal| !self.is_healthy(*ordinal)) {
            return match self.members.get(&ordinal) {
                None => Plan { create: vec![ordinal], delete: Vec::new() },
                Some(member) if member.has_ended && !member.is_deleting => deleting(ordinal),
                Some(_) => Plan::default(),
            };
        }
        let Some((ordinal, last)) = self.surplus().next_back() else {
            return Plan { create: Vec::new(), delete: self.outdated() };
        };
        // An unhealthy pod waits for the unhealthy ones before it.
        let is_its_turn = last.is_healthy() || self.surplus().all(|(other, it)| other == ordinal || it.is_healthy());
        if is_its_turn && !last.is_deleting { deleting(ordinal) } else { Plan::default() }
    }

    fn in_parallel(&self, most: usize) -> Plan {
        let create = self.wanted.clone().filter(|ordinal| !self.members.contains_key(ordinal)).take(most).collect();
        let present = self.members.iter().rev().filter(|(_, member)| !member.is_deleting);
        let unwanted = present.filter(|(ordinal, member)| member.has_ended || !self.wanted.contains(ordinal));
        let mut delete = Vec::from_iter(unwanted.map(|(ordinal, _)| *ordinal));
        delete.extend(self.outdated().into_iter().filter(|ordinal| !self.members[ordinal].has_ended));
        Plan { create, delete }
    }

    fn outdated(&self) -> Vec<i64> {
        let is_outdated = |member: &Member| !member.is_updated && !member.is_deleting;
        let Some(most_unavailable) = self.most_unavailable else {
            let is_done =
                |it: &i64| self.members.get(it).is_some_and(|member| member.is_updated && member.is_healthy());
            let next = self.rolled.clone().rev().find(|ordinal| !is_done(ordinal));
            return next.into_iter().filter(|next| self.members.get(next).is_some_and(is_outdated)).collect();
        };
        let healthy = self.members.range(self.wanted.clone()).filter(|(_, member)| member.is_healthy()).count();
        let unavailable = (self.wanted.end - self.wanted.start) as usize - healthy;
        let outdated = self.members.range(self.rolled.clone()).rev().filter(|(_, member)| is_outdated(member));
        outdated.map(|(ordinal, _)| *ordinal).take(most_unavailable.saturating_sub(unavailable)).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const OUTDATED: Member = Member { has_ended: false, is_deleting: false, is_available: true, is_updated: false };

    fn layout(replicas: i64, members: &[Member]) -> Layout {
        let members = (0..).zip(members.iter().copied()).collect();
        Layout { wanted: 0..replicas, members, is_parallel: true, rolled: 0..replicas, most_unavailable: None }
    }

    #[test]
    fn the_cost_follows_the_pods_that_exist() {
        let huge = layout(i32::MAX.into(), &[OUTDATED]);
        assert_eq!(huge.plan(2), Plan { create: vec![1, 2], delete: vec![] });
        assert_eq!(Layout { is_parallel: false, ..huge }.plan(2).create, [1]);
    }

    #[test]
    fn an_unavailable_pod_counts_against_max_unavailable() {
        let unready = Member { is_available: false, ..OUTDATED };
        let layout =
            Layout { most_unavailable: Some(3), ..layout(5, &[unready, OUTDATED, OUTDATED, OUTDATED, OUTDATED]) };
        assert_eq!(layout.plan(9).delete, [4, 3]);
    }
}
