//! The controller of claims and volumes.

use std::sync::Arc;

use async_trait::async_trait;
use foldhash::HashSet;
use parking_lot::Mutex;
use wherry_cache::{Event, EventKind, Key};
use wherry_cluster::events::Recorder;
use wherry_cluster::resources::{PERSISTENT_VOLUME_CLAIMS, PERSISTENT_VOLUMES, STORAGE_CLASSES};
use wherry_cluster::{ApiResource, Client, Cluster, Controller, Progress, Queue, Sources};
use wherry_object::{Reason, Status, Str, Value};
use wherry_views::View;
use wherry_views::core_v1::PersistentVolume;

use crate::pool::{Pool, claim_of};

pub(crate) const NAME: &str = "persistent-volume-binder";

pub(crate) struct Binder {
    pub pool: Arc<Pool>,
    pub events: Recorder,
    /// The claims that have no volume, which any volume that comes free may suit.
    pub unbound: Mutex<HashSet<Key>>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Work {
    Claim(Key),
    Volume(Str),
}

#[async_trait]
impl Controller for Binder {
    type Key = Work;

    fn name(&self) -> &'static str {
        NAME
    }

    fn namespace(work: &Work) -> &str {
        match work {
            Work::Claim(key) => &key.namespace,
            Work::Volume(_) => "",
        }
    }

    fn sources(&self) -> Sources {
        Sources::Named(vec![&PERSISTENT_VOLUME_CLAIMS, &PERSISTENT_VOLUMES, &STORAGE_CLASSES])
    }

    fn survey(&self, cluster: &dyn Cluster, queue: &Queue<Work>) {
        let (claims, volumes) = (cluster.cache(&PERSISTENT_VOLUME_CLAIMS), cluster.cache(&PERSISTENT_VOLUMES));
        queue.extend(volumes.snapshot().range(None, None).map(|volume| Work::Volume(volume.key().name.clone())));
        queue.extend(claims.snapshot().range(None, None).map(|claim| Work::Claim(claim.key().clone())));
    }

    fn react(&self, resource: &ApiResource, event: &Event, queue: &Queue<Work>) {
        let key = event.object.key();
        if resource.is(&STORAGE_CLASSES) {
            queue.resurvey();
        } else if resource.is(&PERSISTENT_VOLUME_CLAIMS) {
            queue.add(Work::Claim(key.clone()));
            queue.extend(self.pool.naming(key).into_iter().map(Work::Volume));
        } else {
            queue.add(Work::Volume(key.name.clone()));
            let claims = event.states().filter_map(|volume| claim_of(PersistentVolume::of(&volume.tree())));
            queue.extend(claims.map(Work::Claim));
            if event.kind != EventKind::Deleted && event.object.tree()["spec"]["claimRef"].is_null() {
                queue.extend(self.unbound.lock().drain().map(Work::Claim));
            }
        }
    }

    async fn reconcile(&self, client: &Client<'_>, work: &Work) -> Result<Progress, Status> {
        let outcome = match work {
            Work::Claim(key) => self.settle_claim(client, key).await,
            Work::Volume(name) => self.settle_volume(client, name).await,
        };
        match outcome {
            Err(error) if !error.is(Reason::NotFound) => Err(error),
            _ => Ok(Progress::Done),
        }
    }
}

pub(crate) async fn set_phase(
    client: &Client<'_>,
    resource: &ApiResource,
    mut object: Value,
    phase: &str,
) -> Result<Value, Status> {
    if object["status"]["phase"] == phase {
        return Ok(object);
    }
    object.set("status", wherry_object::value!({"phase": phase}));
    client.update_status(resource, object).await
}
