//! What can be read out of a refusal: its field and its remedy. Plugins and policies give these only as prose.

use wherry_registry::Registry;
use wherry_registry::trace::Step;

/// The field that a message points to, in one of the ways in which plugins and policies do.
pub fn field_in(message: &str) -> String {
    let after = |lead: &str| message.split_once(lead).and_then(|(_, rest)| rest.split([' ', ':', '\'', '\n']).next());
    if let Some(pointer) = after("at path /") {
        let step = |step: &str| if step.parse::<usize>().is_ok() { format!("[{step}]") } else { format!(".{step}") };
        return pointer.split('/').map(step).collect();
    }
    let mut words = message.split([' ', ':']).map(|word| word.trim_start_matches('['));
    let is_in_pod = |word: &str| [".containers[", ".initContainers["].iter().any(|start| word.starts_with(start));
    let field = words
        .find(|word| is_in_pod(word) || ["spec.", ".spec.", "metadata."].iter().any(|start| word.starts_with(start)));
    field.map_or(String::new(), |field| if is_in_pod(field) { format!("spec{field}") } else { field.into() })
}

pub fn without_unusable_constraints(message: &str) -> String {
    const UNUSABLE: &str = "\": Forbidden: not usable by user or serviceaccount";
    let mut message = message.to_owned();
    while let Some(end) = message.find(UNUSABLE)
        && let Some(start) = message[..end].rfind("provider \"")
    {
        let before = &message[..start];
        let after = &message[end + UNUSABLE.len()..];
        message = match after.strip_prefix(", ") {
            Some(rest) => format!("{before}{rest}"),
            None => format!("{}{after}", before.trim_end_matches(", ")),
        };
    }
    message
}

pub fn remedy(registry: &Registry, step: &Step, message: &str) -> Option<String> {
    let object = &step.before;
    let missing = |kind: &str| {
        format!("Add the {kind} to the manifests. If the cluster has it, pass it with --policy or --from-snapshot.")
    };
    Some(match step.name.rsplit('/').next()? {
        _ if step.stage == "authorization" => format!("Grant it: {}.", step.name),
        _ if message.contains("CustomResourceDefinition is needed") => missing("CustomResourceDefinition"),
        "SecurityContextConstraint" => {
            let constraint = wherry_openshift::narrowest_constraint(registry, object.namespace(), object)?;
            let account = object["spec"]["serviceAccountName"].as_str().unwrap_or("default");
            format!(
                "Leave out what it names, or grant the narrowest SCC that admits the pod: oc adm policy add-scc-to-user {constraint} -z {account}"
            )
        }
        "PodSecurity" => {
            "Set the fields that it names, or lower the namespace's label pod-security.kubernetes.io/enforce.".into()
        }
        "ResourceQuota" | "ClusterResourceQuota" => {
            "Give each container requests and limits that fit, or raise the quota.".into()
        }
        "LimitRanger" => "Keep the requests and limits within the namespace's LimitRange.".into(),
        "ServiceAccount" if message.contains("not found") => missing("ServiceAccount"),
        "Priority" if message.contains("no PriorityClass") => missing("PriorityClass"),
        "RuntimeClass" if message.contains("not found") => missing("RuntimeClass"),
        _ => return None,
    })
}
