//! Whole objects inside a custom resource.

use wherry_object::{Field, FieldErrors, Value, names};
use wherry_validation::NameRule;
use wherry_validation::validate_metadata;
use wherry_views::View;
use wherry_views::meta_v1::ObjectMeta;

use super::{Node, Place};

impl Node {
    pub fn validate_embedded(&self, errs: &mut FieldErrors, path: &Place<'_>, value: &Value) {
        if self.is("x-kubernetes-embedded-resource") && value.as_map().is_some() {
            validate_resource(errs, path, value);
        }
        self.visit(path, value, None, |node, path, member, _| node.validate_embedded(errs, path, member));
    }
}

fn validate_resource(errs: &mut FieldErrors, path: &Place<'_>, resource: &Value) {
    for key in ["apiVersion", "kind"] {
        let field = (Place::Property(path, key), &resource[key]);
        match resource.get(key).map(Value::as_str) {
            None => errs.required(field, ""),
            Some(None) => errs.invalid(field, "must be a string"),
            Some(Some("")) => errs.invalid(field, "must not be empty"),
            Some(Some(kind)) if key == "kind" => {
                let problems = names::dns1035_label(&kind.to_lowercase());
                if !problems.is_empty() {
                    errs.invalid(
                        field,
                        format_args!("may have mixed case, but should otherwise match: {}", problems.join(",")),
                    );
                }
            }
            Some(Some(version)) if version.matches('/').count() > 1 => {
                errs.invalid(field, format_args!("unexpected GroupVersion string: {version}"))
            }
            Some(Some(_)) => {}
        }
    }
    if let Some(mut metadata) = resource.get("metadata").cloned() {
        // A template needs no name.
        if resource.name().is_empty() {
            metadata.set("name", "unnamed");
        }
        let path = path.field_path().child("metadata");
        validate_metadata(
            errs,
            ObjectMeta::of(&metadata).at(&path),
            !resource.namespace().is_empty(),
            NameRule::PathSegment,
        );
    }
}
