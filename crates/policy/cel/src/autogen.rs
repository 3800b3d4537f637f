//! Turns a policy about pods into policies about their controllers, by rewriting the text of its expressions.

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
    let rewrite = match sort {
        _ if !is_only_about_pods(&spec["matchConstraints"]) => return Map::new(),
        Sort::Validating => rewrite_validating,
        Sort::Mutating => rewrite_mutating,
        Sort::Generating | Sort::Deleting => return Map::new(),
    };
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
        rewrite(&mut spec, family.template);
        spec.set("matchConstraints", value!({"resourceRules": Value::from_iter(rules)}));
        (!members.is_empty()).then(|| (family.name, value!({"spec": spec, "targets": Value::from_iter(targets)})))
    };
    FAMILIES.iter().filter_map(config).collect()
}

fn is_only_about_pods(constraints: &Value) -> bool {
    let selects_all = |name: &str| constraints[name].entries().values().all(Value::is_zero);
    let [rule] = constraints["resourceRules"].items() else { return false };
    let is_only = |list: &str, wanted: &str| matches!(rule[list].items(), [only] if *only == wanted);
    selects_all("namespaceSelector")
        && selects_all("objectSelector")
        && constraints["excludeResourceRules"].is_zero()
        && rule["resourceNames"].is_zero()
        && is_only("apiGroups", "")
        && is_only("apiVersions", "v1")
        && is_only("resources", "pods")
}

/// Moves each of `fields`, wherever it follows one of `roots`, into the template.
fn moved(text: &str, roots: [&str; 2], fields: &[&str], template: &str) -> String {
    let paths = fields.iter().flat_map(|field| roots.map(|root| (root, field)));
    paths.fold(text.to_owned(), |text, (root, field)| {
        text.replace(&format!("{root}.{field}"), &format!("{root}.{template}.{field}"))
    })
}

fn rewrite_validating(value: &mut Value, template: &str) {
    match value {
        Value::String(text) => *text = moved(text, ["object", "oldObject"], &["spec", "metadata"], template).into(),
        Value::List(items) => items.make_mut().iter_mut().for_each(|item| rewrite_validating(item, template)),
        Value::Map(members) => members.iter_mut().for_each(|(_, member)| rewrite_validating(member, template)),
        _ => {}
    }
}

/// Variables and JSON patches stay as they are, as in Kyverno.
fn rewrite_mutating(spec: &mut Value, template: &str) {
    let rewrite = |holder: &mut Value| {
        let fields = ["spec", "metadata.labels", "metadata.annotations"];
        let expression = moved(holder["expression"].text(), ["object", "Object"], &fields, template);
        holder.set("expression", nested(&expression, template).unwrap_or(expression));
    };
    members_of(spec, "matchConditions").for_each(rewrite);
    members_of(spec, "mutations").filter_map(|it| it.get_mut("applyConfiguration")).for_each(rewrite);
}

fn members_of<'a>(spec: &'a mut Value, list: &str) -> impl Iterator<Item = &'a mut Value> {
    spec.get_mut(list).and_then(Value::as_list_mut).into_iter().flat_map(|items| items.make_mut())
}

/// Puts the fields of a leading `Object{..}` inside the literals that lead to the template.
fn nested(expression: &str, template: &str) -> Option<String> {
    let inside = expression.trim().strip_prefix("Object{")?;
    let mut depth = 1;
    let end = inside.find(|character| {
        depth += i32::from(character == '{') - i32::from(character == '}');
        depth == 0
    });
    let (fields, rest) = inside.split_at(end.filter(|end| *end > 0)?);
    let (mut opening, mut path, mut closing) = (String::from("Object{"), String::from("Object"), String::new());
    for step in template.split('.') {
        path = format!("{path}.{step}");
        opening += &format!("{step}: {path}{{");
        closing.push('}');
    }
    Some(format!("{opening}{fields}{closing}{rest}"))
}
