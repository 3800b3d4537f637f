//! What the CEL of webhooks and admission policies may refer to. Validation and evaluation compile in the same scope.

use wherry_cel::{CompileError, Env, Program, Type};
use wherry_object::gofmt;

/// Declares `object`, `oldObject`, `request`, `namespaceObject`, `params`, `authorizer` and
/// `authorizer.requestResource`, in slots 0 to 6. One that is not on offer keeps its slot under a name that no
/// expression can spell.
pub fn admission_scope(base: Env, has_params: bool, has_authorizer: bool) -> Env {
    scope(base, request_type(&[]), has_params, has_authorizer)
}

/// Like [`admission_scope`] without its options, for a `request` that also has the objects.
pub fn review_scope(base: Env) -> Env {
    scope(base, request_type(&["object", "oldObject"]), false, false)
}

fn scope(base: Env, request: Type, has_params: bool, has_authorizer: bool) -> Env {
    let offered = |name, is_offered| if is_offered { name } else { "" };
    base.with_input("object", Type::Dyn)
        .with_input("oldObject", Type::Dyn)
        .with_input("request", request)
        .with_input("namespaceObject", namespace_type())
        .with_input(offered("params", has_params), Type::Dyn)
        .with_input(offered("authorizer", has_authorizer), Type::authorizer())
        .with_input(offered("authorizer.requestResource", has_authorizer), Type::resource_check())
}

fn record(name: &str, strings: &[&'static str], others: Vec<(&'static str, Type)>) -> Type {
    Type::object(&format!("kubernetes.{name}"), strings.iter().map(|field| (*field, Type::String)).chain(others))
}

fn request_type(objects: &[&'static str]) -> Type {
    let texts = || Type::list(Type::String);
    let kind = || record("GroupVersionKind", &["group", "version", "kind"], Vec::new());
    let resource = || record("GroupVersionResource", &["group", "version", "resource"], Vec::new());
    let user = record(
        "UserInfo",
        &["username", "uid"],
        vec![("groups", texts()), ("extra", Type::map(Type::String, texts()))],
    );
    let mut others = vec![
        ("kind", kind()),
        ("requestKind", kind()),
        ("resource", resource()),
        ("requestResource", resource()),
        ("userInfo", user),
        ("dryRun", Type::Bool),
        ("options", Type::Dyn),
    ];
    others.extend(objects.iter().map(|name| (*name, Type::Dyn)));
    record("AdmissionRequest", &["subResource", "requestSubResource", "name", "namespace", "operation"], others)
}

fn namespace_type() -> Type {
    let (texts, map) = (|| Type::list(Type::String), || Type::map(Type::String, Type::String));
    let others = vec![
        ("labels", map()),
        ("annotations", map()),
        ("creationTimestamp", Type::Timestamp),
        ("deletionTimestamp", Type::Timestamp),
        ("deletionGracePeriodSeconds", Type::Int),
        ("generation", Type::Int),
        ("finalizers", texts()),
    ];
    let metadata =
        record("NamespaceMetadata", &["name", "generateName", "namespace", "UID", "resourceVersion"], others);
    let condition = record(
        "NamespaceCondition",
        &["status", "type", "message", "reason"],
        vec![("lastTransitionTime", Type::Timestamp)],
    );
    let status = record("NamespaceStatus", &["phase"], vec![("conditions", Type::list(condition))]);
    let spec = record("NamespaceSpec", &[], vec![("finalizers", texts())]);
    record("Namespace", &[], vec![("metadata", metadata), ("spec", spec), ("status", status)])
}

/// Why a compiled expression cannot be used where one of `results` is wanted. Without any, every result will do.
pub fn expression_problem(compiled: &Result<Program, CompileError>, results: &[Type]) -> Option<String> {
    match (compiled.as_ref().map(Program::result_type), results) {
        (Err(CompileError::Invalid(issues)), _) => Some(format!("compilation failed: {issues}")),
        (Err(CompileError::Instantiation(cause)), _) => Some(format!("program instantiation failed: {cause}")),
        (Ok(result), _) if results.is_empty() || results.contains(result) => None,
        (Ok(result), [only]) => Some(format!("must evaluate to {only} but got {result}")),
        (Ok(result), _) => Some(format!(
            "must evaluate to one of {} but got {result}",
            gofmt::slice(results).replace("null", "null_type")
        )),
    }
}
