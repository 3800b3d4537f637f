//! The conditions of a pod, which several controllers write.

use wherry_object::Value;
use wherry_object::time::{Timestamp, format_seconds};

/// Replaces the one of its type. The time of the last transition moves only if the `status` does.
pub fn set_pod_condition(pod: &mut Value, mut condition: Value, now: Timestamp) {
    let generation = pod.generation();
    let conditions = pod.entry("status").entry("conditions").make_list();
    let at = conditions.iter().position(|known| known["type"] == condition["type"]);
    let steady = at.and_then(|at| conditions.get(at)).filter(|known| known["status"] == condition["status"]);
    let since = steady.map_or_else(|| format_seconds(now).into(), |known| known["lastTransitionTime"].clone());
    condition.set("lastTransitionTime", since);
    condition.set("lastProbeTime", Value::Null);
    if generation > 0 {
        condition.set("observedGeneration", generation);
    }
    match at.and_then(|at| conditions.make_mut().get_mut(at)) {
        Some(known) => *known = condition,
        None => conditions.push(condition),
    }
}
