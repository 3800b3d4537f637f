//! Counts what a namespace uses.

use std::collections::BTreeSet;
use std::time::Duration;

use wherry_cache::{Event, EventKind};
use wherry_cluster::resources::{PERSISTENT_VOLUME_CLAIMS, RESOURCE_CLAIMS, SERVICES};
use wherry_cluster::{ApiResource, Cluster, resources};
use wherry_object::time::Timestamp;
use wherry_object::{Quantity, Status, Value};

use crate::evaluator::{DEVICE_CLAIMS, Evaluator, PODS, VOLUME_CLAIMS};
use crate::extended::ExtendedResources;
use crate::{Amounts, scopes, usage};

/// Of these, [`recount_delay`] needs more than the metadata.
pub static MEASURED: [&ApiResource; 4] = [&resources::PODS, &SERVICES, &PERSISTENT_VOLUME_CLAIMS, &RESOURCE_CLAIMS];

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
    pub async fn take(cluster: &dyn Cluster, namespace: &str, spec: &Value) -> Result<Census, Status> {
        let hard = spec["hard"].entries();
        let requirements = scopes::requirements(spec);
        let now = cluster.clock().now();
        let discovery = cluster.discovery();
        let mut used = Amounts::default();
        let mut next_release = None::<Timestamp>;
        let mut objects_read = 0;
        let evaluators = BTreeSet::from_iter(hard.keys().flat_map(|name| Evaluator::all_for(name)));
        for evaluator in evaluators {
            let Some(resource) = discovery.storage_version(evaluator.0).filter(|it| it.namespaced) else { continue };
            let measured = hard.keys().filter(|name| evaluator.measures(name));
            used.add_all(&measured.map(|name| (name.clone(), Quantity::default())).collect());
            // A count that lagged would give back what admission has just charged.
            let objects = cluster.latest(resource, namespace, None).await?;
            if !evaluator.looks_inside() {
                let count = if requirements.is_empty() { objects.count(Some(namespace), None) } else { 0 };
                used.add_all(&evaluator.count(count));
                continue;
            }
            let extended = (evaluator.0 == DEVICE_CLAIMS).then(|| ExtendedResources::new(|it| cluster.cache(it)));
            for object in objects.range(Some(namespace), None).map(|object| object.parse()) {
                objects_read += 1;
                if evaluator.meets_all(&object, &requirements) {
                    used.add_all(&evaluator.price(&object, extended.as_ref(), now));
                    let release = usage::release_time(&object).filter(|at| evaluator.0 == PODS && *at >= now);
                    next_release = next_release.into_iter().chain(release).min();
                }
            }
        }
        let valid_for = next_release.map(|at| at.duration_since(now).unsigned_abs() + CHECK_DELAY);
        Ok(Census { used: used.only(|name, _| hard.contains_key(name)), valid_for, objects_read })
    }
}

/// How soon a quota with this spec must be counted again after a change in its namespace, if at all.
pub fn recount_delay(resource: &ApiResource, event: &Event, spec: &Value) -> Option<Duration> {
    let evaluator = Evaluator(&resource.name);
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
                    matches!(evaluator.0, PODS | VOLUME_CLAIMS) && evaluator.meets_all(&object, &requirements);
                (evaluator.usage(&object, now), is_scoped, usage::release_time(&object))
            };
            (share(previous.parse()) != share(event.object.parse())).then_some(Duration::ZERO)
        }
    }
}
