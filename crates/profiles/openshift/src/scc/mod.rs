//! SecurityContextConstraints: which of them admits a pod, and what it fills in.

mod admission;
mod containers;
mod defaulting;
mod level;
mod order;
mod pods;
mod provider;
mod reviews;
mod seccomp;
mod standard;
#[cfg(test)]
mod tests;
mod validation;

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::sync::Arc;

pub use admission::narrowest_constraint;
pub(crate) use admission::{SCCExecRestrictions, SecurityContextConstraint};
pub(crate) use defaulting::DefaultSecurityContextConstraints;
pub(crate) use level::level_of;
pub(crate) use provider::{GROUPS, LEVEL, Provider, UID_RANGE, parse_block};
pub(crate) use reviews::{AccountReview, SubjectReview};
pub(crate) use standard::{standard_constraints, standard_roles};
pub(crate) use validation::validate;
use wherry_auth::{Attributes, User};
use wherry_object::{Str, Value};
use wherry_registry::Registry;
use wherry_store::{Index, Key, Mirror, Object, Store};
use wherry_views::View;

use crate::api::SecurityContextConstraints;

const GROUP: &str = "security.openshift.io";
const PLURAL: &str = "securitycontextconstraints";
pub(crate) const COLLECTION: &str = "securitycontextconstraints.security.openshift.io";

/// The stored SCCs.
pub(crate) struct Constraints(Mirror<Ranked>);

#[derive(Default)]
struct Ranked(BTreeMap<(Reverse<i64>, i64, Str), Value>);

impl Index for Ranked {
    fn apply(&mut self, key: &Key, stored: Option<&Arc<Object>>) {
        self.0.retain(|(.., name), _| *name != key.name);
        if let Some(scc) = stored.map(|stored| stored.parse()) {
            let view = SecurityContextConstraints::of(&scc);
            let rank = (Reverse(view.priority().get()), order::points(view), key.name.clone());
            self.0.insert(rank, scc);
        }
    }
}

impl Constraints {
    pub fn new(store: &Store) -> Constraints {
        Constraints(Mirror::new(store.collection(COLLECTION)))
    }

    /// By priority, then the one that allows least first.
    pub fn in_order(&self) -> Vec<Value> {
        self.0.read().0.values().cloned().collect()
    }
}

/// What has to be authorized. None if the SCC itself names the user.
pub(crate) fn use_to_review<'a>(scc: &'a Value, user: &'a User, namespace: &'a str) -> Option<Attributes<'a>> {
    let view = SecurityContextConstraints::of(scc);
    let is_named = view.users().contains(&user.name) || user.groups.iter().any(|group| view.groups().contains(group));
    let wanted = Attributes { namespace, name: scc.name(), ..Attributes::for_resource(user, "use", GROUP, PLURAL) };
    (!is_named).then_some(wanted)
}

pub(crate) async fn is_usable(registry: &Registry, scc: &Value, user: &User, namespace: &str) -> bool {
    match use_to_review(scc, user, namespace) {
        Some(wanted) => registry.authorizer.authorize(&wanted).await.is_allowed(),
        None => true,
    }
}
