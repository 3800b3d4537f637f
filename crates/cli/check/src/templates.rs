//! OpenShift's Templates, each of which becomes a unit of its own.

use std::collections::BTreeMap;

use wherry_manifests::Fault;
use wherry_object::Value;
use wherry_openshift::{is_template, process_template};
use wherry_repository::{Deployer, Manifest, Reading, Unit};

/// `values` are for the parameters. A required one that lacks a value is left as a variable.
pub fn expand_templates(reading: &mut Reading, values: &BTreeMap<String, String>) {
    let mut expanded = Vec::new();
    for unit in &reading.units {
        for document in unit.manifests.iter().map(|it| &it.document).filter(|it| is_template(&it.value)) {
            let place = document.place();
            let processed = match process_template(with_values(document.value.clone(), values)) {
                Ok(processed) => processed,
                Err(refusal) => {
                    reading.unreadable.push(Fault {
                        path: place.path.into(),
                        line: place.line,
                        problem: refusal.to_string(),
                    });
                    continue;
                }
            };
            let manifest = |(index, object): (usize, &Value)| {
                Manifest::written(document.part(&format!("objects[{index}]"), object.clone()))
            };
            expanded.push(Unit {
                name: place.path.display().to_string(),
                deployer: Deployer::Oc,
                namespace: unit.namespace.clone().filter(|it| it != "openshift"),
                cluster: unit.cluster.clone(),
                is_undeployed: true,
                manifests: processed["objects"].items().iter().enumerate().map(manifest).collect(),
            });
        }
    }
    reading.units.extend(expanded);
}

fn with_values(mut template: Value, values: &BTreeMap<String, String>) -> Value {
    for parameter in
        template.get_mut("parameters").and_then(Value::as_list_mut).into_iter().flat_map(|it| it.make_mut())
    {
        let name = parameter["name"].text();
        let is_missing = parameter["required"].as_bool() == Some(true)
            && parameter["value"].is_zero()
            && parameter["generate"].is_zero();
        if let Some(value) = values.get(name).cloned().or_else(|| is_missing.then(|| format!("${{{name}}}"))) {
            parameter.set("value", value);
        }
    }
    template
}
