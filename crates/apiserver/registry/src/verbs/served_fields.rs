//! Selects custom objects by their fields. Conversion and today's defaults decide those, so the store cannot.

use std::sync::Arc;

use foldhash::HashMap;
use wherry_object::selector::FieldSelector;
use wherry_object::{Status, Str, Value, format_str};
use wherry_store::{Event, EventKind, Object};

use crate::Resource;
use wherry_cache::next_batch;

#[derive(Clone, Default)]
pub struct ServedFields(pub(super) FieldSelector);

impl ServedFields {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Those of the stored objects that match as `resource` serves them.
    pub(super) async fn select(
        &self,
        resource: &Resource,
        objects: Vec<Arc<Object>>,
    ) -> Result<Vec<Arc<Object>>, Status> {
        if self.is_empty() {
            return Ok(objects);
        }
        let mut objects = objects.into_iter().peekable();
        let mut selected = Vec::new();
        while objects.peek().is_some() {
            let batch = next_batch(&mut objects, |object| object.json().len());
            let served = resource.storage()?.present_all(batch.clone()).await?;
            let matching = batch.into_iter().zip(served).filter(|(_, served)| self.matches(&served.to_value()));
            selected.extend(matching.map(|(object, _)| object));
            wherry_budget::checkpoint()?;
        }
        Ok(selected)
    }

    /// The event as seen through this selector too: an object that starts to match is added, one that stops is deleted.
    pub async fn narrow(&self, resource: &Resource, event: Event) -> Result<Option<Event>, Status> {
        let before = event.previous.as_ref().filter(|_| event.kind != EventKind::Added);
        let after = (event.kind != EventKind::Deleted).then_some(&event.object);
        let matching = self.select(resource, before.into_iter().chain(after).cloned().collect()).await?;
        let matches = |state: &&Arc<Object>| matching.iter().any(|object| Arc::ptr_eq(object, state));
        let (kind, object) = match (before.filter(matches), after.filter(matches)) {
            (None, None) => return Ok(None),
            (None, Some(_)) => (EventKind::Added, event.object),
            (Some(before), None) if after.is_some() => {
                (EventKind::Deleted, before.at_revision(event.object.revision()))
            }
            (Some(_), _) => (event.kind, event.object),
        };
        Ok(Some(Event { kind, object, previous: event.previous }))
    }

    fn matches(&self, object: &Value) -> bool {
        // A selector may name one field any number of times.
        let mut fields = HashMap::<&str, Str>::default();
        self.0.requirements().iter().all(|wanted| {
            let value = fields.entry(&wanted.field).or_insert_with(|| read(object, &wanted.field));
            (*value == wanted.value) != wanted.negated
        })
    }
}

fn read(object: &Value, field: &str) -> Str {
    match field.split('.').fold(object, |value, key| &value[key]) {
        Value::Null => Str::default(),
        Value::String(text) => text.clone(),
        other => format_str!("{other}"),
    }
}
