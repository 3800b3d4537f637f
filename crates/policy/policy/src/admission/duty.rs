//! Admission as webhooks, each of which does a part of it.

use std::sync::Arc;

use wherry_cluster::resources::NAMESPACES;
use wherry_object::{Reason, Status, Value};

use super::{AdmissionRequest, checks, validate};
use crate::work::{self, Cause};
use crate::{Duty, Engine, Findings, Mutation};

const CACHE_PAUSE: std::time::Duration = std::time::Duration::from_millis(2);

impl Engine {
    /// Gives the object if it was changed. The caller bounds the time.
    pub async fn review(
        self: &Arc<Self>,
        duty: Duty,
        call: &AdmissionRequest<'_>,
        object: &Value,
    ) -> Result<Option<Value>, Status> {
        let cause = match duty {
            Duty::Mutate => return self.review_mutation(call, object).await,
            Duty::Sign => return Ok(self.signed(call, object).await),
            Duty::Protect => return checks::protect_managed(call, object).map(|()| None),
            Duty::Validate => {
                self.wait_for_namespace(call.namespace).await?;
                validate::validate(self, call, object, Findings::default()).await?;
                Cause::Trigger
            }
            Duty::CheckPolicy => {
                if self.signed(call, object).await.is_some() {
                    return Err(call.forbidden(object, "a mutation has changed the record of its author"));
                }
                Box::pin(checks::check(self, call, object)).await?;
                Cause::Policy
            }
            Duty::Synchronize => Cause::Synchronization,
        };
        if !call.dry_run {
            Box::pin(work::take_on(self, call, object, cause)).await?;
        }
        Ok(None)
    }

    async fn review_mutation(
        self: &Arc<Self>,
        call: &AdmissionRequest<'_>,
        object: &Value,
    ) -> Result<Option<Value>, Status> {
        if object.is_null() {
            return Ok(None);
        }
        self.wait_for_namespace(call.namespace).await?;
        let Some(Mutation { object: changed, findings }) = self.mutate(call, object).await? else { return Ok(None) };
        self.note_mutation(call, changed.as_ref().unwrap_or(object), findings.0);
        Ok(changed)
    }

    /// None if its author is on record as it should be.
    async fn signed(&self, call: &AdmissionRequest<'_>, object: &Value) -> Option<Value> {
        if object.is_null() {
            return None;
        }
        let mut signed = object.clone();
        self.sign(call, &mut signed).await;
        (signed != *object).then_some(signed)
    }

    /// A rule that selects namespaces would pass over a request in one that the cache does not have yet.
    async fn wait_for_namespace(&self, name: &str) -> Result<(), Status> {
        let cache = self.cluster.cache(&NAMESPACES);
        if name.is_empty() || cache.get("", name).is_some() {
            return Ok(());
        }
        let latest = self.cluster.latest(&NAMESPACES, "", Some(name)).await;
        let latest = latest.map_err(|cause| Status::new(Reason::ServiceUnavailable, cause))?;
        while latest.get("", name).is_some() && cache.get("", name).is_none() {
            tokio::time::sleep(CACHE_PAUSE).await;
        }
        Ok(())
    }
}
