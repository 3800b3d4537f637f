use async_trait::async_trait;
use wherry_registry::Converter;
use wherry_schema::{Link, Numbers, Schema};
use wherry_store::Object;
use wherry_views::{core_v1, events_v1};

use crate::prelude::*;

/// The two forms differ only in these names, and in which zero values they spell out.
const CORE_AND_GROUP_NAMES: [(&str, &str); 7] = [
    ("involvedObject", "regarding"),
    ("message", "note"),
    ("reportingComponent", "reportingController"),
    ("source", "deprecatedSource"),
    ("firstTimestamp", "deprecatedFirstTimestamp"),
    ("lastTimestamp", "deprecatedLastTimestamp"),
    ("count", "deprecatedCount"),
];

pub(super) fn to_core(event: Value) -> Value {
    reshape(event, "v1", core_v1::Event::schema(), CORE_AND_GROUP_NAMES.map(|(core, group)| (group, core)))
}

fn to_group(event: Value) -> Value {
    reshape(event, "events.k8s.io/v1", events_v1::Event::schema(), CORE_AND_GROUP_NAMES)
}

fn reshape(mut event: Value, api_version: &'static str, schema: &Schema, renames: [(&str, &'static str); 7]) -> Value {
    for (from, to) in renames {
        if let Some(value) = event.remove(from) {
            event.set(Str::new_static(to), value);
        }
    }
    event.set("apiVersion", api_version);
    // Renaming changes no type, so this only adds and drops zero values.
    let unknown = wherry_schema::normalize(schema, &mut event, Numbers::Lenient);
    debug_assert_eq!(unknown, Ok(Vec::new()));
    event
}

pub(super) struct GroupConverter;

#[async_trait]
impl Converter for GroupConverter {
    fn serves_as_stored(&self, _: &Object) -> bool {
        false
    }

    async fn to_served(&self, stored: Vec<Value>) -> Result<Vec<Value>, Status> {
        Ok(stored.into_iter().map(to_group).collect())
    }

    async fn to_stored(&self, served: Value) -> Result<(Value, Link), Status> {
        Ok((to_core(served), Link::Static(core_v1::Event::schema())))
    }

    /// Upstream does not track ownership across groups: a write through one forgets the managers of the other.
    fn view(&self, _: &Value, _: &str) -> Result<Option<(Value, Link)>, Status> {
        Ok(None)
    }
}
