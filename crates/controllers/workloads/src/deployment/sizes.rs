//! How many replicas each of a Deployment's ReplicaSets should have next.

use std::cmp::Reverse;

use wherry_views::apps_v1::DeploymentSpec;

use crate::share;

#[derive(Clone, Copy)]
pub(super) struct Bounds {
    pub replicas: i64,
    pub most: i64,
    pub least_available: i64,
    pub is_rolling: bool,
}

#[derive(Clone, Copy, Default)]
pub(super) struct Size {
    pub replicas: i64,
    pub available: i64,
    /// What [`Bounds::most`] was when it was last scaled.
    pub former_most: i64,
}

impl Bounds {
    pub fn of(spec: DeploymentSpec<'_>) -> Bounds {
        let replicas = spec.replicas().get();
        if spec.strategy().type_() == "Recreate" {
            return Bounds { replicas, most: replicas, least_available: replicas, is_rolling: false };
        }
        let rolling = spec.strategy().rolling_update();
        let surge = share::rounded_up(rolling.max_surge(), replicas);
        let unavailable = share::rounded_down(rolling.max_unavailable(), replicas).max(i64::from(surge == 0));
        let most = (replicas + surge).min(i32::MAX.into());
        Bounds { replicas, most, least_available: (replicas - unavailable).max(0), is_rolling: true }
    }

    /// The size of the new set, given what the old ones leave.
    pub fn grown(self, new: Size, old: &[Size]) -> i64 {
        let room = self.most - total(old);
        room.max(new.replicas).min(self.replicas)
    }

    /// The sizes of the old sets, which are given oldest first. Replicas that are not available go first.
    pub fn shrunk(self, new: Size, old: &[Size]) -> Vec<i64> {
        let mut sizes = Vec::from_iter(old.iter().map(|set| set.replicas));
        let mut spare = total(old) + new.available - self.least_available;
        if spare <= 0 {
            return sizes;
        }
        for (size, set) in sizes.iter_mut().zip(old) {
            let unavailable = (set.replicas - set.available).clamp(0, spare);
            *size -= unavailable;
            spare -= unavailable;
        }
        // A set's status may still count pods that it is about to delete.
        let available: i64 = old.iter().chain([&new]).map(|set| set.available.min(set.replicas)).sum();
        let mut spare = (available - self.least_available).max(0);
        for size in &mut sizes {
            let taken = spare.min(*size);
            *size -= taken;
            spare -= taken;
        }
        sizes
    }

    /// Spreads a change of `replicas` over the sets, given oldest first, in proportion to their sizes.
    pub fn spread(self, sets: &[Size]) -> Vec<i64> {
        let allowed = if self.replicas == 0 { 0 } else { self.most };
        let change = allowed - total(sets);
        let mut order = Vec::from_iter((0..sets.len()).filter(|at| sets[*at].replicas > 0));
        if change > 0 {
            order.reverse();
        }
        order.sort_by_key(|at| Reverse(sets[*at].replicas));

        let mut sizes = Vec::from_iter(sets.iter().map(|set| set.replicas));
        let mut left = change;
        for &at in &order {
            let Size { replicas, former_most, .. } = sets[at];
            if left == 0 || former_most == 0 {
                continue;
            }
            let fair = (replicas as f64 * allowed as f64 / former_most as f64).round() as i64 - replicas;
            let step = if change > 0 { fair.min(left) } else { fair.max(left) };
            sizes[at] += step;
            left -= step;
        }
        if let Some(&largest) = order.first() {
            sizes[largest] = (sizes[largest] + left).max(0);
        }
        sizes
    }
}

fn total(sets: &[Size]) -> i64 {
    sets.iter().map(|set| set.replicas).sum()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_step_of_a_rollout_leaves_its_bounds() {
        for (replicas, surge, unavailable) in [(1, 1, 0), (3, 0, 1), (10, 3, 2), (7, 7, 0), (5, 0, 5)] {
            let least_available = replicas - unavailable;
            let bounds = Bounds { replicas, most: replicas + surge, least_available, is_rolling: true };
            let mut old = Size { replicas, available: replicas, former_most: 0 };
            let mut new = Size::default();
            for _ in 0..2 * replicas {
                new.replicas = bounds.grown(new, &[old]);
                assert!(new.replicas + old.replicas <= bounds.most);
                // The second step sees a status that is behind.
                for _ in 0..2 {
                    old.replicas = bounds.shrunk(new, &[old])[0];
                }
                old.available = old.replicas;
                assert!(new.available + old.available >= least_available);
                new.available = new.replicas;
            }
            assert_eq!((old.replicas, new.replicas), (0, replicas));
        }
    }
}
