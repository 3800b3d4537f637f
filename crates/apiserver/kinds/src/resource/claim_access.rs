//! Writing a claim's status takes a right for each part: the allocation, and each driver's devices.

use std::collections::{BTreeSet, HashMap};

use async_trait::async_trait;
use wherry_auth::Attributes;
use wherry_registry::{Claim, Hooks};
use wherry_views::resource_v1::{ResourceClaim, ResourceClaimStatus};

use super::claim_status::device_id;
use crate::prelude::*;

pub(super) struct StatusGuard;

#[async_trait]
impl Hooks for StatusGuard {
    async fn before_write(
        &self,
        call: &Call<'_>,
        object: &mut Value,
        old: Option<&Value>,
    ) -> Result<Option<Box<dyn Claim>>, Status> {
        let is_guarded =
            call.subresource.is_some() && call.release().has(Gate::DRAResourceClaimGranularStatusAuthorization);
        let Some(old) = old.filter(|_| is_guarded) else { return Ok(None) };
        let (status, old) = (ResourceClaim::of(object).status(), ResourceClaim::of(old).status());
        let (verb, mut errs) = (if call.options.is_patch { "patch" } else { "update" }, FieldErrors::new());
        let binding = Attributes { subresource: "binding", namespace: "", name: "", ..call.attributes(verb) };
        if !(status.allocation().same_as(old.allocation()) && status.reserved_for().same_as(old.reserved_for()))
            && let Err(refusal) = call.authorize(&binding).await
        {
            let cause = format_args!(
                r#"changing status.allocation or status.reservedFor requires resource="resourceclaims/binding", verb="{verb}" permission: {refusal}"#
            );
            errs.forbidden(status.allocation(), cause);
        }
        let mut verbs = vec![format!("arbitrary-node:{verb}")];
        if call.user.associated_node().is_some_and(|node| Some(node) == allocated_node(status)) {
            verbs.insert(0, format!("associated-node:{verb}"));
        }
        for driver in changed_drivers(status, old).into_iter().filter(|_| status.allocation().is_set()) {
            if let Err(refusal) = authorize_driver(call, &verbs, driver).await {
                let verbs = verbs.join(" ");
                let cause = format_args!(
                    r#"changing status.devices requires resource="resourceclaims/driver", verb="[{verbs}]" permission: {refusal}"#
                );
                errs.forbidden(status.devices(), cause);
                break;
            }
        }
        if errs.is_empty() {
            Ok(None)
        } else {
            Err(Status::invalid(&call.resource.kind.group_kind(), call.name, &errs))
        }
    }

    fn follows_commits(&self) -> bool {
        false
    }
}

/// Any of the verbs will do.
async fn authorize_driver(call: &Call<'_>, verbs: &[String], driver: &str) -> Result<(), Status> {
    let mut verdict = Ok(());
    for verb in verbs {
        verdict =
            call.authorize(&Attributes { verb, subresource: "driver", name: driver, ..call.attributes("") }).await;
        if verdict.is_ok() {
            break;
        }
    }
    verdict
}

fn changed_drivers<'a>(status: ResourceClaimStatus<'a>, old: ResourceClaimStatus<'a>) -> BTreeSet<&'a str> {
    let mut former = HashMap::<_, _>::from_iter(old.devices().iter().map(|device| (device_id(device), device)));
    let mut drivers = BTreeSet::new();
    for device in status.devices().iter() {
        if !former.remove(&device_id(device)).is_some_and(|former| device.same_as(former)) {
            drivers.insert(device.driver().get());
        }
    }
    drivers.extend(former.values().map(|device| device.driver().get()));
    drivers
}

/// The one node that the scheduler has tied the allocation to by name.
fn allocated_node(status: ResourceClaimStatus<'_>) -> Option<&str> {
    let terms = status.allocation().node_selector().node_selector_terms();
    let (term, rule) = (terms.item(0), terms.item(0).match_fields().item(0));
    let is_single = terms.len() == 1 && term.match_expressions().is_empty() && term.match_fields().len() == 1;
    let is_by_name = rule.key() == "metadata.name" && rule.operator() == "In" && rule.values().len() == 1;
    (is_single && is_by_name).then(|| rule.values().item(0).get())
}
