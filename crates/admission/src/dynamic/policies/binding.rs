//! Bindings, which put a policy in force, and the parameters that they point to.

use std::collections::HashMap;
use std::sync::Arc;

use wherry_object::selector::LabelSelector;
use wherry_object::{Str, Value};
use wherry_registry::{Item, Resource};
use wherry_store::{Index, Key, Object};

use crate::dynamic::compiled::{ByName, Compile};
use crate::dynamic::matching::Criteria;

pub(super) struct Binding {
    pub name: Str,
    pub criteria: Criteria,
    pub actions: Value,
    param_ref: Option<ParamRef>,
}

struct ParamRef {
    namespace: Str,
    /// Empty if the selector chooses.
    name: Str,
    selector: Result<LabelSelector, String>,
    is_required: bool,
}

impl Compile for Binding {
    fn compile(object: &Value) -> Binding {
        let spec = &object["spec"];
        Binding {
            name: object.name().into(),
            criteria: Criteria::of_match_resources(&spec["matchResources"]),
            actions: spec["validationActions"].clone(),
            param_ref: spec.get("paramRef").map(|source| ParamRef {
                namespace: source["namespace"].text().into(),
                name: source["name"].text().into(),
                selector: LabelSelector::from_value(&source["selector"]).map_err(|error| error.to_string()),
                is_required: source["parameterNotFoundAction"] == "Deny",
            }),
        }
    }
}

impl Binding {
    /// The policy runs once with each. One that takes no parameters, or is given none, runs once with null.
    pub async fn params(&self, resource: Option<&Resource>, request_namespace: &str) -> Result<Vec<Value>, String> {
        let (Some(resource), Some(reference)) = (resource, &self.param_ref) else { return Ok(vec![Value::Null]) };
        let storage = resource.storage().map_err(|error| error.to_string())?;
        let namespace = reference.namespace(resource, request_namespace)?;
        let found: Vec<_> = if reference.name.is_empty() {
            let (selector, all) = (reference.selector.as_ref()?, storage.collection.snapshot());
            let in_scope = all.range(resource.namespaced.then_some(namespace), None);
            in_scope.filter(|it| selector.matches_with(|key| it.attributes().label(key))).cloned().collect()
        } else {
            storage.collection.get(namespace, &reference.name).into_iter().collect()
        };
        if found.is_empty() && reference.is_required {
            return Err("no params found for policy binding with `Deny` parameterNotFoundAction".into());
        }
        let served = storage.present_all(found).await.map_err(|error| error.to_string())?;
        let tree = |item| match item {
            Item::Stored(object) => object.tree(),
            Item::Tree(value) => value,
        };
        Ok(served.into_iter().map(tree).collect())
    }
}

impl ParamRef {
    fn namespace<'a>(&'a self, resource: &Resource, requested: &'a str) -> Result<&'a str, &'static str> {
        match (resource.namespaced, self.namespace.as_str(), requested) {
            (false, "", _) => Ok(""),
            (false, ..) => Err("paramRef.namespace must not be provided for a cluster-scoped `paramKind`"),
            (true, "", "") => {
                Err("cannot use namespaced paramRef in policy binding that matches cluster-scoped resources")
            }
            (true, "", namespace) | (true, namespace, _) => Ok(namespace),
        }
    }
}

#[derive(Default)]
pub(super) struct Bindings {
    by_policy: HashMap<Str, ByName<Binding>>,
    policy_of: HashMap<Str, Str>,
}

impl Bindings {
    pub fn of(&self, policy: &str) -> impl Iterator<Item = &Arc<Binding>> + use<'_> {
        self.by_policy.get(policy).into_iter().flat_map(|bindings| bindings.0.values())
    }
}

impl Index for Bindings {
    fn apply(&mut self, key: &Key, object: Option<&Arc<Object>>) {
        if let Some(policy) = self.policy_of.remove(&key.name)
            && let Some(siblings) = self.by_policy.get_mut(&policy)
        {
            siblings.apply(key, None);
            if siblings.0.is_empty() {
                self.by_policy.remove(&policy);
            }
        }
        if let Some(stored) = object {
            let policy = Str::new(stored.parse()["spec"]["policyName"].text());
            self.by_policy.entry(policy.clone()).or_default().apply(key, object);
            self.policy_of.insert(key.name.clone(), policy);
        }
    }
}
