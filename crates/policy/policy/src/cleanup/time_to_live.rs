//! The label `cleanup.kyverno.io/ttl`. Each object has a timer of its own, so nothing is polled.

use async_trait::async_trait;
use jiff::civil::{Date, DateTime};
use jiff::tz::TimeZone;
use wherry_access::User;
use wherry_cache::{Event, EventKind, Object};
use wherry_cluster::ObjectRef;
use wherry_cluster::{ApiResource, Client, Cluster, Controller, Progress, Queue, Sources};
use wherry_object::time::{Timestamp, parse_rfc3339};
use wherry_object::{Status, Value, formats};

use crate::actor::Actor;
use crate::identity::Identity;
use crate::metrics;

const LABEL: &str = "cleanup.kyverno.io/ttl";

pub(crate) struct TimeToLive;

fn has_label(object: &Object) -> bool {
    object.attributes().label(LABEL).is_some()
}

/// The label holds a date, a time, or a duration from the object's creation.
fn expiry(label: &str, created: Timestamp) -> Option<Timestamp> {
    let moment = DateTime::strptime("%Y-%m-%dT%H%M%SZ", label)
        .or_else(|_| Date::strptime("%Y-%m-%d", label).map(DateTime::from));
    match moment {
        Ok(moment) => TimeZone::UTC.to_timestamp(moment).ok(),
        Err(_) => created.checked_add(formats::parse_duration(label).ok()?).ok(),
    }
}

#[async_trait]
impl Controller for TimeToLive {
    type Key = ObjectRef;

    fn name(&self) -> &'static str {
        "kyverno-ttl"
    }

    fn user(&self) -> User {
        Identity::Cleanup.user().clone()
    }

    fn namespace(object: &ObjectRef) -> &str {
        &object.key.namespace
    }

    fn sources(&self) -> Sources {
        Sources::All(Vec::new())
    }

    fn survey(&self, cluster: &dyn Cluster, queue: &Queue<ObjectRef>) {
        for resource in cluster.discovery().stored() {
            let all = cluster.metadata_cache(resource).snapshot();
            queue.extend(all.range(None, None).filter(|it| has_label(it)).map(|it| ObjectRef::new(resource, it.key())));
        }
    }

    fn react(&self, resource: &ApiResource, event: &Event, queue: &Queue<ObjectRef>) {
        if event.kind != EventKind::Deleted && has_label(&event.object) {
            queue.add(ObjectRef::new(resource, event.object.key()));
        }
    }

    async fn reconcile(
        &self,
        client: &Client<'_>,
        ObjectRef { resource, key }: &ObjectRef,
    ) -> Result<Progress, Status> {
        let cluster = client.cluster;
        let discovery = cluster.discovery();
        let Some(resource) = discovery.storage_version(resource) else { return Ok(Progress::Done) };
        let cached = cluster.metadata_cache(resource).get(&key.namespace, &key.name).filter(|it| has_label(it));
        let Some(object) = cached.map(|it| it.parse()).filter(|it| !it.is_deleting()) else {
            return Ok(Progress::Done);
        };
        let metadata = object.metadata();
        let now = cluster.clock().now();
        let label = metadata["labels"][LABEL].text();
        let Some(expiry) = expiry(label, parse_rfc3339(metadata["creationTimestamp"].text()).unwrap_or(now)) else {
            tracing::warn!(resource = ?resource.name, ?key, ?label, "ignoring {LABEL}, which is no duration, date or time");
            return Ok(Progress::Done);
        };
        if expiry > now {
            return Ok(Progress::After(expiry.duration_since(now).unsigned_abs()));
        }
        let propagation = Some(&metadata["annotations"]["cleanup.kyverno.io/propagation-policy"]);
        let propagation = propagation
            .filter(|it| matches!(it.text(), "Foreground" | "Background" | "Orphan"))
            .unwrap_or(Value::null());
        let mut actor = Actor::new(cluster, Identity::Cleanup, None);
        actor.account.caller.field_manager = client.caller.field_manager.clone();
        let deletion = super::delete(&actor, resource, &object, propagation, &metrics::TIME_TO_LIVE);
        Identity::Cleanup.budgeted(&key.namespace, deletion).await?.map(|()| Progress::Done)
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_label_gives_a_duration_a_date_or_a_time() {
        let expiry = |label| super::expiry(label, "2025-01-01T00:00:00Z".parse().unwrap()).map(|it| it.to_string());
        assert_eq!(expiry("90m").unwrap(), "2025-01-01T01:30:00Z");
        assert_eq!(expiry("1w2d").unwrap(), "2025-01-10T00:00:00Z");
        assert_eq!(expiry("2025-03-04").unwrap(), "2025-03-04T00:00:00Z");
        assert_eq!(expiry("2025-03-04T050607Z").unwrap(), "2025-03-04T05:06:07Z");
        assert_eq!(expiry("soon"), None);
    }
}
