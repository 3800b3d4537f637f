//! What is refused when a policy or an exception is written.

use wherry_cel::{CompileError, Env, Program, Type};
use wherry_cel_admission::{Mutation, expression_problem};
use wherry_object::{FieldErrors, FieldPath, Value};

use crate::expressions::{CONDITION, OPTIONAL_TEXT, TEXT};
use crate::images::{extend_scope, reference_scope};
use crate::program::scope_of;
use crate::{Sort, kyverno_scope};

/// False once the request's budget is exhausted, which refuses the policy.
fn goes_on() -> bool {
    wherry_budget::checkpoint().is_ok()
}

fn problem(compiled: &Result<Program, CompileError>, results: &[Type]) -> Option<String> {
    match (compiled, results.first()) {
        (Err(cause), _) => Some(cause.to_string()),
        (Ok(program), Some(wanted)) if !results.contains(program.result_type()) => {
            Some(format!("output is expected to be of type {wanted}"))
        }
        _ => None,
    }
}

/// Checks `field` of each member of `spec.list`. Only an `expression` may not be left out.
fn check_each(errs: &mut FieldErrors, scope: &Env, spec: &Value, [list, field]: [&str; 2], results: &[Type]) {
    for (index, member) in spec[list].items().iter().enumerate().take_while(|_| goes_on()) {
        let path = FieldPath::new("spec").child(list).index(index).child(field);
        let text = member[field].text();
        if !text.is_empty() || field == "expression" {
            errs.invalid_each((path, text), problem(&scope.compile(text), results));
        }
    }
}

/// Finds nothing in an object of another kind.
pub fn check_policy(policy: &Value) -> FieldErrors {
    let mut errs = FieldErrors::new();
    let spec = &policy["spec"];
    let root = FieldPath::new("spec");
    let Some(sort) = Sort::of_kind(policy.kind()) else { return errs };
    let mut scope = extend_scope(scope_of(sort, policy.kind().starts_with("Namespaced")), spec);
    check_each(&mut errs, &scope, spec, ["images", "expression"], &[]);
    for (index, rule) in spec["matchImageReferences"].items().iter().enumerate().take_while(|_| goes_on()) {
        let path = root.child("matchImageReferences").index(index).child("expression");
        let text = rule["expression"].as_str();
        errs.invalid_each(
            (path, rule["expression"].text()),
            text.and_then(|text| problem(&reference_scope().compile(text), CONDITION)),
        );
    }
    for (index, variable) in spec["variables"].items().iter().enumerate().take_while(|_| goes_on()) {
        let path = root.child("variables").index(index).child("expression");
        let text = variable["expression"].text();
        errs.invalid_each((path, text), problem(&scope.compile_variable(variable["name"].text(), text).program, &[]));
    }
    for list in ["matchConditions", "conditions", "validations", "generate"] {
        check_each(&mut errs, &scope, spec, [list, "expression"], CONDITION);
    }
    check_each(&mut errs, &scope, spec, ["validations", "messageExpression"], TEXT);
    check_each(&mut errs, &scope, spec, ["auditAnnotations", "valueExpression"], OPTIONAL_TEXT);
    for (index, mutation) in spec["mutations"].items().iter().enumerate().take_while(|_| goes_on()) {
        let is_json_patch = mutation["patchType"] == "JSONPatch";
        let field = if is_json_patch { "jsonPatch" } else { "applyConfiguration" };
        let path = root.child("mutations").index(index).child(field);
        let text = mutation[field]["expression"].text();
        errs.invalid_each(
            (path, text),
            expression_problem(&scope.compile(text), &[Mutation::result_type(is_json_patch)]),
        );
    }
    if let Some(text) = spec["targetMatchConstraints"]["expression"].as_str().filter(|text| !text.is_empty()) {
        errs.invalid_each((root.child("targetMatchConstraints.expression"), text), problem(&scope.compile(text), &[]));
    }
    if spec["matchConstraints"]["resourceRules"].is_zero() && spec["evaluation"]["mode"] != "JSON" {
        errs.required(root.child("matchConstraints"), "a matchConstraints with at least one resource rule is required");
    }
    errs
}

/// The fields of a defaulted policy that have no effect. Each warning starts with its field.
pub fn warnings(policy: &Value) -> Vec<String> {
    let spec = &policy["spec"];
    let mut warnings = Vec::new();
    if spec["validationConfigurations"]["required"] == Value::Bool(true) {
        warnings.push(
            "spec.validationConfigurations.required has no effect, as in Kyverno 1.17: an image is verified only if a \
             validation verifies it. Set it to false to silence this"
                .into(),
        );
    }
    if spec["credentials"]["providers"].items().iter().any(|provider| *provider != "default") {
        warnings.push("spec.credentials.providers has no effect: only pull secrets are used".into());
    }
    for (index, _) in spec["attestors"].items().iter().enumerate().filter(|(_, it)| !it["notary"]["tsaCerts"].is_zero())
    {
        warnings.push(format!("spec.attestors[{index}].notary.tsaCerts has no effect: timestamps are not checked"));
    }
    warnings
}

pub fn check_exception(exception: &Value) -> FieldErrors {
    let mut errs = FieldErrors::new();
    let spec = &exception["spec"];
    let path = FieldPath::new("spec.policyRefs");
    if spec["policyRefs"].is_zero() {
        errs.invalid((&path, &spec["policyRefs"]), "must specify at least one policy ref");
    }
    for (index, reference) in spec["policyRefs"].items().iter().enumerate() {
        for field in ["name", "kind"].into_iter().filter(|field| reference[*field].is_zero()) {
            errs.invalid((path.index(index).child(field), ""), format_args!("must specify policy {field}"));
        }
    }
    check_each(&mut errs, &kyverno_scope(false), spec, ["matchConditions", "expression"], CONDITION);
    errs
}
