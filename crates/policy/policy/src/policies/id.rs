//! The name of a policy, and where it is stored.

use wherry_cache::Key;
use wherry_cluster::ApiResource;
use wherry_object::{Str, Value, format_str, value};

use super::{Place, RESOURCES};

/// The kinds of the first of [`RESOURCES`], each of which has a cluster-wide and then a namespaced one.
const KINDS: [&str; 5] = ["Policy", "ValidatingPolicy", "MutatingPolicy", "GeneratingPolicy", "ImageValidatingPolicy"];

#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct PolicyId {
    /// Without `Cluster` or `Namespaced`, which the namespace tells.
    pub kind: Str,
    pub namespace: Str,
    pub name: Str,
}

impl PolicyId {
    pub fn new(kind: &str, namespace: &str, name: &str) -> PolicyId {
        let kind = kind.trim_start_matches("Cluster").trim_start_matches("Namespaced");
        PolicyId { kind: kind.into(), namespace: namespace.into(), name: name.into() }
    }

    pub fn of(policy: &Value) -> PolicyId {
        PolicyId::new(policy.kind(), policy.namespace(), policy.name())
    }

    /// None if the resource holds no policies that judge requests.
    pub fn at(resource: &ApiResource, key: &Key) -> Option<PolicyId> {
        let index = RESOURCES.iter().position(|it| it.is(resource))?;
        Some(PolicyId::new(KINDS.get(index / 2)?, &key.namespace, &key.name))
    }

    pub(super) fn place(&self) -> Option<Place> {
        let cluster_wide = 2 * KINDS.iter().position(|kind| self.kind == *kind)?;
        let index = if self.namespace.is_empty() { cluster_wide } else { cluster_wide + 1 };
        Some((index, Key::new(self.namespace.clone(), self.name.clone())))
    }

    /// Its resource, and its key there.
    pub fn stored_at(&self) -> Option<(&'static ApiResource, Key)> {
        let (index, key) = self.place()?;
        Some((RESOURCES[index], key))
    }

    pub fn is_classic(&self) -> bool {
        self.kind == "Policy"
    }

    /// `name` or `namespace/name`
    pub fn key(&self) -> Str {
        if self.namespace.is_empty() { self.name.clone() } else { format_str!("{}/{}", self.namespace, self.name) }
    }

    /// As much as an event needs of a policy that is gone.
    pub fn outline(&self) -> Value {
        let (api_version, prefix) = match (self.is_classic(), self.namespace.is_empty()) {
            (true, true) => ("kyverno.io/v1", "Cluster"),
            (true, false) => ("kyverno.io/v1", ""),
            (false, true) => ("policies.kyverno.io/v1", ""),
            (false, false) => ("policies.kyverno.io/v1", "Namespaced"),
        };
        let metadata = value!({"namespace": &self.namespace, "name": &self.name});
        value!({"apiVersion": api_version, "kind": format!("{prefix}{}", self.kind), "metadata": metadata})
    }
}
