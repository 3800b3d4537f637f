//! A MutatingPolicy on the existing objects that one trigger leads to, all at once.

use wherry_object::{Map, Str, Value, value};
use wherry_policy_cel::{CelCase, CelPolicy};
use wherry_policy_engine::{Gvr, Outcome, Query, Request, RuleKind, RuleResult, Target};

pub(crate) fn mutate(policy: &CelPolicy, trigger: &CelCase<'_>) -> Vec<RuleResult> {
    match policy.triggers(trigger, RuleKind::Mutate) {
        Some(result) if result.outcome == Outcome::Pass && result.exceptions.is_empty() => {}
        other => return Vec::from_iter(other),
    }
    let found = match find(policy, trigger) {
        Ok(found) => found,
        Err(cause) => return vec![RuleResult::new("", RuleKind::Mutate, Outcome::Error, cause)],
    };
    let mut results = Vec::new();
    for (resource, object) in found {
        let target = Request { resource, ..Request::for_object(object.clone()) };
        let Some(request) = policy.target_request(target, trigger.request) else { continue };
        let case = CelCase { request: &request, schema: None, ..*trigger };
        let mutated = policy.mutate_target(&case, Some(trigger.request));
        let target = Box::new(Target { found: value!({"object": object}), patched: mutated.object });
        results.extend(mutated.results.into_iter().map(|it| RuleResult { target: Some(target.clone()), ..it }));
    }
    results
}

fn find(policy: &CelPolicy, trigger: &CelCase<'_>) -> Result<Vec<(Gvr, Value)>, String> {
    if policy.computes_targets() {
        let with_resource = |object: Value| (resource_of(&object, trigger).unwrap_or_default(), object);
        return Ok(Vec::from_iter(policy.targets(trigger)?.into_iter().map(with_resource)));
    }
    let mut found = Vec::new();
    let mut listed = std::collections::HashSet::new();
    for resource in policy.spec()["targetMatchConstraints"]["resourceRules"].items().iter().flat_map(resources) {
        wherry_budget::checkpoint().map_err(|cause| cause.to_string())?;
        if !listed.insert((resource.group.clone(), resource.resource.clone())) {
            continue;
        }
        let api_version = format!("{}/{}", resource.group, resource.version).trim_start_matches('/').into();
        let namespace = policy.namespace.clone();
        let query = Query::List { api_version, resource: resource.resource.clone(), namespace, labels: Map::new() };
        let list = trigger.session.ask(query, &policy.namespace).map_err(|cause| cause.to_string())?;
        found.extend(list["items"].items().iter().map(|object| (resource.clone(), object.clone())));
    }
    Ok(found)
}

fn resource_of(object: &Value, case: &CelCase<'_>) -> Option<Gvr> {
    let query = Query::Resource { api_version: object.api_version().into(), kind: object.kind().into() };
    let found = case.session.ask(query, "").ok()?;
    let [group, version, resource] = ["group", "version", "resource"].map(|field| found[field].text().into());
    Some(Gvr { group, version, resource })
}

fn resources(rule: &Value) -> impl Iterator<Item = Gvr> {
    let texts = move |list: &str| rule[list].items().iter().map(|text| Str::from(text.text()));
    texts("apiGroups").flat_map(move |group| {
        texts("apiVersions").flat_map(move |version| {
            let group = group.clone();
            let plurals = texts("resources").map(|name| name.split('/').next().unwrap_or_default().into());
            plurals.map(move |resource| Gvr { group: group.clone(), version: version.clone(), resource })
        })
    })
}
