//! The roles and bindings that every cluster starts with. `policy.txt` holds them and describes its format.

use wherry_object::{Str, Value, format_str, value};

use wherry_release::Release;

use crate::rbac::GROUP;

const POLICY: &str = include_str!("policy.txt");

/// Every bootstrap ClusterRole, ClusterRoleBinding, Role and RoleBinding, as a client would create it.
pub fn objects(release: Release) -> Vec<Value> {
    objects_in(POLICY, release)
}

/// The same of another text in the format of `policy.txt`.
pub fn objects_in(policy: &'static str, release: Release) -> Vec<Value> {
    let template = value!({
        "apiVersion": "rbac.authorization.k8s.io/v1",
        "metadata": {
            "annotations": {"rbac.authorization.kubernetes.io/autoupdate": "true"},
            "labels": {"kubernetes.io/bootstrapping": "rbac-defaults"},
        },
    });
    let mut objects = Vec::new();
    let holds = |line: &'static str| match line.split_once(" if ") {
        Some((line, conditions)) => conditions.split(' ').all(|condition| release.meets(condition)).then_some(line),
        None => Some(line),
    };
    let mut lines = policy.lines().peekable();
    while let Some(line) = lines.next() {
        let rules =
            std::iter::from_fn(|| lines.next_if(|line| line.starts_with(' '))).filter_map(holds).map(rule).collect();
        let Some(line) = holds(line) else { continue };
        match line.split(' ').collect::<Vec<_>>()[..] {
            ["role", path, ref marks @ ..] => objects.push(role(&template, path, marks, rules)),
            ["controller", controller] => {
                let name = format!("system:controller:{controller}");
                objects.push(role(&template, &name, &[], rules));
                objects.push(binding(&template, &name, &name, &[&format!("ServiceAccount=kube-system/{controller}")]));
            }
            ["bind", path, role, ref subjects @ ..] => objects.push(binding(&template, path, role, subjects)),
            _ => {}
        }
    }
    objects
}

/// Writes a `[NAMESPACE/]NAME` into its fields, and returns the prefix for the kinds of that scope.
fn set_name(target: &mut Value, path: &str) -> &'static str {
    let (namespace, name) = path.split_once('/').unwrap_or(("", path));
    target.set("name", name);
    if namespace.is_empty() {
        return "Cluster";
    }
    target.set("namespace", namespace);
    ""
}

fn role(template: &Value, path: &str, marks: &[&str], rules: Value) -> Value {
    let label = |target: &str| format_str!("{GROUP}/aggregate-to-{target}");
    let mut role = template.clone();
    let scope = set_name(role.entry("metadata"), path);
    role.set("kind", format_str!("{scope}Role"));
    for target in marks.iter().filter_map(|mark| mark.strip_prefix("into:")) {
        role.entry("metadata").entry("labels").set(label(target), "true");
    }
    if marks.contains(&"aggregated") {
        role.set("aggregationRule", value!({"clusterRoleSelectors": [{"matchLabels": {(label(path)): "true"}}]}));
    } else {
        role.set("rules", rules);
    }
    role
}

fn rule(line: &'static str) -> Value {
    let columns: Vec<_> = line.split_ascii_whitespace().collect();
    let fields: &[&str] = if columns.len() == 2 {
        &["verbs", "nonResourceURLs"]
    } else {
        &["verbs", "apiGroups", "resources", "resourceNames"]
    };
    let list = |column: &'static str| -> Value {
        column.split(',').map(|item| Value::literal(if item == "core" { "" } else { item })).collect()
    };
    Value::Map(fields.iter().zip(columns).map(|(field, column)| (Str::new_static(field), list(column))).collect())
}

fn binding(template: &Value, path: &str, role: &str, subjects: &[&str]) -> Value {
    let mut binding = template.clone();
    let scope = set_name(binding.entry("metadata"), path);
    binding.set("kind", format_str!("{scope}RoleBinding"));
    binding.set("roleRef", value!({"apiGroup": GROUP, "kind": format_str!("{scope}Role"), "name": role}));
    for (kind, path) in subjects.iter().filter_map(|subject| subject.split_once('=')) {
        let mut subject =
            if kind == "ServiceAccount" { value!({"kind": kind}) } else { value!({"apiGroup": GROUP, "kind": kind}) };
        set_name(&mut subject, path);
        binding.entry("subjects").make_list().push(subject);
    }
    binding
}
