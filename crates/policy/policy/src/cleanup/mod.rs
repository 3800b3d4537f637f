//! Deleting objects, as the cleanup identity: on a policy's schedule, or when their time to live is over.

mod scheduled;
mod time_to_live;

pub(crate) use scheduled::{Compiled as Cleanup, RESOURCES as POLICIES, Scheduled};
pub(crate) use time_to_live::TimeToLive;
use wherry_cluster::ApiResource;
use wherry_object::{Reason, Status, Value, value};

use crate::actor::Actor;
use crate::metrics::Deletions;
use crate::resources;

/// Deletes this very object, and not one that has taken its name. `propagation` may be null.
async fn delete(
    actor: &Actor<'_>,
    resource: &ApiResource,
    object: &Value,
    propagation: &Value,
    counters: &'static Deletions,
) -> Result<(), Status> {
    let options = value!({"preconditions": {"uid": object.uid()}, "propagationPolicy": propagation});
    match actor.delete(resources::path(resource), object, options).await {
        Err(failure) if failure.is(Reason::NotFound) || failure.is(Reason::Conflict) => Ok(()),
        outcome => {
            counters.count(object.kind(), outcome.is_err());
            outcome
        }
    }
}
