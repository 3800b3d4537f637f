//! Templates: lists of objects with parameters. They are stored, and processed on request.

mod expression;

use std::collections::HashMap;

use async_trait::async_trait;
use wherry_object::{FieldErrors, FieldPath, GroupResource, Status, Value, json};
use wherry_registry::table::Column;
use wherry_registry::{Action, Call, Item, NameRule, Outcome, row};
use wherry_views::View;

use crate::api::Template;
use crate::kinds::{Native, column};

pub(crate) const COLLECTION: &str = "templates.template.openshift.io";
/// Of all texts together, once the parameters are filled in.
const MOST_BYTES: usize = 16 << 20;
/// The groups of the kinds that older templates write with the API version `v1`.
const GROUPS: [(&str, &[&str]); 8] = [
    ("apps", &["DeploymentConfig"]),
    ("authorization", &["ClusterRole", "ClusterRoleBinding", "Role", "RoleBinding"]),
    ("build", &["Build", "BuildConfig"]),
    ("image", &["Image", "ImageStream", "ImageStreamMapping", "ImageStreamTag"]),
    ("project", &["Project", "ProjectRequest"]),
    ("route", &["Route"]),
    ("security", &["SecurityContextConstraints"]),
    ("template", &["Template"]),
];

pub(crate) static NATIVE: Native = Native {
    traits: Native::traits(NameRule::Subdomain),
    columns: &[
        Column::NAME,
        column("Description", "The first line of its description"),
        column("Parameters", "How many it has, and how many of them lack a value"),
        column("Objects", "How many it makes"),
    ],
    row: |template, _| {
        let description = template.metadata()["annotations"]["description"].text().lines().next().unwrap_or_default();
        let parameters = Template::of(template).parameters();
        let blank = parameters.iter().filter(|it| it.value().is_empty() && it.generate().is_empty()).count();
        let parameters = format!("{} ({blank} blank)", parameters.len());
        row![template.name(), description, parameters, Template::of(template).objects().len().to_string()]
    },
    validate: |errs, template, _| validate(errs, Template::of(template)),
};

pub fn is_template(object: &Value) -> bool {
    object.kind() == "Template" && object.api_version() == "template.openshift.io/v1"
}

fn is_in_name(character: char) -> bool {
    character.is_ascii_alphanumeric() || character == '_'
}

fn validate(errs: &mut FieldErrors, template: Template<'_>) {
    for name in template.parameters().iter().map(|parameter| parameter.name()) {
        if name.is_empty() {
            errs.required(name, "");
        } else if !name.get().chars().all(is_in_name) {
            errs.invalid(name, "does not match ^[a-zA-Z0-9_]+$");
        }
    }
}

/// The template with all its values generated and filled in.
pub fn process_template(mut template: Value) -> Result<Value, Status> {
    let mut errs = FieldErrors::new();
    validate(&mut errs, Template::of(&template));
    let parameters =
        template.get_mut("parameters").and_then(Value::as_list_mut).into_iter().flat_map(|it| it.make_mut());
    for (index, parameter) in parameters.enumerate() {
        give_value(&mut errs, index, parameter);
    }
    let given = template["parameters"].clone();
    let values = given.items().iter().map(|it| (it["name"].text(), it["value"].text())).collect();
    let mut filler = Filler { values, bytes: 0 };
    let labels = filler.fill(&template["labels"]);
    let mut objects = Vec::new();
    for (index, object) in template["objects"].items().iter().enumerate() {
        if object.kind().is_empty() {
            errs.required(FieldPath::new("objects").index(index).child("kind"), "");
        }
        objects.push(filler.object(object, &labels));
    }
    let message = filler.fill(&template["message"]);
    if filler.bytes > MOST_BYTES {
        errs.too_long("objects", MOST_BYTES);
    }
    if !errs.is_empty() {
        return Err(Status::invalid(&GroupResource::new("template.openshift.io", "Template"), template.name(), &errs));
    }
    for (field, value) in [("labels", labels), ("message", message), ("objects", objects.into())] {
        if !value.is_null() {
            template.set(field, value);
        }
    }
    Ok(template)
}

fn give_value(errs: &mut FieldErrors, index: usize, parameter: &mut Value) {
    let path = FieldPath::new("template").child("parameters").index(index);
    let name = parameter["name"].text().to_owned();
    if !matches!(parameter["value"], Value::Null | Value::String(_)) {
        return errs.type_invalid((path.child("value"), &parameter["value"]), "must be a string");
    }
    match parameter["generate"].text() {
        _ if !parameter["value"].text().is_empty() => return,
        "" => {}
        "expression" => match expression::generate(parameter["from"].text()) {
            Ok(value) => parameter.set("value", value),
            Err(cause) => return errs.invalid((path, &parameter["from"]), format_args!("parameter {name}: {cause}")),
        },
        other => {
            return errs.invalid((path, other), format_args!("Unknown generator name '{other}' for parameter {name}"));
        }
    }
    if parameter["value"].text().is_empty() && parameter["required"].as_bool() == Some(true) {
        errs.required(
            path,
            format_args!("template.parameters[{index}]: parameter {name} is required and must be specified"),
        );
    }
}

struct Filler<'a> {
    values: HashMap<&'a str, &'a str>,
    bytes: usize,
}

impl Filler<'_> {
    fn object(&mut self, written: &Value, labels: &Value) -> Value {
        let mut object = self.fill(written);
        // The objects go where they are asked to, unless a parameter says where.
        if !written.namespace().is_empty() && !written.namespace().contains("${") {
            object.metadata_mut().remove("namespace");
        }
        let group = GROUPS.iter().find(|(_, kinds)| object.api_version() == "v1" && kinds.contains(&object.kind()));
        if let Some((group, _)) = group {
            object.set("apiVersion", format!("{group}.openshift.io/v1"));
        }
        for (key, label) in labels.entries() {
            self.bytes += key.len() + label.text().len();
            if self.bytes <= MOST_BYTES {
                object.metadata_mut().entry("labels").set(key.clone(), label);
            }
        }
        object
    }

    fn fill(&mut self, value: &Value) -> Value {
        match value {
            Value::List(items) => items.iter().map(|item| self.fill(item)).collect(),
            Value::Map(map) => {
                Value::Map(map.iter().map(|(key, member)| (self.fill_text(key), self.fill(member))).collect())
            }
            Value::String(text) => {
                // `${{NAME}}` alone stands for any JSON.
                let name = text.strip_prefix("${{").and_then(|rest| rest.strip_suffix("}}"));
                match name.and_then(|name| self.value_of(name)) {
                    Some(given) => json::parse(given.as_bytes()).unwrap_or_else(|_| given.into()),
                    None => self.fill_text(text).into(),
                }
            }
            other => other.clone(),
        }
    }

    fn fill_text(&mut self, text: &str) -> String {
        let mut parts = text.split("${");
        let mut filled = String::from(parts.next().unwrap_or_default());
        for part in parts {
            match part.split_once('}').and_then(|(name, rest)| Some((self.value_of(name)?, rest))) {
                Some((given, rest)) => filled.extend([given, rest]),
                None => filled.extend(["${", part]),
            }
        }
        filled
    }
}

impl<'a> Filler<'a> {
    /// Nothing once the limit is passed.
    fn value_of(&mut self, name: &str) -> Option<&'a str> {
        let given = *self.values.get(name)?;
        self.bytes += given.len();
        (self.bytes <= MOST_BYTES).then_some(given)
    }
}

pub(crate) struct Processing;

#[async_trait]
impl Action for Processing {
    async fn run(&self, _: &Call<'_>, template: Value) -> Result<Outcome, Status> {
        Ok(Outcome::created(Item::Tree(process_template(template)?)))
    }
}

#[cfg(test)]
mod tests {
    use wherry_object::value;

    use super::*;

    #[test]
    fn parameters_are_filled_in_as_text_or_as_json() {
        let parameters = value!([{"name": "N", "value": "2"}, {"name": "EMPTY"}, {"name": "KEY", "generate": "expression", "from": "a[b-b]{3}"}]);
        let metadata = value!({"name": "a-${N}${EMPTY}", "namespace": "fixed"});
        let route = value!({"apiVersion": "v1", "kind": "Route", "metadata": metadata, "spec": {"${KEY}": "${{N}}", "other": "${OTHER}"}});
        let processed =
            process_template(value!({"parameters": parameters, "labels": {"app": "${N}"}, "objects": [route]}))
                .unwrap();
        let metadata = value!({"name": "a-2", "labels": {"app": "2"}});
        let spec = value!({"abbb": 2, "other": "${OTHER}"});
        assert_eq!(
            processed["objects"][0],
            value!({"apiVersion": "route.openshift.io/v1", "kind": "Route", "metadata": metadata, "spec": spec})
        );
    }

    #[test]
    fn a_missing_parameter_is_named_and_growth_is_bounded() {
        let refusal = process_template(value!({"parameters": [{"name": "HOST", "required": true}]})).unwrap_err();
        assert!(refusal.message.contains("parameter HOST is required and must be specified"), "{refusal}");
        let object = value!({"kind": "A", "text": "${A}".repeat(100_000)});
        let large = value!({"parameters": [{"name": "A", "value": "a".repeat(1 << 20)}], "objects": [object]});
        assert!(process_template(large).unwrap_err().message.contains("Too long"));
    }
}
