//! Role-based access control over the stored roles and bindings.

mod escalation;
mod index;
mod rule;

use std::collections::BTreeSet;
use std::sync::Arc;

pub use escalation::{Uncovered, covers};
pub use index::Grant;
use index::{Bindings, Roles};
pub use rule::Rule;
use wherry_cache::{Collection, Key, Mirror};
use wherry_object::gofmt::{self, Quoted};
use wherry_object::{GroupResource, Status, Str, Value, format_str};

use crate::{Attributes, Decision, Reason, User};

pub const GROUP: &str = "rbac.authorization.k8s.io";

/// The rules that apply to a user in one namespace.
#[derive(Debug, Default)]
pub struct HeldRules {
    pub rules: Vec<Rule>,
    /// Such as bindings to roles that do not exist.
    pub errors: Vec<String>,
    /// Some authorizer cannot list what it allows.
    pub incomplete: bool,
}

pub struct Rbac {
    cluster_bindings: Mirror<Bindings>,
    bindings: Mirror<Bindings>,
    cluster_roles: Mirror<Roles>,
    roles: Mirror<Roles>,
}

impl Rbac {
    pub fn of([cluster_roles, cluster_bindings, roles, bindings]: [Collection; 4]) -> Rbac {
        Rbac {
            cluster_bindings: Mirror::new(cluster_bindings),
            bindings: Mirror::new(bindings),
            cluster_roles: Mirror::new(cluster_roles),
            roles: Mirror::new(roles),
        }
    }

    /// `cache` is given names such as `roles.rbac.authorization.k8s.io`.
    pub fn new(cache: impl Fn(&str) -> Collection) -> Rbac {
        Rbac::of(
            ["clusterroles", "clusterrolebindings", "roles", "rolebindings"].map(|it| cache(&format!("{it}.{GROUP}"))),
        )
    }

    pub fn authorize(&self, request: &Attributes<'_>) -> Decision {
        let mut errors = Vec::new();
        let granted = self.find_grant(request.user, request.namespace, |grant| {
            let allows = self.with_rules(&grant.role, |rules| rules.iter().any(|rule| rule.allows(request)));
            errors.extend(allows.is_none().then(|| missing_role(&grant.role)));
            allows == Some(true)
        });
        match granted {
            Some(reason) => Decision::Allow(reason),
            None if errors.is_empty() => Decision::NoOpinion(Reason::default()),
            None => Decision::NoOpinion(format_str!("RBAC: {}", gofmt::aggregate(errors)).into()),
        }
    }

    /// The Roles, each as `namespace:name`, that any binding gives to the user, and the ClusterRoles that hold in
    /// `namespace`.
    pub fn held_roles(&self, user: &User, namespace: &str) -> (Vec<Str>, Vec<Str>) {
        let mut held = BTreeSet::from_iter(self.roles_of(user, namespace));
        let bindings = self.bindings.read();
        held.extend(bindings.grants_anywhere(user).map(|it| &it.role).filter(|it| !it.namespace.is_empty()).cloned());
        let (cluster_roles, roles): (Vec<_>, Vec<_>) = held.into_iter().partition(|role| role.namespace.is_empty());
        let roles = roles.iter().map(|role| format_str!("{}:{}", role.namespace, role.name));
        (roles.collect(), cluster_roles.into_iter().map(|role| role.name).collect())
    }

    /// With an empty namespace, only what holds everywhere.
    pub fn rules_for(&self, user: &User, namespace: &str) -> HeldRules {
        let mut held = HeldRules::default();
        for role in self.roles_of(user, namespace) {
            if self.with_rules(&role, |rules| held.rules.extend_from_slice(rules)).is_none() {
                held.errors.push(missing_role(&role));
            }
        }
        held
    }

    /// The rules that a binding in `namespace` with this `roleRef` gives.
    pub fn rules_of(&self, role_ref: &Value, namespace: &str) -> Result<Vec<Rule>, Status> {
        let Some(role) = index::role_key(role_ref, namespace) else {
            let kind = Quoted(role_ref["kind"].text());
            return Err(Status::unclassified(format_args!("unsupported role reference kind: {kind}")));
        };
        self.with_rules(&role, <[Rule]>::to_vec).ok_or_else(|| not_found(&role))
    }

    /// Refuses, with the cause for a `Forbidden` status, unless the user holds all of `rules` in the namespace.
    pub fn confirm_holds(&self, user: &User, namespace: &str, rules: &[Rule]) -> Result<(), String> {
        let Err(uncovered) = covers(&self.rules_for(user, namespace).rules, rules) else { return Ok(()) };
        let mut message = format!(
            "user {} (groups={}) is attempting to grant RBAC permissions not currently held:\n{uncovered}",
            Quoted(&user.name),
            gofmt::slice(user.groups.iter().map(|group| Quoted(group))),
        );
        let roles = self.roles_of(user, namespace);
        let absent: Vec<_> =
            roles.iter().filter(|role| self.with_rules(role, |_| ()).is_none()).map(not_found).collect();
        if !absent.is_empty() {
            message += &format!("; resolution errors: [{}]", gofmt::aggregate(absent));
        }
        Err(message)
    }

    /// One entry for each binding that applies, however many of its subjects do.
    fn roles_of(&self, user: &User, namespace: &str) -> Vec<Key> {
        let (mut seen, mut roles) = (BTreeSet::new(), Vec::new());
        self.find_grant(user, namespace, |grant| {
            roles.extend(seen.insert(grant.binding.clone()).then(|| grant.role.clone()));
            false
        });
        roles
    }

    fn find_grant(&self, user: &User, namespace: &str, mut accept: impl FnMut(&Arc<Grant>) -> bool) -> Option<Reason> {
        let mut search = |bindings: &Mirror<Bindings>, namespace| {
            bindings.read().grants(user, namespace).find(|grant| accept(grant)).map(Reason::granted_by)
        };
        search(&self.cluster_bindings, "")
            .or_else(|| search(&self.bindings, Some(namespace).filter(|it| !it.is_empty())?))
    }

    fn with_rules<T>(&self, role: &Key, read: impl FnOnce(&[Rule]) -> T) -> Option<T> {
        let roles = if role.namespace.is_empty() { &self.cluster_roles } else { &self.roles };
        roles.read().rules(role).map(read)
    }
}

fn missing_role(role: &Key) -> String {
    let scope = if role.namespace.is_empty() { "cluster" } else { "" };
    format!("{scope}role.{GROUP} {} not found", Quoted(&role.name))
}

fn not_found(role: &Key) -> Status {
    let resource = if role.namespace.is_empty() { "clusterroles" } else { "roles" };
    Status::not_found(&GroupResource::new(GROUP, resource), &role.name)
}
