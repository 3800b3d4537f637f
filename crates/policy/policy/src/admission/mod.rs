//! The admission plugin. Its refusals read as those of Kyverno's webhooks, since scripts search for them.

mod checks;
mod confinement;
mod hearing;
mod mutate;
mod permissions;
mod validate;

use std::fmt::Display;
use std::sync::Arc;

use async_trait::async_trait;
pub(crate) use confinement::Confinement;
pub(crate) use hearing::{Hearing, is_exempt};
use wherry_object::gofmt::Quoted;
use wherry_object::{Status, Value};
use wherry_registry::admission::{Attempt, Charge, Operation, Plugin};

use crate::identity::{BOOKKEEPER, Identity};
use crate::policies::{Applicable, PolicySet};
use crate::{Engine, author, work};

pub(crate) struct Kyverno(pub Arc<Engine>);

fn denial(webhook: &str, message: impl Display) -> Status {
    Status::unclassified(format_args!("admission webhook {} denied the request: {message}", Quoted(webhook)))
        .with_code(400)
}

/// Whether this is about a policy, an exception or a GlobalContextEntry.
pub(crate) fn is_own_kind(attempt: &Attempt<'_>) -> bool {
    let id = &attempt.call.resource.id;
    matches!(id.group.as_str(), "kyverno.io" | "policies.kyverno.io") && id.resource != "updaterequests"
}

impl Kyverno {
    fn any(&self, attempt: &Attempt<'_>, holds: impl FnOnce(&PolicySet, &Applicable) -> bool) -> bool {
        if attempt.call.user.name == BOOKKEEPER.name {
            return false;
        }
        let set = self.0.policies.of(attempt.call.namespace);
        !set.is_empty() && holds(&set, &set.applicable(&attempt.call))
    }
}

#[async_trait]
impl Plugin for Kyverno {
    fn mutates(&self, attempt: &Attempt<'_>) -> bool {
        attempt.operation != Operation::Delete
            && (is_own_kind(attempt) || self.any(attempt, |_, applicable| !applicable.mutating.is_empty()))
    }

    async fn mutate(&self, attempt: &Attempt<'_>, object: &mut Value) -> Result<(), Status> {
        mutate::mutate(&self.0, attempt, object).await?;
        if is_own_kind(attempt) && attempt.call.resource.namespaced && attempt.call.subresource.is_none() {
            author::sign(attempt, object).await;
        }
        Ok(())
    }

    fn validates(&self, attempt: &Attempt<'_>) -> bool {
        is_own_kind(attempt)
            || self.0.settings.protects_managed_resources
            || self
                .any(attempt, |_, it| !(it.validating.is_empty() && it.mutating.is_empty() && it.background.is_empty()))
    }

    async fn validate(&self, attempt: &Attempt<'_>, object: &Value) -> Result<(), Status> {
        if is_own_kind(attempt) || self.0.settings.protects_managed_resources {
            Box::pin(checks::check(&self.0, attempt, object)).await?;
        }
        validate::validate(&self.0, attempt, object).await?;
        // An update that changes nothing commits nothing, and still triggers rules.
        let is_idle = attempt.old == Some(object) && attempt.call.user.name != Identity::Background.user().name;
        if (is_idle || !work::is_committed(attempt)) && !attempt.call.is_dry_run() {
            Box::pin(async { work::enqueue(&self.0, &work::owed(&self.0, attempt, object).await?).await }).await?;
        }
        Ok(())
    }

    fn charges(&self, attempt: &Attempt<'_>) -> bool {
        let may_owe = |set: &PolicySet, it: &Applicable| set.has_synchronizing_rules() || !it.background.is_empty();
        work::is_committed(attempt)
            && !attempt.call.is_dry_run()
            && (is_own_kind(attempt) || self.any(attempt, may_owe))
    }

    fn charges_deletes(&self) -> bool {
        true
    }

    async fn charge(&self, attempt: &Attempt<'_>, object: &Value) -> Result<Option<Charge>, Status> {
        let (writes, reservation) = work::writes(&self.0, &work::owed(&self.0, attempt, object).await?);
        Ok((!writes.is_empty()).then(|| Charge { writes, turn: Box::new(reservation) }))
    }
}
