//! Events, which the core group and `events.k8s.io` serve from one collection. They are stored as core v1.

mod conversion;
mod table;
mod validation;

use std::sync::Arc;

use wherry_registry::Propagation;
use wherry_views::{core_v1, events_v1};

use self::conversion::{GroupConverter, to_core};
use crate::prelude::*;

const TRAITS: Traits = Traits {
    create_on_update: true,
    rechecks_metadata: false,
    propagation: Propagation::Unsupported,
    ..Traits::DEFAULT
};

/// Those that both groups name alike come last.
const CORE_FIELDS: &[&str] = &[
    "involvedObject.kind",
    "involvedObject.namespace",
    "involvedObject.name",
    "involvedObject.uid",
    "involvedObject.apiVersion",
    "involvedObject.resourceVersion",
    "involvedObject.fieldPath",
    "reportingComponent",
    "source",
    "reason",
    "type",
];

pub(crate) fn resources(context: &Context) -> Vec<Resource> {
    let store = &context.store;
    let in_group = Resource::stored(store, "events", GroupEvents).with_storage(|stored| {
        stored.collection = store.collection("events");
        stored.api_version = Some(Str::new_static("v1"));
        stored.converter = Some(Arc::new(GroupConverter));
    });
    let time_to_live = Some(context.settings.event_ttl).filter(|time| !time.is_zero());
    Vec::from([Resource::stored(store, "events", CoreEvents), in_group].map(|resource| {
        resource.namespaced().short_names(&["ev"]).with_storage(|stored| stored.time_to_live = time_to_live)
    }))
}

struct CoreEvents;

impl Strategy for CoreEvents {
    type View<'a> = core_v1::Event<'a>;
    type Edit<'a> = core_v1::EventMut<'a>;

    const TRAITS: Traits = Traits { name: NameRule::Unchecked, ..TRAITS };
    const FIELDS: &'static [&'static str] = CORE_FIELDS;
    const COLUMNS: &'static [Column] = table::COLUMNS;

    fn validate(&self, errs: &mut FieldErrors, event: core_v1::Event<'_>, _: Option<core_v1::Event<'_>>) {
        validation::validate_leniently(errs, event, "reportingComponent");
    }

    fn field(&self, event: core_v1::Event<'_>, name: &str) -> Option<Str> {
        (name == "source").then(|| table::component(event).into())
    }

    fn row(&self, event: core_v1::Event<'_>, now: Timestamp) -> Row {
        table::row(event, now)
    }
}

struct GroupEvents;

impl Strategy for GroupEvents {
    type View<'a> = events_v1::Event<'a>;
    type Edit<'a> = events_v1::EventMut<'a>;

    const TRAITS: Traits = TRAITS;
    const FIELDS: &'static [&'static str] = &["reason", "type"];
    const PRIVATE_FIELDS: &'static [&'static str] = CORE_FIELDS.split_at(CORE_FIELDS.len() - Self::FIELDS.len()).0;
    const FIELD_ALIASES: &'static [(&'static str, &'static str)] = &[
        ("regarding.kind", "involvedObject.kind"),
        ("regarding.namespace", "involvedObject.namespace"),
        ("regarding.name", "involvedObject.name"),
        ("regarding.uid", "involvedObject.uid"),
        ("regarding.apiVersion", "involvedObject.apiVersion"),
        ("regarding.resourceVersion", "involvedObject.resourceVersion"),
        ("regarding.fieldPath", "involvedObject.fieldPath"),
        ("reportingController", "reportingComponent"),
    ];
    const COLUMNS: &'static [Column] = table::COLUMNS;

    /// Upstream reports errors under the core group's field names.
    fn validate(&self, errs: &mut FieldErrors, event: events_v1::Event<'_>, old: Option<events_v1::Event<'_>>) {
        let (event, old) = (to_core(event.raw().clone()), old.map(|old| to_core(old.raw().clone())));
        validation::validate_leniently(errs, View::of(&event), "reportingController");
        match old {
            Some(old) => validation::validate_change(errs, View::of(&event), View::of(&old)),
            None => validation::validate_new(errs, View::of(&event)),
        }
    }

    fn field(&self, event: events_v1::Event<'_>, name: &str) -> Option<Str> {
        let controller = event.reporting_controller().get();
        Some(Str::new(match name {
            "reportingComponent" => controller,
            "source" => event.deprecated_source().component().opt().unwrap_or(controller),
            _ => event.regarding().raw()[name.strip_prefix("involvedObject.")?].text(),
        }))
    }

    fn row(&self, event: events_v1::Event<'_>, now: Timestamp) -> Row {
        table::row(View::of(&to_core(event.raw().clone())), now)
    }
}
