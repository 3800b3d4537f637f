//! "May they?", "who can?" and "what may they?", in OpenShift's own shapes.

use std::collections::BTreeSet;

use async_trait::async_trait;
use wherry_auth::user::{MASTERS, service_account_name};
use wherry_auth::{Attributes, User};
use wherry_object::{FieldErrors, Status, Str, Value, gofmt, value};
use wherry_registry::{Action, Call, Item, Outcome};

use crate::authorizer::SCOPES;
use crate::plugins::refuse_any;
use crate::{is_true, texts};

fn answer(kind: &str, mut fields: Value) -> Result<Outcome, Status> {
    fields.set("apiVersion", "authorization.openshift.io/v1");
    fields.set("kind", kind);
    Ok(Outcome::created(Item::Tree(fields)))
}

/// The caller, unless the review names somebody.
fn subject(call: &Call<'_>, named: &Value) -> User {
    let mut user = User::new(named["user"].text(), texts(&named["groups"]));
    if user.name.is_empty() && user.groups.is_empty() {
        user = call.user.clone();
    }
    if let Some(scopes) = named.get("scopes") {
        user.extra.insert(SCOPES.into(), texts(scopes).map(Str::new).collect());
    }
    user
}

fn question<'a>(call: &Call<'a>, review: &'a Value, user: &'a User) -> Result<Attributes<'a>, Status> {
    let (text, mut errs) = (|field: &str| review[field].text(), FieldErrors::new());
    let is_path = is_true(&review["isNonResourceURL"]);
    for field in ["verb", if is_path { "path" } else { "resource" }].into_iter().filter(|field| text(field).is_empty())
    {
        errs.required(field, "");
    }
    if call.resource.namespaced && !["", call.namespace].contains(&text("namespace")) {
        errs.invalid(("namespace", text("namespace")), format_args!("namespace must be: {}", call.namespace));
    }
    refuse_any(call, review, &errs)?;
    if is_path {
        return Ok(Attributes::for_path(user, text("verb"), text("path")));
    }
    let (resource, subresource) = text("resource").split_once('/').unwrap_or((text("resource"), ""));
    Ok(Attributes {
        namespace: if call.resource.namespaced { call.namespace } else { text("namespace") },
        version: text("resourceAPIVersion"),
        name: text("resourceName"),
        subresource,
        ..Attributes::for_resource(user, text("verb"), text("resourceAPIGroup"), resource)
    })
}

pub(crate) struct MayThey;

#[async_trait]
impl Action for MayThey {
    async fn run(&self, call: &Call<'_>, review: Value) -> Result<Outcome, Status> {
        // Anyone may ask about themselves. Asking about others takes what Kubernetes' own review takes.
        if !review["user"].is_zero() || !review["groups"].is_zero() {
            call.authorize(&Attributes { group: "authorization.k8s.io", ..call.attributes("create") }).await?;
        }
        let user = subject(call, &review);
        let asked = question(call, &review, &user)?;
        let decision = call.registry.authorizer.authorize(&asked).await;
        let fields = value!({"namespace": asked.namespace, "allowed": decision.is_allowed(), "reason": decision.reason().to_string()});
        answer("SubjectAccessReviewResponse", fields)
    }
}

pub(crate) struct WhoCan;

#[async_trait]
impl Action for WhoCan {
    async fn run(&self, call: &Call<'_>, review: Value) -> Result<Outcome, Status> {
        let (asked, store) = (question(call, &review, call.user)?, &call.registry.store);
        let (mut users, mut groups, mut errors) = (BTreeSet::new(), BTreeSet::from([Str::new(MASTERS)]), Vec::new());
        for (collection, namespace) in [("clusterrolebindings", ""), ("rolebindings", asked.namespace)] {
            let bindings = store.collection(&format!("{collection}.rbac.authorization.k8s.io")).snapshot();
            for binding in bindings.range(Some(namespace), None).map(|stored| stored.parse()) {
                let rules = call.registry.authorizer.rbac().rules_of(&binding["roleRef"], namespace);
                let rules = rules.map_err(|error| errors.push(error.to_string())).unwrap_or_default();
                for subject in
                    binding["subjects"].items().iter().filter(|_| rules.iter().any(|rule| rule.allows(&asked)))
                {
                    let name = subject["name"].text();
                    match subject["kind"].text() {
                        "Group" => groups.insert(name.into()),
                        "User" => users.insert(Str::new(name)),
                        _ => {
                            users.insert(service_account_name(subject["namespace"].as_str().unwrap_or(namespace), name))
                        }
                    };
                }
            }
        }
        // The last field is misspelt in OpenShift's API.
        let fields = value!({"namespace": asked.namespace, "users": Value::from_iter(users), "groups": Value::from_iter(groups), "evalutionError": gofmt::aggregate(errors)});
        answer("ResourceAccessReviewResponse", fields)
    }
}

pub(crate) struct WhatMayThey;

#[async_trait]
impl Action for WhatMayThey {
    async fn run(&self, call: &Call<'_>, mut review: Value) -> Result<Outcome, Status> {
        let user = subject(call, &review["spec"]);
        let mut held = call.registry.authorizer.rules_for(&user, call.namespace);
        if user.extra.get(SCOPES).is_some_and(|scopes| !scopes.is_empty() && !scopes.contains(&"user:full".into())) {
            held.errors.push("the rules are those of the user, and scopes may prevent some of them".into());
        }
        let rules = Value::from_iter(held.rules.iter().map(|rule| rule.to_value()));
        review.set("status", value!({"rules": rules, "evaluationError": gofmt::aggregate(held.errors)}));
        Ok(Outcome::created(Item::Tree(review)))
    }
}
