//! The compiled expressions of a policy.

use wherry_cel::{Env, Variable};
use wherry_cel_admission::{Expression, Mutation, compile_variables};
use wherry_object::Value;

use crate::expressions::{Annotations, Conditions, Validations};
use crate::generation::Generation;
use crate::images::{ImageProgram, extend_scope};
use crate::{Sort, kyverno_scope};

pub(crate) struct Program {
    pub variables: Vec<Variable>,
    pub conditions: Conditions,
    pub validations: Validations,
    pub images: Option<ImageProgram>,
    pub mutations: Vec<Mutation>,
    pub generations: Vec<Generation>,
    pub annotations: Annotations,
    pub targets: Option<Expression>,
    pub target_conditions: Conditions,
}

pub(crate) fn scope_of(sort: Sort, is_namespaced: bool) -> Env {
    let scope = kyverno_scope(is_namespaced).with_variables();
    match sort {
        Sort::Mutating => scope.with_object_literals(),
        Sort::Generating => scope.with_library(crate::library::generator(is_namespaced)).with_mixed_literals(),
        Sort::Validating | Sort::Deleting => scope,
    }
}

impl Program {
    pub fn compile(sort: Sort, spec: &Value, is_namespaced: bool) -> Program {
        let mut scope = extend_scope(scope_of(sort, is_namespaced), spec);
        let variables = compile_variables(&mut scope, &spec["variables"]);
        let conditions = if sort == Sort::Deleting { "conditions" } else { "matchConditions" };
        Program {
            variables,
            conditions: Conditions::compile(&scope, &spec[conditions]),
            validations: Validations::compile(&scope, &spec["validations"]),
            images: ImageProgram::compile(&scope, spec),
            mutations: spec["mutations"]
                .items()
                .iter()
                .map(|it| Mutation { replaces_atomic: true, ..Mutation::compile(&scope, it) })
                .collect(),
            targets: spec["targetMatchConstraints"]["expression"]
                .as_str()
                .map(|text| Expression::compile(&scope, text, &[])),
            target_conditions: Conditions::compile(&scope, &spec["targetMatchConditions"]),
            generations: spec["generate"].items().iter().map(|it| Generation::compile(&scope, it)).collect(),
            annotations: Annotations::compile(&scope, &spec["auditAnnotations"]),
        }
    }
}
