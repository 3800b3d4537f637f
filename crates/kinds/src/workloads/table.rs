//! The columns that describe a pod template.

use wherry_object::selector::LabelSelector;
use wherry_object::{Map, gofmt};
use wherry_registry::table::{Column, Description};
use wherry_views::core_v1::PodTemplateSpec;
use wherry_views::{View, meta_v1};

pub(super) const CONTAINER_NAMES: Description = Description::text("The names of the template's containers.");
pub(super) const IMAGE_NAMES: Description = Description::text("The images of the template's containers.");
pub(crate) const CONTAINERS: Column = Column::wide("Containers", "string", CONTAINER_NAMES);
pub(crate) const IMAGES: Column = Column::wide("Images", "string", IMAGE_NAMES);

pub(crate) fn containers(template: PodTemplateSpec<'_>) -> String {
    gofmt::join(template.spec().containers().iter().map(|container| container.name()), ",")
}

pub(crate) fn images(template: PodTemplateSpec<'_>) -> String {
    gofmt::join(template.spec().containers().iter().map(|container| container.image()), ",")
}

pub(crate) fn labels(labels: &Map) -> String {
    match labels.is_empty() {
        true => "<none>".into(),
        false => gofmt::join(labels.iter().map(|(key, value)| format!("{key}={}", value.text())), ","),
    }
}

pub(crate) fn selector(selector: meta_v1::LabelSelector<'_>) -> String {
    match LabelSelector::from_value(selector.raw()).map(|selector| selector.to_string()) {
        Ok(text) if text.is_empty() => "<none>".into(),
        Ok(text) => text,
        Err(_) => "<error>".into(),
    }
}
