//! Prints findings as reports, or as the exceptions that would excuse them.

use std::collections::BTreeMap;
use std::io::Write;

use anyhow::{Result, anyhow};
use wherry_object::time::{self, Timestamp};
use wherry_object::{Value, json, value, yaml};
use wherry_policy_engine::Outcome;

use super::Finding;
use crate::policies::Loaded;

fn encoded(value: &Value, format: &str) -> String {
    if format == "json" { value.to_string() } else { yaml::to_string(value) }
}

fn without_zeros(mut object: Value) -> Value {
    object.make_map().retain(|_, value| !value.is_zero());
    object
}

fn source_of(policy: &Loaded) -> String {
    match policy.document.value.kind().trim_start_matches("Namespaced") {
        "ClusterPolicy" | "Policy" | "ClusterCleanupPolicy" | "CleanupPolicy" => "kyverno".into(),
        native if native.ends_with("AdmissionPolicy") => native.into(),
        kind => format!("Kyverno{kind}"),
    }
}

fn entry(finding: &Finding<'_>, now: Timestamp) -> Value {
    let (policy, result, object) = (finding.response.policy, finding.result, &finding.judged.resource.value);
    let mut properties = result.properties.clone();
    let own_message =
        properties.get("message").or(properties.get(&format!("{}Message", result.outcome.as_str()))).cloned();
    properties.insert("process", "background scan");
    if !result.exceptions.is_empty() {
        let names: Vec<&str> = result.exceptions.iter().filter_map(|key| key.rsplit('/').next()).collect();
        properties.insert("exceptions", names.join(","));
    }
    let resource = value!({
        "apiVersion": object.api_version(), "kind": object.kind(), "name": object.name(), "namespace": object.namespace(),
        "uid": object.uid(), "resourceVersion": object.resource_version(),
    });
    without_zeros(value!({
        "category": policy.annotation("category"),
        "message": own_message.unwrap_or_else(|| (&result.message).into()),
        "policy": policy.key(),
        "properties": properties,
        "resources": [without_zeros(resource)],
        "result": finding.outcome.as_str(),
        "rule": &result.rule,
        "scored": policy.annotation("scored") != "false",
        "severity": policy.annotation("severity"),
        "source": source_of(policy),
        "timestamp": {"nanos": 0, "seconds": now.as_second()},
    }))
}

/// One report for all policies of the whole cluster, and one for each namespaced policy.
pub fn print_reports(findings: &[Finding<'_>], format: &str, out: &mut dyn Write) -> Result<()> {
    let mut reports = BTreeMap::<(&str, &str), Vec<&Finding<'_>>>::new();
    for finding in findings {
        let policy = &finding.response.policy.document.value;
        let name = if policy.namespace().is_empty() { "merged" } else { policy.name() };
        reports.entry((policy.namespace(), name)).or_default().push(finding);
    }
    let now = Timestamp::now();
    for ((namespace, name), findings) in reports {
        let count = |outcome: Outcome| (outcome.as_str(), findings.iter().filter(|it| it.outcome == outcome).count());
        let report = value!({
            "apiVersion": "openreports.io/v1alpha1",
            "kind": if namespace.is_empty() { "ClusterReport" } else { "Report" },
            "metadata": without_zeros(value!({"name": name, "namespace": namespace})),
            "results": findings.iter().map(|finding| entry(finding, now)).collect::<Value>(),
            "source": "",
            "summary": Value::Map(Outcome::ALL.into_iter().map(count).collect()),
        });
        writeln!(out, "{}{}", if namespace.is_empty() { "" } else { "---\n" }, encoded(&report, format))?;
    }
    Ok(())
}

pub fn print_exceptions(findings: &[Finding<'_>], ttl: &str, format: &str, out: &mut dyn Write) -> Result<()> {
    let ttl = time::parse_duration(ttl).map_err(|cause| anyhow!("--generated-exception-ttl: {cause}"))?;
    for finding in findings.iter().filter(|finding| finding.outcome == Outcome::Fail) {
        if finding.response.policy.classic().is_none() {
            eprintln!(
                "warning: no exception is generated for {}, which is no classic policy",
                finding.response.policy.name()
            );
            continue;
        }
        let mut exception = exception(finding);
        if ttl.is_positive() {
            exception.metadata_mut().insert("labels", value!({"cleanup.kyverno.io/ttl": time::format_duration(ttl)}));
        }
        writeln!(out, "---\n{}", encoded(&exception, format))?;
    }
    Ok(())
}

/// For a controller, it also covers the jobs and pods that the controller makes.
fn exception(finding: &Finding<'_>) -> Value {
    let (policy, rule, object) = (finding.response.policy, &finding.result.rule, &finding.judged.resource.value);
    let (mut kinds, mut rules, mut names) =
        (vec![object.kind()], vec![rule.to_string()], vec![object.name().to_owned()]);
    let for_cron_job = rule.strip_prefix("autogen-cronjob-");
    if let Some(written) = for_cron_job.or(rule.strip_prefix("autogen-")) {
        kinds.extend(for_cron_job.map(|_| "Job").into_iter().chain(["Pod"]));
        rules.extend(for_cron_job.map(|_| format!("autogen-{written}")).into_iter().chain([written.to_owned()]));
        names.push(format!("{}-*", object.name()));
    }
    let controls =
        finding.result.properties.get("controlsJSON").and_then(|text| json::parse(text.text().as_bytes()).ok());
    let exclusion = |control: &Value| {
        let any_version = |image: &Value| {
            let start = image.text().rfind('/').unwrap_or(0);
            image.text()[start..]
                .find([':', '@'])
                .map_or(image.clone(), |end| format!("{}*", &image.text()[..start + end]).into())
        };
        without_zeros(
            value!({"controlName": &control["Name"], "images": control["Images"].items().iter().map(any_version).collect::<Value>()}),
        )
    };
    value!({
        "apiVersion": "kyverno.io/v2",
        "kind": "PolicyException",
        "metadata": {"name": [policy.name(), rule, object.namespace(), object.name()].join("-")},
        "spec": without_zeros(value!({
            "exceptions": [{"policyName": policy.key(), "ruleNames": rules}],
            "match": {"all": [{"resources": {"kinds": kinds, "names": names, "namespaces": [object.namespace()]}}]},
            "podSecurity": controls.unwrap_or_default().items().iter().map(exclusion).collect::<Value>(),
        })),
    })
}
