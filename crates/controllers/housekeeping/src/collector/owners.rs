//! The collector's work on an owner that is being deleted.

use futures_util::future::join_all;
use wherry_cache::next_batch;
use wherry_cluster::owners::{FOREGROUND, ORPHAN, owners_of};
use wherry_cluster::{Client, Progress};
use wherry_object::{Status, Value};

use super::{Found, GarbageCollector};
use crate::without_finalizer;

fn is_blocked_by(dependent: &Found, owner: &Value) -> bool {
    owners_of(&dependent.object).iter().any(|it| it["uid"] == owner.uid() && !it["blockOwnerDeletion"].is_zero())
}

async fn release(client: &Client<'_>, owner: &Found, finalizer: &str) -> Result<Progress, Status> {
    let released = without_finalizer(owner.object.clone(), finalizer);
    owner.set_metadata(client, "finalizers", released.metadata()["finalizers"].clone()).await
}

impl GarbageCollector {
    pub(super) async fn orphan_dependents(&self, client: &Client<'_>, owner: &Found) -> Result<Progress, Status> {
        let uid = owner.object.uid();
        let places = self.index.dependents(client.cluster, &owner.object, false).await?;
        let stored = places.into_iter().filter_map(|place| Found::at(client.cluster, &place));
        let mut dependents = stored.peekable();
        while dependents.peek().is_some() {
            let batch = next_batch(&mut dependents, |dependent| dependent.bytes);
            let patches = batch.iter().map(|dependent| {
                let others = owners_of(&dependent.object).iter().filter(|other| other["uid"] != uid);
                dependent.set_metadata(client, "ownerReferences", others.collect())
            });
            join_all(patches).await.into_iter().try_for_each(|outcome| outcome.map(drop))?;
        }
        release(client, owner, ORPHAN).await
    }

    /// The going of a dependent brings its owner back here.
    pub(super) async fn release_if_unblocked(&self, client: &Client<'_>, owner: &Found) -> Result<Progress, Status> {
        let blocking = self.index.dependents(client.cluster, &owner.object, true).await?;
        let mut stored = blocking.iter().filter_map(|place| Found::at(client.cluster, place));
        if stored.any(|dependent| is_blocked_by(&dependent, &owner.object)) {
            return Ok(Progress::Done);
        }
        release(client, owner, FOREGROUND).await
    }
}
