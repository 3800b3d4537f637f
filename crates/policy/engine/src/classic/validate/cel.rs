//! `validate.cel`, which is a ValidatingAdmissionPolicy and its binding in one.

use wherry_cel_admission::{Inputs, ParamRef, ValidatingPolicy};
use wherry_object::{Str, Value, value};

use crate::classic::variables::Scope;
use crate::classic::{Fault, RuleResponse};
use crate::{KindSelector, Outcome, Query, Request};

pub struct Expressions {
    policy: ValidatingPolicy,
    param_ref: Option<ParamRef>,
}

impl Expressions {
    pub fn compile(rule: &Value) -> Expressions {
        let source = &rule["validate"]["cel"];
        let with_message = |expression: &Value| {
            let mut expression = expression.clone();
            if expression["message"].is_zero() {
                expression.set("message", &rule["validate"]["message"]);
            }
            expression
        };
        let mut spec = source.clone();
        spec.set("validations", source["expressions"].items().iter().map(with_message).collect::<Value>());
        spec.set("matchConditions", &rule["celPreconditions"]);
        let param_ref = source["paramRef"].as_map().map(|_| ParamRef::compile(&source["paramRef"]));
        Expressions { policy: ValidatingPolicy::compile(rule["name"].text(), &spec), param_ref }
    }

    /// None is a pass. An expression that cannot be evaluated is a `fail`, as in a native policy.
    pub fn judge(&self, scope: &Scope<'_>, request: &Request) -> Result<Option<RuleResponse>, Fault> {
        let case = scope.case();
        let as_value = || request.to_value();
        let is_namespace = request.parent_kind.kind == "Namespace" && request.parent_kind.group.is_empty();
        let bare;
        let namespace = match &request.namespace_object {
            _ if is_namespace || request.namespace.is_empty() => Value::null(),
            Value::Null => {
                bare = value!({"metadata": {"name": &request.namespace}});
                &bare
            }
            known => known,
        };
        let inputs = Inputs::new(&request.object, &request.old_object, &as_value);
        let inputs = Inputs { namespace, authorizer: case.authorizer.map(|it| it as _), ..inputs };
        let all_params =
            self.params(scope).map_err(|cause| Fault::grave(cause).during("error in parameterized resource"))?;
        for params in all_params.as_deref().unwrap_or(std::slice::from_ref(Value::null())) {
            wherry_budget::checkpoint()?;
            let findings = self.policy.examine(Inputs { params, ..inputs });
            if findings.is_skipped {
                return Ok(Some((Outcome::Skip, Str::new_static("cel preconditions not met"))));
            }
            if let Some(violation) = findings.violations.into_iter().next() {
                return Ok(Some((Outcome::Fail, violation.message.into())));
            }
        }
        Ok(None)
    }

    fn params(&self, scope: &Scope<'_>) -> Result<Option<Vec<Value>>, String> {
        let (Some((api_version, kind)), Some(reference)) = (&self.policy.head.param_kind, &self.param_ref) else {
            return Ok(None);
        };
        let ask = |query| scope.ask(query).map_err(|cause| cause.to_string());
        let resource = ask(Query::Resource { api_version: api_version.clone(), kind: kind.clone() })?;
        let namespace =
            reference.namespace(resource["namespaced"] == Value::Bool(true), &scope.case().request.namespace)?;
        let kind = KindSelector::of(api_version, kind);
        let name = reference.name.clone();
        let found = ask(Query::Objects { kind, namespace: namespace.into(), name, selector: Value::Null })?;
        reference.choose(found.items().iter().map(|entry| entry["object"].clone())).map(Some)
    }
}
