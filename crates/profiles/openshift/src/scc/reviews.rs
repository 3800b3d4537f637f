//! Which SCCs would admit a pod template, for a user or for service accounts.

use std::sync::Arc;

use async_trait::async_trait;
use wherry_auth::User;
use wherry_object::{FieldErrors, Status, Value, value};
use wherry_registry::{Action, Call, Item, Outcome};

use super::{Constraints, Provider, is_usable};
use crate::plugins::{namespace_of, refuse_any};
use crate::texts;

/// The template's spec as a pod. Its annotations play no part.
fn pod_of(call: &Call<'_>, review: &Value) -> Result<Value, Status> {
    let pods = call.registry.catalog.find("", "v1", "pods").ok_or_else(Status::no_such_path)?;
    let (mut pod, mut errs) = (value!({"spec": &review["spec"]["template"]["spec"]}), FieldErrors::new());
    match pods.kind.adopt(&mut pod) {
        Err(cause) => errs.invalid("spec.template", cause),
        Ok(_) if pod["spec"]["containers"].is_zero() => errs.required("spec.template.spec.containers", ""),
        Ok(_) => {}
    }
    refuse_any(call, review, &errs).map(|()| pod)
}

impl Constraints {
    /// For each SCC that one of the users may use and that admits the pod, in order, the review's verdict.
    async fn verdicts(&self, call: &Call<'_>, pod: &Value, users: &[&User]) -> Result<Vec<Value>, Status> {
        let (namespace, mut verdicts) = (namespace_of(call)?, Vec::new());
        for scc in self.in_order() {
            let mut is_open = false;
            for user in users {
                is_open = is_open || is_usable(call.registry, &scc, user, call.namespace).await;
            }
            let provider = is_open.then(|| Provider::new(&scc, &namespace)).transpose().map_err(Status::bad_request)?;
            if let Some(Ok(admitted)) = provider.map(|provider| provider.apply(pod)) {
                let reference = value!({"apiVersion": scc.api_version(), "kind": scc.kind(), "name": scc.name(), "uid": scc.uid(), "resourceVersion": scc.resource_version()});
                let mut verdict = value!({"allowedBy": reference});
                if !pod["spec"]["serviceAccountName"].is_zero() {
                    verdict.set("template", value!({"spec": &admitted["spec"]}));
                }
                verdicts.push(verdict);
            }
        }
        Ok(verdicts)
    }
}

/// For the caller, or for the user and groups that the review names.
pub(crate) struct SubjectReview(pub Arc<Constraints>);

#[async_trait]
impl Action for SubjectReview {
    async fn run(&self, call: &Call<'_>, mut review: Value) -> Result<Outcome, Status> {
        let (pod, named) =
            (pod_of(call, &review)?, User::new(review["spec"]["user"].text(), texts(&review["spec"]["groups"])));
        let account = pod["spec"]["serviceAccountName"].as_str().map(|name| User::of_account(call.namespace, name));
        let user = if call.resource.kind.name.contains("Self") { call.user } else { &named };
        let verdicts = self.0.verdicts(call, &pod, &Vec::from_iter(account.iter().chain([user]))).await?;
        review.set("status", verdicts.into_iter().next().unwrap_or(Value::empty_map()));
        Ok(Outcome::created(Item::Tree(review)))
    }
}

pub(crate) struct AccountReview(pub Arc<Constraints>);

#[async_trait]
impl Action for AccountReview {
    async fn run(&self, call: &Call<'_>, mut review: Value) -> Result<Outcome, Status> {
        let (pod, mut allowed) = (pod_of(call, &review)?, Vec::new());
        let mut names = Vec::from_iter(texts(&review["spec"]["serviceAccountNames"]));
        if names.is_empty() {
            names.push(pod["spec"]["serviceAccountName"].as_str().unwrap_or("default"));
        }
        for name in names {
            if call.registry.store.collection("serviceaccounts").get(call.namespace, name).is_none() {
                return Err(Status::bad_request(format_args!(
                    "unable to retrieve ServiceAccount {name}: serviceaccount {name:?} not found"
                )));
            }
            for mut verdict in self.0.verdicts(call, &pod, &[&User::of_account(call.namespace, name)]).await? {
                verdict.set("name", name);
                allowed.push(verdict);
            }
        }
        review.set("status", value!({"allowedServiceAccounts": allowed}));
        Ok(Outcome::created(Item::Tree(review)))
    }
}
