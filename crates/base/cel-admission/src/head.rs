//! What validating and mutating policies have in common.

use wherry_cel::{Env, Variable};
use wherry_object::{Str, Value};

use crate::{Criteria, MatchConditions, admission_scope};

pub struct Head {
    pub name: Str,
    pub criteria: Criteria,
    /// An API version and a kind.
    pub param_kind: Option<(Str, Str)>,
    pub fails_open: bool,
    pub(crate) variables: Vec<Variable>,
    pub(crate) conditions: MatchConditions,
}

impl Head {
    /// Also gives the scope of the policy's other expressions.
    pub(crate) fn compile(name: &str, spec: &Value) -> (Head, Env) {
        let param_kind = spec["paramKind"].as_map().map(|_| &spec["paramKind"]);
        let mut scope = admission_scope(Env::for_stored_expressions(), param_kind.is_some(), true).with_variables();
        let head = Head {
            name: name.into(),
            criteria: Criteria::of_match_resources(&spec["matchConstraints"]),
            param_kind: param_kind.map(|it| (it.api_version().into(), it.kind().into())),
            fails_open: spec["failurePolicy"] == "Ignore",
            variables: compile_variables(&mut scope, &spec["variables"]),
            conditions: MatchConditions::compile(&scope, &spec["matchConditions"]),
        };
        (head, scope)
    }
}

/// Compiles a list of `{name, expression}`, and declares each in `scope` for what follows.
pub fn compile_variables(scope: &mut Env, variables: &Value) -> Vec<Variable> {
    variables.items().iter().map(|it| scope.compile_variable(it["name"].text(), it["expression"].text())).collect()
}
