//! kube-apiserver stores CustomResourceDefinitions as `v1beta1`, which says once what all versions have in common.

use wherry_object::{Value, value};

pub const COLLECTION: &str = "customresourcedefinitions.apiextensions.k8s.io";

/// Turns a definition of `v1beta1` into one of `v1`.
pub fn upgrade(definition: &mut Value) {
    if definition.api_version() != "apiextensions.k8s.io/v1beta1" {
        return;
    }
    definition.set("apiVersion", "apiextensions.k8s.io/v1");
    let spec = definition.entry("spec");
    if spec["preserveUnknownFields"].is_null() {
        spec.set("preserveUnknownFields", true);
    }
    if let Some(name) = spec.remove("version").filter(|_| spec["versions"].is_zero()) {
        spec.set("versions", value!([{"name": name, "served": true, "storage": true}]));
    }
    for (common, own) in
        [("validation", "schema"), ("subresources", ""), ("additionalPrinterColumns", ""), ("selectableFields", "")]
    {
        let Some(value) = spec.remove(common) else { continue };
        for version in spec.entry("versions").make_list().make_mut() {
            version.set(if own.is_empty() { common } else { own }, &value);
        }
    }
    for version in spec.entry("versions").make_list().make_mut() {
        for column in version.get_mut("additionalPrinterColumns").into_iter().flat_map(|it| it.make_list().make_mut()) {
            let path = column.remove("JSONPath").unwrap_or_default();
            column.set("jsonPath", path);
        }
    }
    let Some(conversion) = spec.get_mut("conversion") else { return };
    for (old, new) in
        [("webhookClientConfig", "clientConfig"), ("conversionReviewVersions", "conversionReviewVersions")]
    {
        if let Some(value) = conversion.remove(old) {
            conversion.entry("webhook").set(new, value);
        }
    }
}
