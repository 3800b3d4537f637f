//! A store's contents at one moment, to return to after each unit.

use std::collections::HashMap;

use wherry_object::{Status, Str};
use wherry_store::{Key, Revision, Snapshot, Store, Write};

pub(crate) struct Checkpoint {
    revision: Revision,
    collections: HashMap<Str, Snapshot>,
}

impl Checkpoint {
    pub fn of(store: &Store) -> Checkpoint {
        let collections = store.collections().iter().map(|it| (it.name().clone(), it.snapshot())).collect();
        Checkpoint { revision: store.revision(), collections }
    }

    /// In one commit, so that no controller sees half of it. `stays` gets a collection's name and a key.
    pub async fn restore(&self, store: &Store, stays: impl Fn(&str, &Key) -> bool) -> Result<(), Status> {
        let mut writes = Vec::new();
        for collection in store.collections().into_iter().filter(|it| it.last_change() > self.revision) {
            let now = collection.snapshot();
            let then = self.collections.get(collection.name());
            let changed = now.range(None, None).filter(|it| it.revision() > self.revision);
            for object in changed.filter(|it| !stays(collection.name(), it.key())) {
                let key = object.key();
                match then.and_then(|it| it.get(&key.namespace, &key.name)).map(|it| it.to_draft()) {
                    None => writes.push(Write::removing(&collection, object)),
                    Some(draft) if object.equals_draft(&draft) => {}
                    Some(draft) => writes.push(Write::putting(&collection, key.clone(), draft, Some(object))),
                }
            }
            for object in then.into_iter().flat_map(|it| it.range(None, None)) {
                if now.get(&object.key().namespace, &object.key().name).is_none() {
                    writes.push(Write::putting(&collection, object.key().clone(), object.to_draft(), None));
                }
            }
        }
        store.write_each(writes).await.map_err(Status::internal)
    }
}

/// Another store in memory, with the same objects.
pub async fn copy_of(original: &Store) -> Result<Store, Status> {
    let copy = Store::in_memory();
    let mut writes = Vec::new();
    for collection in original.collections() {
        let own = copy.collection(collection.name());
        for object in collection.snapshot().range(None, None) {
            writes.push(Write::putting(&own, object.key().clone(), object.to_draft(), None));
        }
    }
    copy.write_each(writes).await.map_err(Status::internal)?;
    Ok(copy)
}
