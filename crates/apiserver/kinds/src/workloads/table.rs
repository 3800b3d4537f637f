//! The columns that describe a pod template.

use wherry_object::Map;
use wherry_object::selector::LabelSelector;
use wherry_views::apps_v1::ReplicaSet;
use wherry_views::core_v1::PodTemplateSpec;
use wherry_views::meta_v1;

use crate::prelude::*;

pub(super) const CONTAINER_NAMES: Description = Description::text("The names of the template's containers.");
pub(super) const IMAGE_NAMES: Description = Description::text("The images of the template's containers.");
pub(crate) const CONTAINERS: Column = Column::wide("Containers", "string", CONTAINER_NAMES);
pub(crate) const IMAGES: Column = Column::wide("Images", "string", IMAGE_NAMES);

/// For a kind that does no more than keep replicas, given the definitions of its spec and its status.
pub(crate) const fn replica_columns(spec: &'static str, status: &'static str) -> [Column; 8] {
    [
        Column::NAME,
        Column::new("Desired", "integer", Description::Field(spec, "replicas")),
        Column::new("Current", "integer", Description::Field(status, "replicas")),
        Column::new("Ready", "integer", Description::Field(status, "readyReplicas")),
        Column::AGE,
        CONTAINERS,
        IMAGES,
        Column::wide("Selector", "string", Description::Field(spec, "selector")),
    ]
}

/// A replication controller can stand for `set`, as only its selector has another form.
pub(crate) fn replica_row(set: ReplicaSet<'_>, selector: String, now: Timestamp) -> Row {
    let (spec, status) = (set.spec(), set.status());
    row![
        set.raw().name(),
        spec.replicas().get(),
        status.replicas().get(),
        status.ready_replicas().get(),
        age(set.raw(), now),
        containers(spec.template()),
        images(spec.template()),
        selector,
    ]
}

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
