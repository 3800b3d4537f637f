//! Counts what a namespace uses.

use std::collections::BTreeSet;
use std::time::Duration;

use wherry_object::time::Timestamp;
use wherry_object::{Quantity, Value};
use wherry_registry::Registry;
use wherry_store::{Event, EventKind};

use crate::evaluator::{Evaluator, PODS, VOLUME_CLAIMS};
use crate::{Amounts, scopes, usage};

/// Admission has charged for most changes, so a count only checks it, and can wait for the end of a burst.
const CHECK_DELAY: Duration = Duration::from_millis(250);

pub struct Census {
    /// Lacks the names that no served resource measures.
    pub used: Amounts,
    /// How long until the count changes by itself, because a pod that is stuck in deletion stops counting.
    pub valid_for: Option<Duration>,
    /// How many objects had to be decoded.
    pub objects_read: usize,
}

impl Census {
    /// Of what the `ResourceQuotaSpec` limits.
    pub fn take(registry: &Registry, namespace: &str, spec: &Value) -> Census {
        let (hard, requirements, now) = (spec["hard"].entries(), scopes::requirements(spec), Timestamp::now());
        let (catalog, mut used, mut next_release) =
            (registry.catalog.snapshot(), Amounts::default(), None::<Timestamp>);
        let mut objects_read = 0;
        for evaluator in BTreeSet::from_iter(hard.keys().filter_map(|name| Evaluator::for_name(name))) {
            let resource = catalog.by_collection(evaluator.0).filter(|resource| resource.namespaced);
            let Some(Ok(storage)) = resource.map(|resource| resource.storage()) else { continue };
            used.0.extend(
                hard.keys().filter(|name| evaluator.measures(name)).map(|name| (name.clone(), Quantity::default())),
            );
            let objects = storage.durable().snapshot();
            if !evaluator.looks_inside() {
                used.add_all(&evaluator.count(if requirements.is_empty() {
                    objects.count(Some(namespace), None)
                } else {
                    0
                }));
                continue;
            }
            let parsed =
                objects.range(Some(namespace), None).inspect(|_| objects_read += 1).map(|object| object.parse());
            for object in parsed.filter(|object| evaluator.meets_all(object, &requirements)) {
                used.add_all(&evaluator.usage(&object, now));
                let release = usage::release_time(&object).filter(|at| evaluator.0 == PODS && *at >= now);
                next_release = next_release.into_iter().chain(release).min();
            }
        }
        let valid_for = next_release.map(|at| at.duration_since(now).unsigned_abs() + CHECK_DELAY);
        Census { used: used.only(|name, _| hard.contains_key(name)), valid_for, objects_read }
    }
}

/// How soon a quota with this spec must be counted again after a change in its namespace, if at all.
pub fn recount_delay(collection: &str, event: &Event, spec: &Value) -> Option<Duration> {
    let evaluator = Evaluator(collection);
    if !spec["hard"].entries().keys().any(|name| evaluator.measures(name)) {
        return None;
    }
    match (event.kind, &event.previous) {
        (EventKind::Deleted, _) => Some(Duration::ZERO),
        (EventKind::Added, _) | (_, None) => Some(CHECK_DELAY),
        (_, Some(_)) if !evaluator.looks_inside() => None,
        (_, Some(previous)) => {
            let (now, requirements) = (Timestamp::now(), scopes::requirements(spec));
            let share = |object: Value| {
                let is_scoped =
                    matches!(collection, PODS | VOLUME_CLAIMS) && evaluator.meets_all(&object, &requirements);
                (evaluator.usage(&object, now), is_scoped, usage::release_time(&object))
            };
            (share(previous.parse()) != share(event.object.parse())).then_some(Duration::ZERO)
        }
    }
}
