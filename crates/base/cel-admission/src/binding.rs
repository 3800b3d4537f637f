//! Bindings, which put a policy in force and point to its parameters.

use wherry_object::selector::LabelSelector;
use wherry_object::{Str, Value};

use crate::Criteria;

pub const NO_PARAMS: &str = "no params found for policy binding with `Deny` parameterNotFoundAction";

pub struct Binding {
    pub name: Str,
    pub policy: Str,
    pub criteria: Criteria,
    pub actions: Value,
    pub param_ref: Option<ParamRef>,
}

pub struct ParamRef {
    namespace: Str,
    /// Empty if the selector chooses.
    pub name: Str,
    pub selector: Result<LabelSelector, String>,
    /// Whether finding none is an error: [`NO_PARAMS`].
    pub is_required: bool,
}

impl Binding {
    pub fn compile(object: &Value) -> Binding {
        let spec = &object["spec"];
        Binding {
            name: object.name().into(),
            policy: spec["policyName"].text().into(),
            criteria: Criteria::of_match_resources(&spec["matchResources"]),
            actions: spec["validationActions"].clone(),
            param_ref: spec.get("paramRef").map(ParamRef::compile),
        }
    }
}

impl ParamRef {
    pub fn compile(source: &Value) -> ParamRef {
        ParamRef {
            namespace: source["namespace"].text().into(),
            name: source["name"].text().into(),
            selector: LabelSelector::from_value(&source["selector"]).map_err(|error| error.to_string()),
            is_required: source["parameterNotFoundAction"] == "Deny",
        }
    }

    /// Where to look for parameters of a kind that `is_namespaced` or not, for a request in `requested`.
    pub fn namespace<'a>(&'a self, is_namespaced: bool, requested: &'a str) -> Result<&'a str, &'static str> {
        match (is_namespaced, self.namespace.as_str(), requested) {
            (false, "", _) => Ok(""),
            (false, ..) => Err("paramRef.namespace must not be provided for a cluster-scoped `paramKind`"),
            (true, "", "") => {
                Err("cannot use namespaced paramRef in policy binding that matches cluster-scoped resources")
            }
            (true, "", namespace) | (true, namespace, _) => Ok(namespace),
        }
    }

    /// Those of `candidates`, all from the right namespace, that the policy runs with.
    pub fn choose(&self, candidates: impl IntoIterator<Item = Value>) -> Result<Vec<Value>, String> {
        let selector = self.name.is_empty().then_some(self.selector.as_ref()).transpose()?;
        let is_chosen = |it: &Value| selector.map_or(it.name() == self.name, |selector| selector.matches(it.labels()));
        let chosen = Vec::from_iter(candidates.into_iter().filter(is_chosen));
        if chosen.is_empty() && self.is_required { Err(NO_PARAMS.into()) } else { Ok(chosen) }
    }
}
