//! What can be read out of policies without running them.

use wherry_object::Value;
use wherry_store::Store;

use crate::sandbox::group_of;

pub fn is_kyvernos(object: &Value) -> bool {
    matches!(group_of(object), "kyverno.io" | "policies.kyverno.io")
}

/// Whether it has a say in admission. A cleanup policy has none.
pub(crate) fn is_policy(object: &Value) -> bool {
    let kind = object.kind();
    match is_kyvernos(object) {
        true => !["Cleanup", "Deleting", "Request", "Report"].iter().any(|other| kind.contains(other)),
        false => group_of(object) == "admissionregistration.k8s.io" && kind.contains("AdmissionPolicy"),
    }
}

/// Whether a key or a string in it has this in it.
pub(crate) fn mentions(value: &Value, text: &str) -> bool {
    value.text().contains(text)
        || value.items().iter().any(|item| mentions(item, text))
        || value.entries().iter().any(|(key, member)| key.contains(text) || mentions(member, text))
}

pub(crate) fn stored_in(store: &Store) -> Vec<Value> {
    let has_policies =
        |name: &str| name.contains("polic") && (name.ends_with("kyverno.io") || name.contains("admission"));
    let mut collections = store.collections();
    collections.retain(|it| has_policies(it.name()));
    collections.sort_by(|one, other| one.name().cmp(other.name()));
    let mut policies = Vec::new();
    for collection in collections {
        policies.extend(collection.snapshot().range(None, None).map(|it| it.parse()).filter(is_policy));
    }
    policies
}

/// Whether it looks at more of a namespace than its name.
pub(crate) fn selects_namespaces(part: &Value) -> bool {
    const NAME: &str = "kubernetes.io/metadata.name";
    let selector = &part["namespaceSelector"];
    selector["matchLabels"].entries().keys().any(|key| key != NAME)
        || selector["matchExpressions"].items().iter().any(|it| it["key"] != NAME)
        || ["namespaceObject.metadata.labels", "namespaceObject.metadata.annotations"]
            .iter()
            .any(|it| part.text().contains(it))
        || part.items().iter().chain(part.entries().values()).any(selects_namespaces)
}

/// A condition of a policy: what it says when it fails, and the fields of the object that it reads.
pub(crate) struct Condition {
    pub says: String,
    pub reads: Vec<String>,
}

pub(crate) fn conditions(part: &Value, found: &mut Vec<Condition>) {
    let message = part["message"].as_str().or(part["expression"].as_str()).unwrap_or_default();
    // Up to its first variable.
    let says = message.split("{{").next().unwrap_or_default();
    let says = Vec::from_iter(says.split_whitespace()).join(" ");
    if !says.is_empty() {
        let text = part.to_string();
        let chain = |rest: &str| {
            let chain = rest.split(|it: char| !it.is_ascii_alphanumeric() && !".?".contains(it)).next();
            chain.unwrap_or_default().replace('?', "")
        };
        found.push(Condition { says, reads: text.split("object.").skip(1).map(chain).collect() });
    }
    for inner in part.items().iter().chain(part.entries().values()) {
        conditions(inner, found);
    }
}
