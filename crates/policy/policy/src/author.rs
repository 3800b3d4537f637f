//! Who wrote a namespaced policy, and so what it may do.

use std::sync::Arc;

use wherry_auth::rbac::{GROUP as RBAC, Rule};
use wherry_auth::{Attributes, User};
use wherry_object::{Status, Str, Value, json};
use wherry_registry::admission::Attempt;
use wherry_registry::{Registry, Resource};

/// Holds the author's `UserInfo`. The server sets it, whatever the request says.
const ANNOTATION: &str = "wherry.io/author";
/// On an exception whose author may not write exceptions everywhere.
pub(crate) const CONFINED: &str = "wherry.io/own-namespace-only";
/// Among the notes of a request that a namespaced policy makes: its [`Author`].
pub(crate) const ON_BEHALF_OF: &str = "policy author";

const LIMITS: [&str; 2] = ["resourcequotas", "limitranges"];
const WRITES: [&str; 5] = ["create", "update", "patch", "delete", "deletecollection"];

pub(crate) struct Author {
    pub namespace: Str,
    /// None for a policy that was stored without one. That may do all in its namespace but change its limits.
    pub user: Option<User>,
}

/// Whether this is what an administrator limits a namespace with.
pub(crate) fn is_limit(resource: &Resource) -> bool {
    resource.id.group.is_empty() && LIMITS.contains(&resource.id.resource.as_str())
}

impl Author {
    /// None for a policy of the whole cluster.
    pub fn of(policy: &Value) -> Option<Arc<Author>> {
        Author::recorded_in(policy, policy.namespace())
    }

    pub fn recorded_in(object: &Value, namespace: &str) -> Option<Arc<Author>> {
        if namespace.is_empty() {
            return None;
        }
        let recorded = json::parse(object.metadata()["annotations"][ANNOTATION].text().as_bytes());
        let user = recorded.ok().map(|info| User::from_value(&info));
        Some(Arc::new(Author { namespace: namespace.into(), user }))
    }

    pub fn record_in(&self, object: &mut Value) {
        let recorded = self.user.as_ref().map(|user| Value::from(user.to_value().to_string()));
        set_or_remove(object, "annotations", ANNOTATION, recorded.as_ref());
    }

    /// `place` is a subresource and a name, either of which may be empty.
    pub async fn may(
        &self,
        registry: &Registry,
        verb: &str,
        resource: &Resource,
        [subresource, name]: [&str; 2],
    ) -> Result<(), Status> {
        let Some(user) = &self.user else {
            if is_limit(resource) && WRITES.contains(&verb) {
                return Err(unrecorded(resource, name));
            }
            return Ok(());
        };
        let anywhere = Attributes::for_resource(user, verb, &resource.id.group, &resource.id.resource);
        let attributes = Attributes { subresource, namespace: &self.namespace, name, ..anywhere };
        registry.authorize(&attributes).await.map_err(as_authors)
    }

    /// For a resource that is not looked up in the catalog, or that lies in another namespace.
    pub async fn may_in(&self, registry: &Registry, verb: &str, [group, resource, namespace, name]: [&str; 4]) -> bool {
        let Some(user) = &self.user else { return namespace == self.namespace };
        let attributes = Attributes { namespace, name, ..Attributes::for_resource(user, verb, group, resource) };
        registry.authorize(&attributes).await.is_ok()
    }

    /// Refuses a Role or a RoleBinding that gives more than the author has.
    pub async fn may_grant(&self, registry: &Registry, resource: &Resource, object: &Value) -> Result<(), Status> {
        let rbac = registry.authorizer.rbac();
        let role = &object["roleRef"];
        let (verb, roles, name) = match (resource.id.group.as_str(), resource.id.resource.as_str()) {
            (RBAC, "roles") => ("escalate", "roles", object.name()),
            (RBAC, "rolebindings") if role.kind() == "Role" => ("bind", "roles", role["name"].text()),
            (RBAC, "rolebindings") => ("bind", "clusterroles", role["name"].text()),
            _ => return Ok(()),
        };
        if self.user.is_some() && self.may_in(registry, verb, [RBAC, roles, &self.namespace, name]).await {
            return Ok(());
        }
        let rules = if role.is_null() { Rule::all_of(object) } else { rbac.rules_of(role, &self.namespace)? };
        match &self.user {
            Some(user) => rbac
                .confirm_holds(user, &self.namespace, &rules)
                .map_err(|cause| as_authors(Status::forbidden(&resource.id, object.name(), cause))),
            None if rules.iter().any(changes_limits) => Err(unrecorded(resource, object.name())),
            None => Ok(()),
        }
    }
}

fn changes_limits(rule: &Rule) -> bool {
    let includes = |list: &[Str], wanted: &[&str]| {
        list.iter().filter_map(|entry| entry.split('/').next()).any(|entry| entry == "*" || wanted.contains(&entry))
    };
    includes(&rule.api_groups, &[""]) && includes(&rule.resources, &LIMITS) && includes(&rule.verbs, &WRITES)
}

fn unrecorded(resource: &Resource, name: &str) -> Status {
    let cause = format_args!("a policy without the annotation {ANNOTATION} may not change quotas or limit ranges");
    Status::forbidden(&resource.id, name, cause)
}

/// Says whose refusal this is.
pub(crate) fn as_authors(mut refusal: Status) -> Status {
    if refusal.code == 403 {
        refusal.message = format!("a namespaced policy may do only what its author may: {}", refusal.message);
    }
    refusal
}

fn set_or_remove(object: &mut Value, map: &str, key: &'static str, value: Option<&Value>) {
    match value {
        Some(value) => object.entry("metadata").entry(map).set(key, value),
        None if object.metadata()[map].get(key).is_some() => {
            let metadata = object.entry("metadata");
            metadata.entry(map).remove(key);
            if metadata[map].is_zero() {
                metadata.remove(map);
            }
        }
        None => {}
    }
}

/// Whoever writes the `spec` of a namespaced policy or exception becomes its author. So does whoever gives the
/// annotation another value.
pub(crate) async fn sign(attempt: &Attempt<'_>, object: &mut Value) {
    let call = &attempt.call;
    let is_exception = call.resource.id.resource == "policyexceptions";
    let (map, key) = if is_exception { ("labels", CONFINED) } else { ("annotations", ANNOTATION) };
    if let Some(old) = attempt.old.filter(|old| old["spec"] == object["spec"]) {
        let recorded = old.metadata()[map].get(key);
        if object.metadata()[map].get(key).is_none_or(|given| Some(given) == recorded) {
            return set_or_remove(object, map, key, recorded);
        }
    }
    let author = call.notes.kept::<Arc<Author>>(ON_BEHALF_OF).unwrap_or_else(|| {
        let mut user = call.user.clone();
        // These tell one token from another, and no authorizer's answer depends on them.
        user.extra.retain(|key, _| !key.starts_with("authentication.kubernetes.io/"));
        Arc::new(Author { namespace: call.namespace.into(), user: Some(user) })
    });
    if !is_exception {
        return author.record_in(object);
    }
    let everywhere = [call.resource.id.group.as_str(), "policyexceptions", "", ""];
    let is_confined = !author.may_in(call.registry, "create", everywhere).await;
    set_or_remove(object, map, key, is_confined.then(|| Value::from("true")).as_ref());
}
