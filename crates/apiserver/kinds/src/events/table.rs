use wherry_registry::table::since;
use wherry_views::core_v1::Event;

use crate::prelude::*;

const EVENT: &str = "io.k8s.api.core.v1.Event";

pub(super) const COLUMNS: &[Column] = &[
    Column::new("Last Seen", "string", Description::Field(EVENT, "lastTimestamp")),
    Column::new("Type", "string", Description::Field(EVENT, "type")),
    Column::new("Reason", "string", Description::Field(EVENT, "reason")),
    Column::new("Object", "string", Description::Field(EVENT, "involvedObject")),
    Column::wide("Subobject", "string", Description::Field("io.k8s.api.core.v1.ObjectReference", "fieldPath")),
    Column::wide("Source", "string", Description::Field(EVENT, "source")),
    Column::new("Message", "string", Description::Field(EVENT, "message")),
    Column::wide("First Seen", "string", Description::Field(EVENT, "firstTimestamp")),
    Column::wide("Count", "string", Description::Field(EVENT, "count")),
    Column::with(
        "Name",
        "string",
        "name",
        Description::Field("io.k8s.apimachinery.pkg.apis.meta.v1.ObjectMeta", "name"),
        1,
    ),
];

/// Who reported the event, by the older field or else the newer.
pub(super) fn component(event: Event<'_>) -> &str {
    event.source().component().opt().unwrap_or(event.reporting_component().get())
}

pub(super) fn row(event: Event<'_>, now: Timestamp) -> Row {
    let first = event.first_timestamp().opt().or(event.event_time().opt());
    let (last, count) = match event.series().if_set() {
        Some(series) => (series.last_observed_time().opt(), series.count().get()),
        None => (event.last_timestamp().opt().or(first), event.count().opt().unwrap_or(1)),
    };
    let object = event.involved_object();
    let kind = object.kind().get().to_lowercase();
    let source = match event.source().host().opt().unwrap_or(event.reporting_instance().get()) {
        "" => component(event).into(),
        instance => format!("{}, {instance}", component(event)),
    };
    row![
        since(last, now),
        event.type_().get(),
        event.reason().get(),
        if object.name().is_empty() { kind } else { format!("{kind}/{}", object.name()) },
        object.field_path().get(),
        source,
        event.message().get().trim(),
        since(first, now),
        count,
        event.raw().name(),
    ]
}
