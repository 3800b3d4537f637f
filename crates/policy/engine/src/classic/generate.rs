//! Works out the objects that a generate rule wants. Writes nothing.

use wherry_object::{Str, Value, value};

use super::foreach::Loop;
use super::variables::{Scope, Template};
use super::{Fault, Rule, printed};
use crate::{Generated, KindSelector, Outcome, Query, RuleResult};

const BLUEPRINT_FIELDS: [&str; 7] = ["apiVersion", "kind", "namespace", "name", "data", "clone", "cloneList"];

/// Blueprints, each with the loop that it is filled in for, if any.
pub struct Generation(Vec<(Option<Loop>, Template)>);

impl Generation {
    pub fn compile(source: &Value) -> Generation {
        let blueprint = |holder: &Value| {
            Template::compile(&Value::Map(BLUEPRINT_FIELDS.into_iter().map(|field| (field, &holder[field])).collect()))
        };
        Generation(match source["foreach"].items() {
            [] => vec![(None, blueprint(source))],
            loops => loops.iter().map(|each| (Some(Loop::compile(each)), blueprint(each))).collect(),
        })
    }

    /// A `pass` with all that could be worked out, and an `error` for each part that could not.
    pub fn run<'a>(&'a self, rule: &Rule, scope: &mut Scope<'a>) -> Vec<RuleResult> {
        let mut parts = Vec::new();
        for (each, blueprint) in &self.0 {
            let Some(each) = each else {
                parts.push(build(blueprint, scope));
                continue;
            };
            let elements = each.elements(scope).map_err(|fault| parts.push(Err(fault))).unwrap_or_default();
            for (index, element) in elements.iter().enumerate().take_while(|_| !scope.budget().is_spent()) {
                if let Err(exhausted) = wherry_budget::checkpoint() {
                    return vec![rule.result(scope, Err(exhausted.into()))];
                }
                let entered = each.enter(scope, element, index, 0).transpose();
                parts.extend(entered.map(|inner| build(blueprint, &mut inner?)));
            }
        }
        let mut results: Vec<_> =
            parts.iter().filter_map(|part| Some(rule.result(scope, Err(part.clone().err()?)))).collect();
        let generated: Vec<Generated> = parts.into_iter().flatten().flatten().collect();
        if results.is_empty() || !generated.is_empty() {
            results.insert(0, RuleResult { generated, ..rule.result(scope, Ok((Outcome::Pass, Str::default()))) });
        }
        results
    }
}

fn build(blueprint: &Template, scope: &mut Scope<'_>) -> Result<Vec<Generated>, Fault> {
    let blueprint = blueprint.render(scope).map_err(|fault| fault.during("variable substitution failed"))?;
    let text = |value: &Value| if value.is_null() { Str::default() } else { printed(value) };
    let (namespace, name) = (text(&blueprint["namespace"]), text(&blueprint["name"]));
    let home = scope.evaluation.namespace;
    if !home.is_empty() && namespace != home {
        return Err(Fault::grave(format!(
            "a policy in namespace {home} cannot generate resources in namespace {namespace:?}"
        )));
    }
    let find = |kind, from: &Value, name: Str| {
        let query =
            Query::Objects { kind, namespace: text(&from["namespace"]), name, selector: from["selector"].clone() };
        scope.ask(query).map_err(|cause| Fault::grave(format!("failed to get the source to clone: {cause}")))
    };
    let (clone, clone_list) = (&blueprint["clone"], &blueprint["cloneList"]);
    let mut generated = Vec::new();
    if !clone["name"].is_zero() {
        let source_name = text(&clone["name"]);
        let found = find(KindSelector::of(blueprint.api_version(), blueprint.kind()), clone, source_name.clone())?;
        let is_source =
            |object: &&Value| object.name() == source_name && object.namespace() == text(&clone["namespace"]);
        let source = found.items().iter().map(|entry| &entry["object"]).find(is_source).ok_or_else(|| {
            Fault::grave(format!(
                "source resource {}/{}/{source_name} not found",
                blueprint.kind(),
                text(&clone["namespace"])
            ))
        })?;
        generated.extend(copy_of(source, &namespace, &name));
    } else if !clone_list["kinds"].is_zero() {
        for kind in clone_list["kinds"].items() {
            let found = find(KindSelector::parse(kind.text()), clone_list, Str::default())?;
            generated.extend(
                found.items().iter().filter_map(|entry| copy_of(&entry["object"], &namespace, entry["object"].name())),
            );
        }
    } else {
        let mut object = match &blueprint["data"] {
            Value::Null => value!({}),
            data @ Value::Map(_) => data.clone(),
            other => return Err(Fault::new(format!("the data to generate is a {}, not an object", other.type_name()))),
        };
        object.set("apiVersion", &blueprint["apiVersion"]);
        object.set("kind", &blueprint["kind"]);
        place(&mut object, &namespace, &name);
        generated.push(Generated { object, source: Value::Null });
    }
    Ok(generated)
}

fn place(object: &mut Value, namespace: &str, name: &str) {
    let metadata = object.metadata_mut();
    metadata.insert("name", name);
    if namespace.is_empty() {
        metadata.remove("namespace")
    } else {
        metadata.insert("namespace", namespace)
    };
}

/// None if the copy would be the source itself.
fn copy_of(source: &Value, namespace: &str, name: &str) -> Option<Generated> {
    let is_beside_source = source.namespace() == namespace;
    let mut object = source.clone();
    object.metadata_mut().retain(|field, _| match field.as_str() {
        "ownerReferences" => is_beside_source,
        other => matches!(other, "labels" | "annotations" | "finalizers"),
    });
    place(&mut object, namespace, name);
    (!is_beside_source || source.name() != name).then(|| Generated { object, source: source.clone() })
}
