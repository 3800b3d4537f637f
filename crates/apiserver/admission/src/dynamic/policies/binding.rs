//! Finds the bindings of a policy, and the parameters that they point to.

use std::collections::HashMap;
use std::sync::Arc;

use wherry_cel_admission::{Binding, NO_PARAMS};
use wherry_object::{Str, Value};
use wherry_registry::{Item, Resource};
use wherry_store::{Index, Key, Object};

use crate::dynamic::compiled::{ByName, Compile};

impl Compile for Binding {
    fn compile(object: &Value) -> Binding {
        Binding::compile(object)
    }
}

/// The policy runs once with each. One that takes no parameters, or is given none, runs once with null.
pub(super) async fn params(
    binding: &Binding,
    resource: Option<&Resource>,
    requested: &str,
) -> Result<Vec<Value>, String> {
    let (Some(resource), Some(reference)) = (resource, &binding.param_ref) else { return Ok(vec![Value::Null]) };
    let storage = resource.storage().map_err(|error| error.to_string())?;
    let namespace = reference.namespace(resource.namespaced, requested)?;
    let found: Vec<_> = if reference.name.is_empty() {
        let (selector, all) = (reference.selector.as_ref()?, storage.collection.snapshot());
        let in_scope = all.range(resource.namespaced.then_some(namespace), None);
        in_scope.filter(|it| selector.matches_with(|key| it.attributes().label(key))).cloned().collect()
    } else {
        storage.collection.get(namespace, &reference.name).into_iter().collect()
    };
    if found.is_empty() && reference.is_required {
        return Err(NO_PARAMS.into());
    }
    let served = storage.present_all(found).await.map_err(|error| error.to_string())?;
    let tree = |item| match item {
        Item::Stored(object) => object.tree(),
        Item::Tree(value) => value,
    };
    Ok(served.into_iter().map(tree).collect())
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
