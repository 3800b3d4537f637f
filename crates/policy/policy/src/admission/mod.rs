//! Admission. Its refusals read as those of Kyverno's webhooks, since scripts search for them.

mod checks;
mod confinement;
mod duty;
mod mutate;
mod permissions;
mod request;
mod review;
mod validate;

use std::fmt::Display;
use std::sync::Arc;

pub(crate) use confinement::Confinement;
pub use mutate::Mutation;
pub(crate) use request::Equivalent;
pub use request::{AdmissionRequest, ApiServer, TracedPolicy};
pub(crate) use review::Review;
use wherry_cache::Write;
use wherry_object::gofmt::Quoted;
use wherry_object::{Status, Value};
use wherry_policy_engine::Operation;

use crate::identity::{BOOKKEEPER, Identity};
use crate::policies::{Applicable, PolicySet};
use crate::work::Cause;
use crate::{Engine, Findings, Reservation, author, work};

fn denial(webhook: &str, message: impl Display) -> Status {
    Status::unclassified(format_args!("admission webhook {} denied the request: {message}", Quoted(webhook)))
        .with_code(400)
}

/// A request passes these in order. The quick question before each phase spares most requests the rest.
impl Engine {
    pub fn mutates(&self, call: &AdmissionRequest<'_>) -> bool {
        call.operation != Operation::Delete
            && (call.is_own_kind() || self.any(call, |_, applicable| !applicable.mutating.is_empty()))
    }

    /// None if no policy was asked.
    pub async fn mutate(
        self: &Arc<Self>,
        call: &AdmissionRequest<'_>,
        object: &Value,
    ) -> Result<Option<Mutation>, Status> {
        mutate::mutate(self, call, object).await
    }

    /// Records the author of a namespaced policy or exception. Nothing may change the object after this.
    pub async fn sign(&self, call: &AdmissionRequest<'_>, object: &mut Value) {
        if call.is_own_kind() && call.resource.namespaced && call.subresource.is_empty() {
            author::sign(call, object).await;
        }
    }

    pub fn validates(&self, call: &AdmissionRequest<'_>) -> bool {
        let has_any =
            |it: &Applicable| !(it.validating.is_empty() && it.mutating.is_empty() && it.background.is_empty());
        call.is_own_kind() || self.settings.protects_managed_resources || self.any(call, |_, it| has_any(it))
    }

    /// `mutations` are from [`Engine::mutate`], when the object had no UID to report them under.
    pub async fn validate(
        self: &Arc<Self>,
        call: &AdmissionRequest<'_>,
        object: &Value,
        mutations: Findings,
    ) -> Result<(), Status> {
        if call.is_own_kind() || self.settings.protects_managed_resources {
            Box::pin(checks::check(self, call, object)).await?;
        }
        validate::validate(self, call, object, mutations).await?;
        // An update that changes nothing commits nothing, and still triggers rules.
        let is_idle = call.old == Some(object) && call.user.name != Identity::Background.user().name;
        if (is_idle || !call.is_committed) && !call.dry_run {
            Box::pin(async { work::enqueue(self, &work::owed(self, call, object, Cause::Any).await?).await }).await?;
        }
        Ok(())
    }

    pub fn may_owe_work(&self, call: &AdmissionRequest<'_>) -> bool {
        let may_owe = |set: &PolicySet, it: &Applicable| set.has_synchronizing_rules() || !it.background.is_empty();
        call.is_committed && !call.dry_run && (call.is_own_kind() || self.any(call, may_owe))
    }

    /// The UpdateRequests to commit together with the object.
    pub async fn owed_work(
        self: &Arc<Self>,
        call: &AdmissionRequest<'_>,
        object: &Value,
    ) -> Result<(Vec<Write>, Reservation), Status> {
        let storage = self.storage().ok_or_else(|| Status::internal("a webhook commits nothing"))?;
        Ok(work::writes(self, storage, &work::owed(self, call, object, Cause::Any).await?))
    }

    fn any(&self, call: &AdmissionRequest<'_>, holds: impl FnOnce(&PolicySet, &Applicable) -> bool) -> bool {
        if call.user.name == BOOKKEEPER.name {
            return false;
        }
        let set = self.policies.of(call.namespace);
        !set.is_empty() && holds(&set, &set.applicable(call))
    }
}
