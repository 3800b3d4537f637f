//! The label `cleanup.kyverno.io/ttl`. Each object has a timer of its own, so nothing is polled.

use std::sync::{Arc, OnceLock};
use std::time::Duration;

use async_trait::async_trait;
use jiff::civil::{Date, DateTime};
use jiff::tz::TimeZone;
use wherry_access::User;
use wherry_cache::{Collection, Event, EventKind, Object};
use wherry_cluster::ObjectRef;
use wherry_cluster::resources::{CLUSTER_ROLE_BINDINGS, CLUSTER_ROLES};
use wherry_cluster::{
    ApiResource, CacheScope, Client, Cluster, Controller, Following, Progress, Queue, Runner, Sources,
};
use wherry_object::time::{Timestamp, parse_rfc3339};
use wherry_object::{Status, Value, formats};

use crate::actor::Actor;
use crate::identity::Identity;
use crate::remote::Rights;
use crate::{Engine, metrics};

const LABEL: &str = "cleanup.kyverno.io/ttl";

/// A new resource is noticed within this time.
const DISCOVERY_INTERVAL: Duration = Duration::from_secs(30);

#[derive(Default)]
pub(crate) struct TimeToLive {
    /// For another server: the labelled objects of the resources that may be deleted.
    labelled: OnceLock<Following>,
}

impl TimeToLive {
    pub fn start(engine: &Engine, runner: &Runner) {
        let (timers, queue) = (Arc::new(TimeToLive::default()), Queue::default());
        if engine.remote().is_some() {
            timers.labelled.get_or_init(|| Following::new(&timers, &queue));
            runner.start(Arc::new(Deletable(timers.clone())));
        }
        runner.start_on(timers, queue);
    }

    fn cache(&self, cluster: &dyn Cluster, resource: &ApiResource) -> Option<Collection> {
        match self.labelled.get() {
            Some(labelled) => labelled.cache(&resource.name),
            None => Some(cluster.metadata_cache(resource)),
        }
    }
}

/// Keeps track of the resources that the cleanup identity may delete.
struct Deletable(Arc<TimeToLive>);

#[async_trait]
impl Controller for Deletable {
    type Key = ();

    fn name(&self) -> &'static str {
        "kyverno-ttl-resources"
    }

    fn sources(&self) -> Sources {
        Sources::Named(vec![&CLUSTER_ROLES, &CLUSTER_ROLE_BINDINGS])
    }

    fn survey(&self, _: &dyn Cluster, queue: &Queue<()>) {
        queue.add(());
    }

    fn react(&self, _: &ApiResource, _: &Event, queue: &Queue<()>) {
        queue.add_after((), Duration::from_millis(500));
    }

    async fn reconcile(&self, client: &Client<'_>, (): &()) -> Result<Progress, Status> {
        let cluster = client.cluster;
        let rights = Rights::of(cluster, Identity::Cleanup).await?;
        let discovery = cluster.discovery();
        let deletable = discovery.stored().filter(|it| rights.allow(&["list", "watch", "delete"], it));
        let caches = deletable.map(|it| (it.clone(), cluster.scoped_cache(it, &CacheScope::metadata_with(LABEL))));
        if let Some(labelled) = self.0.labelled.get() {
            labelled.set(caches.collect());
        }
        Ok(Progress::After(DISCOVERY_INTERVAL))
    }
}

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
        if self.labelled.get().is_some() { Sources::Named(Vec::new()) } else { Sources::All(Vec::new()) }
    }

    fn survey(&self, cluster: &dyn Cluster, queue: &Queue<ObjectRef>) {
        for resource in cluster.discovery().stored() {
            let Some(all) = self.cache(cluster, resource).map(|cache| cache.snapshot()) else { continue };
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
        let cached =
            self.cache(cluster, resource).and_then(|it| it.get(&key.namespace, &key.name)).filter(|it| has_label(it));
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
