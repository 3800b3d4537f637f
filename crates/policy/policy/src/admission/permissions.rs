//! The checks of a policy that need the cluster: whether its identities and its author may touch the kinds that it names.

use crate::AdmissionRequest;
use std::sync::Arc;
use wherry_cluster::{ApiResource, Cluster};

use wherry_object::{Value, gofmt};
use wherry_policy_engine::{KindSelector, Policy, RuleKind};

use crate::author::Author;
use crate::cleanup::Cleanup;
use crate::identity::Identity;
use crate::{Engine, policies, resources};

fn is_variable(text: &str) -> bool {
    text.contains("{{")
}

fn is_on(switch: &Value) -> bool {
    switch.as_bool() == Some(true)
}

/// `kind` is as `kinds` spell it. A namespace or a name that is only known later is taken as any.
async fn require(
    cluster: &dyn Cluster,
    (identity, author): (Identity, Option<&Author>),
    verbs: &[&str],
    kind: &str,
    place: [&str; 2],
) -> Result<(), String> {
    wherry_budget::checkpoint().map_err(|cause| cause.to_string())?;
    if is_variable(kind) {
        return Ok(());
    }
    let (selector, [namespace, name]) =
        (KindSelector::parse(kind), place.map(|it| if is_variable(it) || it.contains('*') { "" } else { it }));
    let found = resources::selected_by(cluster, &selector);
    let resource = found.first().ok_or_else(|| format!("failed to get GVR for kind {kind}"))?;
    let lacking = identity.lacks(cluster, verbs, resource, [&selector.subresource, namespace, name]).await;
    if lacking.is_empty() {
        return require_of(author, cluster, verbs, resource, [&selector.subresource, name]).await;
    }
    let place = if place[0].is_empty() { String::new() } else { format!(" in namespace {}", place[0]) };
    Err(format!(
        "{} requires permissions {} for resource {kind}{place}",
        identity.user().name,
        gofmt::join(lacking, ",")
    ))
}

async fn require_of(
    author: Option<&Author>,
    cluster: &dyn Cluster,
    verbs: &[&str],
    resource: &ApiResource,
    place: [&str; 2],
) -> Result<(), String> {
    let Some(author) = author else { return Ok(()) };
    for verb in verbs {
        author.may(cluster, verb, resource, place).await.map_err(|refusal| refusal.to_string())?;
    }
    Ok(())
}

fn kind_of(target: &Value) -> String {
    if target.api_version().is_empty() {
        target.kind().into()
    } else {
        format!("{}/{}", target.api_version(), target.kind())
    }
}

pub(super) async fn check_classic(call: &AdmissionRequest<'_>, source: &Value) -> Result<(), String> {
    let cluster = call.cluster;
    let policy = Policy::compile(source);
    let author = Author::of(source);
    let writer = (Identity::Background, author.as_deref());
    for (index, rule) in policy.rules().iter().filter(|rule| !rule.is_derived()).enumerate() {
        let is_scanned = rule.kind() == RuleKind::Validate && policy.runs_in_background();
        for kind in rule.kinds().iter().filter(|kind| is_scanned && (kind.kind != "*" || !kind.subresource.is_empty()))
        {
            check_scanned(call, kind).await.map_err(|cause| format!("path: spec.rules[{index}].match: {cause}"))?;
        }
        let (generate, targets) = (&rule.source()["generate"], rule.source()["mutate"]["targets"].items());
        let generated = generate["foreach"].as_list().unwrap_or(std::slice::from_ref(generate));
        for target in generated.iter().filter(|target| !target.is_null()) {
            let checked = check_generated(cluster, writer, target, is_on(&generate["synchronize"])).await;
            checked.map_err(|cause| format!("path: spec.rules[{index}].generate..: {cause}"))?;
        }
        for target in targets {
            let place = [target["namespace"].text(), target["name"].text()];
            let kind = kind_of(target);
            require(cluster, (Identity::Background, None), &["get", "update"], &kind, place).await.map_err(|cause| {
                let account = &Identity::Background.user().name;
                format!("path: spec.rules[{index}].mutate.targets.: auth check fails, additional privileges are required for the service account '{account}': {cause}")
            })?;
            let required = require(cluster, writer, &["get", "update"], &kind, place).await;
            required.map_err(|cause| format!("path: spec.rules[{index}].mutate.targets: {cause}"))?;
        }
    }
    Ok(())
}

async fn check_scanned(call: &AdmissionRequest<'_>, kind: &KindSelector) -> Result<(), String> {
    wherry_budget::checkpoint().map_err(|cause| cause.to_string())?;
    let (found, name) = (resources::selected_by(call.cluster, kind), &kind.kind);
    let is_part = |resource: &Arc<ApiResource>| resource.subresources.iter().any(|it| it.kind == *name);
    if !kind.subresource.is_empty() || found.is_empty() && call.cluster.discovery().iter().any(is_part) {
        return Err(format!(
            "background scan enabled with subresource {}",
            format!("{name}/{}", kind.subresource).trim_end_matches('/')
        ));
    }
    if found.is_empty() {
        return Ok(());
    }
    if let Err(missing) =
        require(call.cluster, (Identity::Reports, None), &["get", "list", "watch"], name, ["", ""]).await
    {
        call.warn(missing);
    }
    Ok(())
}

async fn check_generated(
    cluster: &dyn Cluster,
    writer: (Identity, Option<&Author>),
    target: &Value,
    is_synchronized: bool,
) -> Result<(), String> {
    let verbs: &[&str] = if is_synchronized { &["get", "create", "update", "delete"] } else { &["get", "create"] };
    let listed = Vec::from_iter(target["cloneList"]["kinds"].items().iter().map(|kind| kind.text().to_owned()));
    let namespace = target["namespace"].text();
    for kind in if listed.is_empty() { vec![kind_of(target)] } else { listed } {
        require(cluster, writer, verbs, &kind, [namespace, ""]).await?;
    }
    Ok(())
}

pub(super) async fn check_cleanup(cluster: &dyn Cluster, policy: &Value) -> Result<(), String> {
    let blocks =
        ["any", "all"].into_iter().flat_map(|list| policy["spec"]["match"][list].items()).map(|it| &it["resources"]);
    let author = Author::of(policy);
    for block in Vec::from_iter(blocks) {
        let names =
            block["names"].as_list().filter(|names| !names.is_empty()).unwrap_or(std::slice::from_ref(Value::null()));
        for kind in block["kinds"].items().iter().map(Value::text) {
            let found = resources::selected_by(cluster, &KindSelector::parse(kind));
            let resource = found.first().ok_or_else(|| format!("failed to get GVR for kind {kind}"))?;
            for name in names {
                wherry_budget::checkpoint().map_err(|cause| cause.to_string())?;
                let lacking = Identity::Cleanup
                    .lacks(cluster, &["delete", "list"], resource, ["", policy.namespace(), name.text()])
                    .await;
                if let Some(verb) = lacking.first() {
                    return Err(format!("cleanup controller has no permission to {verb} kind {kind}"));
                }
                require_of(author.as_deref(), cluster, &["delete", "list"], resource, ["", name.text()]).await?;
            }
        }
    }
    Ok(())
}

/// Tells the author of a namespaced policy which of the kinds that it names it will do less for.
pub(super) async fn warn_of_reach(engine: &Engine, call: &AdmissionRequest<'_>, source: &Value) {
    const JUDGING: &[RuleKind] = &[RuleKind::Validate, RuleKind::VerifyImages];
    const TRIGGERING: &[RuleKind] = &[RuleKind::Generate, RuleKind::MutateExisting];
    let Some(author) = Author::of(source).filter(|_| source.kind().ends_with("Policy")) else { return };
    let mut needs = Vec::new();
    if source.kind().contains("Cleanup") || source.kind().contains("Deleting") {
        let policy = Cleanup::new(source);
        let covered = resources::served(call.cluster, |it| it.namespaced && policy.covers(it));
        needs.extend(covered.into_iter().map(|resource| (resource, "delete", "deleted")));
    } else if let Some(policy) = policies::Policy::compile(source, &engine.settings) {
        for (kinds, verb, effect) in [
            (JUDGING, "get", "reported on"),
            (TRIGGERING, "get", "triggers"),
            (&[RuleKind::Mutate], "create", "mutated"),
        ] {
            let is_named = |it: &ApiResource| it.namespaced && policy.names(it) && policy.may_cover(kinds, it, "");
            needs.extend(resources::served(call.cluster, is_named).into_iter().map(|it| (it, verb, effect)));
        }
    }
    for (resource, verb, effect) in needs {
        if author.may(call.cluster, verb, &resource, [""; 2]).await.is_err() {
            call.warn(format!("{} will not be {effect}, since the policy's author may not {verb} them", resource.name));
        }
    }
}
