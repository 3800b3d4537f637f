//! OpenAPI v2: one document for everything.

use wherry_object::{Map, Value, json, value};

use crate::definitions::Definitions;
use crate::routes::{Body, Operation, Parameter, Route, routes};
use crate::{Dialect, GroupVersion, gnostic, info, security_schemes};

/// `foreign` are parts of other servers' documents. What they name again is left out.
pub fn v2_json(served: &[GroupVersion], foreign: &[Value]) -> Vec<u8> {
    json::to_vec(&merged(document(served), foreign))
}

/// The document as gnostic's `openapi.v2.Document`, which is the only form that kubectl asks for.
pub fn v2_protobuf(served: &[GroupVersion], foreign: &[Value]) -> Vec<u8> {
    gnostic::encode(&merged(document(served), foreign))
}

fn merged(mut own: Value, foreign: &[Value]) -> Value {
    for (part, section) in foreign.iter().flat_map(|part| ["paths", "definitions"].map(|section| (part, section))) {
        let new = part[section].entries().iter().filter(|(name, _)| !own[section].entries().contains_key(name));
        let new =
            Vec::from_iter(new.map(|(name, entry)| (name.clone(), with_shared_parameters(entry, &part["parameters"]))));
        new.into_iter().for_each(|(name, entry)| own.entry(section).set(name, entry));
    }
    own
}

/// This document writes parameters out where they are used.
fn with_shared_parameters(value: &Value, shared: &Value) -> Value {
    match (value, value["$ref"].text().strip_prefix("#/parameters/")) {
        (_, Some(name)) => shared[name].clone(),
        (Value::List(items), _) => items.iter().map(|item| with_shared_parameters(item, shared)).collect(),
        (Value::Map(map), _) => {
            Value::Map(map.iter().map(|(key, it)| (key.clone(), with_shared_parameters(it, shared))).collect())
        }
        _ => value.clone(),
    }
}

fn document(served: &[GroupVersion]) -> Value {
    let release = served.first().map(|served| served.release).unwrap_or_default();
    let (mut paths, mut definitions) = (Vec::new(), Definitions::new(Dialect::V2, release));
    for group_version in served {
        let routes = routes(group_version);
        definitions.add_group_version(group_version, &routes);
        paths.extend(routes.iter().map(|route| (route.path.clone(), path_item(route))));
    }
    value!({
        "swagger": "2.0",
        "info": info(release),
        "paths": Map::from_iter(paths),
        "definitions": definitions.into_map(),
        "securityDefinitions": security_schemes(),
        "security": [{"BearerToken": []}],
    })
}

fn path_item(route: &Route) -> Value {
    let operations: Map = route.operations.iter().map(|it| (it.method, operation(it))).collect();
    with_parameters(operations.into(), None, &route.parameters)
}

fn operation(operation: &Operation) -> Value {
    let literals = |texts: &[&'static str]| texts.iter().map(|text| Value::literal(text)).collect::<Value>();
    let mut written = with_parameters(operation.common.clone(), operation.body.as_ref(), &operation.parameters);
    written.set("consumes", literals(operation.consumes));
    written.set("produces", literals(operation.produces));
    written.set("schemes", literals(&["https"]));
    written.set("responses", operation.responses(Dialect::V2, |schema| value!({"schema": schema})));
    written
}

fn with_parameters(mut holder: Value, body: Option<&Body>, parameters: &[Parameter]) -> Value {
    if let Some(body) = body {
        let mut written = value!({"name": "body", "in": "body", "schema": Dialect::V2.reference(&body.definition)});
        if body.is_required {
            written.set("required", true);
        }
        holder.entry("parameters").make_list().push(written);
    }
    for parameter in parameters {
        let mut written = parameter.to_value();
        written.set("type", parameter.json_type);
        written.set("uniqueItems", true);
        holder.entry("parameters").make_list().push(written);
    }
    holder
}
