//! The label `cleanup.kyverno.io/ttl`. Each object has a timer of its own, so nothing is polled.

use async_trait::async_trait;
use jiff::civil::{Date, DateTime};
use jiff::tz::TimeZone;
use wherry_auth::User;
use wherry_object::time::{Timestamp, parse_rfc3339};
use wherry_object::{Status, Str, Value, formats};
use wherry_reconcile::{Controller, Progress, Queue, Sources};
use wherry_registry::{Client, Registry};
use wherry_store::{Event, EventKind, Key, Object};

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
    type Key = (Str, Key);

    fn name(&self) -> &'static str {
        "kyverno-ttl"
    }

    fn user(&self) -> User {
        Identity::Cleanup.user().clone()
    }

    fn namespace((_, key): &Self::Key) -> &str {
        &key.namespace
    }

    fn sources(&self) -> Sources {
        Sources::All
    }

    fn survey(&self, registry: &Registry, queue: &Queue<Self::Key>) {
        for collection in registry.store.collections() {
            let all = collection.snapshot();
            queue.extend(
                all.range(None, None)
                    .filter(|it| has_label(it))
                    .map(|it| (collection.name().clone(), it.key().clone())),
            );
        }
    }

    fn react(&self, collection: &str, event: &Event, queue: &Queue<Self::Key>) {
        if event.kind != EventKind::Deleted && has_label(&event.object) {
            queue.add((collection.into(), event.object.key().clone()));
        }
    }

    async fn reconcile(&self, client: &Client<'_>, (collection, key): &Self::Key) -> Result<Progress, Status> {
        let (registry, catalog) = (client.registry(), client.registry().catalog.snapshot());
        let stored = registry.store.collection(collection).get(&key.namespace, &key.name).filter(|it| has_label(it));
        let Some((resource, object)) =
            catalog.by_collection(collection).zip(stored.map(|it| it.parse()).filter(|it| !it.is_deleting()))
        else {
            return Ok(Progress::Done);
        };
        let (metadata, now) = (object.metadata(), Timestamp::now());
        let label = metadata["labels"][LABEL].text();
        let Some(expiry) = expiry(label, parse_rfc3339(metadata["creationTimestamp"].text()).unwrap_or(now)) else {
            tracing::warn!(?collection, ?key, ?label, "ignoring {LABEL}, which is no duration, date or time");
            return Ok(Progress::Done);
        };
        if expiry > now {
            return Ok(Progress::After(expiry.duration_since(now).unsigned_abs()));
        }
        let propagation = Some(&metadata["annotations"]["cleanup.kyverno.io/propagation-policy"]);
        let propagation = propagation
            .filter(|it| matches!(it.text(), "Foreground" | "Background" | "Orphan"))
            .unwrap_or(Value::null());
        let mut actor = Actor::new(registry, Identity::Cleanup, None);
        actor.account.options = client.options.clone();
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
