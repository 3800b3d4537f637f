//! Writes for the objects that only the engine makes, and many of: UpdateRequests and reports. They pass no verb.

use std::sync::Arc;

use wherry_object::{Value, time};
use wherry_store::{Collection, Key, Object, Write};

/// Stores `object` in place of `current`, whose identity it keeps.
pub(crate) fn put(collection: &Collection, mut object: Value, current: Option<&Arc<Object>>) -> Write {
    let earlier = current.map(|it| it.parse()).unwrap_or_default();
    let metadata = object.metadata_mut();
    metadata.insert("uid", earlier.metadata().get("uid").cloned().unwrap_or_else(|| wherry_object::new_uid().into()));
    metadata.insert(
        "creationTimestamp",
        earlier.metadata().get("creationTimestamp").cloned().unwrap_or_else(|| time::now().into()),
    );
    metadata.insert("generation", earlier.generation() + 1);
    let key = Key::new(object.namespace(), object.name());
    Write::putting(collection, key, wherry_store::Draft::plain(object), current.map(|it| &**it))
}
