//! Nobody may grant a permission that they neither hold nor were allowed to hand out.

use async_trait::async_trait;
use wherry_auth::Attributes;
use wherry_auth::rbac::Rule;
use wherry_auth::user::MASTERS;
use wherry_registry::{Claim, Hooks};
use wherry_schema::same_meaning;

use crate::prelude::*;

pub(super) struct RoleGuard;

#[async_trait]
impl Hooks for RoleGuard {
    fn follows_commits(&self) -> bool {
        false
    }

    async fn before_write(
        &self,
        call: &Call<'_>,
        role: &mut Value,
        old: Option<&Value>,
    ) -> Result<Option<Box<dyn Claim>>, Status> {
        if is_exempt(call, role, old) || call.authorize(&call.attributes("escalate")).await.is_ok() {
            return Ok(None);
        }
        confirm_holds(call, role, &Rule::all_of(role))?;
        // An aggregation can gather any rule at all.
        let aggregates = |role: &Value| !role["aggregationRule"]["clusterRoleSelectors"].is_zero();
        if (aggregates(role) || old.is_some_and(aggregates)) && confirm_holds(call, role, &Rule::everything()).is_err()
        {
            return Err(Status::forbidden(
                &call.resource.id,
                role.name(),
                "must have cluster-admin privileges to use the aggregationRule",
            ));
        }
        Ok(None)
    }
}

pub(super) struct BindingGuard;

#[async_trait]
impl Hooks for BindingGuard {
    fn follows_commits(&self) -> bool {
        false
    }

    async fn before_write(
        &self,
        call: &Call<'_>,
        binding: &mut Value,
        old: Option<&Value>,
    ) -> Result<Option<Box<dyn Claim>>, Status> {
        let role = &binding["roleRef"];
        let resource = match role["kind"].text() {
            "ClusterRole" => Some("clusterroles"),
            "Role" => Some("roles"),
            _ => None,
        };
        let bind = resource.map(|resource| Attributes {
            group: role["apiGroup"].text(),
            resource,
            name: role["name"].text(),
            ..call.attributes("bind")
        });
        if is_exempt(call, binding, old) {
            return Ok(None);
        }
        if let Some(bind) = bind
            && call.authorize(&bind).await.is_ok()
        {
            return Ok(None);
        }
        // Upstream reports a missing role as a missing binding of the role's name.
        let rules =
            call.registry.authorizer.rbac().rules_of(role, call.namespace).map_err(|error| match error.code {
                404 => Status::not_found(&call.resource.id, role["name"].text()),
                _ => error,
            })?;
        confirm_holds(call, binding, &rules).map(|()| None)
    }
}

/// The superusers may do anything, and the garbage collector must be able to edit owners and finalizers.
fn is_exempt(call: &Call<'_>, object: &Value, old: Option<&Value>) -> bool {
    let only_collects = |old: &Value| {
        let mut undone = object.clone();
        for key in ["ownerReferences", "finalizers", "managedFields", "selfLink"] {
            undone.entry("metadata").copy_from(old.metadata(), key);
        }
        same_meaning(&call.kind().schema, &undone, old)
    };
    call.user.is_in(MASTERS) || old.is_some_and(only_collects)
}

fn confirm_holds(call: &Call<'_>, object: &Value, rules: &[Rule]) -> Result<(), Status> {
    let held = call.registry.authorizer.rbac().confirm_holds(call.user, call.namespace, rules);
    held.map_err(|cause| Status::forbidden(&call.resource.id, object.name(), cause))
}
