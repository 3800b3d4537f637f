//! Objects in the namespace `shop`. Fields are given as the inside of a YAML flow mapping.

use wherry_object::{Value, value, yaml};

pub const NAMESPACE: &str = "shop";

pub fn parse(text: &str) -> Value {
    yaml::parse(text.as_bytes()).unwrap().value
}

pub fn object(kind: &str, name: &str, fields: &str) -> Value {
    parse(&format!("{{kind: {kind}, metadata: {{name: {name}, namespace: {NAMESPACE}}}, {fields}}}"))
}

pub fn annotated(mut object: Value, key: &str, text: &str) -> Value {
    object.entry("metadata").entry("annotations").set(key, text);
    object
}

/// `part` is `labels` or `annotations`.
pub fn namespace(part: &str, key: &str, text: &str) -> Value {
    value!({"kind": "Namespace", "metadata": {"name": NAMESPACE, (part): {(key): text}}})
}

/// With one plain container.
pub fn pod(spec: &str) -> Value {
    object("Pod", "web", &format!("spec: {{containers: [{{name: web, image: web:1}}], {spec}}}"))
}

/// A pod whose only container has these fields.
pub fn container(fields: &str) -> Value {
    object("Pod", "web", &format!("spec: {{containers: [{{name: web, image: web:1, {fields}}}]}}"))
}

pub fn limit_range(item: &str) -> Value {
    object("LimitRange", "limits", &format!("spec: {{limits: [{{{item}}}]}}"))
}

pub fn claim(size: &str, spec: &str) -> Value {
    let spec = format!("spec: {{accessModes: [ReadWriteOnce], resources: {{requests: {{storage: {size}}}}}, {spec}}}");
    object("PersistentVolumeClaim", "data", &spec)
}
