//! Turns a policy about pods into policies about their controllers, by leading its expressions through the pod template.

use wherry_cel::{Mention, mentions};
use wherry_object::{Map, Value, value};

use crate::Sort;

/// Controllers whose pod template is at one path, in the order of groups and then of resources.
struct Family {
    name: &'static str,
    template: &'static str,
    /// Each a group, a resource and a kind.
    members: &'static [[&'static str; 3]],
}

const FAMILIES: [Family; 2] = [
    Family {
        name: "cronjobs",
        template: "spec.jobTemplate.spec.template",
        members: &[["batch", "cronjobs", "CronJob"]],
    },
    Family {
        name: "defaults",
        template: "spec.template",
        members: &[
            ["apps", "daemonsets", "DaemonSet"],
            ["apps", "deployments", "Deployment"],
            ["apps", "replicasets", "ReplicaSet"],
            ["apps", "statefulsets", "StatefulSet"],
            ["batch", "jobs", "Job"],
        ],
    },
];

/// What `status.autogen.configs` shows: a `{spec, targets}` for each family of controllers.
pub fn configs(sort: Sort, spec: &Value) -> Map {
    if !is_only_about_pods(&spec["matchConstraints"]) || !matches!(sort, Sort::Validating | Sort::Mutating) {
        return Map::new();
    }
    let chosen = spec["autogen"]["podControllers"]["controllers"].as_list();
    let operations = &spec["matchConstraints"]["resourceRules"][0]["operations"];
    let config = |family: &Family| -> Option<(&str, Value)> {
        let is_chosen =
            |[_, resource, _]: &&[&str; 3]| chosen.is_none_or(|names| names.iter().any(|it| it.text() == *resource));
        let members: Vec<&[&str; 3]> = family.members.iter().filter(is_chosen).collect();
        let rules = members.chunk_by(|a, b| a[0] == b[0]).map(|group| {
            let resources = Value::from_iter(group.iter().map(|[_, resource, _]| *resource));
            value!({"apiGroups": [group[0][0]], "apiVersions": ["v1"], "operations": operations, "resources": resources})
        });
        let targets = members.iter().map(
            |&&[group, resource, kind]| value!({"group": group, "version": "v1", "resource": resource, "kind": kind}),
        );
        let mut spec = spec.clone();
        let mut constraints = value!({"resourceRules": Value::from_iter(rules)});
        for selector in ["namespaceSelector", "objectSelector"] {
            if !selects_all(&spec["matchConstraints"][selector]) {
                constraints.copy_from(&spec["matchConstraints"], selector);
            }
        }
        rewrite_all(&mut spec, sort, family.template);
        spec.set("matchConstraints", constraints);
        (!members.is_empty()).then(|| (family.name, value!({"spec": spec, "targets": Value::from_iter(targets)})))
    };
    FAMILIES.iter().filter_map(config).collect()
}

pub(crate) fn template_of(family: &str) -> Option<&'static str> {
    FAMILIES.iter().find(|it| it.name == family).map(|it| it.template)
}

pub fn selects_all(selector: &Value) -> bool {
    selector.entries().values().all(Value::is_zero)
}

fn is_only_about_pods(constraints: &Value) -> bool {
    let [rule] = constraints["resourceRules"].items() else { return false };
    let is_only = |list: &str, wanted: &str| matches!(rule[list].items(), [only] if *only == wanted);
    constraints["excludeResourceRules"].is_zero()
        && rule["resourceNames"].is_zero()
        && is_only("apiGroups", "")
        && is_only("apiVersions", "v1")
        && is_only("resources", "pods")
}

fn rewrite_all(value: &mut Value, sort: Sort, template: &str) {
    match value {
        Value::List(items) => items.make_mut().iter_mut().for_each(|item| rewrite_all(item, sort, template)),
        Value::Map(members) => {
            for (key, member) in members.iter_mut() {
                match (key.as_str(), &*member) {
                    // Existing objects are chosen, and changed, as they are.
                    ("targetMatchConstraints" | "targetMatchConditions", _) => {}
                    ("expression" | "messageExpression" | "valueExpression", Value::String(expression)) => {
                        *member = rewritten(expression, sort, template).into();
                    }
                    _ => rewrite_all(member, sort, template),
                }
            }
        }
        _ => {}
    }
}

fn is_about_template(mention: &Mention<'_>, sort: Sort) -> bool {
    match (mention.name, &mention.fields[..]) {
        ("object" | "oldObject" | "Object", ["spec", ..]) | ("Object", ["metadata", ..]) => true,
        ("object" | "oldObject", ["metadata", "labels" | "annotations"]) => true,
        // A template has no namespace, and the names of its pods are not known yet.
        ("object" | "oldObject", ["metadata", "namespace" | "name"]) => false,
        ("object" | "oldObject", ["metadata", ..]) => sort == Sort::Validating,
        _ => false,
    }
}

fn rewritten(expression: &str, sort: Sort, template: &str) -> String {
    wherry_budget::pace();
    let mut insertions = Vec::new();
    for mention in mentions(expression) {
        match (mention.name, &mention.body) {
            ("Object", Some(body)) if !mention.members.is_empty() => {
                let (mut opening, mut path) = (String::new(), String::from("Object"));
                for step in template.split('.') {
                    path = format!("{path}.{step}");
                    opening += &format!("{step}: {path}{{");
                }
                insertions.extend([(body.start, opening), (body.end, "}".repeat(template.split('.').count()))]);
            }
            ("JSONPatch", Some(_)) => {
                for (_, value) in mention.members.iter().filter(|(name, _)| matches!(*name, "path" | "from")) {
                    let prefix = format!("'/{}' + (", template.replace('.', "/"));
                    insertions.extend([(value.start, prefix), (value.end, ")".into())]);
                }
            }
            _ if is_about_template(&mention, sort) => insertions.push((mention.end, format!(".{template}"))),
            _ => {}
        }
    }
    insertions.sort_by_key(|(at, _)| *at);
    let (mut out, mut copied) = (String::new(), 0);
    for (at, text) in insertions {
        out.extend([&expression[copied..at], &text]);
        copied = at;
    }
    out + &expression[copied..]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[track_caller]
    fn check(expression: &str, expected: &str) {
        assert_eq!(rewritten(expression, Sort::Mutating, "spec.template"), expected);
    }

    #[test]
    fn paths_into_the_pod_lead_through_the_template() {
        check(
            "object.?spec.a + oldObject['metadata'].labels",
            "object.spec.template.?spec.a + oldObject.spec.template['metadata'].labels",
        );
    }

    #[test]
    fn other_names_and_texts_stay() {
        let expression = "object.metadata.namespace + namespaceObject.metadata.labels + a.object.spec + 'object.spec'";
        check(expression, expression);
    }

    #[test]
    fn every_literal_is_put_inside_the_template() {
        check(
            "a ? Object{metadata: Object.metadata{labels: {'}': 'b'}}} : Object{}",
            "a ? Object{spec: Object.spec{template: Object.spec.template{metadata: Object.spec.template.metadata{labels: {'}': 'b'}}}}} : Object{}",
        );
        check(
            "[JSONPatch{op: 'add', path: '/spec/' + a}]",
            "[JSONPatch{op: 'add', path: '/spec/template' + ('/spec/' + a)}]",
        );
    }
}
