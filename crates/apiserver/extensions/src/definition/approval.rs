//! The groups under k8s.io and kubernetes.io are the community's, and need its approval.

use wherry_object::gofmt::Quoted;
use wherry_object::net::Url;
use wherry_object::{Field, FieldErrors, Value};
use wherry_views::apiextensions_v1::CustomResourceDefinition as Crd;

const ANNOTATION: &str = "api-approved.kubernetes.io";
const GUIDE: &str = "see https://github.com/kubernetes/enhancements/pull/1111";

/// The condition's reason and message, for a protected group.
fn verdict(definition: Crd<'_>) -> Option<(&'static str, String)> {
    let group = definition.spec().group().get();
    ["k8s.io", "kubernetes.io"]
        .iter()
        .find(|domain| group.strip_suffix(**domain).is_some_and(|rest| rest.is_empty() || rest.ends_with('.')))?;
    let demand = format!("protected groups must have approval annotation {}", Quoted(ANNOTATION));
    Some(match definition.metadata().annotations().get(ANNOTATION).map_or("", |text| text.get()) {
        "" => ("MissingAnnotation", format!("{demand}, {GUIDE}")),
        excuse if excuse.starts_with("unapproved") => {
            ("UnapprovedAnnotation", format!("not approved: {}", Quoted(excuse)))
        }
        link if Url::parse_request_uri(link).is_ok_and(|url| !url.host.is_empty()) => {
            ("ApprovedAnnotation", format!("approved in {link}"))
        }
        _ => (
            "InvalidAnnotation",
            format!("{demand} with either a URL or a reason starting with \"unapproved\", {GUIDE}"),
        ),
    })
}

pub(crate) fn approval_condition(definition: Crd<'_>) -> Option<Value> {
    let (reason, message) = verdict(definition)?;
    Some(super::condition("KubernetesAPIApprovalPolicyConformant", reason == "ApprovedAnnotation", reason, &message))
}

pub(super) fn validate(errs: &mut FieldErrors, definition: Crd<'_>, old: Option<Crd<'_>>) {
    let annotations = definition.metadata().annotations();
    let field = (annotations.field_path().key(ANNOTATION), annotations.get(ANNOTATION).map_or("", |text| text.get()));
    match verdict(definition).filter(|(reason, _)| old.and_then(verdict).is_none_or(|(before, _)| before != *reason)) {
        Some(("MissingAnnotation", message)) => errs.required(field, message),
        Some(("InvalidAnnotation", message)) => errs.invalid(field, message),
        _ => {}
    }
}
