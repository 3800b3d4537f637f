//! The objects of a list, which are converted a few at a time as they go out.

use std::sync::Arc;
use std::vec::IntoIter;

use wherry_object::{Status, Value};
use wherry_store::Object;

use crate::{Item, Resource};
use wherry_cache::next_batch;

/// Taking all would hold a large list twice.
const MOST_AT_ONCE: usize = 1024;

/// Stored objects, still in the form in which they are stored, or computed ones. An [`Item`] is three times as large.
#[derive(Clone, Default)]
pub struct Items {
    stored: IntoIter<Arc<Object>>,
    computed: IntoIter<Value>,
}

impl Items {
    pub(super) fn of_stored(objects: Vec<Arc<Object>>) -> Items {
        Items { stored: objects.into_iter(), ..Items::default() }
    }

    pub(super) fn of_computed(objects: Vec<Value>) -> Items {
        Items { computed: objects.into_iter(), ..Items::default() }
    }

    pub fn len(&self) -> usize {
        self.stored.len() + self.computed.len()
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    pub(super) fn stored(&self) -> impl Iterator<Item = &Arc<Object>> {
        self.stored.as_slice().iter()
    }

    /// Takes the next ones, as `resource` serves them: fewer if they need conversion.
    pub async fn present_some(&mut self, resource: &Resource) -> Result<Vec<Item>, Status> {
        let Some(storage) = resource.storage().ok().filter(|storage| storage.converter.is_some()) else {
            let items = self.stored.by_ref().map(Item::Stored).chain(self.computed.by_ref().map(Item::Tree));
            return Ok(items.take(MOST_AT_ONCE).collect());
        };
        let to_convert = |object: &Arc<Object>| if storage.serves_as_stored(object) { 0 } else { object.json().len() };
        let batch = next_batch(&mut self.stored().cloned().peekable(), to_convert);
        self.stored.by_ref().take(batch.len()).for_each(drop);
        storage.present_all(batch).await
    }

    pub async fn present_all(mut self, resource: &Resource) -> Result<Vec<Item>, Status> {
        let mut all = self.present_some(resource).await?;
        while !self.is_empty() {
            wherry_budget::checkpoint()?;
            all.extend(self.present_some(resource).await?);
        }
        Ok(all)
    }
}
