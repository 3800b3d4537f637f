//! A node's taints, and the two early annotations that hold JSON.

use std::collections::HashSet;

use wherry_object::json;
use wherry_schema::Numbers;
use wherry_views::MapOf;
use wherry_views::core_v1::Taint;

use crate::checks::{require_one_of, well_formed};
use crate::prelude::*;

const TAINTS: &str = "scheduler.alpha.kubernetes.io/taints";
const AVOID_PODS: &str = "scheduler.alpha.kubernetes.io/preferAvoidPods";

pub(super) fn validate_taints<'a>(errs: &mut FieldErrors, taints: ListOf<'a, Taint<'a>>) {
    let mut seen = HashSet::new();
    for taint in taints.iter() {
        well_formed(errs, taint.key(), names::qualified_name);
        let problems = names::label_value(taint.value().get());
        if !problems.is_empty() {
            errs.invalid(taint.value(), problems.join(";"));
        }
        require_one_of(errs, taint.effect(), &["NoSchedule", "PreferNoSchedule", "NoExecute"]);
        if !seen.insert((taint.key().get(), taint.effect().get())) {
            errs.push(wherry_object::FieldError {
                kind: wherry_object::FieldErrorKind::Duplicate,
                path: taint.field_path(),
                value: Some(taint.field_value()),
                detail: "taints must be unique by key and effect pair".into(),
            });
        }
    }
}

pub(super) fn validate_node_annotations<'a>(errs: &mut FieldErrors, annotations: MapOf<'a, Text<'a>>) {
    let read = |key, (wanted, go_type)| {
        let parsed = json::parse(annotations.get(key).filter(|text| !text.is_empty())?.get().as_bytes());
        Some(parsed.map_err(|error| error.message).and_then(|value| match value.type_name() {
            found if found == wanted || value.is_null() => Ok(value),
            found => Err(format!("json: cannot unmarshal {found} into Go value of type {go_type}")),
        }))
    };
    match read(TAINTS, ("array", "[]core.Taint")).map(|taints| taints.and_then(check_taint_types)) {
        Some(Ok(taints)) => validate_taints(errs, ListOf::of(&taints).at(&annotations.field_path().child(TAINTS))),
        Some(Err(problem)) => errs.invalid((annotations, TAINTS), problem),
        None => {}
    }
    match read(AVOID_PODS, ("object", "v1.AvoidPods")) {
        Some(Ok(avoided)) => validate_avoided_pods(errs, &annotations.field_path().child(AVOID_PODS), &avoided),
        Some(Err(problem)) => errs.invalid((annotations.field_path().child("AvoidPods"), AVOID_PODS), problem),
        None => {}
    }
}

fn check_taint_types(mut taints: Value) -> Result<Value, String> {
    for taint in taints.make_list().make_mut() {
        wherry_schema::normalize(Taint::schema(), taint, Numbers::Lenient).map_err(|error| error.to_string())?;
    }
    Ok(taints)
}

fn validate_avoided_pods(errs: &mut FieldErrors, path: &FieldPath, avoided: &Value) {
    for (at, entry) in avoided["preferAvoidPods"].items().iter().enumerate() {
        let (owner, path) = (&entry["podSignature"]["podController"], path.index(at).child("PodSignature"));
        if owner.is_null() {
            errs.required(path, "");
        } else if owner["controller"].as_bool() != Some(true) {
            errs.invalid((path.child("PodController.Controller"), false), "must point to a controller");
        }
    }
}
