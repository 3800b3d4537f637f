//! What makes a refusal easier to act on.

use wherry_object::Value;
use wherry_registry::Registry;
use wherry_registry::trace::Step;

use crate::kinds;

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

pub fn remedy(registry: &Registry, sent: &Value, step: &Step, message: &str) -> Option<String> {
    if message.starts_with("no matches for kind") && !message.contains("it is served as") {
        let meant = kinds::meant_by(&registry.catalog.snapshot(), sent);
        return meant.map(|(version, kind)| format!("Did you mean {kind} in {version}?"));
    }
    let object = &step.before;
    let missing = |kind: &str| {
        format!("Add the {kind} to the manifests. If the cluster has it, use --cluster, --from-snapshot or --policy.")
    };
    Some(match step.name.rsplit('/').next()? {
        _ if step.stage == "authorization" => format!("Grant it: {}.", step.name),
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

/// For what validation refuses only while a gate is off that clusters often have on.
pub fn gate_for(message: &str) -> Option<String> {
    let is_gated = message.starts_with("spec.minReplicas: Invalid value: 0:");
    is_gated.then(|| "If the cluster scales to zero, pass --feature-gates=HPAScaleToZero=true.".into())
}
