//! OpenAPI v3: an index, and a document for each group-version.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use wherry_object::{Map, Value, json, value};

use crate::definitions::Definitions;
use crate::routes::{Operation, Parameter, Route, routes};
use crate::{Dialect, GroupVersion, info, security_schemes};

/// The body of `/openapi/v3`.
pub fn v3_index(served: &[GroupVersion]) -> Vec<u8> {
    let entries = served.iter().map(|group_version| {
        let path = group_version.path();
        let url = format!("/openapi/v3/{path}?hash={}", v3_hash(group_version));
        (path, value!({"serverRelativeURL": url}))
    });
    json::to_vec(&value!({"paths": entries.collect::<Map>()}))
}

/// Stands for the document in URLs and ETags. Made from its inputs, so that the index builds no document.
pub fn v3_hash(served: &GroupVersion) -> String {
    let inputs = (env!("SOURCE_FINGERPRINT"), served);
    format!("{:016X}", BuildHasherDefault::<DefaultHasher>::new().hash_one(inputs))
}

pub fn v3_document(served: &GroupVersion) -> Vec<u8> {
    let (routes, mut definitions) = (routes(served), Definitions::new(Dialect::V3, served.release));
    definitions.add_group_version(served, &routes);
    let paths: Map = routes.iter().map(|route| (&route.path, path_item(route))).collect();
    let mut document = value!({"openapi": "3.0.0", "paths": paths, "components": {"schemas": definitions.into_map()}});
    if served.has_builtin_kinds() {
        document.set("info", info(served.release));
        document.entry("components").set("securitySchemes", security_schemes());
    } else {
        document.set("info", value!({"title": "Kubernetes CRD Swagger", "version": "v0.1.0"}));
    }
    json::to_vec(&document)
}

fn path_item(route: &Route) -> Value {
    let operations: Map = route.operations.iter().map(|it| (it.method, operation(it))).collect();
    with_parameters(operations.into(), &route.parameters)
}

fn operation(operation: &Operation) -> Value {
    let mut written = with_parameters(operation.common.clone(), &operation.parameters);
    written.set("responses", operation.responses(Dialect::V3, |schema| content(operation.produces, schema)));
    if let Some(body) = &operation.body {
        let mut request = content(operation.consumes, Dialect::V3.reference(&body.definition));
        if body.is_required {
            request.set("required", true);
        }
        written.set("requestBody", request);
    }
    written
}

fn content(media_types: &[&'static str], schema: Value) -> Value {
    let media = value!({"schema": schema});
    value!({"content": media_types.iter().map(|name| (*name, &media)).collect::<Map>()})
}

fn with_parameters(mut holder: Value, parameters: &[Parameter]) -> Value {
    for parameter in parameters {
        let mut written = parameter.to_value();
        written.set("schema", value!({"type": parameter.json_type, "uniqueItems": true}));
        holder.entry("parameters").make_list().push(written);
    }
    holder
}
