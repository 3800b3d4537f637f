//! Which OpenAPI keywords a schema may use, and how Kubernetes' extensions must fit together.

use std::collections::HashSet;

use wherry_object::{Field, FieldErrors, FieldPath, Value};

use wherry_structural::{Node, Place, resolve_field_path};

const TYPES: [&str; 6] = ["array", "boolean", "integer", "number", "object", "string"];
const UNSUPPORTED: [&str; 6] = ["id", "additionalItems", "patternProperties", "definitions", "dependencies", "$ref"];
const REASONS: [&str; 4] = ["FieldValueDuplicate", "FieldValueForbidden", "FieldValueInvalid", "FieldValueRequired"];
const LIST_TYPE: &str = "x-kubernetes-list-type";
const LIST_KEYS: &str = "x-kubernetes-list-map-keys";
const MAP_TYPE: &str = "x-kubernetes-map-type";
const PRESERVE: &str = "x-kubernetes-preserve-unknown-fields";

/// The keywords that leave the status checkable on its own, as upstream's message spells them.
const ROOT_KEYWORDS: &str = "Description Type Format Title Maximum ExclusiveMaximum Minimum ExclusiveMinimum MaxLength MinLength Pattern MaxItems MinItems UniqueItems MultipleOf Required Items Properties ExternalDocs Example XPreserveUnknownFields XValidations";

/// Visits the schemas directly below one, each with the keyword that holds it.
pub(super) fn for_each_child<'a>(
    schema: &'a Value,
    path: &Place<'_>,
    visit: &mut dyn FnMut(&str, &Place<'_>, &'a Value),
) {
    for (keyword, held) in schema.entries() {
        let below = Place::Property(path, keyword);
        match (keyword.as_str(), held) {
            ("properties" | "definitions" | "dependencies", Value::Map(schemas)) => {
                schemas.iter().for_each(|(name, child)| visit(keyword, &Place::Key(&below, name), child));
            }
            ("allOf" | "anyOf" | "oneOf" | "items", Value::List(schemas)) => {
                schemas
                    .iter()
                    .enumerate()
                    .for_each(|(index, child)| visit(keyword, &Place::Index(&below, index), child));
            }
            ("additionalProperties" | "items" | "not", Value::Map(_)) => visit(keyword, &below, held),
            _ => {}
        }
    }
}

pub(super) fn for_each_schema<'a>(schema: &'a Value, visit: &mut dyn FnMut(&'a Value)) {
    visit(schema);
    for_each_child(schema, &Place::Root(&FieldPath::default()), &mut |_, _, child| for_each_schema(child, visit));
}

pub(super) fn validate_root(errs: &mut FieldErrors, path: &FieldPath, schema: &Value, has_status: bool) {
    let is_allowed = |keyword: &str| {
        let spelled = keyword.replace("x-kubernetes", "x").replace('-', "");
        ROOT_KEYWORDS.split(' ').any(|allowed| allowed.eq_ignore_ascii_case(&spelled))
    };
    if has_status && !matches!(schema["type"].text(), "" | "object") {
        errs.invalid(
            (path.child("type"), &schema["type"]),
            "only \"object\" is allowed as the type at the root of the schema if the status subresource is enabled",
        );
    } else if has_status && !schema.entries().keys().all(|keyword| is_allowed(keyword)) {
        errs.invalid((path, schema), format_args!("only [{ROOT_KEYWORDS}] fields are allowed at the root of the schema if the status subresource is enabled"));
    }
    if !schema["nullable"].is_zero() {
        errs.forbidden(path.child("nullable"), "nullable cannot be true at the root");
    }
}

/// Returns whether the schema keeps to the keywords that a structural one can have at all.
pub(super) fn validate(errs: &mut FieldErrors, path: &FieldPath, schema: &Value, root: &Node) -> bool {
    let mut walk = Walk { errs, is_representable: true };
    walk.schema(&Place::Root(path), schema, Some(root), Surroundings::default());
    if walk.errs.is_empty() && !walk.is_representable {
        walk.errs.invalid((path, ""), "OpenAPIV3Schema 'schema' is not supported");
    }
    walk.is_representable
}

#[derive(Clone, Copy, Default)]
struct Surroundings<'a> {
    is_in_metadata: bool,
    /// Where this is, if defaults are not allowed there.
    without_defaults: Option<[&'a str; 2]>,
}

struct Walk<'a> {
    errs: &'a mut FieldErrors,
    is_representable: bool,
}

impl Walk<'_> {
    fn schema(&mut self, path: &Place<'_>, schema: &Value, node: Option<&Node>, around: Surroundings<'_>) {
        self.own_keywords(path, schema, around);
        validate_merging(self.errs, path, schema);
        let rules = Place::Property(path, "x-kubernetes-validations");
        for (index, rule) in schema["x-kubernetes-validations"].items().iter().enumerate() {
            validate_rule(self.errs, &Place::Index(&rules, index), rule, node);
        }
        let is_root = matches!(path, Place::Root(_));
        for_each_child(schema, path, &mut |keyword, below, child| {
            let mut around = around;
            let node = match (keyword, below) {
                ("properties", Place::Key(_, name)) => {
                    if node.is_some_and(|node| node.is_resource) && matches!(*name, "metadata" | "kind" | "apiVersion")
                    {
                        around = Surroundings {
                            is_in_metadata: true,
                            without_defaults: is_root.then_some(["in top-level ", name]).or(around.without_defaults),
                        };
                    }
                    node.and_then(|node| node.property(name))
                }
                ("additionalProperties", _) => {
                    around.without_defaults = around
                        .is_in_metadata
                        .then_some(["inside additionalProperties applying to object metadata", ""])
                        .or(around.without_defaults);
                    node.and_then(|node| node.additional.as_deref())
                }
                ("items", _) => node.and_then(|node| node.items.as_deref()),
                _ => None,
            };
            self.schema(below, child, node, around);
        });
    }

    fn own_keywords(&mut self, path: &Place<'_>, schema: &Value, around: Surroundings<'_>) {
        let at = |keyword: &'static str| (Place::Property(path, keyword), &schema[keyword]);
        if schema["type"].as_str().is_some_and(|name| !TYPES.contains(&name)) {
            self.errs.not_supported(at("type"), &TYPES);
        }
        if schema["type"] == "null" {
            self.errs.forbidden(at("type"), "type cannot be set to null, use nullable as an alternative");
        }
        if let Some(place) = around.without_defaults.filter(|_| schema.get("default").is_some()) {
            self.errs.forbidden(at("default"), format_args!("must not be set {}", place.concat()));
        }
        let known = self.errs.len();
        for keyword in UNSUPPORTED.into_iter().filter(|keyword| schema.get(keyword).is_some()) {
            self.errs.forbidden(at(keyword), format_args!("{keyword} is not supported"));
        }
        if schema["items"].as_list().is_some() {
            self.errs.forbidden(at("items"), "items must be a schema object and not an array");
        }
        if schema[PRESERVE] == Value::Bool(false) {
            self.errs.invalid(at(PRESERVE), "must be true or undefined");
        }
        self.is_representable &= self.errs.len() == known && schema.get("$schema").is_none();
        if around.is_in_metadata && !schema["x-kubernetes-embedded-resource"].is_zero() {
            self.errs.forbidden(at("x-kubernetes-embedded-resource"), "must not be used inside of resource meta");
        }
        if !schema["uniqueItems"].is_zero() {
            self.errs.forbidden(
                at("uniqueItems"),
                "uniqueItems cannot be set to true since the runtime complexity becomes quadratic",
            );
        }
        if !schema["properties"].is_zero() && !matches!(schema["additionalProperties"], Value::Null | Value::Bool(true))
        {
            self.errs.forbidden(at("additionalProperties"), "additionalProperties and properties are mutual exclusive");
        }
    }
}

/// Reports a keyword that has to have a certain value, as missing or as wrong.
pub(super) fn require(
    errs: &mut FieldErrors,
    path: &Place<'_>,
    schema: &Value,
    keyword: &str,
    wanted: &str,
    why: &str,
) {
    let field = (Place::Property(path, keyword), &schema[keyword]);
    match schema[keyword].as_str() {
        None => errs.required(field, format_args!("must be {wanted} if {why}")),
        Some(other) if other != wanted => errs.invalid(field, format_args!("must be {wanted} if {why}")),
        Some(_) => {}
    }
}

/// The extensions that say how lists and maps merge.
fn validate_merging(errs: &mut FieldErrors, path: &Place<'_>, schema: &Value) {
    for (keyword, type_name, choices) in
        [(MAP_TYPE, "object", &["atomic", "granular"][..]), (LIST_TYPE, "array", &["atomic", "set", "map"])]
    {
        let Some(choice) = schema[keyword].as_str() else { continue };
        require(errs, path, schema, "type", type_name, &format!("{keyword} is specified"));
        if !choices.contains(&choice) {
            errs.not_supported((Place::Property(path, keyword), choice), choices);
        }
    }
    if !schema[LIST_KEYS].is_zero() {
        require(errs, path, schema, LIST_TYPE, "map", "x-kubernetes-list-map-keys is non-empty");
    }
    let (items, below, list_type) = (&schema["items"], Place::Property(path, "items"), schema[LIST_TYPE].text());
    let inner = match (list_type, schema["type"].text(), items["type"].text()) {
        ("set", "array", "array") => {
            Some(LIST_TYPE).filter(|_| items[LIST_TYPE].as_str().is_some_and(|it| it != "atomic"))
        }
        ("set", "array", "object") => Some(MAP_TYPE).filter(|_| items[MAP_TYPE] != "atomic"),
        _ => None,
    };
    if let Some(keyword) = inner {
        errs.invalid(
            (Place::Property(&below, keyword), &items[LIST_TYPE]),
            "must be atomic as item of a list with x-kubernetes-list-type=set",
        );
    }
    if matches!(list_type, "set" | "map") && !items["nullable"].is_zero() {
        errs.forbidden(
            Place::Property(&below, "nullable"),
            format_args!("cannot be nullable when x-kubernetes-list-type is {list_type}"),
        );
    }
    if list_type == "map" {
        validate_map_list(errs, &path.field_path(), schema);
    }
}

fn validate_map_list(errs: &mut FieldErrors, path: &FieldPath, schema: &Value) {
    let (keys, items, below) = ((path.child(LIST_KEYS), &schema[LIST_KEYS]), &schema["items"], path.child("items"));
    if keys.1.is_zero() {
        errs.required(&keys, "must not be empty if x-kubernetes-list-type is map");
    }
    match items {
        Value::Null => errs.required(&below, "must have a schema if x-kubernetes-list-type is map"),
        Value::List(_) => {
            errs.invalid((&below, items), "must only have a single schema if x-kubernetes-list-type is map")
        }
        _ if items["type"] != "object" => errs.invalid(
            (below.child("type"), items["type"].text()),
            "must be object if parent array's x-kubernetes-list-type is map",
        ),
        _ => {}
    }
    let (is_object, mut seen) = (items["type"] == "object", HashSet::new());
    for key in keys.1.items() {
        let (property, at) = (&items["properties"][key.text()], below.child("properties").key(key.text()));
        if is_object && property.is_null() {
            errs.invalid(&keys, "entries must all be names of item properties");
        }
        if is_object && matches!(property["type"].text(), "array" | "object") {
            errs.invalid(
                (at.child("type"), "object"),
                "must be a scalar type if parent array's x-kubernetes-list-type is map",
            );
        }
        if is_object && !seen.insert(key.text()) {
            errs.invalid(&keys, "must not contain duplicate entries");
        }
        if !property.is_null() && property.get("default").is_none() && !items["required"].items().contains(key) {
            errs.required(
                at.child("default"),
                "this property is in x-kubernetes-list-map-keys, so it must have a default or be a required property",
            );
        }
        if !property["nullable"].is_zero() {
            errs.forbidden(
                at.child("nullable"),
                "this property is in x-kubernetes-list-map-keys, so it cannot be nullable",
            );
        }
    }
}

fn validate_rule(errs: &mut FieldErrors, path: &Place<'_>, rule: &Value, node: Option<&Node>) {
    let at = |key: &'static str| (Place::Property(path, key), &rule[key]);
    let is_blank = |key: &str| rule[key].as_str().is_some_and(|text| text.trim().is_empty());
    let has_lines = |text: &str| text.contains(['\n', '\r']);
    if is_blank("rule") {
        errs.required(at("rule"), "rule is not specified");
    } else if is_blank("message") {
        errs.invalid(at("message"), "must be non-empty if specified");
    } else if has_lines(rule["message"].text().trim()) {
        errs.invalid(at("message"), "must not contain line breaks");
    } else if has_lines(rule["rule"].text().trim()) && rule["message"].is_null() {
        errs.required(at("message"), "message must be specified if rule contains line breaks");
    }
    if is_blank("messageExpression") {
        errs.required(at("messageExpression"), "messageExpression must be non-empty if specified");
    }
    if rule["reason"].as_str().is_some_and(|reason| !REASONS.contains(&reason)) {
        errs.not_supported(at("reason"), &REASONS);
    }
    let field_path = rule["fieldPath"].text();
    let is_wrong = node.is_some_and(|node| resolve_field_path(node, field_path, true).is_err());
    let problems = [
        (is_blank("fieldPath"), "must be non-empty if specified"),
        (has_lines(field_path), "must not contain line breaks"),
        (is_wrong, "must be a valid path"),
    ];
    errs.invalid_each(at("fieldPath"), problems.iter().filter(|(applies, _)| *applies).map(|(_, problem)| problem));
}
