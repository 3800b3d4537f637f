//! The objects of a list, which are converted a few at a time as they go out.

use std::sync::Arc;

use wherry_object::Status;
use wherry_store::Object;

use crate::{Item, Resource};
use wherry_cache::next_batch;

/// Taking all would hold a large list twice.
const MOST_AT_ONCE: usize = 1024;

/// Stored objects here are still in the form in which they are stored.
#[derive(Clone, Default)]
pub struct Items(std::vec::IntoIter<Item>);

impl FromIterator<Item> for Items {
    fn from_iter<I: IntoIterator<Item = Item>>(items: I) -> Items {
        Items(Vec::from_iter(items).into_iter())
    }
}

impl Items {
    pub fn len(&self) -> usize {
        self.0.len()
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    pub(super) fn stored(&self) -> impl Iterator<Item = &Arc<Object>> {
        self.0.as_slice().iter().filter_map(|item| match item {
            Item::Stored(object) => Some(object),
            Item::Tree(_) => None,
        })
    }

    /// Takes the next ones, as `resource` serves them: fewer if they need conversion.
    pub async fn present_some(&mut self, resource: &Resource) -> Result<Vec<Item>, Status> {
        let Some(storage) = resource.storage().ok().filter(|storage| storage.converter.is_some()) else {
            return Ok(self.0.by_ref().take(MOST_AT_ONCE).collect());
        };
        let to_convert = |object: &Arc<Object>| if storage.serves_as_stored(object) { 0 } else { object.json().len() };
        let batch = next_batch(&mut self.stored().cloned().peekable(), to_convert);
        self.0.by_ref().take(batch.len()).for_each(drop);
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
