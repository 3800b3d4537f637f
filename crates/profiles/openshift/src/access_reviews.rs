//! "May they?", "who can?" and "what may they?", in OpenShift's own shapes.

use std::collections::BTreeSet;

use async_trait::async_trait;
use wherry_auth::user::{MASTERS, service_account_name};
use wherry_auth::{Attributes, User};
use wherry_object::{FieldErrors, Status, Str, Value, gofmt, value};
use wherry_registry::{Action, Call, Item, Outcome};
use wherry_views::rbac_v1::RoleBinding;
use wherry_views::{Edit, ListOf, Text, View};

use crate::api::{ResourceAccessReview, SubjectAccessReview, SubjectRulesReview, SubjectRulesReviewMut};
use crate::authorizer::SCOPES;
use crate::plugins::refuse_any;

fn answer(kind: &str, mut fields: Value) -> Result<Outcome, Status> {
    fields.set("apiVersion", "authorization.openshift.io/v1");
    fields.set("kind", kind);
    Ok(Outcome::created(Item::Tree(fields)))
}

type Names<'a> = ListOf<'a, Text<'a>>;

/// The caller, unless the review names somebody.
fn subject(call: &Call<'_>, name: Text<'_>, groups: Names<'_>, scopes: Names<'_>) -> User {
    let is_caller = name.is_empty() && groups.is_empty();
    let mut user = if is_caller { call.user.clone() } else { User::new(name.get(), groups.texts()) };
    if scopes.is_set() {
        user.extra.insert(SCOPES.into(), scopes.texts().map(Str::new).collect());
    }
    user
}

fn question<'a>(call: &Call<'a>, object: &'a Value, user: &'a User) -> Result<Attributes<'a>, Status> {
    let review = ResourceAccessReview::of(object);
    let is_path = review.is_non_resource_url().get();
    let mut errs = FieldErrors::new();
    for field in [review.verb(), if is_path { review.path() } else { review.resource() }] {
        if field.is_empty() {
            errs.required(field, "");
        }
    }
    let namespace = review.namespace().get();
    if call.resource.namespaced && !namespace.is_empty() && namespace != call.namespace {
        errs.invalid(review.namespace(), format_args!("namespace must be: {}", call.namespace));
    }
    refuse_any(call, object, &errs)?;
    let verb = review.verb().get();
    if is_path {
        return Ok(Attributes::for_path(user, verb, review.path().get()));
    }
    let resource = review.resource().get();
    let (resource, subresource) = resource.split_once('/').unwrap_or((resource, ""));
    Ok(Attributes {
        namespace: if call.resource.namespaced { call.namespace } else { namespace },
        version: review.resource_api_version().get(),
        name: review.resource_name().get(),
        subresource,
        ..Attributes::for_resource(user, verb, review.resource_api_group().get(), resource)
    })
}

pub(crate) struct MayThey;

#[async_trait]
impl Action for MayThey {
    async fn run(&self, call: &Call<'_>, review: Value) -> Result<Outcome, Status> {
        let named = SubjectAccessReview::of(&review);
        // Anyone may ask about themselves. Asking about others takes what Kubernetes' own review takes.
        if !named.user().is_zero() || !named.groups().is_zero() {
            call.authorize(&Attributes { group: "authorization.k8s.io", ..call.attributes("create") }).await?;
        }
        let user = subject(call, named.user(), named.groups(), named.scopes());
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
        let asked = question(call, &review, call.user)?;
        let mut users = BTreeSet::new();
        let mut groups = BTreeSet::from([Str::new(MASTERS)]);
        let mut errors = Vec::new();
        for (collection, namespace) in [("clusterrolebindings", ""), ("rolebindings", asked.namespace)] {
            let bindings =
                call.registry.store.collection(&format!("{collection}.rbac.authorization.k8s.io")).snapshot();
            for binding in bindings.range(Some(namespace), None).map(|stored| stored.parse()) {
                let binding = RoleBinding::of(&binding);
                let subjects = match call.registry.authorizer.rbac().rules_of(binding.role_ref().raw(), namespace) {
                    Ok(rules) if rules.iter().any(|rule| rule.allows(&asked)) => binding.subjects(),
                    Ok(_) => continue,
                    Err(error) => {
                        errors.push(error.to_string());
                        continue;
                    }
                };
                for subject in subjects.iter() {
                    let name = subject.name().get();
                    match subject.kind().get() {
                        "Group" => groups.insert(name.into()),
                        "User" => users.insert(Str::new(name)),
                        _ => users.insert(service_account_name(subject.namespace().opt().unwrap_or(namespace), name)),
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
        let spec = SubjectRulesReview::of(&review).spec();
        let user = subject(call, spec.user(), spec.groups(), spec.scopes());
        let mut held = call.registry.authorizer.rules_for(&user, call.namespace);
        if user.extra.get(SCOPES).is_some_and(|scopes| !scopes.is_empty() && !scopes.contains(&"user:full".into())) {
            held.errors.push("the rules are those of the user, and scopes may prevent some of them".into());
        }
        let rules = Value::from_iter(held.rules.iter().map(|rule| rule.to_value()));
        let status = value!({"rules": rules, "evaluationError": gofmt::aggregate(held.errors)});
        SubjectRulesReviewMut::of(&mut review).status().set(status);
        Ok(Outcome::created(Item::Tree(review)))
    }
}
