//! A classic policy with one `validate.cel` rule, as a ValidatingAdmissionPolicy.

use wherry_cluster::Cluster;
use wherry_object::{Value, value};
use wherry_policy_engine::{FailureAction, KindSelector, wildcard};

use super::Specs;
use crate::policies::Exceptions;
use crate::resources;

fn refuse_if(holds: bool, what: &str) -> Result<(), String> {
    if holds { Err(format!(": {what} is not applicable")) } else { Ok(()) }
}

/// The blocks of a `match` or an `exclude`, if the native form can say what they do.
fn blocks(holder: &Value, is_match: bool) -> Result<Vec<&Value>, String> {
    let side = if is_match { "match" } else { "exclude" };
    refuse_if(holder["all"].items().len() > 1, &format!("multiple 'all' in the {side} block"))?;
    let all = Vec::from_iter([holder].into_iter().chain(holder["any"].items()).chain(holder["all"].items()));
    refuse_if(
        all.iter().any(|it| ["roles", "clusterRoles", "subjects"].iter().any(|field| !it[*field].is_zero())),
        "Roles / ClusterRoles / Subjects in `any/all`",
    )?;
    let all = Vec::from_iter(all.into_iter().map(|block| &block["resources"]).filter(|it| !it.is_zero()));
    for block in &all {
        let has_pattern =
            |field: &str| block[field].items().iter().chain([&block[field]]).any(|it| wildcard::is_pattern(it.text()));
        let selects = !block["selector"].is_null() || !block["namespaceSelector"].is_null();
        refuse_if(
            !is_match && !block["kinds"].is_zero() && !block["namespaces"].is_zero(),
            "excluding a resource within a namespace",
        )?;
        refuse_if(!block["annotations"].is_zero(), "Annotations in resource description")?;
        refuse_if(has_pattern("name") || has_pattern("names"), "wildcards in resource name")?;
        refuse_if(has_pattern("namespaces"), "wildcards in namespace name")?;
        refuse_if(selects && !is_match, "NamespaceSelector / ObjectSelector in the exclude block")?;
        refuse_if(
            selects && all.len() > 1,
            "NamespaceSelector / ObjectSelector across multiple resources in the match block",
        )?;
    }
    Ok(all)
}

/// Kinds of one group and version share a rule, if their names and operations agree.
fn rules(cluster: &dyn Cluster, blocks: &[&Value]) -> Result<Vec<Value>, String> {
    let mut rules: Vec<Value> = Vec::new();
    for block in blocks {
        let operations = block
            .get("operations")
            .filter(|it| !it.is_zero())
            .cloned()
            .unwrap_or(value!(["CREATE", "UPDATE", "CONNECT", "DELETE"]));
        let names = Value::from_iter(block["names"].items().iter().chain(block.get("name")));
        let mut add = |[group, version]: [&str; 2], plurals: Vec<String>, names: &Value| {
            let head = value!({"apiGroups": [group], "apiVersions": [version], "operations": &operations, "resourceNames": names});
            let place = rules
                .iter()
                .position(|rule| head.entries().iter().all(|(field, wanted)| rule[field.as_str()] == *wanted));
            let place = place.unwrap_or_else(|| {
                rules.push(head);
                rules.len() - 1
            });
            let known = rules[place]["resources"].items().iter().map(|it| it.text().to_owned());
            let all = std::collections::BTreeSet::from_iter(known.chain(plurals));
            rules[place].set("resources", Value::from_iter(all));
        };
        for kind in block["kinds"].items().iter().map(Value::text) {
            let selector = KindSelector::parse(kind);
            match &resources::selected_by(cluster, &selector)[..] {
                _ if kind == "*" => add(["*", "*"], vec!["*".into()], &names),
                [resource] => {
                    let plural =
                        format!("{}/{}", resource.plural(), selector.subresource).trim_end_matches('/').to_owned();
                    let also = (plural == "pods").then(|| "pods/ephemeralcontainers".into());
                    add([resource.group(), resource.version()], [plural].into_iter().chain(also).collect(), &names);
                }
                _ => return Err(format!(": no unique match for kind {kind}")),
            }
        }
        if block["kinds"].is_zero() && !block["namespaces"].is_zero() {
            add(["", "v1"], vec!["namespaces".into()], &block["namespaces"]);
        }
    }
    Ok(rules)
}

pub(super) fn specs(cluster: &dyn Cluster, exceptions: &Exceptions, policy: &Value) -> Specs {
    let source = &policy["spec"];
    let [rule] = source["rules"].items() else { return Err(": multiple rules are not applicable".into()) };
    let (validate, cel) = (&rule["validate"], &rule["validate"]["cel"]);
    if cel.is_null() {
        return Err(" for non CEL rules".into());
    }
    if cel["generate"].as_bool() != Some(true) {
        return Err(": validate.cel.generate is not set to true".into());
    }
    for overrides in [&source["validationFailureActionOverrides"], &validate["failureActionOverrides"]] {
        refuse_if(overrides.items().len() > 1, "more than one of validationFailureActionOverrides")?;
        refuse_if(!overrides[0]["namespaces"].is_zero(), "Namespaces in validationFailureActionOverrides")?;
    }
    let (matched, mut excluded) = (blocks(&rule["match"], true)?, blocks(&rule["exclude"], false)?);
    for exception in exceptions.classic_sources.iter().map(|it| &it["spec"]) {
        let is_about = |it: &&Value| {
            it["policyName"] == policy.name()
                && it["ruleNames"].items().iter().any(|name| wildcard::matches(name.text(), rule["name"].text()))
        };
        let Some(entry) = exception["exceptions"].items().iter().find(is_about) else { continue };
        refuse_if(entry["ruleNames"].items().len() > 1, "multiple ruleNames in PolicyException")?;
        refuse_if(!exception["conditions"].is_null(), "Conditions in PolicyException")?;
        excluded.extend(blocks(&exception["match"], false)?);
    }
    let last = matched.last().copied().unwrap_or(Value::null());
    let by_name = value!({"matchExpressions": [{"key": "kubernetes.io/metadata.name", "operator": "In", "values": &last["namespaces"]}]});
    let constraints = value!({
        "resourceRules": rules(cluster, &matched)?,
        "excludeResourceRules": rules(cluster, &excluded)?,
        "namespaceSelector": if last["namespaces"].is_zero() { last["namespaceSelector"].clone() } else { by_name },
        "objectSelector": &last["selector"],
    });
    let mut spec = value!({"matchConstraints": constraints, "matchConditions": &rule["celPreconditions"], "validations": &cel["expressions"]});
    ["paramKind", "variables", "auditAnnotations"].iter().for_each(|field| spec.copy_from(cel, field));
    let action =
        FailureAction::parse(validate["failureAction"].as_str().unwrap_or(source["validationFailureAction"].text()));
    let actions = if action == Some(FailureAction::Enforce) { value!(["Deny"]) } else { value!(["Audit", "Warn"]) };
    Ok([spec, value!({"validationActions": actions, "paramRef": &cel["paramRef"]})])
}
