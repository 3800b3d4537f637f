//! Which SCCs would admit a pod template, for a user or for service accounts.

use std::sync::Arc;

use async_trait::async_trait;
use wherry_auth::User;
use wherry_object::{FieldErrors, Status, Value, value};
use wherry_registry::{Action, Call, Item, Outcome};
use wherry_views::core_v1::{Pod, PodTemplateSpec};
use wherry_views::{Edit, Json, View};

use super::{Constraints, Provider, is_usable};
use crate::api::{
    PodSecurityPolicyReview, PodSecurityPolicyReviewMut, PodSecurityPolicySubjectReview,
    PodSecurityPolicySubjectReviewMut, PodSecurityPolicySubjectReviewStatusMut, ServiceAccountReviewStatusMut,
};
use crate::plugins::{namespace_of, refuse_any};

/// The template's spec as a pod. Its annotations play no part.
fn pod_of(call: &Call<'_>, review: &Value, template: Json<'_>) -> Result<Value, Status> {
    let pods = call.registry.catalog.find("", "v1", "pods").ok_or_else(Status::no_such_path)?;
    let mut pod = value!({"spec": template.cast::<PodTemplateSpec>().spec().raw()});
    let mut errs = FieldErrors::new();
    match pods.kind.adopt(&mut pod) {
        Err(cause) => errs.invalid("spec.template", cause),
        Ok(_) if Pod::of(&pod).spec().containers().is_empty() => errs.required("spec.template.spec.containers", ""),
        Ok(_) => {}
    }
    refuse_any(call, review, &errs)?;
    Ok(pod)
}

fn status_of(scc: &Value, admitted: Pod<'_>) -> Value {
    let mut written = Value::empty_map();
    let mut status = PodSecurityPolicySubjectReviewStatusMut::of(&mut written);
    let mut reference = status.allowed_by().ensure();
    reference.api_version().set(scc.api_version());
    reference.kind().set(scc.kind());
    reference.name().set(scc.name());
    reference.uid().set(scc.uid());
    reference.resource_version().set(scc.resource_version());
    if !admitted.spec().service_account_name().is_empty() {
        status.template().set(value!({"spec": admitted.spec().raw()}));
    }
    written
}

async fn is_usable_by_any(call: &Call<'_>, scc: &Value, users: &[&User]) -> bool {
    for user in users {
        if is_usable(call.registry, scc, user, call.namespace).await {
            return true;
        }
    }
    false
}

impl Constraints {
    /// A review's status for each SCC that one of the users may use and that admits the pod, in order.
    async fn statuses(&self, call: &Call<'_>, pod: &Value, users: &[&User]) -> Result<Vec<Value>, Status> {
        let namespace = namespace_of(call)?;
        let mut statuses = Vec::new();
        for scc in self.in_order() {
            if !is_usable_by_any(call, &scc, users).await {
                continue;
            }
            let provider = Provider::new(&scc, &namespace).map_err(Status::bad_request)?;
            if let Ok(admitted) = provider.apply(pod) {
                statuses.push(status_of(&scc, Pod::of(&admitted)));
            }
        }
        Ok(statuses)
    }
}

pub(crate) struct SubjectReview {
    pub constraints: Arc<Constraints>,
    /// Otherwise it is for the user and groups that the review names.
    pub is_for_caller: bool,
}

#[async_trait]
impl Action for SubjectReview {
    async fn run(&self, call: &Call<'_>, mut review: Value) -> Result<Outcome, Status> {
        let spec = PodSecurityPolicySubjectReview::of(&review).spec();
        let pod = pod_of(call, &review, spec.template())?;
        let named = User::new(spec.user().get(), spec.groups().texts());
        let user = if self.is_for_caller { call.user } else { &named };
        let account_name = Pod::of(&pod).spec().service_account_name().opt();
        let account = account_name.map(|name| User::of_account(call.namespace, name));
        let statuses = self.constraints.statuses(call, &pod, &Vec::from_iter(account.iter().chain([user]))).await?;
        let first = statuses.into_iter().next().unwrap_or(Value::empty_map());
        PodSecurityPolicySubjectReviewMut::of(&mut review).status().set(first);
        Ok(Outcome::created(Item::Tree(review)))
    }
}

pub(crate) struct AccountReview(pub Arc<Constraints>);

#[async_trait]
impl Action for AccountReview {
    async fn run(&self, call: &Call<'_>, mut review: Value) -> Result<Outcome, Status> {
        let spec = PodSecurityPolicyReview::of(&review).spec();
        let pod = pod_of(call, &review, spec.template())?;
        let mut names = Vec::from_iter(spec.service_account_names().texts());
        if names.is_empty() {
            names.push(Pod::of(&pod).spec().service_account_name().opt().unwrap_or("default"));
        }
        let mut allowed = Vec::new();
        for name in names {
            if call.registry.store.collection("serviceaccounts").get(call.namespace, name).is_none() {
                return Err(Status::bad_request(format_args!(
                    "unable to retrieve ServiceAccount {name}: serviceaccount {name:?} not found"
                )));
            }
            for mut status in self.0.statuses(call, &pod, &[&User::of_account(call.namespace, name)]).await? {
                ServiceAccountReviewStatusMut::of(&mut status).name().set(name);
                allowed.push(status);
            }
        }
        let mut answer = PodSecurityPolicyReviewMut::of(&mut review);
        answer.status().clear();
        answer.status().ensure().allowed_service_accounts().set(allowed);
        Ok(Outcome::created(Item::Tree(review)))
    }
}
