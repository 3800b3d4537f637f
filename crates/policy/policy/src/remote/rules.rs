//! The resources and operations that a webhook has to be called for.

use std::collections::{BTreeMap, BTreeSet};

use wherry_cluster::{ApiResource, Discovery};
use wherry_object::{Str, Value, format_str, value};
use wherry_policy_engine::{KindSelector, Operation, Rule, RuleKind, wildcard};

use crate::policies::{Body, Policy};
use crate::resources;

use Operation::{Connect, Create, Delete, Update};

const OPERATIONS: [Operation; 4] = [Create, Update, Delete, Connect];
/// A policy that names more is taken to be about everything, so that none can outgrow the configuration.
const MOST_NAMED: usize = 500;
const LONGEST_NAME: usize = 253;

/// The operations for each group, version and resource. A resource may have a subresource after a slash.
#[derive(Clone, Default, PartialEq)]
pub(super) struct Rules(BTreeMap<[Str; 3], BTreeSet<&'static str>>);

impl Rules {
    pub fn add(&mut self, [group, version, resource]: [&str; 3], operations: &[Operation]) {
        let is_valid = [version, resource].iter().all(|it| !it.is_empty())
            && [group, version, resource].iter().all(|it| it.len() <= LONGEST_NAME);
        let possible = operations.iter().filter(|it| **it != Connect || resource.contains('/'));
        for operation in possible.filter(|_| is_valid) {
            self.0.entry([group, version, resource].map(Str::from)).or_default().insert(operation.as_str());
        }
    }

    pub fn add_resource(&mut self, resource: &ApiResource, subresource: &str, operations: &[Operation]) {
        let path = format_str!("{}/{subresource}", resource.plural());
        self.add([resource.group(), resource.version(), path.trim_end_matches('/')], operations);
    }

    pub fn extend(&mut self, other: &Rules) {
        for (target, operations) in &other.0 {
            self.0.entry(target.clone()).or_default().extend(operations);
        }
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn cover_group(&self, group: &str) -> bool {
        self.0.keys().any(|[own, ..]| own == "*" || own == group)
    }

    /// As a webhook's `rules`. The server refuses a wildcard beside what it covers, so each has a rule of its own.
    pub fn to_value(&self, scope: &str) -> Value {
        let mut merged = BTreeMap::<_, Vec<&Str>>::new();
        for ([group, version, resource], operations) in &self.0 {
            let apart = resource.contains('*').then_some(resource);
            merged.entry((group, version, operations, apart)).or_default().push(resource);
        }
        Value::from_iter(merged.into_iter().map(|((group, version, operations, _), resources)| {
            value!({
                "apiGroups": [group],
                "apiVersions": [version],
                "resources": Value::from_iter(resources),
                "operations": Value::from_iter(operations.iter().copied()),
                "scope": scope,
            })
        }))
    }

    /// For the policy's rules of these `kinds`.
    pub fn of(policy: &Policy, kinds: &[RuleKind], discovery: &Discovery) -> Rules {
        let mut rules = Rules::default();
        match &policy.body {
            Body::Classic(classic) => {
                for rule in classic.rules().iter().filter(|rule| kinds.contains(&rule.kind())) {
                    let operations = adjusted(classic_operations(rule), policy, kinds);
                    for selector in rule.kinds() {
                        rules.add_kind(selector, &operations, discovery);
                    }
                }
            }
            Body::Cel(cel) if policy.rules().have_any(kinds) => {
                for constraints in cel.match_constraints() {
                    rules.add_constraints(constraints, policy, kinds);
                }
            }
            Body::Cel(_) => {}
        }
        if rules.0.len() > MOST_NAMED {
            rules = Rules::default();
            rules.add(["*", "*", "*/*"], &adjusted(OPERATIONS.into(), policy, kinds));
        }
        rules
    }

    pub fn add_kind(&mut self, selector: &KindSelector, operations: &[Operation], discovery: &Discovery) {
        wherry_budget::pace();
        let is_any = selector.kind == "*";
        let mut is_served = false;
        for resource in discovery.iter() {
            let kind = resources::gvk(resource);
            if !selector.matches_kind(&kind) {
                continue;
            }
            is_served = true;
            let parts = [""].into_iter().chain(resource.subresources.iter().map(|it| it.name.as_str()));
            for part in parts.filter(|part| selector.covers(&kind, part) && !(is_any && selector.matches(&kind, part)))
            {
                self.add_resource(resource, part, operations);
            }
        }
        // A wildcard also covers what is defined later. So does the group of a kind that is not defined yet.
        if is_any || !is_served && !wildcard::is_pattern(&selector.group) {
            let [group, version, part] = [&selector.group, &selector.version, &selector.subresource]
                .map(|text| if wildcard::is_pattern(text) { "*" } else { text.as_str() });
            self.add([group, version, format!("*/{part}").trim_end_matches('/')], operations);
        }
    }

    fn add_constraints(&mut self, constraints: &Value, policy: &Policy, kinds: &[RuleKind]) {
        let rules = constraints["resourceRules"].items();
        if rules.is_empty() {
            self.add(["*", "*", "*/*"], &adjusted(OPERATIONS.into(), policy, kinds));
        }
        for rule in rules {
            let is_named =
                |it: &Operation| rule["operations"].items().iter().any(|own| *own == "*" || *own == it.as_str());
            let operations = adjusted(OPERATIONS.into_iter().filter(is_named).collect(), policy, kinds);
            let [groups, versions, resources] = ["apiGroups", "apiVersions", "resources"].map(|it| rule[it].items());
            if groups.len().saturating_mul(versions.len()).saturating_mul(resources.len()) > MOST_NAMED {
                self.add(["*", "*", "*/*"], &operations);
                continue;
            }
            for group in groups {
                for version in versions {
                    for resource in resources {
                        self.add([group.text(), version.text(), resource.text()], &operations);
                    }
                }
            }
        }
    }
}

fn classic_operations(rule: &Rule) -> Vec<Operation> {
    let matcher = &rule.source()["match"];
    let listed = ["any", "all"].into_iter().flat_map(|list| matcher[list].items());
    let mut blocks = Vec::from_iter(listed.map(|block| &block["resources"]));
    if blocks.is_empty() {
        blocks.push(&matcher["resources"]);
    }
    let is_open = blocks.iter().any(|block| block["operations"].is_zero());
    let judges_deletes = rule.kind() == RuleKind::Validate;
    let is_wanted = |it: &Operation| rule.names_operation(*it) || is_open && (*it != Delete || judges_deletes);
    OPERATIONS.into_iter().filter(is_wanted).collect()
}

/// Nothing mutates a delete, and a synchronized rule has to hear of a trigger that stops being one.
fn adjusted(mut operations: Vec<Operation>, policy: &Policy, kinds: &[RuleKind]) -> Vec<Operation> {
    if kinds.contains(&RuleKind::Mutate) {
        operations.retain(|operation| *operation != Delete);
    } else if policy.work.iter().any(|rule| rule.synchronizes) {
        operations.extend([Update, Delete]);
    }
    operations
}

/// The versions that the policy wants of resources that also have others. The API server converts to them.
pub(super) fn chosen_versions(policy: &Policy, kinds: &[RuleKind], discovery: &Discovery) -> BTreeSet<Str> {
    let covers = |resource: &ApiResource| {
        let mut parts = [""].into_iter().chain(resource.subresources.iter().map(|it| it.name.as_str()));
        parts.any(|part| policy.may_cover(kinds, resource, part))
    };
    let mut chosen = BTreeSet::new();
    for resource in discovery.iter().filter(|resource| policy.is_about(resource)) {
        if discovery.equivalents(resource.at("")).any(|other| !covers(other)) && covers(resource) {
            chosen.insert(format_str!("{}/{}", resource.name, resource.version()));
        }
    }
    chosen
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use wherry_cluster::resources::{CONFIG_MAPS, PODS};

    use super::*;
    use crate::Settings;

    fn listed(rule: Value, kinds: &[RuleKind]) -> Vec<String> {
        let metadata = value!({"name": "a", "annotations": {"pod-policies.kyverno.io/autogen-controllers": "none"}});
        let source = value!({"kind": "ClusterPolicy", "metadata": metadata, "spec": {"rules": [rule]}});
        let discovery = Discovery::new(vec![Arc::new(PODS.clone()), Arc::new(CONFIG_MAPS.clone())], |_| 0);
        let rules = Rules::of(&Policy::compile(&source, &Settings::default()).unwrap(), kinds, &discovery);
        rules.0.iter().map(|(target, operations)| format!("{} {operations:?}", target.join(" "))).collect()
    }

    fn matching(resources: Value, action: &str, body: Value) -> Value {
        value!({"name": "a", "match": {"any": [{"resources": resources}]}, (action.to_owned()): body})
    }

    #[test]
    fn only_the_named_operations_are_registered() {
        let rule = matching(value!({"kinds": ["Pod"], "operations": ["CREATE"]}), "validate", value!({"deny": {}}));
        assert_eq!(listed(rule.clone(), &[RuleKind::Validate]), [r#" v1 pods {"CREATE"}"#]);
        assert_eq!(listed(rule, &[RuleKind::Mutate]), [""; 0]);
    }

    #[test]
    fn a_synchronized_rule_hears_of_updates_and_deletes() {
        let generate = value!({"synchronize": true, "kind": "ConfigMap", "name": "a", "data": {"data": {}}});
        let rule = matching(value!({"kinds": ["Pod"], "operations": ["CREATE"]}), "generate", generate);
        assert_eq!(listed(rule, &[RuleKind::Generate]), [r#" v1 pods {"CREATE", "DELETE", "UPDATE"}"#]);
    }

    #[test]
    fn a_kind_that_is_not_defined_yet_registers_its_group() {
        let resources = value!({"kinds": ["a.test/v1/Boat", "Barge"], "operations": ["UPDATE"]});
        let rule = matching(resources, "validate", value!({"deny": {}}));
        assert_eq!(listed(rule, &[RuleKind::Validate]), [r#"a.test v1 * {"UPDATE"}"#]);
    }
}
