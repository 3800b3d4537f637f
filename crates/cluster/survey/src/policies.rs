//! Which objects a policy matches or looks up, judged by its words. It may name too many, but not too few.

use std::collections::HashSet;

use wherry_cluster::ApiResource;
use wherry_object::{Status, Value};

use crate::{Survey, Wanted};

/// Where a policy says which requests it is for.
const MATCHING: [&str; 4] = ["match", "matchConstraints", "exclude", "matchResources"];
/// Where it names other objects.
const LOOKING_UP: [&str; 6] =
    ["apiCall", "paramKind", "kubernetesResource", "generate", "targets", "targetMatchConstraints"];
/// A rule for pods is also one for these.
const POD_CONTROLLERS: [&str; 7] =
    ["Deployment", "ReplicaSet", "StatefulSet", "DaemonSet", "Job", "CronJob", "ReplicationController"];

fn is_policy_kind(group: &str, kind: &str) -> bool {
    match group {
        "kyverno.io" | "policies.kyverno.io" => {
            ["Policy", "Exception", "Entry"].iter().any(|end| kind.ends_with(end))
                && !kind.contains("Cleanup")
                && !kind.contains("Deleting")
        }
        _ => group == "admissionregistration.k8s.io" && kind.contains("AdmissionPolicy"),
    }
}

pub(crate) fn holds_policies(resource: &ApiResource) -> bool {
    is_policy_kind(resource.group(), &resource.kind)
}

pub(crate) fn is_policy(object: &Value) -> bool {
    is_policy_kind(object.api_version().split('/').next().unwrap_or_default(), object.kind())
}

#[derive(Default)]
struct Words<'a> {
    /// Kinds and resources, which may have wildcards.
    matched: HashSet<&'a str>,
    looked_up: HashSet<&'a str>,
    /// Each a namespace and a name.
    config_maps: Vec<(&'a str, &'a str)>,
}

impl<'a> Words<'a> {
    fn of(policies: &'a [Value]) -> Words<'a> {
        let mut words = Words::default();
        for policy in policies {
            words.gather(&policy["spec"], false);
        }
        words
    }

    fn gather(&mut self, part: &'a Value, is_lookup: bool) {
        let text = part.text();
        if is_lookup || ["resource.", "generator."].iter().any(|library| text.contains(library)) {
            self.looked_up.extend(text.split(|it: char| !it.is_ascii_alphanumeric()));
        }
        for item in part.items() {
            self.gather(item, is_lookup);
        }
        for (key, member) in part.entries() {
            match key.as_str() {
                key if MATCHING.contains(&key) => self.gather_matched(member),
                "configMap" if member["name"].as_str().is_some() => {
                    self.config_maps.push((member["namespace"].as_str().unwrap_or("default"), member["name"].text()));
                }
                // What a rule generates is no look-up.
                "data" => {}
                key => self.gather(member, is_lookup || LOOKING_UP.contains(&key)),
            }
        }
    }

    fn gather_matched(&mut self, part: &'a Value) {
        for name in part["kinds"].items().iter().chain(part["resources"].items()).filter_map(Value::as_str) {
            // Before the kind may be a group and a version, and after it a subresource.
            let kind = name.split('/').find(|it| it.starts_with(|first: char| first.is_ascii_uppercase()));
            self.matched.extend(kind.or(name.split('/').next()));
        }
        for inner in part.items().iter().chain(part.entries().values()) {
            self.gather_matched(inner);
        }
    }

    fn matches(&self, resource: &ApiResource) -> bool {
        let fits = |pattern: &str, name: &str| match pattern.split_once('*') {
            Some((start, rest)) => name.starts_with(start) && name.ends_with(rest.rsplit('*').next().unwrap_or(rest)),
            None => pattern == name,
        };
        let is_for_pods = self.matched.contains("Pod") || self.matched.contains("pods");
        is_for_pods && resource.schema.is_some() && POD_CONTROLLERS.contains(&resource.kind.as_str())
            || self.matched.iter().any(|pattern| fits(pattern, &resource.kind) || fits(pattern, resource.plural()))
    }
}

impl Survey {
    /// Reads the objects that the policies may match, in one namespace or with an empty one in all. Returns those.
    pub async fn read_matched(&mut self, policies: &[Value], namespace: &str) -> Result<Vec<Value>, Status> {
        let words = Words::of(policies);
        let discovery = self.discovery.clone();
        let matched = Vec::from_iter(
            discovery.stored().filter(|it| words.matches(it) && (it.namespaced || namespace.is_empty())),
        );
        self.fetch(matched.iter().map(|resource| Wanted::list(resource, namespace)).collect()).await?;
        let kinds = HashSet::<_>::from_iter(matched.iter().map(|it| (it.api_version.as_str(), it.kind.as_str())));
        let is_matched = |it: &&Value| {
            kinds.contains(&(it.api_version(), it.kind())) && (namespace.is_empty() || it.namespace() == namespace)
        };
        let mut objects = Vec::from_iter(self.objects.iter().filter(is_matched).cloned());
        objects.sort_by(|one, other| {
            (one.namespace(), one.kind(), one.name()).cmp(&(other.namespace(), other.kind(), other.name()))
        });
        Ok(objects)
    }

    pub async fn read_looked_up(&mut self, policies: &[Value]) -> Result<(), Status> {
        let words = Words::of(policies);
        let is_named =
            |it: &ApiResource| words.looked_up.contains(it.kind.as_str()) || words.looked_up.contains(it.plural());
        let mut wanted =
            Vec::from_iter(self.discovery.stored().filter(|it| is_named(it)).map(|it| Wanted::list(it, "")));
        for (namespace, name) in words.config_maps {
            let known = |text| if str::contains(text, "{{") { "" } else { text };
            let name = if known(namespace).is_empty() { "" } else { known(name) };
            wanted.extend(self.resource("configmaps").map(|it| Wanted::object(&it, known(namespace), name)));
        }
        self.fetch(wanted).await
    }
}

#[cfg(test)]
mod tests {
    use wherry_object::value;

    use super::*;

    #[test]
    fn what_is_matched_is_told_from_what_is_looked_up() {
        let context =
            value!([{"apiCall": {"urlPath": "/api/v1/nodes"}}, {"configMap": {"name": "a", "namespace": "b"}}]);
        let kinds = value!(["apps/v1/Deployment/scale", "*Binding"]);
        let rule = value!({"match": {"any": [{"resources": {"kinds": kinds}}]}, "context": context, "name": "secrets"});
        let cel = value!({"matchConstraints": {"resourceRules": [{"resources": ["services/status"]}]}, "expression": "resource.List('v1', 'pods', '')"});
        let policies = [value!({"spec": {"rules": [rule]}}), value!({"spec": cel})];
        let words = Words::of(&policies);
        let is_matched = |name, kind| words.matches(&ApiResource::in_namespaces(name, "v1", kind));
        assert!(is_matched("deployments", "Deployment") && is_matched("rolebindings", "RoleBinding"));
        assert!(is_matched("services", "Service") && !is_matched("nodes", "Node"));
        assert_eq!(
            ["nodes", "pods", "secrets", "services"].map(|it| words.looked_up.contains(it)),
            [true, true, false, false]
        );
        assert_eq!(words.config_maps, [("b", "a")]);
    }
}
