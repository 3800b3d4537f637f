use wherry_object::{Value, time};
use wherry_views::View;
use wherry_views::core_v1::{PodCondition, PodStatus, PodStatusMut};

pub(super) fn find_condition<'a>(status: PodStatus<'a>, kind: &str) -> Option<PodCondition<'a>> {
    status.conditions().iter().find(|condition| condition.type_() == kind)
}

pub(super) fn is_true(status: PodStatus<'_>, kind: &str) -> bool {
    find_condition(status, kind).is_some_and(|condition| condition.status() == "True")
}

/// Adds a condition or replaces the one of its type. The time of transition moves only with the status.
pub(super) fn set_condition(mut status: PodStatusMut<'_>, mut condition: Value) {
    let mut conditions = status.view().conditions().raw().items().to_vec();
    condition.set("lastTransitionTime", time::now());
    match conditions.iter_mut().find(|known| known["type"] == condition["type"]) {
        Some(known) => {
            if known["status"] == condition["status"] {
                condition.copy_from(known, "lastTransitionTime");
            }
            *known = condition;
        }
        None => conditions.push(condition),
    }
    status.conditions().set(conditions);
}
