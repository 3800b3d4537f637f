//! Who wrote a namespaced policy, and so what it may do.

use std::sync::Arc;
use wherry_cluster::{ApiResource, Cluster};

use wherry_access::rbac::{GROUP as RBAC, Rule};
use wherry_access::{Attributes, User};
use wherry_object::{Status, Str, Value, json};

use crate::AdmissionRequest;

/// Holds the author's `UserInfo`. The server sets it, whatever the request says.
const ANNOTATION: &str = "wherry.io/author";
/// On an exception whose author may not write exceptions everywhere.
pub(crate) const CONFINED: &str = "wherry.io/own-namespace-only";

const LIMITS: [&str; 2] = ["resourcequotas", "limitranges"];
const WRITES: [&str; 5] = ["create", "update", "patch", "delete", "deletecollection"];

pub(crate) struct Author {
    pub namespace: Str,
    /// None for a policy that was stored without one. That may do all in its namespace but change its limits.
    pub user: Option<User>,
}

/// Whether this is what an administrator limits a namespace with.
pub(crate) fn is_limit(resource: &ApiResource) -> bool {
    resource.group().is_empty() && LIMITS.contains(&resource.plural())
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

    /// Null if none is recorded.
    pub fn user_info(&self) -> Value {
        self.user.as_ref().map(User::to_value).unwrap_or_default()
    }

    pub fn record_in(&self, object: &mut Value) {
        let recorded = self.user.as_ref().map(|user| Value::from(user.to_value().to_string()));
        set_or_remove(object, "annotations", ANNOTATION, recorded.as_ref());
    }

    /// `place` is a subresource and a name, either of which may be empty.
    pub async fn may(
        &self,
        cluster: &dyn Cluster,
        verb: &str,
        resource: &ApiResource,
        [subresource, name]: [&str; 2],
    ) -> Result<(), Status> {
        let Some(user) = &self.user else {
            if is_limit(resource) && WRITES.contains(&verb) {
                return Err(unrecorded(resource, name));
            }
            return Ok(());
        };
        let anywhere = Attributes::for_resource(user, verb, resource.group(), resource.plural());
        let attributes = Attributes { subresource, namespace: &self.namespace, name, ..anywhere };
        cluster.authorize(&attributes).await.map_err(as_authors)
    }

    /// For a resource that is not looked up in the catalog, or that lies in another namespace.
    pub async fn may_in(
        &self,
        cluster: &dyn Cluster,
        verb: &str,
        [group, resource, namespace, name]: [&str; 4],
    ) -> bool {
        let Some(user) = &self.user else { return namespace == self.namespace };
        let attributes = Attributes { namespace, name, ..Attributes::for_resource(user, verb, group, resource) };
        cluster.authorize(&attributes).await.is_ok()
    }

    /// Refuses a Role or a RoleBinding that gives more than the author has.
    pub async fn may_grant(&self, cluster: &dyn Cluster, resource: &ApiResource, object: &Value) -> Result<(), Status> {
        let role = &object["roleRef"];
        let (verb, roles, name) = match (resource.group(), resource.plural()) {
            (RBAC, "roles") => ("escalate", "roles", object.name()),
            (RBAC, "rolebindings") if role.kind() == "Role" => ("bind", "roles", role["name"].text()),
            (RBAC, "rolebindings") => ("bind", "clusterroles", role["name"].text()),
            _ => return Ok(()),
        };
        if self.user.is_some() && self.may_in(cluster, verb, [RBAC, roles, &self.namespace, name]).await {
            return Ok(());
        }
        cluster.wait_for_rbac().await?;
        let rbac = cluster.rbac();
        let rules = if role.is_null() { Rule::all_of(object) } else { rbac.rules_of(role, &self.namespace)? };
        match &self.user {
            Some(user) => rbac
                .confirm_holds(user, &self.namespace, &rules)
                .map_err(|cause| as_authors(Status::forbidden(&resource.id(), object.name(), cause))),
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

fn unrecorded(resource: &ApiResource, name: &str) -> Status {
    let cause = format_args!("a policy without the annotation {ANNOTATION} may not change quotas or limit ranges");
    Status::forbidden(&resource.id(), name, cause)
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
pub(crate) async fn sign(call: &AdmissionRequest<'_>, object: &mut Value) {
    let is_exception = call.resource.plural() == "policyexceptions";
    let (map, key) = if is_exception { ("labels", CONFINED) } else { ("annotations", ANNOTATION) };
    if let Some(old) = call.old.filter(|old| old["spec"] == object["spec"]) {
        let recorded = old.metadata()[map].get(key);
        if object.metadata()[map].get(key).is_none_or(|given| Some(given) == recorded) {
            return set_or_remove(object, map, key, recorded);
        }
    }
    let user = match &call.origin.author {
        Some(info) => (!info.is_null()).then(|| User::from_value(info)),
        None => {
            let mut user = call.user.clone();
            // These tell one token from another, and no authorizer's answer depends on them.
            user.extra.retain(|key, _| !key.starts_with("authentication.kubernetes.io/"));
            Some(user)
        }
    };
    let author = Author { namespace: call.namespace.into(), user };
    if !is_exception {
        return author.record_in(object);
    }
    let everywhere = [call.resource.group(), "policyexceptions", "", ""];
    let is_confined = !author.may_in(call.cluster, "create", everywhere).await;
    set_or_remove(object, map, key, is_confined.then(|| Value::from("true")).as_ref());
}
