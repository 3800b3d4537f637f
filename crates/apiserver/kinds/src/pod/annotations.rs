//! The annotations that mean something on a pod.

use wherry_object::{Field, FieldErrors, json, value};
use wherry_schema::{Numbers, normalize};
use wherry_views::core_v1::PodSpec;
use wherry_views::{MapOf, Text, View};

use super::allowances::Allowances;
use super::profiles::{APPARMOR_PREFIX, has_profile_annotations, validate_profile_annotations};
use super::validate_tolerations;

pub(super) const MIRROR: &str = "kubernetes.io/config.mirror";
const TOLERATIONS: &str = "scheduler.alpha.kubernetes.io/tolerations";
const DELETION_COST: &str = "controller.kubernetes.io/pod-deletion-cost";

type Annotations<'a> = MapOf<'a, Text<'a>>;

/// Errors point below `field`, which is not always where the annotations are.
pub(super) fn validate_pod_annotations(
    errs: &mut FieldErrors,
    annotations: Annotations<'_>,
    field: impl Field,
    spec: PodSpec<'_>,
    allow: Allowances,
) {
    if annotations.is_empty() {
        return;
    }
    if let Some(mirror) = annotations.get(MIRROR).filter(|_| spec.node_name().is_empty()) {
        errs.invalid(
            (field.field_path().key(MIRROR), mirror.get()),
            "must set spec.nodeName if mirror pod annotation is set",
        );
    }
    if let Some(text) = annotations.get(TOLERATIONS).filter(|text| !text.is_empty()) {
        validate_toleration_annotation(errs, allow, &field, text.get());
    }
    if let Some(cost) =
        annotations.get(DELETION_COST).filter(|_| !allow.invalid_deletion_cost && !has_valid_deletion_cost(annotations))
    {
        errs.invalid((field.field_path().key(DELETION_COST), cost.get()), "must be a 32bit integer");
    }
    if has_profile_annotations(annotations) {
        validate_profile_annotations(errs, annotations, field, spec);
    }
}

pub(super) fn has_valid_deletion_cost(annotations: Annotations<'_>) -> bool {
    annotations
        .get(DELETION_COST)
        .map(Text::get)
        .is_none_or(|cost| cost == "0" || !cost.starts_with(['+', '0']) && cost.parse::<i32>().is_ok())
}

fn validate_toleration_annotation(errs: &mut FieldErrors, allow: Allowances, field: impl Field, text: &str) {
    let read = || {
        let mut spec = value!({"tolerations": json::parse(text.as_bytes()).map_err(|error| error.to_string())?});
        normalize(PodSpec::schema(), &mut spec, Numbers::Lenient).map_err(|error| error.to_string())?;
        Ok::<_, String>(spec)
    };
    match read() {
        Ok(spec) => validate_tolerations(
            errs,
            allow.release,
            PodSpec::of(&spec).tolerations().at(&field.field_path().child(TOLERATIONS)),
        ),
        Err(problem) => errs.invalid((field, TOLERATIONS), problem),
    }
}

/// What the kubelet has acted on cannot change.
pub(super) fn validate_annotation_update(errs: &mut FieldErrors, annotations: Annotations<'_>, old: Annotations<'_>) {
    let describe = |key: &str| match key {
        MIRROR => Some("mirror pod annotation"),
        _ => key.starts_with(APPARMOR_PREFIX).then_some("AppArmor annotations"),
    };
    for (key, value) in old.iter() {
        if let Some(what) = describe(key).filter(|_| annotations.get(key).map(Text::get) != Some(value.get())) {
            errs.forbidden(value, format_args!("may not remove or update {what}"));
        }
    }
    for (key, value) in annotations.iter() {
        if let Some(what) = describe(key).filter(|_| !old.contains_key(key)) {
            errs.forbidden(value, format_args!("may not add {what}"));
        }
    }
}
