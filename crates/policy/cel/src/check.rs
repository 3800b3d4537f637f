//! What is refused when a policy or an exception is written.

use wherry_cel::{CompileError, Env, Program, Type, mentions};
use wherry_cel_admission::{Mutation, expression_problem};
use wherry_object::{FieldErrors, FieldPath, Str, Value};

use crate::expressions::{CONDITION, OPTIONAL_TEXT, TEXT};
use crate::images::{check_attestors, extend_scope, reference_scope};
use crate::policy::{has_targets, switch};
use crate::program::scope_of;
use crate::template::{self, Template};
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

fn mode_problem(mode: &Value) -> Option<&'static str> {
    match mode.text() {
        "" | "Kubernetes" | "JSON" => None,
        "Envoy" | "HTTP" => Some("Envoy and HTTP payloads are for Kyverno's authorization server, which wherry is not"),
        _ => Some("use Kubernetes or JSON"),
    }
}

fn check_generations(errs: &mut FieldErrors, scope: &Env, spec: &Value) {
    for (index, entry) in spec["generate"].items().iter().enumerate().take_while(|_| goes_on()) {
        let path = FieldPath::new("spec.generate").index(index);
        match (entry["expression"].text(), &entry["template"]) {
            ("", Value::Null) => errs.required(path, "one of expression or template must be set"),
            (text, Value::Null) => {
                errs.invalid_each((path.child("expression"), text), problem(&scope.compile(text), CONDITION));
            }
            ("", template) => {
                let text = template["value"].text();
                errs.invalid_each((path.child("template.value"), text), Template::compile(scope, template).err());
            }
            _ => errs.forbidden(path, "only one of expression or template may be set"),
        }
    }
}

fn names(expression: &str, input: &str) -> bool {
    goes_on() && mentions(expression).iter().any(|mention| mention.name == input)
}

fn check_mutating(errs: &mut FieldErrors, spec: &Value) {
    if switch(spec, "admission") == Some(false) && switch(spec, "mutateExisting") != Some(true) {
        let cause = "disabling both admission and mutateExisting evaluation modes is not allowed";
        errs.forbidden(FieldPath::new("spec.evaluation"), cause);
    }
    if spec["autogen"]["mutatingAdmissionPolicy"]["enabled"].as_bool() != Some(true) {
        return;
    }
    for (index, condition) in spec["matchConditions"].items().iter().enumerate() {
        if names(condition["expression"].text(), "variables") {
            errs.forbidden(
                FieldPath::new("spec.matchConditions").index(index).child("expression"),
                "variables cannot be referenced in matchConditions when spec.autogen.mutatingAdmissionPolicy.enabled is true",
            );
        }
    }
}

/// Whether an expression anywhere in this part of a policy uses the library `http`.
pub fn calls_servers(part: &Value) -> bool {
    let in_member = |(key, member): (&Str, &Value)| match key.as_str() {
        "expression" | "messageExpression" | "valueExpression" => names(member.text(), "http"),
        "template" => {
            let mut is_found = false;
            template::visit_expressions(member, &mut |expression| is_found |= names(expression, "http"));
            is_found
        }
        _ => calls_servers(member),
    };
    part.items().iter().any(calls_servers) || part.entries().iter().any(in_member)
}

/// Finds nothing in an object of another kind.
pub fn check_policy(policy: &Value) -> FieldErrors {
    let mut errs = FieldErrors::new();
    let spec = &policy["spec"];
    let root = FieldPath::new("spec");
    let Some(sort) = Sort::of_kind(policy.kind()) else { return errs };
    if let Some(cause) = mode_problem(&spec["evaluation"]["mode"]) {
        errs.invalid((root.child("evaluation.mode"), &spec["evaluation"]["mode"]), cause);
        return errs;
    }
    if sort == Sort::Mutating {
        check_mutating(&mut errs, spec);
    }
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
    for list in ["matchConditions", "targetMatchConditions", "conditions", "validations"] {
        check_each(&mut errs, &scope, spec, [list, "expression"], CONDITION);
    }
    check_generations(&mut errs, &scope, spec);
    check_each(&mut errs, &scope, spec, ["validations", "messageExpression"], TEXT);
    check_attestors(&mut errs, spec, |text| goes_on().then(|| problem(&scope.compile(text), TEXT))?);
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
    if switch(spec, "mutateExisting") != Some(true) {
        if has_targets(spec) {
            warnings
                .push("spec.targetMatchConstraints: nothing is mutated without spec.evaluation.mutateExisting".into());
        } else if !spec["targetMatchConditions"].is_zero() {
            warnings.push("spec.targetMatchConditions has no effect without spec.evaluation.mutateExisting".into());
        }
    }
    if policy.kind().starts_with("Namespaced") && !spec["credentials"]["providers"].is_zero() {
        warnings.push("spec.credentials.providers has no effect: a namespaced policy uses only pull secrets".into());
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
    if let Some(cause) = mode_problem(&spec["evaluationMode"]) {
        errs.invalid((FieldPath::new("spec.evaluationMode"), &spec["evaluationMode"]), cause);
        return errs;
    }
    check_each(&mut errs, &kyverno_scope(false), spec, ["matchConditions", "expression"], CONDITION);
    errs
}
