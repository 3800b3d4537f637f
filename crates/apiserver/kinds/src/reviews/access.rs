use async_trait::async_trait;
use wherry_auth::{Attributes, Decision, User};
use wherry_object::selector::{FieldSelector, LabelSelector};
use wherry_registry::{Action, Outcome};
use wherry_views::authorization_v1::{ResourceAttributes, SubjectAccessReview, SubjectAccessReviewSpec};

use super::answer;
use crate::prelude::*;

/// Whom, and where, a review may ask about.
#[derive(PartialEq)]
pub(super) enum AccessReview {
    Anyone,
    Requester,
    InNamespace,
}

#[async_trait]
impl Action for AccessReview {
    async fn run(&self, call: &Call<'_>, object: Value) -> Result<Outcome, Status> {
        let (review, mut errs) = (SubjectAccessReview::of(&object), FieldErrors::new());
        self.validate(&mut errs, review);
        if !errs.is_empty() {
            return Err(Status::invalid(&wherry_object::GroupResource::new(call.kind().group(), ""), "", &errs));
        }
        let spec = review.spec();
        let user = if *self == AccessReview::Requester { call.user } else { &subject(spec) };
        let (target, path) = (spec.resource_attributes(), spec.non_resource_attributes());
        let attributes = match target.is_set() {
            false => Attributes::for_path(user, path.verb().get(), path.path().get()),
            true => Attributes {
                version: target.version().opt().unwrap_or("*"),
                subresource: target.subresource().get(),
                namespace: target.namespace().get(),
                name: target.name().get(),
                label_selector: &label_selector(target),
                field_selector: &field_selector(target),
                ..Attributes::for_resource(user, target.verb().get(), target.group().get(), target.resource().get())
            },
        };
        let decision = call.registry.authorizer.authorize(&attributes).await;
        let errors = [decision.reason().error().unwrap_or_default().into(), ignored_selectors(target)];
        let mut status = match decision {
            Decision::Allow(reason) => value!({"allowed": true, "reason": reason.to_string()}),
            Decision::Deny(reason) => value!({"denied": true, "reason": reason.to_string()}),
            Decision::NoOpinion(reason) => value!({"reason": reason.to_string()}),
        };
        status.set("evaluationError", gofmt::join(errors.iter().filter(|error| !error.is_empty()), "; "));
        answer(call, object.clone(), status)
    }
}

fn subject(spec: SubjectAccessReviewSpec<'_>) -> User {
    let extra = spec.extra().iter().map(|(key, values)| (key.into(), values.texts().map(Str::new).collect()));
    User { uid: spec.uid().get().into(), extra: extra.collect(), ..User::new(spec.user().get(), spec.groups().texts()) }
}

/// A selector only ever narrows a request, so requirements that text cannot express are left out.
fn field_selector(target: ResourceAttributes<'_>) -> String {
    let selector = target.field_selector();
    let equalities = selector.requirements().iter().filter(|it| it.operator() == "In" && it.values().len() == 1);
    let terms = equalities
        .map(|it| [it.key(), it.values().item(0)])
        .filter(|term| term.iter().all(|text| !text.get().contains([',', '=', '!', '\\'])));
    selector
        .raw_selector()
        .opt()
        .map_or_else(|| gofmt::join(terms.map(|[key, value]| format!("{key}={value}")), ","), String::from)
}

fn label_selector(target: ResourceAttributes<'_>) -> String {
    let selector = target.label_selector();
    let terms = selector.requirements().iter().filter_map(|it| {
        let (key, values) = (it.key(), gofmt::join(it.values().texts(), ","));
        match it.operator().get() {
            "In" => Some(format!("{key} in ({values})")),
            "NotIn" => Some(format!("{key} notin ({values})")),
            "Exists" => Some(key.to_string()),
            "DoesNotExist" => Some(format!("!{key}")),
            _ => None,
        }
    });
    selector.raw_selector().opt().map_or_else(|| gofmt::join(terms, ","), String::from)
}

fn ignored_selectors(target: ResourceAttributes<'_>) -> String {
    let (labels, fields) = (target.label_selector(), target.field_selector());
    let are_labels_bad = LabelSelector::parse(labels.raw_selector().get()).is_err()
        || labels
            .requirements()
            .iter()
            .any(|it| !matches!(it.operator().get(), "In" | "NotIn" | "Exists" | "DoesNotExist"));
    let are_fields_bad = FieldSelector::parse(fields.raw_selector().get()).is_err()
        || fields
            .requirements()
            .iter()
            .any(|it| !matches!(it.operator().get(), "In" | "NotIn") || it.values().len() != 1);
    let ignored = [("field", are_fields_bad), ("label", are_labels_bad)].into_iter().filter(|(_, is_bad)| *is_bad);
    gofmt::join(
        ignored.map(|(which, _)| format!("spec.resourceAttributes.{which}Selector ignored due to parse error")),
        "; ",
    )
}

impl AccessReview {
    fn validate(&self, errs: &mut FieldErrors, review: SubjectAccessReview<'_>) {
        let spec = review.spec();
        let (target, path) = (spec.resource_attributes(), spec.non_resource_attributes());
        match (target.is_set(), path.is_set()) {
            (true, true) => errs.invalid(path, "cannot be specified in combination with resourceAttributes"),
            (false, false) => {
                errs.invalid(target, "exactly one of nonResourceAttributes or resourceAttributes must be specified")
            }
            _ => {}
        }
        if *self != AccessReview::Requester && spec.user().is_empty() && spec.groups().is_empty() {
            errs.invalid(spec.user(), "at least one of user or group must be specified");
        }
        validate_selectors(errs, target);
        let is_local = *self == AccessReview::InNamespace;
        if review
            .metadata()
            .raw()
            .entries()
            .keys()
            .any(|key| key != "managedFields" && !(is_local && key == "namespace"))
        {
            errs.invalid(
                review.metadata(),
                if is_local { "must be empty except for namespace" } else { "must be empty" },
            );
        }
        if is_local && target.is_set() && target.namespace() != review.raw().namespace() {
            errs.invalid(target.namespace(), "must match metadata.namespace");
        }
        if is_local && path.is_set() {
            errs.invalid(path, "disallowed on this kind of request");
        }
    }
}

fn validate_selectors(errs: &mut FieldErrors, target: ResourceAttributes<'_>) {
    let (labels, fields) = (target.label_selector(), target.field_selector());
    for selector in [fields.cast(), labels].into_iter().filter_map(View::if_set) {
        match (selector.raw_selector().is_empty(), selector.requirements().is_empty()) {
            (false, false) => {
                errs.invalid(selector.raw_selector(), "may not specified at the same time as requirements")
            }
            (true, true) => errs.required(
                selector.requirements(),
                format_args!("when {} is specified, requirements or rawSelector is required", selector.field_path()),
            ),
            _ => {}
        }
    }
    let leniency = SelectorLeniency { unknown_operators: true, invalid_values: false };
    labels.requirements().iter().for_each(|requirement| validate_selector_requirement(errs, requirement, leniency));
    for requirement in fields.requirements().iter() {
        if requirement.key().is_empty() {
            errs.required(requirement.key(), "must be specified");
        }
        validate_selector_operator(errs, requirement.cast(), leniency);
    }
}

pub(super) struct RulesReview;

#[async_trait]
impl Action for RulesReview {
    async fn run(&self, call: &Call<'_>, review: Value) -> Result<Outcome, Status> {
        let namespace = review["spec"]["namespace"].text();
        if namespace.is_empty() {
            return Err(Status::bad_request("no namespace on request"));
        }
        let held = call.registry.authorizer.rules_for(call.user, namespace);
        let rules = |key: &str| {
            held.rules.iter().map(|rule| rule.to_value()).filter(|rule| !rule[key].is_zero()).collect::<Value>()
        };
        let status = value!({
            "resourceRules": rules("resources"),
            "nonResourceRules": rules("nonResourceURLs"),
            "incomplete": held.incomplete,
            "evaluationError": gofmt::aggregate(&held.errors),
        });
        answer(call, value!({}), status)
    }
}
