//! Makes the claims of a pod's generic ephemeral volumes. The pod owns them, so they go with it.

use async_trait::async_trait;
use wherry_cache::{Event, EventKind, Key, Object};
use wherry_cluster::events::Recorder;
use wherry_cluster::owners::controller_reference;
use wherry_cluster::resources::{PERSISTENT_VOLUME_CLAIMS, PODS};
use wherry_cluster::{ApiResource, Client, Cluster, Controller, Progress, Queue, Sources};
use wherry_object::{Status, Value, value};
use wherry_views::View;
use wherry_views::core_v1::{Pod, Volume};

use crate::{Severity, claim_name, foreign_claim, tell};

pub(crate) struct EphemeralClaims {
    pub events: Recorder,
}

fn key_if_concerned(pod: &Object) -> Option<Key> {
    pod.mentions("\"volumeClaimTemplate\"").then(|| pod.key().clone())
}

#[async_trait]
impl Controller for EphemeralClaims {
    type Key = Key;

    fn name(&self) -> &'static str {
        "ephemeral-volume-controller"
    }

    fn namespace(key: &Key) -> &str {
        &key.namespace
    }

    fn sources(&self) -> Sources {
        Sources::Named(vec![&PODS, &PERSISTENT_VOLUME_CLAIMS])
    }

    fn survey(&self, cluster: &dyn Cluster, queue: &Queue<Key>) {
        queue.extend(cluster.cache(&PODS).snapshot().range(None, None).filter_map(|pod| key_if_concerned(pod)));
    }

    fn react(&self, resource: &ApiResource, event: &Event, queue: &Queue<Key>) {
        if resource.is(&PODS) && event.kind == EventKind::Added {
            queue.extend(key_if_concerned(&event.object));
        } else if !resource.is(&PODS) && event.kind == EventKind::Deleted {
            // The claim's name is that of a pod, a dash and that of a volume.
            let Key { namespace, name } = event.object.key();
            queue.extend(name.match_indices('-').map(|(at, _)| Key::new(namespace.clone(), &name[..at])));
        }
    }

    async fn reconcile(&self, client: &Client<'_>, key: &Key) -> Result<Progress, Status> {
        let Some(pod) = client.cached(&PODS, key).filter(|pod| !pod.is_deleting()) else { return Ok(Progress::Done) };
        let volumes = Pod::of(&pod).spec().volumes();
        for index in 0..volumes.len() {
            let volume = volumes.item(index);
            if let Err(failure) = provide(client, &pod, volume).await {
                let note = format!("ephemeral volume {}: {}", volume.name(), failure.message);
                tell(&self.events, &pod, Severity::Warning, "FailedBinding", note);
                return Ok(Progress::Waiting);
            }
        }
        Ok(Progress::Done)
    }
}

async fn provide(client: &Client<'_>, pod: &Value, volume: Volume<'_>) -> Result<(), Status> {
    let template = volume.ephemeral().volume_claim_template();
    let Some(name) = claim_name(Pod::of(pod), volume).filter(|_| template.is_set()) else { return Ok(()) };
    if let Some(claim) = client.cached(&PERSISTENT_VOLUME_CLAIMS, &Key::new(pod.namespace(), name.clone())) {
        return foreign_claim(pod, &claim).map_or(Ok(()), |cause| Err(Status::bad_request(cause)));
    }
    let metadata = value!({
        "name": name,
        "namespace": pod.namespace(),
        "labels": template.metadata().labels().raw(),
        "annotations": template.metadata().annotations().raw(),
        "ownerReferences": [controller_reference(pod)],
    });
    let claim = value!({"metadata": metadata, "spec": template.spec().raw()});
    client.create(&PERSISTENT_VOLUME_CLAIMS, claim).await.map(drop)
}
