//! One MutatingAdmissionPolicy, compiled, and the patches that it makes.

use wherry_cel::{Env, RUNTIME_BUDGET, Type, Val};
use wherry_object::Value;
use wherry_patch::PatchError;
use wherry_schema::{Schema, Shape, builtin};

use crate::{Expression, Head, Inputs};

pub struct MutatingPolicy {
    pub head: Head,
    pub wants_reinvocation: bool,
    mutations: Vec<Mutation>,
}

impl MutatingPolicy {
    /// Takes the `spec` of a MutatingAdmissionPolicy.
    pub fn compile(name: &str, spec: &Value) -> MutatingPolicy {
        let (head, scope) = Head::compile(name, spec);
        let scope = scope.with_object_literals();
        MutatingPolicy {
            head,
            wants_reinvocation: spec["reinvocationPolicy"] == "IfNeeded",
            mutations: spec["mutations"].items().iter().map(|it| Mutation::compile(&scope, it)).collect(),
        }
    }

    pub fn conditions_hold(&self, inputs: Inputs<'_>) -> Result<bool, String> {
        self.head.conditions.hold(Inputs { variables: &self.head.variables, ..inputs })
    }

    /// Each step takes the object as the one before it left it, and is passed to [`MutatingPolicy::apply`].
    pub fn steps(&self) -> &[Mutation] {
        &self.mutations
    }

    pub fn apply(&self, step: &Mutation, inputs: Inputs<'_>, schema: Option<&Schema>) -> Result<Value, String> {
        step.apply(Inputs { variables: &self.head.variables, ..inputs }, schema)
    }

    /// All steps at once, for a caller that defaults nothing between them. None if a condition is false.
    pub fn mutate(&self, inputs: Inputs<'_>, schema: Option<&Schema>) -> Result<Option<Value>, String> {
        if !self.conditions_hold(inputs)? {
            return Ok(None);
        }
        let step = |object: Value, step| self.apply(step, Inputs { object: &object, ..inputs }, schema);
        self.mutations.iter().try_fold(inputs.object.clone(), step).map(Some)
    }
}

pub struct Mutation {
    pub expression: Expression,
    pub is_json_patch: bool,
    /// Kyverno lets an apply configuration replace atomic lists and structs. Kubernetes does not.
    pub replaces_atomic: bool,
}

impl Mutation {
    /// `scope` must allow object literals.
    pub fn compile(scope: &Env, source: &Value) -> Mutation {
        let is_json_patch = source["patchType"] == "JSONPatch";
        let text = source[if is_json_patch { "jsonPatch" } else { "applyConfiguration" }]["expression"].text();
        Mutation {
            expression: Expression::compile(scope, text, &[Mutation::result_type(is_json_patch)]),
            is_json_patch,
            replaces_atomic: false,
        }
    }

    pub fn result_type(is_json_patch: bool) -> Type {
        let named = |name| Type::object::<&str>(name, []);
        if is_json_patch { Type::list(named("JSONPatch")) } else { named("Object") }
    }

    /// The patched object. Without a schema, that of the built-in kind is used, or else one deduced from the object.
    pub fn apply(&self, inputs: Inputs<'_>, schema: Option<&Schema>) -> Result<Value, String> {
        static DEDUCED: Schema = Schema::of(Shape::Any);
        self.expression.program.as_ref()?;
        let read = if self.is_json_patch { read_json_patch } else { read_configuration };
        let mut results =
            inputs.evaluate([&self.expression], &mut { RUNTIME_BUDGET }, read).map_err(|it| it.to_string())?;
        let patch = results.swap_remove(0)??;
        let object = inputs.object;
        if self.is_json_patch {
            return match wherry_patch::json_patch(object, &patch) {
                // A failed `test` is how a patch says that it does not apply.
                Err(PatchError::TestFailed { .. }) => Ok(object.clone()),
                outcome => outcome.map_err(|cause| format!("JSON Patch: {cause}")),
            };
        }
        let schema = schema.or_else(|| builtin::by_kind(object.api_version(), object.kind())).unwrap_or(&DEDUCED);
        let mut configuration = patch;
        configuration.copy_from(object, "apiVersion");
        configuration.copy_from(object, "kind");
        wherry_patch::overlay(schema, object, &configuration, self.replaces_atomic)
            .map_err(|cause| format!("error applying patch: {cause}"))
    }
}

fn check_names(value: &Val<'_>) -> Result<(), String> {
    value.check_object_names().map_err(|cause| format!("type mismatch: {cause}"))
}

fn read_configuration(result: &Val<'_>) -> Result<Value, String> {
    if !result.type_name().starts_with("Object") {
        return Err(format!("unsupported return type from ApplyConfiguration expression: {}", result.type_name()));
    }
    check_names(result)?;
    result.to_value().map_err(|cause| cause.to_string())
}

fn read_json_patch(result: &Val<'_>) -> Result<Value, String> {
    let Val::List(operations) = result else {
        return Err("type mismatch: JSONPatchType.expression should evaluate to array".into());
    };
    for operation in operations.iter() {
        if let Ok(Val::Map(operation)) = operation
            && let Some(Ok(value)) = operation.get(&"value".into())
            && value.type_name().starts_with("Object")
        {
            check_names(&value)?;
        }
    }
    result.to_value().map_err(|cause| cause.to_string())
}
